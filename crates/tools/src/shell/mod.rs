//! What every tool does alike: flags, input, output, messages and exit status.

mod flags;
mod input;
mod jobs;
pub mod messages;
mod output;

use std::{io, process::ExitCode};

pub use self::{
    flags::{AppCodeFlags, CommonFlags, LimitFlags},
    input::{Input, Inputs},
    jobs::in_order,
    output::Output,
};

/// A command line, and what it does.
pub trait Tool: clap::Parser {
    fn common(&self) -> &CommonFlags;

    /// An error ends the tool. One that costs only a record goes to [`messages::fail`] instead.
    fn run(self) -> anyhow::Result<()>;
}

/// An error that ends the tool with a status other than 1.
#[derive(Debug, thiserror::Error)]
pub enum Exit {
    /// The command line cannot work.
    #[error("{0}")]
    Usage(String),
    /// `ai-diff --check` found something slower.
    #[error("{0}")]
    Slower(String),
}

/// The whole of each binary's `main`.
pub fn main<T: Tool>() -> ExitCode {
    let tool = T::parse();
    messages::init(T::command().get_name(), tool.common());
    match tool.run() {
        Err(error) if !is_closed_pipe(&error) => {
            messages::fail(&error);
            ExitCode::from(match error.downcast_ref() {
                Some(Exit::Usage(_)) => 2,
                Some(Exit::Slower(_)) => 3,
                None => 1,
            })
        }
        _ => ExitCode::from(u8::from(messages::any_failed())),
    }
}

/// Only a bare I/O error counts: a connection that broke comes wrapped in its client's error.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
