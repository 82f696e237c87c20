//! What a thread did during some stretch of time, from its samples and the runtime's own spans.

use std::ops::Range;

use aiprof_core::profile::{Cause, Marker};

use super::names::Names;
use crate::recording::{Run, Span, StackId, State, Thread, Time, overlap};

/// A stretch of one thread's time with one stack and of one kind.
#[derive(Clone)]
pub struct Slice {
    pub range: Range<Time>,
    /// Empty when no sample shows it.
    pub stack: StackId,
    pub cause: Cause,
    pub marker: Option<Marker>,
}

/// How a trace was sampled.
pub struct Sampling {
    /// When the sampler visited all the threads. Empty when it sees only those on a core.
    pub ticks: Vec<Time>,
    pub has_context_switches: bool,
}

impl Sampling {
    /// The runs that have a sample in `range`.
    pub fn runs_in<'a>(&'a self, thread: &'a Thread, range: Range<Time>) -> impl DoubleEndedIterator<Item = &'a Run> {
        let runs = &thread.runs[thread.runs.partition_point(|run| run.end < range.start)..];
        let runs = &runs[..runs.partition_point(|run| run.first_sample() <= range.end)];
        runs.iter().filter(move |run| {
            // A long run can pass right over a short range between two of its samples.
            let passes_over = run.first_sample() < range.start && run.end > range.end;
            let next_tick = || self.ticks.get(self.ticks.partition_point(|&tick| tick < range.start));
            !passes_over || next_tick().is_none_or(|&tick| tick <= range.end)
        })
    }

    /// Divides all of `range` among the thread's samples in it.
    pub fn divide(&self, thread: &Thread, range: Range<Time>, names: &mut Names) -> Vec<Slice> {
        /// A gap of a sample or two is the sampler's coarseness, and not worth a mention.
        const NOTABLE_GAP: Time = 5_000_000;

        let mut slices: Vec<Slice> = Vec::new();
        let (mut reached, mut last_sample) = (range.start, range.start);
        let fill = |slices: &mut Vec<Slice>, gap: Range<Time>| {
            let notable = gap.end - gap.start > NOTABLE_GAP;
            // With neither idle samples nor context switches, a silence is all that shows that a thread waited.
            let waited = notable && self.ticks.is_empty() && !self.has_context_switches;
            match slices.last_mut() {
                _ if gap.is_empty() => {}
                Some(last) if !self.ticks.is_empty() || !notable && last.cause == Cause::Cpu => {
                    last.range.end = gap.end
                }
                _ => slices.push(Slice {
                    range: gap,
                    stack: StackId::EMPTY,
                    cause: if waited { Cause::Blocked } else { Cause::Cpu },
                    marker: notable.then_some(Marker::NotSampled),
                }),
            }
        };
        for run in self.runs_in(thread, range.clone()) {
            let Some(mut slice) = Slice::of(run, names) else { continue };
            slice.range.start = match slices.is_empty() {
                _ if self.ticks.is_empty() => run.start.max(reached),
                true => range.start,
                false => last_sample.midpoint(run.first_sample()).clamp(reached, range.end),
            };
            slice.range.end = run.end.clamp(slice.range.start, range.end.max(slice.range.start));
            fill(&mut slices, reached..slice.range.start);
            (reached, last_sample) = (slice.range.end, run.end);
            slices.push(slice);
        }
        fill(&mut slices, reached..range.end);
        slices
    }
}

impl Slice {
    /// The time that a run stands for, unless the thread was waiting for work.
    pub fn of(run: &Run, names: &mut Names) -> Option<Slice> {
        let marker = match run.state {
            State::Ready => Some(Marker::WaitingForCore),
            State::Waiting => None,
            _ => names.stack(run.stack).copies_strings.then_some(Marker::CopyingStrings),
        };
        Some(Slice { range: run.range(), stack: run.stack, cause: names.cause(run)?, marker })
    }

    /// Splits off the parts that the runtime reported as lock contention, compiling, throwing or a GC pause.
    pub fn refine(self, thread: &Thread, gc_pauses: &[Span], mut emit: impl FnMut(Slice)) {
        self.split(&thread.spans, |mut slice, span| {
            match span {
                Some(span) if span.marker == Marker::LockContention => {
                    // A short wait falls between samples, but its event has a stack of its own.
                    if span.stack != StackId::EMPTY {
                        slice.stack = span.stack;
                    }
                    (slice.cause, slice.marker) = (Cause::Blocked, Some(span.marker));
                }
                Some(span) if slice.cause == Cause::Cpu => slice.marker = Some(span.marker),
                _ => {}
            }
            if slice.cause != Cause::Cpu {
                return emit(slice);
            }
            slice.split(gc_pauses, |slice, pause| {
                emit(Slice { marker: pause.map(|pause| pause.marker).or(slice.marker), ..slice });
            });
        });
    }

    fn split(self, spans: &[Span], mut emit: impl FnMut(Slice, Option<&Span>)) {
        let mut reached = self.range.start;
        let from = spans.partition_point(|span| span.end <= reached);
        for span in spans[from..].iter().take_while(|span| span.start < self.range.end) {
            let Some(inside) = overlap(span.start..span.end, &self.range) else { continue };
            if reached < inside.start {
                emit(Slice { range: reached..inside.start, ..self }, None);
            }
            reached = inside.end;
            emit(Slice { range: inside, ..self }, Some(span));
        }
        if reached < self.range.end {
            emit(Slice { range: reached..self.range.end, ..self }, None);
        }
    }
}
