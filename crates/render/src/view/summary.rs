//! What a trace file is and holds.

use aiprof_core::record::{Breakdown, GcSummary, Summary, Tally, TimedSummary, Timeline};

use super::{
    table::{Block, Row, Table},
    units::{bytes, counted, grouped, ms, number, percent, time},
};

const NOT_RECORDED: &str = "not recorded";
/// The rows of a ranking that are shown. The record has more.
const TOP: usize = 5;
const TIMELINE_LABEL: usize = 10;
const TIMELINE_PEAK: usize = 18;

/// How a number is written.
type Spelling<T> = fn(T) -> String;

/// The timeline is drawn to fit `width`.
pub fn blocks(summary: &Summary, width: usize) -> Vec<Block> {
    let title = summary.path.as_ref().map_or("Trace".into(), |path| path.display().to_string());
    let mut blocks = vec![Block::Title(title), Block::Facts(facts(summary))];
    blocks.extend(summary.partial.as_deref().map(Block::partial));
    let mut section = |heading: String, body: Vec<Block>| {
        blocks.push(Block::Heading(heading));
        blocks.extend(body);
    };

    if let Some(timeline) = &summary.timeline {
        section("Timeline, for --from and --to".into(), vec![Block::Drawing(draw(timeline, width))]);
    }
    if summary.processes.len() > 1 {
        section("Processes, for --pid".into(), vec![Block::Table(processes(summary))]);
    }
    if !summary.operations.is_empty() {
        section("Requests".into(), vec![Block::Table(operations(summary))]);
    }
    let heading = |title: &str, total: Option<String>| format!("{title}: {}", total.as_deref().unwrap_or(NOT_RECORDED));
    section(heading("GC", summary.gc.as_ref().map(|gc| collections(gc, summary))), Vec::new());
    let counts: [(_, _, _, Spelling<u64>); 2] =
        [("Allocations", &summary.allocations, "SIZE", bytes), ("Exceptions", &summary.exceptions, "COUNT", grouped)];
    for (title, breakdown, unit, spell) in counts {
        let tables = breakdown.iter().flat_map(|Breakdown { total, by_type, by_method }| {
            [("TYPE", by_type), ("METHOD", by_method)]
                .map(|(of, tallies)| ranking(tallies, *total as f64, [unit, of], spell))
        });
        section(heading(title, breakdown.as_ref().map(|breakdown| spell(breakdown.total))), tables.collect());
    }
    for (title, timed, noun) in [("JIT", &summary.jit, "method"), ("Lock contention", &summary.contention, "wait")] {
        let total = |timed: &TimedSummary| format!("{}, {}", counted(timed.count, noun), ms(timed.ms));
        let table = timed.iter().map(|timed| ranking(&timed.by_method, timed.ms, ["MS", "METHOD"], grouped));
        section(heading(title, timed.as_ref().map(total)), table.collect());
    }
    if !summary.top_self.is_empty() {
        let without_arguments = |tally: &Tally| {
            let name = tally.name.split_once('(').map(|(name, _)| name).filter(|name| !name.is_empty());
            Tally { name: name.unwrap_or(&tally.name).into(), ..*tally }
        };
        let frames: Vec<Tally> = summary.top_self.iter().map(without_arguments).collect();
        let table = ranking(&frames, summary.samples as f64, ["SAMPLES", "FRAME"], grouped);
        section("Innermost frames, idle threads included".into(), vec![table]);
    }
    section("Events by provider".into(), vec![Block::Table(providers(summary))]);
    blocks
}

fn facts(summary: &Summary) -> Vec<(&'static str, String)> {
    let join = |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", ");
    let version = summary.format_version.map(|version| format!(" {version}")).unwrap_or_default();
    let bits = summary.pointer_size.map(|size| format!("{}-bit", u64::from(size) * 8));
    let process = summary.processes.first().map(|process| match &process.name {
        Some(name) => format!("{name}, pid {}", process.pid),
        None => format!("pid {}", process.pid),
    });
    let seconds = summary.duration_ms.map(|duration| format!("{:.1} s", duration / 1000.0));
    let lost = summary.events_lost.map_or(format!("losses {NOT_RECORDED}"), |lost| format!("{} lost", grouped(lost)));
    let samples = format!("{} on {}", grouped(summary.samples), counted(summary.threads_with_samples, "thread"));
    let unnamed = summary.unnamed_frame_share.map(|share| format!("{} of frames unnamed", percent(share, 1.0)));
    let cut = (summary.partial_requests > 0).then(|| format!("and {} cut off", grouped(summary.partial_requests)));
    let facts = [
        ("Format", join(&[Some(summary.format.clone() + &version), bits])),
        ("Runtime", summary.runtime.clone().unwrap_or_default()),
        ("Process", process.unwrap_or_default()),
        ("Time", join(&[summary.start_time.map(|start| time(start) + " UTC"), seconds])),
        ("Events", format!("{}, {lost}", grouped(summary.total_events))),
        ("Samples", join(&[Some(samples), unnamed])),
        ("Requests", join(&[Some(grouped(summary.requests)), cut])),
    ];
    facts.map(|(label, value)| (label, if value.is_empty() { NOT_RECORDED.into() } else { value })).into()
}

fn collections(gc: &GcSummary, summary: &Summary) -> String {
    let [gen0, gen1, gen2] = gc.by_generation.map(grouped);
    let count = counted(gc.collections, "collection");
    if gc.collections == 0 {
        return count;
    }
    let share = summary.duration_ms.map(|whole| format!(" ({})", percent(gc.pause_ms, whole))).unwrap_or_default();
    let (paused, longest) = (ms(gc.pause_ms), ms(gc.longest_pause_ms));
    format!("{count} (gen0 {gen0}, gen1 {gen1}, gen2 {gen2}), paused {paused}{share}, longest {longest}")
}

fn ranking(tallies: &[Tally], total: f64, [unit, of]: [&str; 2], spell: Spelling<u64>) -> Block {
    let rows = tallies.iter().take(TOP).map(|Tally { name, count }| {
        Row::default().number(unit, spell(*count)).number("%", percent(*count as f64, total)).name(of, name.clone())
    });
    Block::Table(rows.collect())
}

fn processes(summary: &Summary) -> Table {
    let rows = summary.processes.iter().take(2 * TOP).map(|process| {
        Row::default()
            .number("PID", process.pid.to_string())
            .number("SAMPLES", grouped(process.samples))
            .name("NAME", process.name.clone())
            .name("BUSIEST METHOD", process.top_managed.first().map(|tally| tally.name.clone()))
    });
    rows.collect()
}

fn operations(summary: &Summary) -> Table {
    let rows = summary.operations.iter().map(|operation| {
        Row::default()
            .number("COUNT", grouped(operation.count))
            .number("P50 MS", number(operation.p50_ms))
            .number("P95", number(operation.p95_ms))
            .number("P99", number(operation.p99_ms))
            .number("MAX", number(operation.max_ms))
            .name("OPERATION", operation.operation.clone().unwrap_or_else(|| "(unnamed)".into()))
    });
    rows.collect()
}

fn providers(summary: &Summary) -> Table {
    let mut totals: Vec<(u64, &String)> = (summary.events_by_provider.iter())
        .map(|(name, counts)| (counts.values().copied().fold(0, u64::saturating_add), name))
        .collect();
    totals.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    let row =
        |(count, name): (u64, &String)| Row::default().number("EVENTS", grouped(count)).name("PROVIDER", name.clone());
    totals.into_iter().map(row).collect()
}

/// A line of bars for each series, above an axis in seconds.
fn draw(timeline: &Timeline, width: usize) -> Vec<String> {
    let requests = timeline.requests.as_ref().map(|counts| counts.iter().map(|&count| count as f64).collect());
    let series: [(_, _, Spelling<f64>); 3] = [
        ("CPU", &timeline.cpu_ms, |per_ms| format!("{per_ms:.1} threads")),
        ("GC pause", &timeline.gc_pause_ms, |per_ms| percent(per_ms, 1.0)),
        ("Requests", &requests, |per_ms| format!("{}/s", number(per_ms * 1000.0))),
    ];
    let steps = series.iter().filter_map(|(_, values, _)| values.as_ref().map(Vec::len)).max().unwrap_or(0);
    let steps_per_bar = steps.div_ceil(width.saturating_sub(TIMELINE_LABEL + TIMELINE_PEAK).max(1)).max(1);
    let (bars, bar_ms) = (steps.div_ceil(steps_per_bar), timeline.step_ms * steps_per_bar as f64);

    let line = |(label, values, spell): (&str, &Option<Vec<f64>>, Spelling<f64>)| {
        let Some(values) = values else { return format!("{label:TIMELINE_LABEL$}{NOT_RECORDED}") };
        let means: Vec<f64> =
            values.chunks(steps_per_bar).map(|steps| steps.iter().sum::<f64>() / steps.len() as f64).collect();
        let peak = means.iter().copied().fold(0.0, f64::max);
        let bar =
            |mean: &f64| ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((mean / peak * 8.0).ceil() as usize).min(8)];
        let drawn: String = means.iter().map(bar).collect();
        format!("{label:TIMELINE_LABEL$}{drawn:bars$} peak {}", spell(peak / timeline.step_ms))
    };
    let mut lines: Vec<String> = series.into_iter().map(line).collect();
    lines.push(format!("{:TIMELINE_LABEL$}{}", "", axis(bars, bar_ms)));
    lines
}

/// Round numbers of seconds, each behind a tick under its bar.
fn axis(bars: usize, bar_ms: f64) -> String {
    const BARS_PER_LABEL: f64 = 7.0;
    let mut round_ms = (0..12).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    let Some(gap_ms) = round_ms.find(|&gap| bar_ms > 0.0 && gap >= bar_ms * BARS_PER_LABEL) else {
        return String::new();
    };
    let mut axis = String::new();
    for label_ms in (0..bars).map(|tick| tick as f64 * gap_ms).take_while(|at| at / bar_ms < bars as f64) {
        let column = (label_ms / bar_ms) as usize;
        axis = format!("{axis:column$}╵{}s", label_ms / 1000.0);
    }
    axis
}
