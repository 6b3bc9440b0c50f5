//! Changing to another model.

use super::*;

#[test]
fn a_switch_waits_for_the_request_under_way() {
    let mut harness = Harness::busy();
    assert_eq!(
        harness.acquire(2, "b"),
        ["2: Switching models after another thread's request"]
    );
    assert_eq!(harness.disconnect(1), ["stop for b"]);
}

#[test]
fn the_new_model_starts_once_the_old_has_stopped() {
    let mut harness = Harness::free();
    harness.acquire(2, "b");
    assert_eq!(
        harness.event(ServerEvent::Stopped),
        ["start b", "2: Loading b (0 s)"]
    );
}

#[test]
fn a_load_that_nobody_waits_for_gives_way() {
    let mut harness = Harness::loading();
    harness.acquire(2, "b");
    assert_eq!(harness.disconnect(1), ["stop for b"]);
}

#[test]
fn a_failed_switch_goes_back() {
    let actions = Harness::switching().fail();
    assert_eq!(
        actions,
        [
            "log Failed: Broken",
            "log Going back to a",
            "2: failed",
            "start a"
        ]
    );
}

#[test]
fn the_fallback_is_the_last_model_that_loaded() {
    let mut harness = Harness::switching();
    harness.disconnect(2);
    harness.acquire(3, "c");
    harness.event(ServerEvent::Stopped);
    assert_eq!(harness.fail().last().unwrap(), "start a");
}

#[test]
fn a_model_that_has_loaded_has_no_fallback() {
    let mut harness = Harness::switching();
    harness.ready();
    assert_eq!(harness.fail(), ["log Failed: Broken", "2: failed"]);
}
