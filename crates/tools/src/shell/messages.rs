//! All that goes to stderr, and the memory that something failed.

use std::{
    fmt::Display,
    io::{self, Write},
    sync::{
        LazyLock, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use aiprof_core::text::printable;
use indicatif::{MultiProgress, ProgressDrawTarget};

use super::CommonFlags;

static TOOL: OnceLock<(String, CommonFlags)> = OnceLock::new();
static FAILED: AtomicBool = AtomicBool::new(false);

/// The progress bars. They hide themselves off a terminal, and make way for messages and output.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub(super) fn init(tool: &str, flags: &CommonFlags) {
    TOOL.get_or_init(|| (tool.into(), flags.clone()));
    if flags.quiet {
        BARS.set_draw_target(ProgressDrawTarget::hidden());
    }
}

/// Whether anything has failed so far, so that the output lacks something.
pub fn any_failed() -> bool {
    FAILED.load(Ordering::Relaxed)
}

/// Reports an error, and makes the exit status 1.
pub fn fail(error: &anyhow::Error) {
    FAILED.store(true, Ordering::Relaxed);
    say(format_args!("{error:#}"));
}

/// Says that the output is not the whole story. `-q` does not hide it.
pub fn left_out(message: impl Display) {
    say(message);
}

/// Says something helpful, unless `-q` was given.
pub fn note(message: impl Display) {
    if TOOL.get().is_none_or(|(_, flags)| !flags.quiet) {
        say(message);
    }
}

/// Says something only under `-v`.
pub fn detail(message: impl Display) {
    if TOOL.get().is_some_and(|(_, flags)| flags.verbose) {
        say(message);
    }
}

fn say(message: impl Display) {
    let tool = TOOL.get().map_or("aiprof", |(tool, _)| tool);
    let line = format!("{tool}: {}\n", printable(&abridged(message.to_string())));
    // With stderr closed there is nobody left to tell.
    _ = BARS.suspend(|| io::stderr().write_all(line.as_bytes()));
}

/// A message may quote a name of any length from a file or a service. Its ends hold the subject and the next step.
fn abridged(mut message: String) -> String {
    const KEPT_AT_EACH_END: usize = 600;

    if message.len() > 3 * KEPT_AT_EACH_END {
        let [from, to] = [KEPT_AT_EACH_END, message.len() - KEPT_AT_EACH_END].map(|at| message.floor_char_boundary(at));
        message.replace_range(from..to, " … ");
    }
    message
}
