//! Times and durations as people type them.

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil, tz::TimeZone};

/// Text that is no time or duration.
#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    #[error("`{0}` is not a duration: write it like 500ms, 3s, 90m, 7d or P7D")]
    Duration(String),
    #[error("`{0}` is not a time: write it like 90m or 7d (ago), P7D, 2026-03-20 or 2026-03-20T21:41:35Z")]
    Time(String),
}

/// Reads `500ms`, `1.5s`, `90m`, `7d`, `2 hours` or ISO 8601.
///
/// A bare number is refused, since its unit is a guess, and so is `02:10:00`, which may be a time of day.
pub fn parse_duration(text: &str) -> Result<SignedDuration, TimeError> {
    let span = text.trim().to_ascii_lowercase().parse::<Span>();
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .ok()
        .filter(|duration| !duration.is_negative() && !text.contains(':'))
        .ok_or_else(|| TimeError::Duration(text.into()))
}

/// Reads an RFC 3339 time or a date. One with no offset is in UTC, like every time that the tools write.
pub fn parse_instant(text: &str) -> Result<Timestamp, TimeError> {
    let trimmed = text.trim();
    let in_utc = |_| TimeZone::UTC.to_timestamp(trimmed.parse::<civil::DateTime>()?);
    trimmed.parse().or_else(in_utc).map_err(|_: jiff::Error| TimeError::Time(text.into()))
}

/// Reads an instant, or a duration that is counted back from `now`.
pub fn parse_time(text: &str, now: Timestamp) -> Result<Timestamp, TimeError> {
    parse_instant(text)
        .or_else(|error| parse_duration(text).ok().and_then(|ago| now.checked_sub(ago).ok()).ok_or(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_time() {
        let now: Timestamp = "2026-03-20T12:00:00Z".parse().unwrap();
        for text in ["7d", "7D", "P7D", "p7d", " 168h ", "1 week", "2026-03-13T12:00:00Z", "2026-03-13 14:00+02:00"] {
            assert_eq!(parse_time(text, now).unwrap().to_string(), "2026-03-13T12:00:00Z", "{text}");
        }
        assert_eq!(parse_time("2026-03-13", now).unwrap().to_string(), "2026-03-13T00:00:00Z");
        assert_eq!(parse_duration("1.5s").unwrap().as_millis(), 1500);
    }

    #[test]
    fn ambiguous_times_are_refused() {
        for text in ["", "7", "03/04/2026", "-3h", "02:10:00", "P1M", "yesterday", "99999999d"] {
            assert!(parse_time(text, Timestamp::UNIX_EPOCH).is_err(), "{text}");
        }
    }
}
