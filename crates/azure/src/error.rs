//! What can go wrong, in words for the user.

pub type Result<T> = std::result::Result<T, Error>;

/// A failure, with its cause and the next step. It never holds a token, a signature or a setting's value.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The HTTP status, if a service answered.
    pub status: Option<u16>,
    message: String,
    /// Whether the message is all our own words, with no name or ID in it.
    impersonal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// No token could be had, or the service refuses it.
    SignIn,
    /// Signed in, but without the right to this.
    Denied,
    NotFound,
    /// Several things fit, and choosing one would be a guess.
    Ambiguous,
    /// The network or the service failed, and kept failing.
    Unavailable,
    /// The service turned the call down.
    Rejected,
    /// The reply makes no sense.
    Malformed,
    /// What the user gave cannot work.
    Input,
    Disk,
}

impl ErrorKind {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error { kind: self, status: None, message: message.into(), impersonal: false }
    }
}

impl Error {
    /// For a reply that lacks what `call` is known to return.
    pub(crate) fn missing(call: &str, what: &str) -> Error {
        let message =
            format!("the reply to {call} has no {what}; if that lasts, report what `ai-profiler check` prints");
        Error { impersonal: true, ..ErrorKind::Malformed.error(message) }
    }

    /// As much of it as can go in a public bug report.
    pub(crate) fn impersonal(&self) -> String {
        match (self.message.split_once(';').filter(|_| self.impersonal), self.status) {
            (Some((cause, _)), _) => cause.into(),
            (None, Some(status)) => format!("{:?}, HTTP {status}", self.kind),
            (None, None) => format!("{:?}", self.kind),
        }
    }

    pub(crate) fn with_status(self, status: u16) -> Error {
        Error { status: Some(status), ..self }
    }
}
