//! What is said about a change.

use aiprof_core::record::{Change, MethodChange, Verdict};

use super::{
    profile::cause_name,
    table::{Block, Row},
    units::{UNKNOWN, counted, grouped, ms, number, percent, signed},
};

const FRAMEWORK: &str = "(framework code)";
/// The methods that are listed when there is no verdict.
const HINTS: usize = 3;
/// The share of its longer time by which a frame has to change for each shade of colour.
pub const SHADES: [f64; 3] = [0.1, 0.3, 0.6];

pub fn title(change: &Change) -> String {
    change.operation.clone().unwrap_or_else(|| "Unnamed requests".into())
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::New => "new",
        Verdict::Gone => "gone",
        Verdict::Inconclusive => "inconclusive",
        Verdict::Same => "same",
    }
}

/// "+42%".
pub fn growth(change: &Change) -> Option<String> {
    let (growth_ms, before_ms) = (change.growth_ms()?, change.before_ms.filter(|&ms| ms > 0.0)?);
    Some(format!("{}{}", if growth_ms > 0.0 { "+" } else { "" }, percent(growth_ms, before_ms)))
}

pub fn row(change: &Change) -> Row<'_> {
    let median = |ms: Option<f64>| ms.map_or(UNKNOWN.into(), number);
    Row::default()
        .word("VERDICT", verdict_name(change.verdict))
        .name("OPERATION", title(change))
        .number("BEFORE MS", median(change.before_ms))
        .number("AFTER MS", median(change.after_ms))
        .number("CHANGE", growth(change))
        .number("REQUESTS", format!("{} → {}", grouped(change.before_count), grouped(change.after_count)))
}

/// The medians, and how sure the verdict is.
pub fn figures(change: &Change) -> String {
    let side = |median: Option<f64>, count| Some(format!("{} ({})", ms(median?), counted(count, "request")));
    let medians = match (side(change.before_ms, change.before_count), side(change.after_ms, change.after_count)) {
        (Some(before), Some(after)) => format!("The median went from {before} to {after}"),
        (Some(only), None) | (None, Some(only)) => format!("The median is {only}"),
        (None, None) => "There are no whole requests".into(),
    };
    let chance = change.p_value.map(|p| if p < 0.001 { ", p < 0.001".into() } else { format!(", p = {p:.3}") });
    format!("{medians}{}.", chance.unwrap_or_default())
}

/// The sentence that names the method behind it, or says why there is none.
pub fn explanation(change: &Change) -> String {
    let method = change.methods.iter().find(|method| method.method == change.culprit);
    let kind = change.cause.map_or(String::new(), |cause| format!(", mostly {} time", cause_name(cause)));
    let amount =
        method.map(|method| format!(": {} ms a request{kind}", signed(method.growth_ms()))).unwrap_or_default();
    match (change.verdict, &change.culprit, &change.reason) {
        (Verdict::Inconclusive, _, Some(reason)) => format!("There is no verdict: {reason}."),
        (Verdict::Inconclusive, ..) => "There is no verdict.".into(),
        (Verdict::Same, ..) => "Any difference is under the thresholds or within chance.".into(),
        (_, Some(culprit), _) => format!("The culprit is {culprit}{amount}."),
        (_, None, _) => format!("Most of the change is outside the app's own code{amount}."),
    }
}

pub fn method_name(method: &MethodChange) -> &str {
    method.method.as_deref().unwrap_or(FRAMEWORK)
}

/// "new" or "vanished", for a method that took time on one side only.
pub fn novelty(method: &MethodChange) -> Option<&'static str> {
    method.method.as_ref()?;
    (method.before_ms == 0.0).then_some("new").or((method.after_ms == 0.0).then_some("vanished"))
}

/// What there is to add to a change's row.
pub fn details(change: &Change) -> Vec<Block> {
    let heading = Block::Heading(format!("{}: {}", title(change), verdict_name(change.verdict)));
    let methods = change.methods.iter().map(|method| {
        Row::default()
            .number("CHANGE MS", signed(method.growth_ms()))
            .number("MEAN BEFORE", number(method.before_ms))
            .number("AFTER", number(method.after_ms))
            .word("KIND", method.cause.map(cause_name))
            .name("METHOD", method_name(method).to_owned())
            .word("", Some(novelty(method).unwrap_or_default()))
    });
    match change.verdict {
        Verdict::Same | Verdict::New | Verdict::Gone => Vec::new(),
        Verdict::Inconclusive => {
            vec![heading, Block::Paragraph(explanation(change)), Block::Table(methods.take(HINTS).collect())]
        }
        Verdict::Slower | Verdict::Faster => {
            let summary = Block::Paragraph(format!("{} {}", explanation(change), figures(change)));
            let warning = change.partial.as_deref().map(Block::partial);
            [heading, summary].into_iter().chain(warning).chain([Block::Table(methods.collect())]).collect()
        }
    }
}

/// How strongly a frame's change is coloured, from 0 for none to 3.
///
/// A small frame is judged as if it were larger, since a sample or two can double it.
pub fn shade(before_ms: f64, after_ms: f64, whole_ms: f64) -> usize {
    let share = (after_ms - before_ms).abs() / before_ms.max(after_ms).max(whole_ms * SHADES[0]);
    SHADES.iter().filter(|&&least| share >= least).count()
}
