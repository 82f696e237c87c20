//! Writes nettrace versions 4, 5 and 6. Times are in milliseconds.

use std::ops::Range;

use super::{Code, NO_ACTIVITY, PID, utf16, words};

const SAMPLER_THREAD: u64 = 99;
const TASKS: &str = "System.Threading.Tasks.TplEventSource";
const AGENT: &str = "AzureMonitor-OpenTelemetry-Profiler-DataAdapter";

#[derive(Clone, PartialEq)]
pub struct Kind {
    pub provider: &'static str,
    pub id: u32,
    pub name: &'static str,
    /// All of them strings.
    pub fields: &'static [&'static str],
}

impl Kind {
    pub const fn unnamed(provider: &'static str, id: u32) -> Kind {
        Kind { provider, id, name: "", fields: &[] }
    }
}

struct Event {
    kind: usize,
    ms: f64,
    thread: u64,
    writer: u64,
    stack: Vec<u64>,
    activity: [u8; 16],
    payload: Vec<u8>,
}

#[derive(Default)]
pub struct Nettrace {
    kinds: Vec<Kind>,
    events: Vec<Event>,
    code: Code,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub version: u32,
    pub pointer_size: usize,
    pub compressed: bool,
    pub rundown: bool,
    /// How many events each writing thread claims to have dropped at the end.
    pub lost: u32,
}

impl Default for Layout {
    fn default() -> Layout {
        Layout { version: 6, pointer_size: 8, compressed: true, rundown: true, lost: 0 }
    }
}

impl Nettrace {
    pub fn event(&mut self, kind: Kind, ms: f64, thread: u64, stack: &[&str], activity: [u8; 16], payload: Vec<u8>) {
        let index = self.kinds.iter().position(|known| *known == kind).unwrap_or(self.kinds.len());
        let writer = if kind.provider.ends_with("SampleProfiler") { SAMPLER_THREAD } else { thread };
        self.kinds.extend((index == self.kinds.len()).then_some(kind));
        self.events.push(Event { kind: index, ms, thread, writer, stack: self.code.stack(stack), activity, payload });
    }

    /// One sample in the middle of each millisecond.
    pub fn samples(&mut self, span: Range<u32>, thread: u64, stack: &[&str]) {
        for ms in span {
            let kind = Kind::unnamed("Microsoft-DotNETCore-SampleProfiler", 0);
            self.event(kind, f64::from(ms) + 0.5, thread, stack, NO_ACTIVITY, words(&[1]));
        }
    }

    /// The agent's start (1) or stop (2) of request `number`.
    pub fn request(&mut self, id: u32, number: u8, ms: u32, thread: u64, stack: &[&str]) {
        let name = if id == 1 { "RequestStart" } else { "RequestStop" };
        let kind = Kind { provider: AGENT, id, name, fields: &["name", "id", "requestId", "operationId"] };
        let payload = utf16(&["GET /x", "", &format!("r{number}"), &format!("o{number}")]);
        self.event(kind, ms.into(), thread, stack, super::activity(number), payload);
    }

    pub fn task(&mut self, id: u32, ms: u32, thread: u64, stack: &[&str], activity: [u8; 16], payload: &[u32]) {
        self.event(Kind::unnamed(TASKS, id), ms.into(), thread, stack, activity, words(payload));
    }

    pub fn bytes(mut self, layout: Layout) -> Vec<u8> {
        self.events.sort_by(|a, b| a.ms.total_cmp(&b.ms));
        let end = self.events.last().map_or(0.0, |event| event.ms);
        for payload in self.code.rundown().into_iter().filter(|_| layout.rundown) {
            self.event(
                Kind::unnamed("Microsoft-Windows-DotNETRuntimeRundown", 144),
                end,
                98,
                &[],
                NO_ACTIVITY,
                payload,
            );
        }
        let mut file = File { bytes: Vec::new(), layout, sequences: Default::default() };
        file.header();
        file.metadata(&self.kinds);
        for events in self.events.chunks(200) {
            file.events(events, 0);
        }
        file.events(&[], layout.lost);
        file.bytes.extend(if layout.version < 6 { &[1][..] } else { &[0; 4] });
        file.bytes
    }
}

struct File {
    bytes: Vec<u8>,
    layout: Layout,
    sequences: std::collections::BTreeMap<u64, u32>,
}

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

fn text(text: &str) -> Vec<u8> {
    [varint(text.len() as u64), text.into()].concat()
}

fn sized_u16(bytes: Vec<u8>) -> Vec<u8> {
    [(bytes.len() as u16).to_le_bytes().into(), bytes].concat()
}

impl File {
    fn header(&mut self) {
        let date = [2026_u16, 3, 5, 20, 21, 41, 35, 0].map(u16::to_le_bytes).concat();
        let clock = [0, 1_000_000_u64].map(u64::to_le_bytes).concat();
        let common = [date, clock, words(&[self.layout.pointer_size as u32])].concat();
        self.bytes.extend(b"Nettrace");
        if self.layout.version < 6 {
            self.bytes.extend(b"\x14\0\0\0!FastSerialization.1");
            self.begin_object("Trace", self.layout.version);
            self.bytes.extend([common, words(&[PID, 2, 1_000_000]), vec![6]].concat());
        } else {
            self.bytes.extend(words(&[0, 6, 1]));
            self.block(1, "", [common, words(&[1]), text("ProcessId"), text(&PID.to_string())].concat());
            self.block(200, "", b"a kind of block from the future".into());
        }
    }

    fn begin_object(&mut self, name: &str, version: u32) {
        self.bytes
            .extend([&[5, 5, 1], &words(&[version, version, name.len() as u32])[..], name.as_bytes(), &[6]].concat());
    }

    fn block(&mut self, kind: u32, name: &str, body: Vec<u8>) {
        if self.layout.version >= 6 {
            return self.bytes.extend([words(&[kind << 24 | body.len() as u32]), body].concat());
        }
        self.begin_object(name, 2);
        self.bytes.extend(words(&[body.len() as u32]));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.bytes.extend([body, vec![6]].concat());
    }

    fn metadata(&mut self, kinds: &[Kind]) {
        let mut body = if self.layout.version < 6 { self.rows_header() } else { sized_u16(vec![7; 3]) };
        for (id, kind) in (1..).zip(kinds) {
            if self.layout.version < 6 {
                let fields = kind.fields.iter().flat_map(|field| [words(&[18]), utf16(&[field])].concat()).collect();
                let names = [words(&[id]), utf16(&[kind.provider]), words(&[kind.id]), utf16(&[kind.name])].concat();
                let payload = [names, vec![0; 16], words(&[kind.fields.len() as u32]), fields].concat();
                let event =
                    Event { kind: 0, ms: 0.0, thread: 0, writer: 0, stack: Vec::new(), activity: NO_ACTIVITY, payload };
                body.extend(self.row(&event, 0, 0, (0, 0), &mut (0, 0)));
            } else {
                let fields = kind.fields.iter().flat_map(|field| sized_u16([text(field), vec![18]].concat())).collect();
                let names = [varint(id.into()), text(kind.provider), varint(kind.id.into()), text(kind.name)].concat();
                body.extend(sized_u16(
                    [names, (kind.fields.len() as u16).to_le_bytes().into(), fields, vec![0; 2]].concat(),
                ));
            }
        }
        self.block(3, "MetadataBlock", body);
    }

    fn rows_header(&self) -> Vec<u8> {
        [&[20, 0, self.layout.compressed.into(), 0][..], &[0; 16]].concat()
    }

    /// The events with all that they refer to, and a sequence point. Version 6 gives thread `n` the index `n + 1000`.
    fn events(&mut self, events: &[Event], lost: u32) {
        let (mut stacks, mut labels) = (words(&[1, events.len() as u32]), words(&[1, events.len() as u32]));
        let (mut threads, mut rows, mut previous) = (Vec::new(), self.rows_header(), (0, 0));
        let shift = if self.layout.version < 6 { 0 } else { 1000 };
        for (index, event) in (1..).zip(events) {
            let addresses =
                event.stack.iter().flat_map(|address| address.to_le_bytes()[..self.layout.pointer_size].to_vec());
            stacks.extend(words(&[(event.stack.len() * self.layout.pointer_size) as u32]).into_iter().chain(addresses));
            labels.extend([&[5][..], &text("key"), &text("value"), &[0x81], &event.activity].concat());
            threads.extend(sized_u16(
                [varint(event.thread + shift), vec![1], text("worker"), vec![3], varint(event.thread)].concat(),
            ));
            let sequence = *self.sequences.entry(event.writer + shift).and_modify(|last| *last += 1).or_insert(1);
            rows.extend(self.row(event, event.kind as u32 + 1, index, (shift, sequence), &mut previous));
        }
        self.block(5, "StackBlock", stacks);
        let mut point = vec![0; if self.layout.version < 6 { 8 } else { 12 }];
        point.extend(words(&[self.sequences.len() as u32]));
        for (&writer, last) in &self.sequences {
            point.extend(match self.layout.version {
                ..6 => [writer.to_le_bytes().into(), words(&[last + lost])].concat(),
                _ => [varint(writer), varint((last + lost).into())].concat(),
            });
        }
        if self.layout.version >= 6 {
            self.block(8, "", labels);
            self.block(6, "", threads);
        }
        self.block(2, "EventBlock", rows);
        self.block(4, "SPBlock", point);
    }

    /// `index` is that of the event's stack and labels, and `previous` the last row's sequence number and time.
    fn row(
        &self,
        event: &Event,
        kind: u32,
        index: u32,
        (shift, sequence): (u64, u32),
        previous: &mut (u32, u64),
    ) -> Vec<u8> {
        let (thread, writer, ticks) = (event.thread + shift, event.writer + shift, (event.ms * 1000.0) as u64);
        let (old, size) = (self.layout.version < 6, event.payload.len() as u32);
        if self.layout.compressed {
            let (last_sequence, last_ticks) = std::mem::replace(previous, (sequence, ticks));
            let skipped = sequence.wrapping_sub(last_sequence).wrapping_sub(1);
            let numbers =
                [kind.into(), skipped.into(), writer, 0, thread, index.into(), ticks.wrapping_sub(last_ticks)];
            let activity = if old { event.activity.into() } else { varint(index.into()) };
            return [vec![0x9f], numbers.map(varint).concat(), activity, varint(size.into()), event.payload.clone()]
                .concat();
        }
        let activity = if old { [event.activity, NO_ACTIVITY].concat() } else { words(&[index]) };
        let threads = [thread, writer].map(u64::to_le_bytes).concat();
        let head =
            [words(&[kind | 1 << 31, sequence]), threads, words(&[0, index]), ticks.to_le_bytes().into()].concat();
        let mut row = [head, activity, words(&[size]), event.payload.clone()].concat();
        row.splice(..0, words(&[row.len() as u32]));
        row.resize(row.len().next_multiple_of(if old { 4 } else { 1 }), 0);
        row
    }
}
