fn main() -> std::process::ExitCode {
    resolvkeep::main()
}
