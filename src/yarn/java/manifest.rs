//! A jar that holds nothing but a class path, for command lines that the path would overflow.

use std::fs::File;
use std::io::Write;
use std::path::{self, Path};

use anyhow::anyhow;
use reqwest::Url;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// The format allows 72, and a continued line starts with a space.
const LINE_BYTES: usize = 70;

pub(super) fn write_jar(jar: &Path, entries: &[String]) -> anyhow::Result<()> {
    let urls: Vec<String> = entries.iter().map(|entry| url(entry)).collect::<Result<_, _>>()?;
    let header = format!("Class-Path: {}", urls.join(" "));
    let lines = Vec::from_iter(header.as_bytes().chunks(LINE_BYTES)).join(b"\r\n ".as_slice());
    let mut zip = ZipWriter::new(File::create(jar)?);
    zip.start_file("META-INF/MANIFEST.MF", SimpleFileOptions::default())?;
    zip.write_all(&[b"Manifest-Version: 1.0\r\n", lines.as_slice(), b"\r\n\r\n"].concat())?;
    zip.finish()?;
    Ok(())
}

/// A folder's must end in a slash, or the JVM takes it for a jar.
fn url(entry: &str) -> anyhow::Result<String> {
    let path = path::absolute(entry)?;
    let url =
        if path.is_dir() { Url::from_directory_path(path) } else { Url::from_file_path(path) };
    Ok(url.map_err(|()| anyhow!("{entry} has no URL"))?.into())
}
