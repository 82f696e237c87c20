//! A range of time to search.

use std::fmt;

use jiff::{SignedDuration, Timestamp};

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Window {
    pub fn around(time: Timestamp, reach: SignedDuration) -> Window {
        Window { since: time, until: time }.widened(reach)
    }

    pub fn widened(self, margin: SignedDuration) -> Window {
        Window {
            since: self.since.checked_sub(margin).unwrap_or(self.since),
            until: self.until.checked_add(margin).unwrap_or(self.until),
        }
    }

    pub fn contains(self, time: Timestamp) -> bool {
        (self.since..=self.until).contains(&time)
    }

    /// The ends as the services take them, rounded outwards to whole seconds.
    pub(crate) fn ends(self) -> [String; 2] {
        let until = self.until.checked_add(SignedDuration::from_nanos(999_999_999)).unwrap_or(self.until);
        [self.since, until].map(|end| format!("{end:.0}"))
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {:.0} to {:.0}", self.since, self.until)
    }
}
