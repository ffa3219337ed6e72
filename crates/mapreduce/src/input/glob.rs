//! Hadoop's patterns for paths: `?`, `*`, `[a-z]`, `[^a]`, `{a,b/c}`, and `\` to escape one.

use std::collections::BTreeMap;

use ironwool_hadoop_fs::{FileKind, FileStatus, FileUrl};
use regex_lite::Regex;

use crate::files::Files;
use crate::{Error, Result};

/// Braces multiply, so a short pattern can stand for very many.
const MAX_EXPANSIONS: usize = 100_000;

/// What matches a pattern, by URL.
pub(super) fn matches(files: &Files, pattern: &FileUrl) -> Result<BTreeMap<FileUrl, FileStatus>> {
    let bad = |why| Error::Input(format!("the input pattern {pattern} {why}"));
    let mut found = BTreeMap::new();
    for path in without_braces(&pattern.path).map_err(bad)? {
        let mut candidates = vec![(FileUrl { path: "/".to_owned(), ..pattern.clone() }, None)];
        for part in path.split('/').filter(|part| !part.is_empty()) {
            candidates = descend(files, candidates, &Part::read(part).map_err(bad)?)?;
        }
        for (url, status) in candidates {
            let status = known_status(files, &url, status)?;
            found.extend(status.map(|status| (url, status)));
        }
    }
    Ok(found)
}

/// A path that may exist, with its status if a listing gave it.
type Candidate = (FileUrl, Option<FileStatus>);

fn known_status(
    files: &Files,
    url: &FileUrl,
    status: Option<FileStatus>,
) -> Result<Option<FileStatus>> {
    Ok(if status.is_some() { status } else { files.status_if_present(url)? })
}

fn descend(files: &Files, parents: Vec<Candidate>, part: &Part) -> Result<Vec<Candidate>> {
    let mut children = Vec::new();
    for (parent, status) in parents {
        match part {
            // HDFS answers a path through a file with a refusal, and not with "no such file".
            Part::Name(_) if status.as_ref().is_some_and(|it| it.kind == FileKind::File) => {}
            // Its parent is not listed, since that may be forbidden.
            Part::Name(name) => children.push((parent.join(name), None)),
            Part::Pattern(regex) => {
                if known_status(files, &parent, status)?
                    .is_some_and(|it| it.kind == FileKind::Folder)
                {
                    let matching =
                        files.list(&parent)?.into_iter().filter(|(name, _)| regex.is_match(name));
                    children
                        .extend(matching.map(|(name, status)| (parent.join(&name), Some(status))));
                }
            }
        }
    }
    Ok(children)
}

/// What stands between two slashes.
enum Part {
    Name(String),
    Pattern(Regex),
}

impl Part {
    fn read(part: &str) -> Result<Self, &'static str> {
        let literal = |character: char| format!("\\x{{{:x}}}", u32::from(character));
        let (mut name, mut regex, mut is_pattern, mut in_set) =
            (String::new(), String::new(), false, false);
        let mut characters = part.chars().peekable();
        while let Some(character) = characters.next() {
            is_pattern |= matches!(character, '*' | '?' | '[');
            match (character, in_set) {
                ('*', false) => regex += ".*",
                ('?', false) => regex += ".",
                ('[', false) => {
                    in_set = true;
                    regex +=
                        characters.next_if(|next| matches!(next, '^' | '!')).map_or("[", |_| "[^");
                }
                (']' | '-', true) => {
                    in_set = character == '-';
                    regex.push(character);
                }
                _ => {
                    let plain = if character == '\\' { characters.next() } else { Some(character) };
                    let plain = plain.ok_or("has a \\ that escapes nothing")?;
                    name.push(plain);
                    regex += &literal(plain);
                }
            }
        }
        if !is_pattern {
            return Ok(Self::Name(name));
        }
        let regex = Regex::new(&format!("(?s)^{regex}$")).ok().filter(|_| !in_set);
        regex.map(Self::Pattern).ok_or("has a faulty [set]")
    }
}

/// One pattern for each choice among the braces.
fn without_braces(pattern: &str) -> Result<Vec<String>, &'static str> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    for _ in 0..MAX_EXPANSIONS {
        let Some(pattern) = pending.pop() else { return Ok(done) };
        let marks = first_group(&pattern)?;
        let (Some(&open), Some(&close)) = (marks.first(), marks.last()) else {
            done.push(pattern);
            continue;
        };
        let (before, after) = (&pattern[..open], &pattern[close + 1..]);
        let choices = marks.windows(2).map(|pair| &pattern[pair[0] + 1..pair[1]]);
        pending.extend(choices.map(|choice| format!("{before}{choice}{after}")));
    }
    Err("has too many choices in braces")
}

/// Where the first `{`, its own commas and its `}` are.
fn first_group(pattern: &str) -> Result<Vec<usize>, &'static str> {
    let (mut marks, mut depth) = (Vec::new(), 0_usize);
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, depth) {
            ('\\', _) => drop(characters.next()),
            ('{', 0) | (',', 1) => {
                marks.push(at);
                depth = 1;
            }
            ('}', 1) => return Ok([marks, vec![at]].concat()),
            ('{', _) => depth += 1,
            ('}', 2..) => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 { Ok(marks) } else { Err("has a { that is never closed") }
}
