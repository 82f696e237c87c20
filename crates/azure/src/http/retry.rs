//! Which failures are worth another try, and how long to wait before it.

use std::{
    io::ErrorKind as IoKind,
    thread,
    time::{Duration, Instant},
};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use ureq::{Body, http::Response};

use super::{Policy, Request, header};
use crate::{Error, ErrorKind, Result};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
const WAIT_WORTH_A_NOTE: Duration = Duration::from_secs(5);
/// A stall is slow to find out, and a host that cannot be reached seldom comes back in seconds.
const FEW_RETRIES: u32 = 3;

pub type Attempt<T> = std::result::Result<T, Fault>;

/// Why one attempt failed.
#[derive(Debug)]
pub enum Fault {
    Busy { status: u16, retry_after: Option<Duration> },
    Broken(String),
    Stalled,
    Unreachable(String),
    Untrusted(String),
    Fatal(Error),
}

impl Fault {
    pub(super) fn of_status(response: &Response<Body>) -> Option<Fault> {
        let status = response.status().as_u16();
        let retry_after = header(response.headers(), "retry-after").and_then(|value| match value.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => {
                DateTimeParser::new().parse_timestamp(value).ok()?.duration_since(Timestamp::now()).try_into().ok()
            }
        });
        matches!(status, 408 | 429 | 500 | 502..).then_some(Fault::Busy { status, retry_after })
    }

    /// The wait that the service asked for, if it is one that we would sit out.
    pub(super) fn pause(&self) -> Option<Duration> {
        let Fault::Busy { retry_after, .. } = self else { return None };
        retry_after.filter(|&wait| wait <= LONGEST_RETRY_AFTER)
    }
}

impl From<ureq::Error> for Fault {
    /// Only errors that are known not to quote the URL are passed on in their own words.
    fn from(error: ureq::Error) -> Fault {
        use ureq::Error::*;
        match error {
            Timeout(ureq::Timeout::Connect | ureq::Timeout::Resolve) => Fault::Unreachable("no answer".into()),
            Timeout(_) => Fault::Stalled,
            HostNotFound | ConnectionFailed | ConnectProxyFailed(_) => Fault::Unreachable(error.to_string()),
            Rustls(_) | Tls(_) | Pem(_) => Fault::Untrusted(error.to_string()),
            Io(error) => match error.kind() {
                IoKind::TimedOut | IoKind::WouldBlock => Fault::Stalled,
                IoKind::InvalidData if error.to_string().contains("certificate") => Fault::Untrusted(error.to_string()),
                IoKind::ConnectionReset
                | IoKind::ConnectionAborted
                | IoKind::BrokenPipe
                | IoKind::UnexpectedEof
                | IoKind::InvalidData => Fault::Broken(format!("the connection broke ({error})")),
                _ => Fault::Unreachable(error.to_string()),
            },
            Http(_) | BadUri(_) => {
                Fault::Fatal(ErrorKind::Input.error("a token or an ID holds what HTTP cannot carry; get it again"))
            }
            BodyExceedsLimit(_) => {
                Fault::Fatal(ErrorKind::Malformed.error("a reply is over the limit of 256 MiB; narrow it with --since"))
            }
            _ => Fault::Broken("the reply was garbled".into()),
        }
    }
}

/// The failures of one call so far.
pub struct Retry {
    policy: Policy,
    failures: u32,
    silences: u32,
}

impl Retry {
    pub fn new(policy: Policy) -> Retry {
        Retry { policy, failures: 0, silences: 0 }
    }

    /// It grows after each stall, so that a call that is only slow gets through.
    pub(super) fn patience(&self, request: &Request) -> Duration {
        let patience = self.policy.patience.saturating_mul(request.slowness * (1 + self.silences));
        let left = request.deadline.map_or(patience, |deadline| deadline.saturating_duration_since(Instant::now()));
        patience.min(left.max(Duration::from_secs(1)))
    }

    /// Sleeps until the next attempt is due, or gives up.
    pub fn wait_after(&mut self, request: &Request, fault: Fault) -> Result<()> {
        let (name, host) = (request.name, request.host());
        let backoff = FIRST_BACKOFF.saturating_mul(1 << self.failures.min(16)).min(LONGEST_BACKOFF);
        let wait = fault.pause().unwrap_or_default() + backoff.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.failures += 1;
        // A query's 504 comes only after minutes of work.
        let overran = request.slowness > 1 && matches!(fault, Fault::Busy { status: 504, .. });
        self.silences += u32::from(overran || matches!(fault, Fault::Stalled | Fault::Unreachable(_)));
        let mut hopeless = self.failures > self.policy.retries || self.silences > FEW_RETRIES;
        hopeless |= request.deadline.is_some_and(|deadline| Instant::now() + wait > deadline);

        let (mut http_status, later) = (None, "try again later");
        let (cause, next) = match fault {
            Fault::Fatal(error) => return Err(error),
            Fault::Busy { status, retry_after } => {
                http_status = Some(status);
                hopeless |= retry_after.is_some_and(|wait| wait > LONGEST_RETRY_AFTER);
                let asked = retry_after.map(|wait| format!(" and asked for a wait of {} s", wait.as_secs()));
                let next = if status == 429 { "try again later, or with fewer --jobs" } else { later };
                (format!("{host} answered {status}{}", asked.unwrap_or_default()), next)
            }
            Fault::Broken(cause) => (cause, later),
            Fault::Stalled => (format!("{host} timed out"), "try again later, or with a longer --call-timeout"),
            Fault::Unreachable(cause) => {
                (format!("cannot reach {host} ({cause})"), "check the network, HTTPS_PROXY and NO_PROXY")
            }
            Fault::Untrusted(cause) => {
                hopeless = true;
                let next = "if a company proxy signs its certificate, add that CA to the system's store";
                (format!("no trusted connection to {host} ({cause})"), next)
            }
        };
        if hopeless {
            let tries = if self.failures > 1 { format!(" {} times", self.failures) } else { String::new() };
            let mut error = ErrorKind::Unavailable.error(format!("{name} failed{tries}: {cause}; {next}"));
            error.status = http_status;
            return Err(error);
        }
        let tell = if wait >= WAIT_WORTH_A_NOTE { self.policy.note } else { self.policy.log };
        tell(format!("{name}: {cause}; trying again in {:.1} s", wait.as_secs_f64()));
        thread::sleep(wait);
        Ok(())
    }
}
