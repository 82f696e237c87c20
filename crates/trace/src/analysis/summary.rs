//! The parts of a trace's summary that come from its processes.

use std::{collections::BTreeMap, ops::Range};

use aiprof_core::{
    profile::Cause,
    record::{Breakdown, GcSummary, OperationSummary, ProcessSummary, Summary, Tally, TimedSummary, Timeline},
    stats::{percentile, round_ms},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Analysis, slices::Slice};
use crate::{
    bytes::Utf16,
    recording::{ByTypeAndStack, Code, CodeName, Process, RuntimeLog, StackId, Time, Weight, ms, overlap},
};

const TOP_FRAMES: usize = 25;
const TOP_PARTS: usize = 10;
const TIMELINE_STEPS: Time = 60;
const NO_APP_CODE: &str = "(no app code)";

type Counts = BTreeMap<String, u64>;

/// Fills in what the processes hold. `all_recorded` says that the runtime's events were asked for, seen or not.
pub fn add_processes(summary: &mut Summary, processes: &mut [Analysis], all_recorded: bool) {
    let (mut leaves, mut inclusive, mut frames) = (Counts::new(), Counts::new(), (0, 0));
    for analysis in processes.iter_mut() {
        let top_managed = analysis.count_raw_frames(&mut leaves, &mut inclusive);
        let (unnamed, all) = analysis.count_frames();
        frames = (frames.0 + unnamed, frames.1 + all);
        let Analysis { pid, process, .. } = &*analysis;
        let samples = analysis.samples;
        let sampled =
            process.threads.values().filter(|thread| thread.weights().any(|(_, _, weight)| weight.samples > 0));
        summary.samples += samples;
        summary.threads_with_samples += sampled.count() as u64;
        summary.runtime = summary.runtime.take().or_else(|| process.runtime.version.clone());
        if samples > 0 || process.runtime.version.is_some() || summary.format != "etl" {
            summary.processes.push(ProcessSummary { pid: *pid, name: process.name.clone(), samples, top_managed });
        }
    }
    (summary.top_self, summary.top_inclusive) = (top(leaves, TOP_FRAMES), top(inclusive, TOP_FRAMES));
    summary.unnamed_frame_share = (frames.1 > 0).then(|| (frames.0 as f64 / frames.1 as f64 * 1e4).round() / 1e4);
    add_requests(summary, processes);

    summary.gc = gc(processes);
    summary.allocations =
        Some(breakdown(processes, |log| &log.allocations)).filter(|all| all.total > 0 || all_recorded);
    summary.exceptions = Some(breakdown(processes, |log| &log.exceptions)).filter(|all| all.total > 0 || all_recorded);
    summary.jit = Some(timed(processes, |log| &log.jit)).filter(|all| all.count > 0 || all_recorded);
    summary.contention = Some(timed(processes, |log| &log.contention)).filter(|all| all.count > 0 || all_recorded);
}

pub fn samples_by_stack(process: &Process) -> FxHashMap<StackId, u64> {
    let mut counts = FxHashMap::default();
    for (stack, _, weight) in process.threads.values().flat_map(|thread| thread.weights()) {
        if weight.samples > 0 {
            *counts.entry(stack).or_default() += weight.samples;
        }
    }
    counts
}

impl Analysis {
    /// Counts samples by frame as TraceEvent does, and returns the process's top jitted methods.
    fn count_raw_frames(&self, leaves: &mut Counts, inclusive: &mut Counts) -> Vec<Tally> {
        let symbols = &self.names.symbols;
        let (mut spelled, mut managed) = (FxHashMap::default(), Counts::new());
        for (stack, samples) in samples_by_stack(&self.process) {
            let codes: Vec<Code> = self.names.stacks.get(stack).iter().map(|&address| symbols.find(address)).collect();
            for &code in &codes {
                spelled.entry(code).or_insert_with(|| {
                    let CodeName { module, function, .. } = symbols.name(code);
                    let no_module = if function.is_some() { "ManagedModule" } else { "?" };
                    format!("{}!{}", module.as_deref().unwrap_or(no_module), function.as_deref().unwrap_or("?"))
                });
            }
            let add = |counts: &mut Counts, codes: &mut dyn Iterator<Item = &Code>| {
                for name in codes.map(|code| &spelled[code]).collect::<FxHashSet<_>>() {
                    *counts.entry(name.clone()).or_default() += samples;
                }
            };
            add(leaves, &mut codes.iter().take(1));
            add(inclusive, &mut codes.iter());
            add(&mut managed, &mut codes.iter().filter(|code| symbols.is_jitted(**code)));
        }
        top(managed, TOP_FRAMES)
    }
}

fn add_requests(summary: &mut Summary, processes: &[Analysis]) {
    let mut durations: BTreeMap<Option<&str>, Vec<f64>> = BTreeMap::new();
    for request in processes.iter().flat_map(|analysis| &analysis.requests) {
        if request.lacks.is_some() {
            summary.partial_requests += 1;
            continue;
        }
        summary.requests += 1;
        durations.entry(request.operation.as_deref()).or_default().push(request.wall_ms());
    }
    summary.operations.extend(durations.into_iter().map(|(operation, mut durations)| {
        durations.sort_by(f64::total_cmp);
        let [p50_ms, p95_ms, p99_ms, max_ms] =
            [50.0, 95.0, 99.0, 100.0].map(|percent| percentile(&durations, percent).map_or(0.0, round_ms));
        OperationSummary {
            operation: operation.map(String::from),
            count: durations.len() as u64,
            p50_ms,
            p95_ms,
            p99_ms,
            max_ms,
        }
    }));
    summary.operations.sort_by(|a, b| b.p95_ms.total_cmp(&a.p95_ms));
}

fn gc(processes: &[Analysis]) -> Option<GcSummary> {
    let logs = || processes.iter().map(|analysis| &analysis.process.runtime);
    let pauses = || logs().flat_map(|log| &log.gc_pauses).map(|pause| ms(pause.end - pause.start));
    let by_generation = [0, 1, 2].map(|generation| logs().map(|log| log.collections[generation]).sum());
    let collections = by_generation.iter().sum();
    (collections > 0 || logs().any(|log| log.has_gc_events)).then(|| GcSummary {
        collections,
        by_generation,
        pause_ms: round_ms(pauses().sum()),
        longest_pause_ms: round_ms(pauses().fold(0.0, f64::max)),
    })
}

fn breakdown(processes: &mut [Analysis], pick: fn(&RuntimeLog) -> &ByTypeAndStack) -> Breakdown {
    let (mut total, mut by_type, mut by_method) = (0_u64, Counts::new(), Counts::new());
    for Analysis { process, names, .. } in processes {
        let log = pick(&process.runtime);
        for (&(kind, stack), &amount) in &log.amounts {
            let method = names.stack(stack).innermost_app_method().unwrap_or(NO_APP_CODE).into();
            for sum in [
                &mut total,
                by_type.entry(Utf16(&log.types[kind]).decode()).or_default(),
                by_method.entry(method).or_default(),
            ] {
                *sum = sum.saturating_add(amount);
            }
        }
    }
    Breakdown { total, by_type: top(by_type, TOP_PARTS), by_method: top(by_method, TOP_PARTS) }
}

fn timed(processes: &mut [Analysis], pick: fn(&RuntimeLog) -> &FxHashMap<StackId, Weight>) -> TimedSummary {
    let (mut total, mut by_method) = (Weight::default(), BTreeMap::<String, Weight>::new());
    for Analysis { process, names, .. } in processes {
        for (&stack, &weight) in pick(&process.runtime) {
            total += weight;
            let method = names.stack(stack).innermost_app_method().unwrap_or(NO_APP_CODE).into();
            *by_method.entry(method).or_default() += weight;
        }
    }
    let whole_ms = by_method.into_iter().map(|(method, weight)| (method, ms(weight.nanoseconds).round() as u64));
    let by_method = top(whole_ms.filter(|(_, ms)| *ms > 0).collect(), TOP_PARTS);
    TimedSummary { count: total.samples, ms: round_ms(ms(total.nanoseconds)), by_method }
}

/// CPU, GC pauses and request starts up to `end`, in round steps.
pub fn timeline(summary: &Summary, processes: &mut [Analysis], end: Time) -> Option<Timeline> {
    let round_steps = (6..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    let step = round_steps.take(30).find(|step| step * TIMELINE_STEPS >= end).filter(|_| end > 0)?;
    let steps = ((end + step - 1) / step) as usize;
    let spread = |sums: &mut [f64], range: Range<Time>, scale: f64| {
        for index in range.start.max(0) / step..=(range.end / step).min(steps as Time - 1) {
            let inside = overlap(index * step..(index + 1) * step, &range);
            sums[index as usize] += inside.map_or(0.0, |inside| scale * ms(inside.end - inside.start));
        }
    };
    let (mut cpu, mut gc, mut requests) = (vec![0.0; steps], vec![0.0; steps], vec![0; steps]);
    for analysis in processes {
        for thread in analysis.process.threads.values() {
            for slice in thread.runs.iter().filter_map(|run| Slice::of(run, &mut analysis.names)) {
                slice.refine(thread, &[], |slice| spread(&mut cpu, slice.range, f64::from(slice.cause == Cause::Cpu)));
            }
        }
        for (range, cores) in analysis.process.unordered_cpu.steps() {
            spread(&mut cpu, range, cores);
        }
        analysis.process.runtime.gc_pauses.iter().for_each(|pause| spread(&mut gc, pause.start..pause.end, 1.0));
        for request in &analysis.requests {
            requests[(request.wall.start / step).clamp(0, steps as Time - 1) as usize] += 1;
        }
    }
    let rounded = |sums: Vec<f64>| sums.into_iter().map(round_ms).collect();
    Some(Timeline {
        step_ms: ms(step),
        cpu_ms: (summary.samples > 0).then(|| rounded(cpu)),
        gc_pause_ms: summary.gc.is_some().then(|| rounded(gc)),
        requests: (summary.requests > 0).then_some(requests),
    })
}

/// The largest counts, with ties in order of name in lower case.
fn top(counts: Counts, most: usize) -> Vec<Tally> {
    let mut tallies: Vec<Tally> = counts.into_iter().map(|(name, count)| Tally { name, count }).collect();
    tallies.sort_by_cached_key(|tally| (std::cmp::Reverse(tally.count), tally.name.to_lowercase()));
    tallies.truncate(most);
    tallies
}
