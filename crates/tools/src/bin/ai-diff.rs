fn main() -> std::process::ExitCode {
    aiprof::shell::main::<aiprof::diff::Diff>()
}
