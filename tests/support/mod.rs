//! Running shell pipelines of the built tools in a scratch folder.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

/// The root of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn fixture(name: &str) -> PathBuf {
    repository().join("tests/fixtures").join(name)
}

/// A bash in an empty folder, with the tools on its PATH and `$FIXTURES` set.
///
/// It inherits nothing else, so that no sign-in, proxy or app of the developer's can reach a test.
pub struct Shell {
    folder: TempDir,
    variables: Vec<(OsString, OsString)>,
}

impl Shell {
    pub fn new() -> Shell {
        let tools = Path::new(env!("CARGO_BIN_EXE_ai-hotpath")).parent().unwrap().to_owned();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([tools].into_iter().chain(env::split_paths(&inherited))).unwrap();
        let shell = Shell { folder: TempDir::new().unwrap(), variables: Vec::new() };
        let home = shell.path("");
        // Nothing listens on the discard port, so a test that sets up no fake cannot leave this machine.
        let nowhere = "http://127.0.0.1:9";
        let shell = shell.env("PATH", path).env("HOME", home).env("FIXTURES", fixture(""));
        shell.env("AIPROF_DATAPLANE_URL", nowhere).env("AIPROF_QUERY_URL", nowhere).env("AIPROF_ARM_URL", nowhere)
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Shell {
        self.variables.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// A path in the scratch folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-o", "pipefail", "-c", script]).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        let output = self.command(script).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let ran = Ran { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) };
        assert!(!ran.stderr.contains("panicked"), "{script}\n{}", ran.stderr);
        ran
    }

    /// Runs a script that has to succeed.
    #[track_caller]
    pub fn ok(&self, script: &str) -> Ran {
        self.exits(0, script)
    }

    #[track_caller]
    pub fn exits(&self, status: i32, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(ran.status, Some(status), "{script}\n{}", ran.stderr);
        ran
    }
}

/// What a script left behind.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn records(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "expected `{text}` in:\n{}", self.stderr);
        self
    }

    /// Asserts that stdout holds `text`.
    #[track_caller]
    pub fn shows(self, text: &str) -> Ran {
        assert!(self.stdout.contains(text), "expected `{text}` in:\n{}", self.stdout);
        self
    }
}
