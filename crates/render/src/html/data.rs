//! What the page is given. `assets/types.d.ts` describes the same shapes for its scripts.

use std::{collections::BTreeSet, io};

use aiprof_core::{
    profile::{Frame, Node, Profile, own_ms},
    record::Change,
    text::printable,
};
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::{
    Options,
    numbering::Numbering,
    view::{
        change::{self, SHADES},
        profile as words,
        table::partial,
        units::{microseconds, time},
    },
};

/// The bits of a node's flags. The rest of the number is its awaits.
const FOLDED: i64 = 1;
const UNOPENED: i64 = 2;
const AWAITS_SHIFT: u32 = 2;

#[derive(Default, Serialize)]
pub struct Report {
    framework: bool,
    shades: [f64; 3],
    /// Where the profiles came from.
    sources: BTreeSet<String>,
    /// Whether the default limit of ten left profiles out.
    cut: bool,
    filters: Option<String>,
    profiles: Vec<Box<RawValue>>,
    changes: Vec<Box<RawValue>>,
    #[serde(serialize_with = "frames")]
    frames: Numbering<Frame>,
    #[serde(serialize_with = "advice")]
    advice: Numbering<String>,
    pub others: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ProfileItem {
    title: String,
    length: String,
    origin: Vec<String>,
    warning: Option<String>,
    verdict: String,
    culprit: Option<String>,
    time: Option<String>,
    count: u64,
    /// The median and the 95th percentile of a merged profile.
    spread: Option<[f64; 2]>,
    wall_ms: f64,
    kinds: [Option<f64>; 3],
    /// Each rule, its evidence and the number of its advice.
    findings: Vec<(String, String, usize)>,
    trees: [Vec<i64>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChangeItem {
    title: String,
    outcome: &'static str,
    origin: [String; 1],
    warning: Option<String>,
    verdict: String,
    culprit: Option<String>,
    medians: [Option<f64>; 2],
    counts: [u64; 2],
    growth: Option<String>,
    /// Each method, its growth, its kind of time and whether it is new or vanished.
    methods: Vec<(String, f64, Option<&'static str>, Option<&'static str>)>,
    trees: [Vec<i64>; 2],
}

impl Report {
    pub fn new(options: &Options) -> Report {
        let filters = options.filters.as_deref().map(shown);
        Report { framework: options.framework, filters, shades: SHADES, ..Report::default() }
    }

    pub fn add_profile(&mut self, profile: &Profile, options: &Options) -> io::Result<()> {
        self.framework |= profile.unfolded;
        let origin: Vec<String> = words::origin(profile).iter().map(|part| shown(part)).collect();
        self.sources.extend(origin.last().cloned());
        self.cut |= profile.cut;
        let findings = profile.findings.iter().map(|finding| {
            let advice = self.advice.number(shown(&finding.advice));
            (shown(&finding.rule), words::evidence(finding, profile, shown), advice)
        });
        let item = ProfileItem {
            title: shown(&words::title(profile)),
            length: words::length(profile),
            origin,
            warning: words::warning(profile).as_deref().map(shown),
            verdict: words::verdict(profile, shown),
            culprit: profile.culprit.as_deref().map(shown),
            time: profile.timestamp.map(time),
            count: profile.count,
            spread: words::spread(profile).map(|[p50, p95, ..]| [p50, p95]),
            wall_ms: profile.wall_ms,
            kinds: [profile.cpu_ms, profile.await_ms, profile.blocked_ms],
            findings: findings.collect(),
            trees: [self.pack(&profile.nodes, options)],
        };
        self.profiles.push(to_raw_value(&item)?);
        Ok(())
    }

    pub fn add_change(&mut self, change: &Change, options: &Options) -> io::Result<()> {
        let methods = change.methods.iter().map(|method| {
            let kind = method.cause.map(words::cause_name);
            (shown(change::method_name(method)), method.growth_ms(), kind, change::novelty(method))
        });
        let item = ChangeItem {
            title: shown(&change::title(change)),
            outcome: change::verdict_name(change.verdict),
            origin: [change::figures(change)],
            warning: change.partial.as_ref().map(|reason| shown(&partial(reason))),
            verdict: shown(&change::explanation(change)),
            culprit: change.culprit.as_deref().map(shown),
            medians: [change.before_ms, change.after_ms],
            counts: [change.before_count, change.after_count],
            growth: change::growth(change),
            methods: methods.collect(),
            trees: [self.pack(&change.before_nodes, options), self.pack(&change.after_nodes, options)],
        };
        self.changes.push(to_raw_value(&item)?);
        Ok(())
    }

    /// Four small numbers for each node: how far back its parent is, its frame, its own microseconds and its flags.
    fn pack(&mut self, nodes: &[Node], options: &Options) -> Vec<i64> {
        let figures = own_ms(nodes).into_iter().zip(options.shown_when_folded(nodes));
        let numbers = nodes.iter().enumerate().zip(figures).flat_map(|((index, node), (ms, kept))| {
            let awaits = i64::from(u32::try_from(node.awaits.unwrap_or(0)).unwrap_or(u32::MAX));
            let flags = i64::from(!kept) * FOLDED + i64::from(node.self_ms.is_none()) * UNOPENED;
            let (back, frame) = (index - node.parent.unwrap_or(index), self.frames.number(node.frame()));
            [back as i64, frame as i64, microseconds(ms), flags + (awaits << AWAITS_SHIFT)]
        });
        numbers.collect()
    }
}

fn shown(text: &str) -> String {
    printable(text).into()
}

fn frames<S: Serializer>(frames: &Numbering<Frame>, serializer: S) -> Result<S::Ok, S::Error> {
    let parts = |frame: &Frame| (shown(&frame.name), frame.module.as_deref().map(shown), frame.category);
    serializer.collect_seq(frames.values.iter().map(parts))
}

fn advice<S: Serializer>(advice: &Numbering<String>, serializer: S) -> Result<S::Ok, S::Error> {
    advice.values.serialize(serializer)
}
