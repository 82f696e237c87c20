//! The tools that call Azure, against the fake.

mod apps;
mod azurite;
mod downloads;
mod faults;
mod fetch;
mod hotpath;
mod list;
mod network;
mod nightly;
mod profiler;
mod resolve;
mod sign_in;
mod soak;
mod terminal;

use std::{collections::BTreeSet, env, fs, ops::Deref, path::Path};

use fake_azure::{APP_ID, FakeAzure, Session, World};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::support::{Ran, Shell, repository};

const ALWAYS: usize = usize::MAX;

/// A shell that is pointed at a fake of its own, with `AIPROF_APP` and `$SCRIPTS` set.
pub struct Lab {
    fake: FakeAzure,
    shell: Shell,
}

impl Lab {
    pub fn new(world: World) -> Lab {
        let fake = FakeAzure::start(world);
        let tools = Path::new(env!("CARGO_BIN_EXE_ai-list")).parent().unwrap().to_owned();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([fake.az_folder(), tools.clone()].into_iter().chain(env::split_paths(&inherited)));
        let shell = Shell::new().env("PATH", path.unwrap()).env("TOOLS", tools).env("AIPROF_APP", APP_ID);
        let shell = shell.env("SCRIPTS", repository().join("scripts"));
        let shell = fake.variables().into_iter().fold(shell, |shell, (name, value)| shell.env(name, value));
        Lab { fake, shell }
    }

    fn shop() -> Lab {
        Lab::new(World::shop())
    }

    fn filler(count: usize) -> Lab {
        Lab::new(filler(count))
    }

    fn count(&self, pattern: &str) -> usize {
        self.fake.calls(pattern).len()
    }

    /// Every name in a folder, hidden ones too.
    fn files(&self, folder: &str) -> BTreeSet<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// The session that a trace record is of.
    fn session(&self, record: &Value) -> Session {
        let start: Timestamp = text(&record["trigger_time"]).parse().unwrap();
        let world = self.fake.world();
        world.sessions.iter().find(|it| it.start == start && record["role_instance"] == it.instance).unwrap().clone()
    }

    /// Asserts that `ran` wrote `count` trace records, each with the path of a file that has its session's bytes.
    #[track_caller]
    fn assert_saved(&self, ran: &Ran, count: usize) {
        let records = ran.records();
        assert_eq!(records.len(), count, "{}", ran.stderr);
        for record in records {
            let bytes = fs::read(text(&record["path"])).unwrap();
            assert!(bytes == *self.session(&record).blob.bytes, "wrong bytes for {record}");
            assert_eq!(record["size_bytes"], bytes.len());
        }
    }
}

impl Deref for Lab {
    type Target = Shell;

    fn deref(&self) -> &Shell {
        &self.shell
    }
}

fn filler(count: usize) -> World {
    World::of_filler(count, SignedDuration::from_hours(1))
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// One field of each record that was written.
fn column(ran: &Ran, field: &str) -> Vec<Value> {
    ran.records().into_iter().map(|record| record[field].clone()).collect()
}

#[track_caller]
fn assert_no_secret(text: &str) {
    for secret in [
        "fake-token",
        "signature",
        "sig=",
        "keep-me-private",
        fake_azure::CLIENT_SECRET,
        fake_azure::INSTRUMENTATION_KEY,
    ] {
        assert!(!text.contains(secret), "`{secret}` is in:\n{text}");
    }
}
