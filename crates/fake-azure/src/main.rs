//! Runs a command with the tools pointed at the fake, for the demo and the benchmarks.

use std::{
    env,
    ffi::OsString,
    process::{Command, ExitCode},
    time::Duration,
};

use clap::Parser;
use fake_azure::{FakeAzure, World};
use jiff::SignedDuration;

/// Run a command against a fake Azure on loopback
///
/// $APP, $APP_RESOURCE and $SITE name what it holds, and $BLOB_URL is a signed URL of its newest trace.
#[derive(Parser)]
struct Flags {
    /// The time that each call takes; a new connection takes two more
    #[arg(long, default_value_t = 0, value_name = "MS")]
    round_trip: u64,
    /// The time that a hot path analysis takes
    #[arg(long, default_value_t = 500, value_name = "MS")]
    analysis: u64,
    /// Hold this many small traces of filler, in place of the Shop's
    #[arg(long, value_name = "N")]
    traces: Option<usize>,
    /// Make the newest trace this large
    #[arg(long, value_name = "MB")]
    large: Option<usize>,
    /// Give no MD5 with blobs
    #[arg(long)]
    no_md5: bool,
    /// Say afterwards how many calls matched this, such as "dataplane GET"
    #[arg(long, value_name = "PATTERN")]
    count: Option<String>,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn main() -> std::io::Result<ExitCode> {
    let flags = Flags::parse();
    let spread = |count: usize| World::of_filler(count, SignedDuration::from_hours(12 * 24) / count.max(1) as i32);
    let mut world = flags.traces.map_or_else(World::shop, spread);
    (world.round_trip, world.analysis_time) =
        (Duration::from_millis(flags.round_trip), Duration::from_millis(flags.analysis));
    world.sends_md5 = !flags.no_md5;
    if let Some(megabytes) = flags.large {
        world.newest().blob = world.newest().blob.bytes.repeat(megabytes * 50).into();
        // Not on the first download's time.
        world.newest().blob.md5();
    }
    let fake = FakeAzure::start(world);

    let mut command = Command::new(&flags.command[0]);
    // Nothing of the user's own sign-in may be used.
    let theirs =
        |name: &OsString| ["AZURE_", "AIPROF_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix));
    env::vars_os().map(|(name, _)| name).filter(theirs).for_each(|name| _ = command.env_remove(name));
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([fake.az_folder()].into_iter().chain(env::split_paths(&path)))
        .map_err(std::io::Error::other)?;
    let status = command
        .args(&flags.command[1..])
        .envs(fake.variables())
        .env("BLOB_URL", fake.newest_blob_url())
        .env("PATH", path)
        .status()?;
    flags.count.inspect(|pattern| println!("{}", fake.calls(pattern).len()));
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}
