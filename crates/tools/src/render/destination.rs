//! Stdout, or a file that takes its name only when it is whole.

use std::{
    fs::{self, File},
    io::{self, BufWriter, IsTerminal, Seek, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};

use crate::shell::{Exit, messages};

pub enum Destination {
    /// Stdout, a device or a pipe, which gets each record as it comes.
    Stream { out: BufWriter<Box<dyn Write>>, is_terminal: bool },
    /// The draft has no name, so an interrupted run leaves nothing behind.
    File { draft: BufWriter<File>, target: PathBuf },
}

impl Destination {
    pub fn open(path: Option<&Path>, inputs: &[String]) -> anyhow::Result<Destination> {
        let stream = |is_terminal, out: Box<dyn Write>| Destination::Stream { out: BufWriter::new(out), is_terminal };
        let path = match path {
            // anstream makes colour work in an old Windows console, but would strip bytes from a binary pipe.
            None if io::stdout().is_terminal() => return Ok(stream(true, Box::new(anstream::stdout()))),
            None => return Ok(stream(false, Box::new(io::stdout()))),
            Some(path) => path,
        };
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            let file = File::options().write(true).open(path).with_context(|| cannot_write(path))?;
            return Ok(stream(file.is_terminal(), Box::new(file)));
        }

        let real = fs::canonicalize(path).ok();
        if real.is_some() && inputs.iter().any(|input| fs::canonicalize(input).ok() == real) {
            bail!(Exit::Usage(format!("{} is also an input; give -o another name", path.display())));
        }
        let target = real.filter(|_| path.is_symlink()).unwrap_or_else(|| path.into());
        let draft = tempfile::tempfile_in(folder_of(&target)).with_context(|| cannot_write(path))?;
        Ok(Destination::File { draft: BufWriter::new(draft), target })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Destination::Stream { is_terminal: true, .. })
    }

    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
        match self {
            Destination::Stream { out, .. } => Ok(write(out).and_then(|()| out.flush())?),
            Destination::File { draft, target } => write(draft).with_context(|| cannot_write(target)),
        }
    }

    /// An earlier file is never replaced by an empty one, nor by one that lacks some of its input.
    pub fn close(self, has_content: bool) -> anyhow::Result<()> {
        let Destination::File { draft, mut target } = self else { return Ok(()) };
        if !has_content {
            messages::left_out(format!("there is nothing to show, so {} was not written", target.display()));
            return Ok(());
        }
        if messages::any_failed() && target.exists() {
            messages::left_out(format!("some input could not be read, so {} is kept as it was", target.display()));
            target.set_file_name(format!("incomplete-{}", target.file_name().unwrap_or_default().display()));
        }
        replace(&target, draft).with_context(|| cannot_write(&target))?;
        messages::note(format!("wrote {}", target.display()));
        Ok(())
    }
}

fn replace(target: &Path, draft: BufWriter<File>) -> io::Result<()> {
    let mut draft = draft.into_inner()?;
    draft.rewind()?;
    // Made this way, it has the permissions of any new file instead of a temporary one's.
    let mut whole = tempfile::Builder::new().make_in(folder_of(target), |path| File::create_new(path))?;
    if let Ok(existing) = fs::metadata(target) {
        whole.as_file().set_permissions(existing.permissions())?;
    }
    io::copy(&mut draft, whole.as_file_mut())?;
    Ok(whole.into_temp_path().persist(target)?)
}

fn folder_of(file: &Path) -> PathBuf {
    Path::new(".").join(file).with_file_name("")
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the -o file {}", path.display())
}
