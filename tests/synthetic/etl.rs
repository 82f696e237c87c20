//! Writes ETL files. Times are in milliseconds.

use std::ops::Range;

use super::{Code, NO_ACTIVITY, PID, utf16, words};

pub const RUNTIME: &str = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4";
pub const TASKS: &str = "2e5dba47-a3d2-4d16-8ee0-6671ffdcd7b5";
const RUNDOWN: &str = "a669021c-c450-4609-a035-5af59af4df18";
const BUFFER_BYTES: usize = 16 << 10;
const CPUS: usize = 2;

/// How the pieces of a stack are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stacks {
    Inline,
    /// A kernel half, a user half, and both as keys that are defined afterwards and then used again.
    Keyed,
}

/// An event with a full header.
#[derive(Clone, Copy, Default)]
pub struct Event<'a> {
    pub provider: &'a str,
    pub id: u16,
    pub opcode: u8,
    pub activity: [u8; 16],
    pub stack: &'a [&'a str],
    /// The name and string fields of a self-describing event.
    pub described: Option<(&'a str, &'a [&'a str])>,
    pub payload: &'a [u8],
}

pub struct Etl {
    pub code: Code,
    pub compressed: bool,
    pointer_size: usize,
    stacks: Stacks,
    /// The buffers that are full.
    pub written: Vec<u8>,
    filling: [Vec<u8>; CPUS],
}

fn guid(text: &str) -> Vec<u8> {
    let mut bytes = u128::from_str_radix(&text.replace('-', ""), 16).unwrap().to_be_bytes();
    [0..4, 4..6, 6..8].into_iter().for_each(|group| bytes[group].reverse());
    bytes.into()
}

fn ticks(ms: f64) -> Vec<u8> {
    (5_000_000 + (ms * 10_000.0) as u64).to_le_bytes().into()
}

impl Etl {
    /// A log of one process, `w3wp`, with threads 1 to 9. Odd threads run on one CPU, and even ones on the other.
    pub fn new(pointer_size: usize, stacks: Stacks) -> Etl {
        let mut etl = Etl {
            code: Code::default(),
            compressed: false,
            pointer_size,
            stacks,
            written: Vec::new(),
            filling: Default::default(),
        };
        let clock = [10_000_000, 134_185_164_950_000_000_u64, 1].map(u64::to_le_bytes).concat();
        let sizes = words(&[0x0400_0000, 0, 1, pointer_size as u32, 0, 3000]);
        etl.system(0, 0, 0, 0.0, &[vec![0; 32], sizes, vec![0; 2 * pointer_size + 184], clock].concat());
        etl.flush(0);
        let no_pointer = vec![0; pointer_size];
        etl.system(
            3,
            3,
            0,
            0.0,
            &[&no_pointer[..], &words(&[PID, 1, 0, 0]), &no_pointer, &[0; 8], b"w3wp.exe\0"].concat(),
        );
        (1..10).for_each(|tid| etl.system(5, 3, 0, 0.0, &words(&[PID, tid])));
        let image =
            [etl.pointers(&[etl.kernel_address(), 0x1000]), vec![0; 32 + pointer_size], utf16(&["\\ntoskrnl.exe"])];
        etl.system(0x14, 3, 0, 0.0, &image.concat());
        etl
    }

    fn kernel_address(&self) -> u64 {
        if self.pointer_size == 4 { 0x8100_0000 } else { 0xffff_f800_0000_0000 }
    }

    fn pointers(&self, addresses: &[u64]) -> Vec<u8> {
        addresses.iter().flat_map(|address| address.to_le_bytes()[..self.pointer_size].to_vec()).collect()
    }

    /// Adds a record to its thread's CPU. `size_at` is where its header holds its size.
    fn record(&mut self, tid: u32, size_at: usize, mut record: Vec<u8>) {
        let (cpu, size) = (tid as usize % CPUS, record.len() as u16);
        record[size_at..][..2].copy_from_slice(&size.to_le_bytes());
        record.resize(record.len().next_multiple_of(8), 0);
        if self.filling[cpu].len() + record.len() > BUFFER_BYTES {
            self.flush(cpu);
        }
        self.filling[cpu].extend(record);
    }

    fn flush(&mut self, cpu: usize) {
        let records = std::mem::take(&mut self.filling[cpu]);
        let used = 72 + records.len() as u32;
        // XPRESS at its simplest: a word of flags that say "literal", then 32 bytes.
        let stored = if self.compressed {
            records.chunks(32).flat_map(|bytes| [&[0; 4], bytes].concat()).collect()
        } else {
            records
        };
        let flags = if self.compressed { 0x40 } else { 0 };
        let head = [words(&[72 + stored.len() as u32]), vec![0; 36], words(&[cpu as u32, 3, used, flags]), vec![0; 16]];
        self.written.extend(head.concat().into_iter().chain(stored));
    }

    fn wide(&self, narrow_kind: u8, wide_kind: u8) -> u8 {
        if self.pointer_size == 4 { narrow_kind } else { wide_kind }
    }

    fn system(&mut self, group: u8, opcode: u8, tid: u32, ms: f64, payload: &[u8]) {
        // Threads take the compact header, so that it is used too.
        let (kind, cpu_times) = if group == 5 { (self.wide(3, 4), 0) } else { (self.wide(1, 2), 8) };
        let head = [4, 0, kind, 0xc0, 0, 0, opcode, group];
        self.record(tid, 4, [&head[..], &words(&[tid, PID]), &ticks(ms), &vec![0; cpu_times], payload].concat());
    }

    fn perf_info(&mut self, group: u8, opcode: u8, tid: u32, ms: f64, payload: &[u8]) {
        self.record(
            tid,
            4,
            [&[2, 0, self.wide(0x10, 0x11), 0xc0, 0, 0, opcode, group], &ticks(ms)[..], payload].concat(),
        );
    }

    /// The stack records of the thread's event at `ms`.
    pub fn stack(&mut self, tid: u32, ms: f64, methods: &[&str]) {
        let (owner, addresses) = ([ticks(ms), words(&[PID, tid])].concat(), self.code.stack(methods));
        let user = self.pointers(&addresses);
        if self.stacks == Stacks::Inline {
            return self.perf_info(0x18, 32, tid, ms, &[owner, user].concat());
        }
        let (key, kernel) = (self.pointers(&[tid.into()]), self.pointers(&[self.kernel_address()]));
        for (opcode, payload) in
            [(37, [&owner, &key]), (35, [&key, &kernel]), (38, [&owner, &key]), (35, [&key, &user])]
        {
            self.perf_info(0x18, opcode, tid, ms, &payload.map(|part| &part[..]).concat());
        }
    }

    /// One sample at the end of each millisecond.
    pub fn samples(&mut self, span: Range<u32>, tid: u32, methods: &[&str]) {
        for ms in span.map(|ms| f64::from(ms) + 0.999) {
            self.perf_info(0x0f, 46, tid, ms, &[self.pointers(&[0x1000]), words(&[tid, 0])].concat());
            self.stack(tid, ms, methods);
        }
    }

    /// The thread waits for `span`, and for the last `ready_ms` of it lacks only a core.
    pub fn off_cpu(&mut self, span: Range<u32>, ready_ms: u32, tid: u32, methods: &[&str]) {
        self.perf_info(5, 36, tid, span.start.into(), &words(&[0, tid, 0, 5 << 16]));
        self.perf_info(5, 50, tid, (span.end - ready_ms).into(), &words(&[tid]));
        self.perf_info(5, 36, tid, span.end.into(), &words(&[tid, 0, 0, 0]));
        self.stack(tid, span.end.into(), methods);
    }

    /// `instance` chooses the longer of the two classic headers.
    pub fn classic(&mut self, task: &str, opcode: u8, instance: bool, tid: u32, ms: u32, payload: &[u8]) {
        let (kind, rest) = if instance { (self.wide(0x0b, 0x15), 32) } else { (self.wide(0x0a, 0x14), 8) };
        let head = [0, 0, kind, 0xc0, opcode, 0, 1, 0];
        self.record(
            tid,
            0,
            [&head[..], &words(&[tid, PID]), &ticks(ms.into()), &guid(task), &vec![0; rest], payload].concat(),
        );
    }

    pub fn event(&mut self, tid: u32, ms: u32, event: Event) {
        let mut items = Vec::new();
        if !event.stack.is_empty() {
            let addresses = self.code.stack(event.stack);
            items.push((self.wide(5, 6), [vec![0; 8], self.pointers(&addresses)].concat()));
        }
        if let Some((name, fields)) = event.described {
            let fields: String = fields.iter().map(|field| format!("{field}\0\x01")).collect();
            items.push((11, format!("\0\0\0{name}\0{fields}").into()));
        }
        let head = [0, 0, self.wide(0x12, 0x13), 0xc0, u8::from(!items.is_empty()), 0, 0, 0];
        let descriptor = [&event.id.to_le_bytes()[..], &[0, 0, 0, event.opcode], &[0; 18]].concat();
        let mut record =
            [&head[..], &words(&[tid, PID]), &ticks(ms.into()), &guid(event.provider), &descriptor, &event.activity]
                .concat();
        for (index, (kind, data)) in items.iter().enumerate() {
            let fields = [
                (8 + data.len()).next_multiple_of(8),
                usize::from(*kind),
                usize::from(index + 1 < items.len()),
                data.len(),
            ];
            record.extend(fields.into_iter().flat_map(|field| (field as u16).to_le_bytes()).chain(data.clone()));
            record.resize(record.len().next_multiple_of(8), 0);
        }
        self.record(tid, 0, [&record, event.payload].concat());
    }

    /// Ends the log with the rundown, at `ms`, and returns what has not been taken from `written`.
    pub fn finish(mut self, ms: u32) -> Vec<u8> {
        for payload in self.code.rundown() {
            self.event(
                2,
                ms,
                Event { provider: RUNDOWN, id: 144, activity: NO_ACTIVITY, payload: &payload, ..Event::default() },
            );
        }
        // The CPU whose events come first is written last, as a quiet one's is.
        (0..CPUS).rev().for_each(|cpu| self.flush(cpu));
        self.written
    }
}
