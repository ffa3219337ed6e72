//! The files that a job's input paths stand for.

use ironwool_hadoop_fs::{FileKind, FileStatus, FileUrl};

use super::format::Format;
use super::glob;
use crate::conf::{INPUT, RECURSIVE};
use crate::files::{Files, MAX_DEPTH, name_of};
use crate::{Error, JobConf, Result};

const SKIP_FOLDERS: &str = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";
const PATH_FILTER: &str = "mapreduce.input.pathFilter.class";
pub(super) const MAX_FILES: usize = 1_000_000;

struct Listing<'a> {
    files: &'a Files,
    format: Format,
    is_recursive: bool,
    skips_folders: bool,
    found: Vec<(FileUrl, FileStatus)>,
}

pub(super) fn list(
    conf: &JobConf,
    files: &Files,
    format: Format,
) -> Result<Vec<(FileUrl, FileStatus)>> {
    if let Some(class) = conf.text(PATH_FILTER)? {
        return Err(Error::NeedsJava(format!("{PATH_FILTER} picks the input by running {class}")));
    }
    let paths = unescape(&conf.text_or(INPUT, "")?);
    if paths.is_empty() {
        return Err(Error::Input(format!("the job has no input: set {INPUT}")));
    }
    let (is_recursive, skips_folders) =
        (conf.flag(RECURSIVE, false)?, conf.flag(SKIP_FOLDERS, false)?);
    let mut listing = Listing { files, format, is_recursive, skips_folders, found: Vec::new() };
    for path in paths {
        let pattern = files.locate(&path)?;
        let mut matches = glob::matches(files, &pattern)?;
        let has_matches = !matches.is_empty();
        matches.retain(|url, _| !is_hidden(name_of(&url.path)));
        if matches.is_empty() {
            return Err(Error::Input(if has_matches {
                format!("Input path {pattern} is hidden: names that start with _ or . are not read")
            } else if pattern.path.contains(['*', '?', '[', '{']) {
                format!("Input Pattern {pattern} matches 0 files")
            } else {
                format!("Input path does not exist: {pattern}")
            }));
        }
        matches.into_iter().try_for_each(|(url, status)| listing.add(url, status, 0))?;
    }
    Ok(listing.found)
}

impl Listing<'_> {
    fn add(&mut self, url: FileUrl, status: FileStatus, depth: usize) -> Result<()> {
        let fault = |why: &str| Err(Error::Input(format!("the input {url} {why}")));
        match status.kind {
            FileKind::Special => fault("is not a regular file"),
            FileKind::File if self.found.len() == MAX_FILES => {
                fault(&format!("comes after {MAX_FILES} other files, which is the limit"))
            }
            FileKind::File => {
                self.found.push((url, status));
                Ok(())
            }
            FileKind::Folder if depth == MAX_DEPTH => {
                fault(&format!("lies {MAX_DEPTH} folders deep"))
            }
            FileKind::Folder if depth == 0 || self.is_recursive => {
                let mut shown =
                    self.files.list(&url)?.into_iter().filter(|(name, _)| !is_hidden(name));
                shown.try_for_each(|(name, status)| self.add(url.join(&name), status, depth + 1))
            }
            // A map file is a folder whose records are in one sequence file.
            FileKind::Folder if self.format == Format::Sequence => {
                let data = url.join("data");
                let status = self.files.status(&data)?;
                self.add(data, status, depth + 1)
            }
            FileKind::Folder if self.skips_folders => Ok(()),
            FileKind::Folder => fault(&format!(
                "is a folder within a folder: set {RECURSIVE} or {SKIP_FOLDERS} to true"
            )),
        }
    }
}

fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

/// A path as an item of the list of inputs.
pub(crate) fn escape(path: &str) -> String {
    path.replace('\\', "\\\\").replace(',', "\\,")
}

fn unescape(list: &str) -> Vec<String> {
    let (mut paths, mut path) = (Vec::new(), String::new());
    let mut characters = list.chars().chain([',']).peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                path.push(characters.next_if(|next| matches!(next, '\\' | ',')).unwrap_or('\\'))
            }
            ',' => paths.push(std::mem::take(&mut path).trim().to_owned()),
            _ => path.push(character),
        }
    }
    paths.push(path);
    paths.retain(|path| !path.is_empty());
    paths
}
