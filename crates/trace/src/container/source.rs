//! A stream of bytes that another thread reads and inflates ahead of the decoder.

use std::{
    io::{self, Read},
    sync::mpsc::{self, Receiver, Sender},
    thread,
};

use flate2::Crc;

use crate::{Error, error::Halt};

/// Small enough for a chunk to be still in the cache when the decoder gets to it.
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 16;

/// Hands out the stream in pieces of any length, which are borrowed unless they straddle two chunks.
pub struct Source {
    chunks: Receiver<io::Result<Vec<u8>>>,
    spent: Sender<Vec<u8>>,
    chunk: Vec<u8>,
    at: usize,
    straddler: Vec<u8>,
    offset: u64,
    limit: u64,
    checksum: Option<(u32, Crc)>,
}

impl Source {
    pub fn spawn(mut reader: impl Read + Send + 'static, limit: u64, checksum: Option<u32>) -> Source {
        let (send, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        let (spent, reusable) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || -> Option<()> {
            loop {
                let mut chunk = reusable.try_recv().unwrap_or_default();
                chunk.resize(CHUNK_BYTES, 0);
                let (length, outcome) = fill(&mut reader, &mut chunk);
                chunk.truncate(length);
                if length > 0 {
                    send.send(Ok(chunk)).ok()?;
                }
                match outcome {
                    Ok(()) if length == CHUNK_BYTES => {}
                    Ok(()) => return None,
                    Err(error) => return send.send(Err(error)).ok(),
                }
            }
        });
        let checksum = checksum.map(|promised| (promised, Crc::new()));
        Source { chunks, spent, chunk: Vec::new(), at: 0, straddler: Vec::new(), offset: 0, limit, checksum }
    }

    /// How many bytes have been taken.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn take(&mut self, length: usize) -> Result<&[u8], Halt> {
        self.offset += length as u64;
        if self.offset > self.limit {
            return Err(past_limit(self.limit).into());
        }
        if length <= self.chunk.len() - self.at {
            self.at += length;
            return Ok(&self.chunk[self.at - length..self.at]);
        }
        self.straddler.clear();
        while self.straddler.len() < length {
            if self.at_end()? {
                return Err(Halt::Cut);
            }
            let end = self.chunk.len().min(self.at + length - self.straddler.len());
            self.straddler.extend_from_slice(&self.chunk[self.at..end]);
            self.at = end;
        }
        Ok(&self.straddler)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Halt> {
        self.take(N)?.try_into().map_err(|_| Halt::Cut)
    }

    pub fn u32(&mut self) -> Result<u32, Halt> {
        self.array().map(u32::from_le_bytes)
    }

    /// Whether the stream has ended. That is when a wrong checksum shows.
    pub fn at_end(&mut self) -> Result<bool, Halt> {
        if self.at < self.chunk.len() {
            return Ok(false);
        }
        match self.chunks.recv() {
            Ok(Ok(chunk)) => {
                if let Some((_, sum)) = &mut self.checksum {
                    sum.update(&chunk);
                }
                _ = self.spent.send(std::mem::replace(&mut self.chunk, chunk));
                self.at = 0;
                Ok(false)
            }
            Ok(Err(error)) => Err(match error.kind() {
                io::ErrorKind::UnexpectedEof => Halt::Cut,
                io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => Halt::Damaged("it does not inflate".into()),
                _ => Error::Io(error).into(),
            }),
            Err(_) => match &self.checksum {
                Some((promised, sum)) if *promised != sum.sum() => {
                    Err(Halt::Damaged("the zip's checksum is wrong, so the damage may be earlier".into()))
                }
                _ => Ok(true),
            },
        }
    }
}

/// Like `read_exact`, but says how much came before the end or an error.
fn fill(reader: &mut impl Read, chunk: &mut [u8]) -> (usize, io::Result<()>) {
    let mut filled = 0;
    while filled < chunk.len() {
        match reader.read(&mut chunk[filled..]) {
            Ok(0) => break,
            Ok(length) => filled += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return (filled, Err(error)),
        }
    }
    (filled, Ok(()))
}

pub fn past_limit(limit: u64) -> Error {
    Error::PastLimit(format!("it inflates past the limit of {} GiB for a file of its size", limit >> 30))
}
