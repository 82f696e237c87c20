//! The records of all CPUs and files, in order of time.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, binary_heap::PeekMut},
    vec,
};

use super::{
    log::{Buffer, Log},
    record::{self, Record},
};
use crate::{Error, error::Halt};

/// One buffer of each CPU is held at a time. 256 CPUs with buffers of 1 MiB in four files take this much.
const MAX_HELD_BYTES: usize = 1 << 30;

/// One CPU's records in one log.
struct Stream {
    log: usize,
    buffers: vec::IntoIter<Buffer>,
    /// Where the present buffer is in the log.
    offset: u64,
    records: Vec<u8>,
    at: usize,
}

/// Visits every record. A damaged buffer costs only the rest of itself, and is noted in its log's flaw.
pub fn for_each(logs: &mut [Log], mut visit: impl FnMut(&Record)) -> Result<(), Error> {
    let (mut streams, mut held) = (Vec::new(), 0);
    for (index, log) in logs.iter_mut().enumerate() {
        for buffers in std::mem::take(&mut log.cpus).into_values() {
            held += buffers.iter().map(|buffer| buffer.used).max().unwrap_or(0);
            streams.push(Stream { log: index, buffers: buffers.into_iter(), offset: 0, records: Vec::new(), at: 0 });
        }
    }
    if held > MAX_HELD_BYTES {
        return Err(Error::PastLimit("one buffer for each of its CPUs comes to more than the limit of 1 GiB".into()));
    }

    let mut next = BinaryHeap::new();
    for (index, stream) in streams.iter_mut().enumerate() {
        next.extend(stream.peek(logs)?.map(|ticks| Reverse((ticks, index))));
    }
    while let Some(mut earliest) = next.peek_mut() {
        let stream = &mut streams[earliest.0.1];
        match record::parse(&stream.records[stream.at..]) {
            Some((record, length)) => {
                visit(&record);
                stream.at += length;
            }
            None => stream.abandon_buffer(logs, Halt::malformed("record"))?,
        }
        match stream.peek(logs)? {
            Some(ticks) => earliest.0.0 = ticks,
            None => _ = PeekMut::pop(earliest),
        }
    }
    Ok(())
}

impl Stream {
    /// The time of the next record, which is loaded if need be.
    #[inline]
    fn peek(&mut self, logs: &mut [Log]) -> Result<Option<u64>, Error> {
        // What a buffer has left over is filled with ones.
        while self.records.get(self.at..).is_none_or(|rest| rest.is_empty() || rest.starts_with(&[0xff; 4])) {
            let Some(buffer) = self.buffers.next() else { return Ok(None) };
            (self.offset, self.at) = (buffer.offset, 0);
            if let Err(halt) = logs[self.log].load(&buffer, &mut self.records) {
                self.abandon_buffer(logs, halt)?;
            }
        }
        Ok(Some(record::ticks(&self.records[self.at..]).unwrap_or(0)))
    }

    fn abandon_buffer(&mut self, logs: &mut [Log], halt: Halt) -> Result<(), Error> {
        self.records.clear();
        logs[self.log].flaw.get_or_insert(halt.explain(self.offset)?);
        Ok(())
    }
}
