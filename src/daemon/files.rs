//! Opens and rotates a background daemon's files. By default they lie under `/tmp`, where anybody
//! can lay a link or a file in their way.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::process::geteuid;

/// Follows no link, and does not wait for the other end of a pipe.
pub(super) fn open_plain(path: &Path, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::from_raw_mode(0o644)) {
        Err(rustix::io::Errno::LOOP) => return Err(io::Error::other("it is a symbolic link")),
        opened => File::from(opened?),
    };
    let facts = file.metadata()?;
    if !facts.is_file() || facts.nlink() > 1 {
        return Err(io::Error::other("it is not a plain file with one name"));
    }
    Ok(file)
}

/// Makes the file and its folder if need be.
pub(super) fn open_to_append(path: &Path) -> io::Result<File> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let file = open_plain(path, OFlags::RDWR | OFlags::APPEND | OFlags::CREATE)?;
    // A node that is started as root goes on writing as the account that owns its folders.
    let owner = file.metadata()?.uid();
    if owner != geteuid().as_raw() && owner != fs::metadata(folder)?.uid() {
        return Err(io::Error::other(format!("it belongs to the user {owner}")));
    }
    Ok(file)
}

/// Renames `path` to `path.1`, that to `path.2`, and so on up to `kept`.
pub(super) fn rotate(path: &Path, kept: u32) -> io::Result<()> {
    let numbered = |number: u32| match number {
        0 => PathBuf::from(path),
        _ => path.with_added_extension(number.to_string()),
    };
    (0..kept).rev().try_for_each(|number| {
        match fs::rename(numbered(number), numbered(number + 1)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    })
}
