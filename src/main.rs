//! The `gramlet` command.

fn main() -> std::process::ExitCode {
    gramlet::cli::run(std::env::args_os()).into()
}
