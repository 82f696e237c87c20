//! `--since`, `--until` and `--around`.

use aiprof_azure::Window;
use aiprof_core::time::{parse_instant, parse_time};
use jiff::{SignedDuration, Timestamp};

use super::usage;
use crate::shell::messages;

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// By default the profiler runs about once an hour, so a shorter reach would often hold no session.
const AROUND: SignedDuration = SignedDuration::from_hours(1);

#[derive(clap::Args, Clone, Debug)]
pub struct WindowFlags {
    /// From this time: 90m or 7d (ago), P7D, 02:10, a date, or RFC 3339; UTC unless it has an offset [default: 7d]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Up to this time [default: now]
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// From an hour before this time to an hour after it
    #[arg(long, value_name = "TIME", conflicts_with_all = ["since", "until"])]
    around: Option<String>,
}

impl WindowFlags {
    pub fn is_set(&self) -> bool {
        self.since.is_some() || self.until.is_some() || self.around.is_some()
    }

    /// With no `--since`, it is `days` long.
    pub fn window(&self, days: i32) -> anyhow::Result<Window> {
        let now = Timestamp::now();
        if let Some(text) = &self.around {
            return Ok(Window::around(read("--around", text, now, now)?, AROUND));
        }
        let since = self.since.as_ref().map(|text| read("--since", text, now, now)).transpose()?;
        // A time of day that ends the window is the first one after its start.
        let latest =
            since.filter(|&since| now.duration_since(since) < DAY * 2).map_or(now, |since| since.min(now) + DAY);
        let until = self.until.as_ref().map_or(Ok(now), |text| read("--until", text, now, latest))?;
        let window = Window { since: since.unwrap_or(Window::around(until, DAY * days).since), until };
        if window.since >= window.until {
            return Err(usage(format!(
                "no time lies {window}; --since has to be before --until, and a date is its midnight"
            )));
        }
        Ok(window)
    }
}

/// A time of day is the last such up to `latest`.
fn read(flag: &str, text: &str, now: Timestamp, latest: Timestamp) -> anyhow::Result<Timestamp> {
    let text = text.trim();
    let Some((hour, rest)) = text.split_once(':').filter(|(hour, _)| hour.len() <= 2) else {
        return parse_time(text, now).map_err(|error| usage(format!("{flag}: {error}")));
    };
    let on_day_of = |day: Timestamp| parse_instant(&format!("{}T{hour:0>2}:{rest}", day.strftime("%F"))).ok();
    let time =
        [1, 0, -1, -2].into_iter().filter_map(|days| on_day_of(latest + DAY * days)).find(|&time| time <= latest);
    let time = time
        .ok_or_else(|| usage(format!("{flag}: `{text}` is not a time of day: write it like 14:10 or 14:10+01:00")))?;
    messages::note(format!("{flag} {text} is taken as {time}"));
    Ok(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_is_the_latest_one_past() {
        let now: Timestamp = "2026-03-20T12:00:00Z".parse().unwrap();
        for (text, expected) in [
            ("2:10", "2026-03-20T02:10:00Z"),
            ("02:10:30", "2026-03-20T02:10:30Z"),
            ("14:10", "2026-03-19T14:10:00Z"),
            ("00:30+13:00", "2026-03-20T11:30:00Z"),
        ] {
            assert_eq!(read("", text, now, now).unwrap().to_string(), expected);
        }
        assert!(read("", "2:10 pm", now, now).is_err());
    }
}
