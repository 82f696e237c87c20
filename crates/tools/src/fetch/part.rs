//! A file that is being written: hidden, locked against other runs, and gone unless it is finished.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use same_file::Handle;

const SUFFIX: &str = ".part";

/// The lock is the system's, so it ends with the process, however that ends.
pub struct Part {
    pub file: File,
    /// Unset once the file has its final name.
    path: Option<PathBuf>,
}

impl Part {
    /// Waits for any other run that is writing `name`.
    pub fn lock(folder: &Path, name: &str) -> io::Result<Part> {
        let path = folder.join(format!(".{name}{SUFFIX}"));
        loop {
            let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            file.lock()?;
            if let Some(part) = Part::if_still_at(&path, file)? {
                part.file.set_len(0)?;
                return Ok(part);
            }
        }
    }

    /// The part at `path` and the name that it is for, if that starts with `prefix` and no run is writing it.
    pub fn abandoned<'a>(path: &'a Path, prefix: &str) -> Option<(Part, &'a str)> {
        let name = path.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(SUFFIX)?;
        let file = name.starts_with(prefix).then(|| File::options().write(true).open(path).ok())??;
        file.try_lock().ok()?;
        Some((Part::if_still_at(path, file).ok()??, name))
    }

    /// Whoever held the lock before may have renamed or removed the file.
    fn if_still_at(path: &Path, file: File) -> io::Result<Option<Part>> {
        let ours = Handle::from_file(file.try_clone()?)?;
        match Handle::from_path(path) {
            Ok(there) if there == ours => Ok(Some(Part { file, path: Some(path.into()) })),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(None),
        }
    }

    pub fn finish(mut self, path: &Path) -> io::Result<()> {
        self.path.iter().try_for_each(|part| fs::rename(part, path))?;
        self.path = None;
        Ok(())
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        // What cannot be removed now is swept up by the next run.
        self.path.iter().for_each(|path| _ = fs::remove_file(path));
    }
}
