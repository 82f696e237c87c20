//! Why reading stopped.

use std::io;

/// A file that gives no result at all. Damage that leaves something readable gives a partial trace instead.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
    #[error("cannot inflate it into a temporary file: {0}; set TMPDIR to a folder with room, or unzip it first")]
    NoRoom(io::Error),
    /// It is something else, which the text names.
    #[error("{0}")]
    NotATrace(String),
    /// It is a trace, in a version, codec or wrapper that is not read.
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}, which no real trace reaches; download it again, or record it again")]
    PastLimit(String),
    #[error("{0} before its first event; download it again")]
    Damaged(String),
}

/// What ends a decoder early.
#[derive(Debug)]
pub(crate) enum Halt {
    /// The data ends here, before the format says that it should.
    Cut,
    /// What is here makes no sense. All that came before it stands.
    Damaged(String),
    /// The file is not to be used at all.
    Refused(Error),
}

impl Halt {
    pub fn malformed(what: &str) -> Halt {
        Halt::Damaged(format!("a malformed {what}"))
    }

    /// Why the trace is partial, given the offset up to which it was sound.
    pub fn explain(self, offset: u64) -> Result<String, Error> {
        match self {
            Halt::Cut => Ok(format!("the trace is cut short after byte {offset}")),
            Halt::Damaged(what) => Ok(format!("the trace is damaged after byte {offset} ({what})")),
            Halt::Refused(error) => Err(error),
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Refused(error)
    }
}
