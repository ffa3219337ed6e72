//! Unpacks zip archives and jars, whole or by a pattern.

use std::io::{self, BufReader, Read, Seek};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::tz::TimeZone;
use regex_lite::Regex;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::Problem;
use crate::output::{MAX_NAME_BYTES, Output};

/// Compiles a pattern that must match a whole name, as with Java's `Matcher.matches`.
pub(crate) fn whole_name_pattern(pattern: &str) -> Result<Regex, Problem> {
    // Alone first, since "a)|(b" is malformed but would pass inside the brackets.
    Regex::new(pattern).and_then(|_| Regex::new(&format!(r"\A(?:{pattern})\z"))).map_err(|cause| {
        Problem::BadPattern { pattern: pattern.to_owned(), cause: cause.to_string() }
    })
}

/// With `only`, unpacks just the files that match it.
pub(crate) fn unpack(
    source: impl Read + Seek,
    only: Option<&Regex>,
    output: &mut Output,
) -> Result<(), Problem> {
    let damaged = |error: ZipError| Problem::BadArchive(io::Error::other(error));
    let mut archive = ZipArchive::new(BufReader::new(source)).map_err(damaged)?;
    let zone = TimeZone::system();
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).transpose().map_err(damaged)?.unwrap_or_default();
        let is_folder = name.ends_with('/');
        if only.is_some_and(|pattern| is_folder || !pattern.is_match(&name)) {
            continue;
        }
        let name = PathBuf::from(name.into_owned());
        let entry = archive.by_index(index).map_err(Problem::at("unpack", &name))?;
        if is_folder {
            output.folder(&name)?;
        } else if entry.is_symlink() {
            let target = io::read_to_string(entry.take(MAX_NAME_BYTES as u64));
            output.symlink(&name, target.map_err(Problem::at("unpack", &name))?.as_ref())?;
        } else {
            let modified = entry.last_modified().and_then(|time| instant(time, &zone));
            let bytes = entry.size();
            output.file(&name, entry, bytes, modified)?;
        }
    }
    Ok(())
}

/// Zip notes the time on a wall clock, without its zone.
fn instant(time: zip::DateTime, zone: &TimeZone) -> Option<SystemTime> {
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(u8::cast_signed);
    let year = time.year().cast_signed();
    let civil = jiff::civil::DateTime::new(year, month, day, hour, minute, second, 0).ok()?;
    let seconds = zone.to_timestamp(civil).ok()?.as_second().try_into().ok()?;
    UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}
