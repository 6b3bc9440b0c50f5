#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| do_something::fuzzing::parse(data));
