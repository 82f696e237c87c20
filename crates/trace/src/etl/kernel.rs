//! The kernel's events: processes, threads, images, samples, context switches and stacks.
//!
//! The layouts are those that microsoft/perfview's `KernelTraceEventParser.cs` reads.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    record::Record,
    stacks::{Awaiting, Claim, Half, Joiner, Side, Target},
};
use crate::{
    bytes::Cursor,
    recording::{Image, Recording, Run, StackId, State, Time, Weight, is_kernel_address, module_name, overlap},
};

const PROCESS: u8 = 0x03;
const THREAD: u8 = 0x05;
const PERF_INFO: u8 = 0x0f;
const IMAGE: u8 = 0x14;
const STACK_WALK: u8 = 0x18;

/// The process of the idle threads, under which the kernel's own images are listed.
pub const KERNEL_PID: u32 = 0;
/// The process of a thread that the log has not introduced.
const UNKNOWN_PID: u32 = u32::MAX;
/// A shorter time between being woken and running is part of the wait.
const NOTABLE_DELAY: Time = 500_000;

pub struct Kernel {
    pub joiner: Joiner,
    pub has_batched_switches: bool,
    threads: FxHashMap<u32, ThreadState>,
    interval: Time,
    window: Range<Time>,
    addresses: Vec<u64>,
}

struct ThreadState {
    pid: u32,
    /// Since when it has been off the CPU.
    off: Option<Time>,
    /// Since when it has been able to run again.
    ready: Option<Time>,
}

impl Kernel {
    /// Time outside `window` is dropped unless a request is open, since it cannot be told apart later.
    pub fn new(window: Range<Time>) -> Kernel {
        let (joiner, threads) = Default::default();
        Kernel { joiner, has_batched_switches: false, threads, interval: 1_000_000, window, addresses: Vec::new() }
    }

    pub fn record(
        &mut self,
        group: u8,
        opcode: u8,
        record: &Record,
        time: Time,
        recording: &mut Recording,
    ) -> Option<()> {
        let Record { mut payload, pointer_size, .. } = *record;
        match (group, opcode) {
            (PROCESS, 1..=4) => name_process(record, recording)?,
            (PROCESS, 10) | (IMAGE, 2..=4 | 10) => add_image(record, recording)?,
            (THREAD, 1..=4) => {
                let (pid, tid) = (payload.u32()?, payload.u32()?);
                if opcode == 1 {
                    // The ID may have been another thread's.
                    self.joiner.end_thread(tid, recording);
                    self.threads.remove(&tid);
                }
                self.threads.entry(tid).or_insert(ThreadState { pid, off: None, ready: None }).pid = pid;
            }
            (THREAD, 36) => self.switch(record, time, recording)?,
            (THREAD, 37) => self.has_batched_switches = true,
            (THREAD, 50) => _ = self.threads.get_mut(&payload.u32()?)?.ready.get_or_insert(time),
            (PERF_INFO, 46) => self.sample(record, time, recording)?,
            (PERF_INFO, 72 | 73) if payload.u32()? == 0 => {
                self.interval = 100 * Time::from(payload.u32().filter(|&new| new > 0)?)
            }
            (STACK_WALK, 32 | 37 | 38) => {
                let (ticks, pid, tid) = (payload.u64()?, payload.u32()?, payload.u32()?);
                let (side, half) = match opcode {
                    37 => (Side::Kernel, self.joiner.key(Side::Kernel, payload.pointer(pointer_size)?)),
                    38 => (Side::User, self.joiner.key(Side::User, payload.pointer(pointer_size)?)),
                    _ => {
                        self.intern(payload, pointer_size, recording).map(|(side, stack)| (side, Half::Stack(stack)))?
                    }
                };
                self.threads.entry(tid).or_insert(ThreadState { pid, off: None, ready: None });
                self.joiner.piece(pid, tid, ticks, side, half, recording);
            }
            (STACK_WALK, 35 | 36) => {
                let key = payload.pointer(pointer_size)?;
                let (side, stack) = self.intern(payload, pointer_size, recording)?;
                self.joiner.define(side, key, stack, recording);
            }
            _ => {}
        }
        Some(())
    }

    /// A stack, and which side its outer end is on.
    pub fn intern(
        &mut self,
        addresses: Cursor,
        pointer_size: usize,
        recording: &mut Recording,
    ) -> Option<(Side, StackId)> {
        self.addresses.clear();
        self.addresses.extend(addresses.pointers(pointer_size));
        let in_kernel = is_kernel_address(*self.addresses.last()?, recording.pointer_size);
        Some((if in_kernel { Side::Kernel } else { Side::User }, recording.stacks.intern(&self.addresses)))
    }

    fn sample(&mut self, record: &Record, time: Time, recording: &mut Recording) -> Option<()> {
        const IN_DPC_OR_ISR: u8 = 0x3;

        let mut payload = record.payload;
        let (address, tid) = (payload.pointer(record.pointer_size)?, payload.u32()?);
        if tid == 0 && payload.skip(2)?.u8()? & IN_DPC_OR_ISR == 0 {
            return None;
        }
        let pid = self.threads.get(&tid).map_or(if tid == 0 { KERNEL_PID } else { UNKNOWN_PID }, |thread| thread.pid);
        let lead = self.interval.min(u32::MAX.into());
        let run = Run {
            start: time - lead,
            end: time,
            lead: lead as u32,
            samples: 1,
            stack: StackId::EMPTY,
            state: State::Running,
        };
        self.add(pid, tid, run, record.ticks, Some(address), recording);
        Some(())
    }

    /// A thread's time off the CPU is charged to the stack with which it comes back.
    fn switch(&mut self, record: &Record, time: Time, recording: &mut Recording) -> Option<()> {
        const WAITING: u8 = 5;
        const TERMINATED: u8 = 4;

        let mut payload = record.payload;
        let (new, old, old_state) = (payload.u32()?, payload.u32()?, payload.skip(6)?.u8()?);
        recording.has_context_switches = true;
        if let Some(thread) = self.threads.get_mut(&old).filter(|_| old != 0) {
            thread.off = (old_state != TERMINATED).then_some(time);
            thread.ready = (old_state != WAITING).then_some(time);
        }
        let thread = self.threads.get_mut(&new)?;
        let (pid, off) = (thread.pid, thread.off.take()?.min(time));
        let ready = thread
            .ready
            .take()
            .filter(|&ready| ready <= off || time - ready > NOTABLE_DELAY)
            .map_or(time, |ready| ready.clamp(off, time));
        for (range, state) in [(off..ready, State::Waiting), (ready..time, State::Ready)] {
            if !range.is_empty() {
                self.add(pid, new, off_cpu(range, state), record.ticks, None, recording);
            }
        }
        Some(())
    }

    fn add(&mut self, pid: u32, tid: u32, mut run: Run, ticks: u64, address: Option<u64>, recording: &mut Recording) {
        let process = recording.process(pid);
        let mut weight = Weight::default();
        let target = if process.open_requests.is_empty() {
            let Some(inside) = overlap(run.range(), &self.window) else { return };
            weight = Weight { nanoseconds: inside.end - inside.start, ..run.weight() };
            if run.state == State::Running {
                process.unordered_cpu.add(run.end, weight.nanoseconds);
            }
            Target::Unordered(run.state)
        } else {
            let runs = &mut process.thread(tid.into()).runs;
            if let Some(last) = runs.last().filter(|last| last.end > run.start) {
                (run.start, run.end) = (last.end, run.end.max(last.end));
                run.lead = Time::from(run.lead).min(run.end - run.start) as u32;
            }
            runs.push(run);
            Target::Run(runs.len() - 1)
        };
        let claim = Claim::new(pid, tid, target);
        self.joiner.expect(Awaiting { claim, ticks, weight, address }, recording);
    }

    /// Ends the waits that are still going on. Their stacks would have come with the next switch.
    pub fn finish(mut self, recording: &mut Recording) {
        let threads = std::mem::take(&mut self.threads);
        for (&tid, &ThreadState { pid, off, .. }) in &threads {
            let serving = recording.processes.get(&pid).is_some_and(|process| !process.open_requests.is_empty());
            if let Some(off) = off.filter(|&off| serving && off < recording.end) {
                self.add(pid, tid, off_cpu(off..recording.end, State::Waiting), 0, None, recording);
            }
        }
        self.joiner.finish(recording);

        // A thread may be introduced only after its first samples.
        let unknown = recording.process(UNKNOWN_PID);
        unknown.name = Some("(unknown process)".into());
        for (tid, early) in std::mem::take(&mut unknown.threads) {
            let pid = threads.get(&(tid as u32)).map_or(UNKNOWN_PID, |thread| thread.pid);
            for (key, weight) in early.unordered {
                *recording.process(pid).thread(tid).unordered.entry(key).or_default() += weight;
            }
        }
    }
}

/// Whether the event shows the machine at work, unlike the lists that are written after tracing has stopped.
pub fn is_activity(group: u8, opcode: u8) -> bool {
    matches!((group, opcode), (PERF_INFO, 46) | (THREAD, 36))
}

fn off_cpu(range: Range<Time>, state: State) -> Run {
    Run { start: range.start, end: range.end, lead: 0, samples: 0, stack: StackId::EMPTY, state }
}

fn name_process(record: &Record, recording: &mut Recording) -> Option<()> {
    let Record { mut payload, pointer_size, version, .. } = *record;
    let pid = payload.skip(pointer_size)?.u32()?;
    payload.skip(12 + if version >= 3 { pointer_size } else { 0 } + if version >= 4 { 4 } else { 0 })?;
    // The user's SID, which is only a zero when there is none.
    if payload.u32()? != 0 {
        let authorities = payload.skip(2 * pointer_size - 3)?.u8()?;
        payload.skip(6 + 4 * usize::from(authorities))?;
    }
    recording.process(pid).name = Some(module_name(&payload.c_string()?).into());
    Some(())
}

fn add_image(record: &Record, recording: &mut Recording) -> Option<()> {
    let Record { mut payload, pointer_size, .. } = *record;
    let (base, size, pid) = (payload.pointer(pointer_size)?, payload.pointer(pointer_size)?, payload.u32()?);
    let path = payload.skip(28 + pointer_size)?.utf16()?.decode();
    let image = Image { size, name: module_name(&path).to_lowercase().into(), functions: None };
    recording.process(pid).symbols.images.insert(base, image);
    Some(())
}
