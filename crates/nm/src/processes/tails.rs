//! The last words of a failed container, from its error files.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ironwool_model::Escaped;
use regex_lite::Regex;
use rustix::fs::{Mode, OFlags};

use crate::Error;
use crate::layout::PRELAUNCH_ERR;

/// How much of a log folder is searched for error files.
const MAX_ENTRIES: usize = 1000;

#[derive(Debug)]
pub(super) struct Tails {
    error_file: Regex,
    limit_bytes: u64,
}

impl Tails {
    /// `glob` may use `*`, `?`, `[…]` and `{…,…}`.
    pub(super) fn new(glob: &str, limit_bytes: u64) -> Result<Self, Error> {
        let error_file = Regex::new(&regex_of(glob)).map_err(|cause| Error::Setting {
            key: "yarn.nodemanager.container.stderr.pattern",
            why: format!("{glob:?} is not a pattern of file names: {cause}"),
        })?;
        Ok(Self { error_file, limit_bytes })
    }

    /// The ends of `prelaunch.err` and of the latest error file, where they hold anything. Each is cut
    /// to the site's limit, or to `most_bytes` if that is less.
    pub(super) fn read(&self, log_folder: &Path, most_bytes: u64) -> String {
        let prelaunch = log_folder.join(PRELAUNCH_ERR);
        let latest = self.latest_error_file(log_folder).filter(|latest| *latest != prelaunch);
        let describe = |path: PathBuf| {
            let tail = tail(&path, self.limit_bytes.min(most_bytes))
                .ok()
                .filter(|tail| !tail.trim().is_empty())?;
            let name = path.file_name()?.to_string_lossy();
            Some(format!("The end of {}:\n{}\n", Escaped(&name), tail.trim_end()))
        };
        [prelaunch].into_iter().chain(latest).filter_map(describe).collect()
    }

    fn latest_error_file(&self, log_folder: &Path) -> Option<PathBuf> {
        let entries = fs::read_dir(log_folder).ok()?.take(MAX_ENTRIES).flatten();
        let named =
            entries.filter(|entry| self.error_file.is_match(&entry.file_name().to_string_lossy()));
        let dated = named.filter_map(|entry| {
            let status =
                entry.metadata().ok().filter(|status| status.is_file() && status.len() > 0)?;
            Some((status.modified().ok()?, entry.path()))
        });
        dated.max().map(|(_, path)| path)
    }
}

/// The container chose what lies at `path`: a link of either kind could name any file, and a FIFO
/// would block.
fn tail(path: &Path, limit_bytes: u64) -> io::Result<String> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
    let mut file = File::from(rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty())?);
    let status = file.metadata()?;
    let mut bytes = Vec::new();
    if status.is_file() && status.uid() == path.parent().unwrap_or(path).metadata()?.uid() {
        file.seek(SeekFrom::Start(status.len().saturating_sub(limit_bytes)))?;
        file.take(limit_bytes).read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn regex_of(glob: &str) -> String {
    let (mut regex, mut in_braces, mut in_class) = (String::new(), false, false);
    for character in glob.chars() {
        match character {
            '!' if regex.ends_with('[') && in_class => regex.push('^'),
            ']' if in_class => (regex, in_class) = (regex + "]", false),
            _ if in_class => regex.push(character),
            '[' => (regex, in_class) = (regex + "[", true),
            '{' => (regex, in_braces) = (regex + "(", true),
            '}' => (regex, in_braces) = (regex + ")", false),
            ',' if in_braces => regex.push('|'),
            '*' => regex.push_str(".*"),
            '?' => regex.push('.'),
            _ => regex.push_str(&regex_lite::escape(character.encode_utf8(&mut [0; 4]))),
        }
    }
    format!("^({regex})$")
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use rustix::fs::{CWD, mkfifoat};

    use super::*;

    fn tails() -> Tails {
        Tails::new("{*stderr*,*STDERR*}", 4).unwrap()
    }

    #[test]
    fn only_the_ends_of_error_files_are_read() {
        let logs = tempfile::tempdir().unwrap();
        for (name, text) in [("prelaunch.err", "first"), ("App.stderr", "second"), ("stdout", "no")]
        {
            fs::write(logs.path().join(name), text).unwrap();
        }
        let expected = "The end of prelaunch.err:\nirst\nThe end of App.stderr:\ncond\n";
        assert_eq!(tails().read(logs.path(), 99), expected);
    }

    #[test]
    fn links_and_fifos_are_not_read() {
        for (link, fifo) in [("stderr", "prelaunch.err"), ("prelaunch.err", "stderr")] {
            let logs = tempfile::tempdir().unwrap();
            fs::write(logs.path().join("secret"), "text").unwrap();
            symlink("secret", logs.path().join(link)).unwrap();
            mkfifoat(CWD, logs.path().join(fifo), Mode::RWXU).unwrap();
            assert_eq!(tails().read(logs.path(), 99), "");
        }
    }

    #[test]
    fn a_pattern_is_a_glob() {
        let pattern = Tails::new("{a,b?}.[!0-9]*", 1).unwrap().error_file;
        let matches = ["a.x", "b1.log", "a.1", "axx", "ca.x"].map(|name| pattern.is_match(name));
        assert_eq!(matches, [true, true, false, false, false]);
        assert!(Tails::new("{unclosed", 1).is_err());
    }
}
