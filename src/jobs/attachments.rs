//! The files that a command line names for a job's containers.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use ironwool_shell::Attachment;

/// Adds `PATH` or `PATH#NAME`. A file whose own name has a `#` is taken whole.
pub(super) fn attach(
    attachments: &mut BTreeMap<String, Attachment>,
    text: &str,
    kind: fn(PathBuf) -> Attachment,
) -> anyhow::Result<()> {
    let (path, name) = match text.rsplit_once('#').filter(|_| !Path::new(text).exists()) {
        Some((path, name)) => (Path::new(path), Some(OsStr::new(name))),
        None => (Path::new(text), Path::new(text).file_name()),
    };
    let attachment = sendable(path, kind)?;
    let name = name.with_context(|| format!("{text:?} needs a name: write {text}#NAME"))?;
    let earlier = attachments.insert(name.to_string_lossy().into_owned(), attachment);
    ensure!(earlier.is_none(), "two files would be named {name:?}: write PATH#NAME for one");
    Ok(())
}

/// Refuses what every container would fail on, and an archive that would arrive still packed.
pub(super) fn sendable(path: &Path, kind: fn(PathBuf) -> Attachment) -> anyhow::Result<Attachment> {
    let attachment = kind(path.to_owned());
    check(path, &attachment).with_context(|| format!("cannot send {path:?}"))?;
    Ok(attachment)
}

fn check(path: &Path, attachment: &Attachment) -> anyhow::Result<()> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file() || metadata.is_dir(), "it is neither a file nor a folder");
    File::open(path)?;
    if matches!(attachment, Attachment::Archive(_)) && metadata.is_file() {
        let name = path.to_string_lossy().to_ascii_lowercase();
        ensure!(
            [".zip", ".jar", ".tar", ".tgz", ".tar.gz"].iter().any(|end| name.ends_with(end)),
            "nodes unpack only .zip, .jar, .tar, .tgz and .tar.gz"
        );
    }
    Ok(())
}
