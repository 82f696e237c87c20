//! Stdout, or a file that takes its name only when it is whole.

use std::{
    fs::{self, File},
    io::{self, BufWriter, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use tempfile::TempPath;

use crate::shell::{Exit, Output, messages};

pub struct Destination {
    out: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
    /// The file that is being written, and the one that it becomes.
    draft: Option<(TempPath, PathBuf)>,
}

impl Destination {
    pub fn open(path: Option<&Path>, inputs: &[String]) -> anyhow::Result<Destination> {
        let to = |out: Box<dyn Write>, is_terminal, draft| Destination { out: BufWriter::new(out), is_terminal, draft };
        let Some(path) = path else {
            let is_terminal = io::stdout().is_terminal();
            // anstream makes colour work in an old Windows console, but would strip bytes from a binary pipe.
            return Ok(to(
                if is_terminal { Box::new(anstream::stdout()) } else { Box::new(io::stdout()) },
                is_terminal,
                None,
            ));
        };
        let cannot_write = || format!("cannot write {}; choose another place with -o", path.display());
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // A device or a pipe cannot be replaced.
            let file = File::options().write(true).open(path).with_context(cannot_write)?;
            let is_terminal = file.is_terminal();
            return Ok(to(Box::new(file), is_terminal, None));
        }

        let is_input = |input: &String| {
            fs::canonicalize(input).is_ok_and(|it| fs::canonicalize(path).is_ok_and(|path| it == path))
        };
        if inputs.iter().any(is_input) {
            bail!(Exit::Usage(format!("{} is also an input; give -o another name", path.display())));
        }
        let target = if path.is_symlink() { fs::canonicalize(path).with_context(cannot_write)? } else { path.into() };
        // Made this way, it has the permissions of any new file instead of a temporary one's.
        let draft =
            tempfile::Builder::new().prefix(".ai-render").make_in(target.with_file_name(""), |at| File::create_new(at));
        let (file, draft) = draft.with_context(cannot_write)?.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions()).with_context(cannot_write)?;
        }
        Ok(to(Box::new(file), false, Some((draft, target))))
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// What is written for one record goes out at once, unless it is to a file.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
        match &self.draft {
            None => Ok(write(&mut self.out).and_then(|()| self.out.flush())?),
            Some((_, target)) => write(&mut self.out).with_context(|| format!("cannot write {}", target.display())),
        }
    }

    /// An earlier file is never replaced by an empty one, nor by one that lacks some of its input.
    pub fn close(mut self, has_content: bool) -> anyhow::Result<()> {
        self.write(|out| out.flush())?;
        drop(self.out);
        let Some((draft, mut target)) = self.draft else { return Ok(()) };
        if !has_content {
            messages::left_out(format!("there is nothing to show, so {} was not written", target.display()));
            return Ok(());
        }
        if Output::is_incomplete() && target.exists() {
            messages::left_out(format!("some input could not be read, so {} is kept as it was", target.display()));
            target.set_file_name(format!("incomplete-{}", target.file_name().unwrap_or_default().display()));
        }
        draft.persist(&target).with_context(|| format!("cannot write {}", target.display()))?;
        messages::note(format!("wrote {}", target.display()));
        Ok(())
    }
}
