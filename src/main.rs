fn main() -> std::process::ExitCode {
    do_something::cli::main()
}
