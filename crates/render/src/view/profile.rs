//! What is said in words about a profile.

use aiprof_core::{
    profile::{Cause, Finding, Marker, Profile, Source},
    stats::percentile,
};

use super::{
    table::partial,
    units::{counted, ms, percent, time},
};

pub fn cause_name(cause: Cause) -> &'static str {
    match cause {
        Cause::Cpu => "CPU",
        Cause::Await => "await",
        Cause::Blocked => "blocked",
    }
}

pub fn title(profile: &Profile) -> String {
    match (&profile.operation, profile.nodes.first()) {
        (_, Some(root)) if profile.source == Source::Merged => root.name.to_string(),
        (Some(operation), _) => operation.clone(),
        (None, _) if profile.count == 0 => "Whole process".into(),
        (None, _) => "Unnamed request".into(),
    }
}

/// The median, 95th and 99th percentile and longest of a merged profile's requests.
pub fn spread(profile: &Profile) -> Option<[f64; 4]> {
    let durations = Some(profile.whole_durations_ms()).filter(|durations| !durations.is_empty())?;
    Some([50.0, 95.0, 99.0, 100.0].map(|percent| percentile(&durations, percent).unwrap_or_default()))
}

/// "204 ms", or for many requests their number and percentiles too.
pub fn length(profile: &Profile) -> String {
    let wall = ms(profile.wall_ms);
    match spread(profile).map(|spread| spread.map(ms)) {
        Some([p50, p95, p99, max]) => {
            let requests = counted(profile.count, "request");
            format!("{requests}, {wall} in all: p50 {p50}, p95 {p95}, p99 {p99}, max {max}")
        }
        None => wall,
    }
}

/// When and where it was recorded, and what analysed it.
pub fn origin(profile: &Profile) -> Vec<String> {
    let labelled = |label: &str, value: &Option<String>| value.as_ref().map(|value| format!("{label} {value}"));
    let source = match (profile.source, profile.path.as_ref().map(|path| path.display())) {
        (Source::Service, _) => "from the profiler service".into(),
        (Source::Local, Some(path)) => format!("from {path}"),
        (Source::Local, None) => "from a trace file".into(),
        (Source::Merged, Some(path)) => format!("merged from {path}"),
        (Source::Merged, None) => match profile.sources() {
            [Source::Service] => "merged from the profiler service".into(),
            [Source::Local] => "merged from trace files".into(),
            _ => "merged".into(),
        },
    };
    let parts = [
        profile.timestamp.map(|timestamp| time(timestamp) + " UTC"),
        labelled("role", &profile.role_name),
        labelled("instance", &profile.role_instance),
        labelled("request", &profile.request_id),
        profile.pid.filter(|_| profile.count == 0).map(|pid| format!("process {pid}")),
        Some(source),
    ];
    parts.into_iter().flatten().collect()
}

/// Each kind of time that is known, as "CPU 12.0 ms (10%)".
pub fn kinds_of_time(profile: &Profile) -> impl Iterator<Item = (Cause, String)> {
    let known = Cause::ALL.into_iter().zip([profile.cpu_ms, profile.await_ms, profile.blocked_ms]);
    known.filter_map(|(cause, time)| Some((cause, format!("{} {}", cause_name(cause), share(time?, profile)))))
}

/// Why the profile is not the whole story.
pub fn warning(profile: &Profile) -> Option<String> {
    profile.partial.as_deref().map(partial)
}

/// The sentence that names the culprit and cause. `quote` marks the method's name as the format does.
pub fn verdict(profile: &Profile, quote: impl Fn(&str) -> String) -> String {
    let Some(culprit) = &profile.culprit else {
        return match profile.nodes.len() {
            0 | 1 => "There is no culprit: the profile has no stacks.".into(),
            _ if profile.nodes.iter().any(|node| &*node.name == Marker::UnknownCode.name()) => {
                "There is no culprit: none of the frames that have a name is the app's own code.".into()
            }
            _ => "There is no culprit: none of the app's own code took any time. --app-code says which it is.".into(),
        };
    };
    let cause = match profile.cause {
        Some(Cause::Cpu) => ", mostly running on the CPU",
        Some(Cause::Await) => ", mostly awaiting, with no thread held",
        Some(Cause::Blocked) => ", mostly blocked, holding a thread while it waits",
        None => "",
    };
    let time = profile.culprit_ms.map(|time| format!(": {}", share(time, profile))).unwrap_or_default();
    format!("The culprit is {}{time}{cause}.", quote(culprit))
}

/// What follows the name of a finding: "in Shop.Stock.Reserve: 40.0 ms (80%)".
pub fn evidence(finding: &Finding, profile: &Profile, quote: impl Fn(&str) -> String) -> String {
    format!("in {}: {}", quote(&finding.method), share(finding.ms, profile))
}

fn share(time: f64, profile: &Profile) -> String {
    match time > 0.0 && profile.wall_ms > 0.0 {
        true => format!("{} ({})", ms(time), percent(time, profile.wall_ms)),
        false => ms(time),
    }
}
