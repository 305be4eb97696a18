//! The `host` binary.

fn main() -> std::process::ExitCode {
    scrapehost::cli::main()
}
