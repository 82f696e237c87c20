//! From events, stacks and metadata to a [`Recording`].

use rustc_hash::FxHashMap;

use super::{
    Header,
    ids::ById,
    rows::{self, Row},
};
use crate::{
    bytes::Cursor,
    providers::{Event, Meaning, Schema},
    recording::{FOREVER, Recording, StackId, State, Time},
};

/// What the first sample stands for.
const USUAL_INTERVAL: Time = 1_000_000;
/// A longer silence of the sampler is lost events or a frozen process, and no sample stands for it.
const LONGEST_INTERVAL: Time = 2_000_000_000;

struct EventType {
    provider: String,
    id: u32,
    meaning: Meaning,
    count: u64,
}

pub struct Decoder {
    header: Header,
    recording: Recording,
    types: Vec<EventType>,
    /// From the file's IDs to indices into `types`.
    pub type_ids: ById<usize>,
    stack_ids: ById<StackId>,
    /// The last sequence number of each writing thread.
    sequences: FxHashMap<u64, u32>,
    /// Version 6: the process and thread behind each thread index.
    threads: FxHashMap<u64, (u32, u64)>,
    /// Where in the recording each of the file's threads is: the index of its process, and its own in that.
    places: FxHashMap<u64, (usize, usize)>,
    /// Version 6: the activity in each label list.
    pub activities: FxHashMap<u32, [u8; 16]>,
    /// When the sampler's present tick began.
    tick: Time,
    /// A thread that was last sampled before this has been out of sight.
    recent: Time,
    addresses: Vec<u64>,
}

impl Decoder {
    pub(super) fn new(header: Header) -> Decoder {
        let Header { format, version, start, pointer_size, .. } = header;
        Decoder {
            recording: Recording { format, version: Some(version), start, pointer_size, ..Recording::default() },
            header,
            types: Vec::new(),
            type_ids: ById::new(),
            stack_ids: ById::new(),
            sequences: FxHashMap::default(),
            threads: FxHashMap::default(),
            places: FxHashMap::default(),
            activities: FxHashMap::default(),
            tick: -2 * FOREVER,
            recent: 0,
            addresses: Vec::new(),
        }
    }

    pub fn version(&self) -> u32 {
        self.header.version
    }

    pub fn pid(&self) -> u32 {
        self.header.pid
    }

    pub fn define(&mut self, id: u32, schema: Schema) {
        self.type_ids.insert(id, self.types.len());
        self.types.push(EventType {
            meaning: Meaning::of(&schema),
            provider: schema.provider,
            id: schema.id,
            count: 0,
        });
    }

    pub fn stacks(&mut self, mut block: Cursor) -> Option<()> {
        let first = block.u32()?;
        for index in 0..block.u32()? {
            self.define_stack(first.wrapping_add(index), block.sized_u32()?);
        }
        Some(())
    }

    pub fn define_stack(&mut self, id: u32, addresses: Cursor) {
        self.addresses.clear();
        self.addresses.extend(addresses.pointers(self.header.pointer_size));
        self.stack_ids.insert(id, self.recording.stacks.intern(&self.addresses));
    }

    pub fn define_thread(&mut self, index: u64, pid: u32, tid: u64) {
        if self.threads.insert(index, (pid, tid)) != Some((pid, tid)) {
            self.places.remove(&index);
        }
    }

    /// Frees one thread index, or all of them, for other threads.
    pub fn forget_threads(&mut self, index: Option<u64>) {
        match index {
            Some(index) => _ = (self.threads.remove(&index), self.places.remove(&index), self.sequences.remove(&index)),
            None => (self.threads, self.places, self.sequences) = Default::default(),
        }
    }

    /// Stack and label IDs start afresh at each sequence point.
    pub fn forget_references(&mut self) {
        self.stack_ids.clear();
        self.activities.clear();
    }

    /// Notes that `writer` had got as far as `sequence`. Any events up to there that were not seen are lost.
    pub fn reached(&mut self, writer: u64, sequence: u32) {
        let last = self.sequences.insert(writer, sequence).unwrap_or(0);
        // A step back is a new thread with an old ID.
        self.recording.events_lost += u64::try_from(sequence.wrapping_sub(last) as i32).unwrap_or(0);
    }

    pub fn events(&mut self, block: Cursor) -> Option<()> {
        // Events come in long runs from one writer, so its number is looked up only when a run breaks.
        let mut run: Option<(u64, u32)> = None;
        let outcome = rows::for_each(block, self.header.version, |row| {
            let before = (row.writer, row.sequence.wrapping_sub(1));
            if run != Some(before) {
                self.sequences.extend(run);
                self.reached(before.0, before.1);
            }
            run = Some((row.writer, row.sequence));
            self.event(row)
        });
        self.sequences.extend(run);
        outcome
    }

    #[inline(always)]
    pub fn event(&mut self, row: &Row) -> Option<()> {
        let kind = &mut self.types[self.type_ids.get(row.metadata)?];
        kind.count += 1;
        if matches!(kind.meaning, Meaning::Nothing) {
            return Some(());
        }
        let time = self.header.clock.time(row.ticks);
        if !matches!(kind.meaning, Meaning::Rundown(_) | Meaning::ProcessInfo) {
            self.recording.end = self.recording.end.max(time);
        }
        let stack = self.stack_ids.get(row.stack).unwrap_or(StackId::EMPTY);
        let (process, thread) = match self.places.get(&row.thread) {
            Some(&place) => place,
            None => {
                let (pid, tid) = self.threads.get(&row.thread).copied().unwrap_or((self.header.pid, row.thread));
                *self.places.entry(row.thread).or_insert(self.recording.place(pid, tid))
            }
        };
        if matches!(kind.meaning, Meaning::Sample) {
            self.sample(process, thread, time, stack, row.payload);
            return Some(());
        }
        let activity = self.activities.get(&row.labels).unwrap_or(row.activity);
        let event =
            Event { time, thread, stack, activity, pointer_size: self.header.pointer_size, payload: row.payload };
        kind.meaning.record(&event, &mut self.recording.processes[process]);
        Some(())
    }

    /// The sampler is slower than it claims, and unsteady, so a sample stands for the time since the one before.
    #[inline(always)]
    fn sample(&mut self, process: usize, thread: usize, time: Time, stack: StackId, mut payload: Cursor) {
        const MANAGED: u32 = 2;

        let Recording { processes, ticks, .. } = &mut self.recording;
        let thread = &mut processes[process].threads[thread];
        let previous = thread.runs.last().map_or(Time::MIN, |run| run.end);
        // A tick has begun when a thread is sampled that the last one had sampled already.
        if time > self.tick && (previous >= self.tick || time - self.tick >= USUAL_INTERVAL) {
            ticks.push(time);
            self.tick = time;
            // A thread with no managed frames is passed over. The slack is for a slow tick, which looks like several.
            self.recent = ticks[ticks.len().saturating_sub(4)].max(time - LONGEST_INTERVAL);
        }
        let since = if previous >= self.recent { previous } else { time - USUAL_INTERVAL };
        thread.sample(
            since,
            time,
            stack,
            if payload.u32() == Some(MANAGED) { State::Running } else { State::External },
        );
    }

    pub fn finish(mut self) -> Recording {
        for kind in self.types {
            self.recording.count(kind.provider, kind.id.to_string(), kind.count);
        }
        self.recording
    }
}
