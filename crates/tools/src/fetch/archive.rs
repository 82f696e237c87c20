//! A folder of traces, each with its record beside it. Several runs can fill it at once, and any can be killed.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::{self, Path, PathBuf},
};

use aiprof_azure::same_session;
use aiprof_core::{
    ndjson::{self, Item, Reader},
    record::{Record, Trace},
};
use anyhow::Context;

use super::{name, part::Part};
use crate::{azure::usage, shell::messages};

pub struct Archive {
    folder: PathBuf,
}

/// What the folder has under a name.
enum Holding {
    Nothing,
    ThisTrace(Box<Trace>),
    /// One whose role, instance and second are spelled the same.
    AnotherTrace,
}

impl Archive {
    /// Clears away what killed runs have left.
    pub fn open(folder: &Path) -> anyhow::Result<Archive> {
        let folder = path::absolute(folder).map_err(|error| usage(format!("-o: {error}")))?;
        if folder.to_str().is_none() || folder.is_file() {
            return Err(usage(format!("-o {} has to be a folder, with a name that is UTF-8", folder.display())));
        }
        let archive = Archive { folder };
        for path in fs::read_dir(&archive.folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if let Some((_part, stem)) = Part::abandoned(&path, name::PREFIX) {
                // A run that was killed between its two renames left a record without its trace.
                let any = Trace::default();
                let lacking = archive.paths(stem, &any).filter(|path| !path.exists());
                lacking.for_each(|path| _ = fs::remove_file(record_path(&path)));
            }
        }
        Ok(archive)
    }

    /// The trace's record, with its path. `download` fills the file and returns its length, if it is not here yet.
    pub fn save(
        &self,
        trace: &Trace,
        download: impl FnOnce(&mut Trace, &File) -> anyhow::Result<u64>,
    ) -> anyhow::Result<Trace> {
        let cannot_write = || format!("cannot write in {} (make room, or choose another -o)", self.folder.display());
        let (mut stem, mut number) = (name::stem(trace), 1);
        let mut lock = None;
        let part = loop {
            match (self.holding(&stem, trace).with_context(cannot_write)?, lock.take()) {
                (Holding::ThisTrace(saved), _) => {
                    messages::detail(format!("{stem} is already here"));
                    return Ok(*saved);
                }
                (Holding::AnotherTrace, _) => {
                    number += 1;
                    stem = numbered_stem(trace, number);
                }
                (Holding::Nothing, Some(part)) => break part,
                // Another run may save it while this one waits for the lock, so the folder is looked at again.
                (Holding::Nothing, None) => {
                    let locked = fs::create_dir_all(&self.folder).and_then(|()| Part::lock(&self.folder, &stem));
                    lock = Some(locked.with_context(cannot_write)?);
                }
            }
        };
        let mut trace = trace.clone();
        let size = download(&mut trace, &part.file)?;
        self.commit(part, &stem, &trace, size).with_context(cannot_write)
    }

    /// The record goes first, so that no trace is ever without the proof of which one it is.
    fn commit(&self, mut part: Part, stem: &str, trace: &Trace, size: u64) -> io::Result<Trace> {
        let mut head = Vec::new();
        part.file.rewind()?;
        (&part.file).take(8).read_to_end(&mut head)?;
        let path = self.folder.join(format!("{stem}.{}", name::extension(trace, &head)));
        let saved = self.write_record(trace, &path, size)?;
        part.finish(&path).inspect_err(|_| _ = fs::remove_file(record_path(&path)))?;
        Ok(saved)
    }

    fn write_record(&self, trace: &Trace, path: &Path, size: u64) -> io::Result<Trace> {
        let saved = Trace { path: Some(path.into()), size_bytes: Some(size), cut: false, ..trace.clone() };
        let (path, mut line) = (record_path(path), Vec::new());
        let part = Part::lock(&self.folder, &path.file_name().unwrap_or_default().to_string_lossy())?;
        ndjson::write(&mut line, &saved.clone().into())?;
        (&part.file).write_all(&line)?;
        part.finish(&path)?;
        Ok(saved)
    }

    fn holding(&self, stem: &str, trace: &Trace) -> io::Result<Holding> {
        let sized = |path: PathBuf| Some((fs::metadata(&path).ok().filter(fs::Metadata::is_file)?.len(), path));
        let Some((size, path)) = self.paths(stem, trace).find_map(sized) else { return Ok(Holding::Nothing) };
        let first = File::open(record_path(&path)).ok().and_then(|file| Reader::new(file).next()?.ok());
        Ok(match first {
            Some((_, Item::Record(Record::Trace(saved)))) if !is_same(&saved, trace) => Holding::AnotherTrace,
            Some((_, Item::Record(Record::Trace(saved)))) if saved.size_bytes == Some(size) => {
                Holding::ThisTrace(Trace { path: Some(path), ..*saved }.into())
            }
            // Only the record is gone. The name still says which trace it is, unless several have that name.
            None if size > 0 && !record_path(&path).exists() => {
                match self.paths(&numbered_stem(trace, 2), trace).any(|second| second.exists()) {
                    true => Holding::AnotherTrace,
                    false => Holding::ThisTrace(self.write_record(trace, &path, size)?.into()),
                }
            }
            _ => Holding::Nothing,
        })
    }

    fn paths(&self, stem: &str, trace: &Trace) -> impl Iterator<Item = PathBuf> {
        name::possible_extensions(trace)
            .into_iter()
            .map(move |extension| self.folder.join(format!("{stem}.{extension}")))
    }
}

fn numbered_stem(trace: &Trace, number: usize) -> String {
    format!("{}-{number}", name::stem(trace))
}

fn is_same(saved: &Trace, wanted: &Trace) -> bool {
    let differ = |a: &Option<String>, b: &Option<String>| a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| a != b);
    same_session(saved, wanted)
        && !differ(&saved.app_id, &wanted.app_id)
        && !differ(&saved.role_name, &wanted.role_name)
}

fn record_path(trace: &Path) -> PathBuf {
    trace.with_added_extension("json")
}
