fn main() -> std::process::ExitCode {
    reduction_lab::cli::main()
}
