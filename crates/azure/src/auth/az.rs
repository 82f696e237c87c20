//! Running the Azure CLI with a time limit, which azure_identity's own executor lacks.

use std::{
    ffi::OsStr,
    io,
    process::{Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

#[derive(Debug)]
pub struct TimedShell(pub Duration);

#[async_trait::async_trait]
impl azure_identity::Executor for TimedShell {
    async fn run(&self, program: &OsStr, args: &[&OsStr]) -> io::Result<Output> {
        let mut command = Command::new(program);
        // Our stdin holds records, which az must not eat.
        command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn()?;
        let pid = child.id();
        let (done, output) = mpsc::channel();
        thread::spawn(move || done.send(child.wait_with_output()));
        output.recv_timeout(self.0).unwrap_or_else(|_| {
            kill_tree(pid);
            Err(io::Error::new(io::ErrorKind::TimedOut, format!("az did not answer in {:?}", self.0)))
        })
    }
}

/// az is a script that starts Python, so ending only the shell would leave that running.
#[cfg(unix)]
fn kill_tree(pid: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = Pid::from_raw(pid as i32) {
        _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(windows)]
fn kill_tree(pid: u32) {
    _ = Command::new("taskkill").args(["/F", "/T", "/PID", &pid.to_string()]).output();
}
