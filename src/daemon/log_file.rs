//! A background daemon's log, which begins a new file whenever one is full.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use super::files;

pub(super) struct LogFile {
    path: PathBuf,
    file: File,
    bytes: u64,
    full_bytes: u64,
    kept: u32,
}

impl LogFile {
    /// With the sizes of Apache's `log4j.properties`.
    pub(super) fn open(path: PathBuf) -> io::Result<Self> {
        let file = files::open_to_append(&path)?;
        Ok(Self { path, bytes: file.metadata()?.len(), file, full_bytes: 256 << 20, kept: 20 })
    }

    fn begin_next(&mut self) -> io::Result<()> {
        files::rotate(&self.path, self.kept)?;
        self.file = files::open_to_append(&self.path)?;
        Ok(())
    }
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.bytes >= self.full_bytes {
            self.bytes = 0;
            if let Err(error) = self.begin_next() {
                let _ = writeln!(io::stderr(), "cannot rotate {}: {error}", self.path.display());
            }
        }
        let written = self.file.write(line)?;
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn full_files_move_down_and_the_oldest_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        fs::write(path("a.log"), "0\n").unwrap();
        let mut log = LogFile { full_bytes: 4, kept: 2, ..LogFile::open(path("a.log")).unwrap() };
        (1..=6).for_each(|line| log.write_all(format!("{line}\n").as_bytes()).unwrap());
        let texts = ["a.log", "a.log.1", "a.log.2"].map(|it| fs::read_to_string(path(it)).unwrap());
        assert_eq!(texts, ["6\n", "4\n5\n", "2\n3\n"]);
        assert!(!path("a.log.3").exists());
    }
}
