//! Java's regular expressions and replacements, on an engine that runs in linear time. What that
//! cannot do, such as looking around, is an error and never a different match.

use regex_lite::Regex;

use super::{Piece, fill, skip, take_until};
use crate::Error;

/// Matches only all of a text.
pub(super) fn whole(pattern: &str) -> Result<Regex, Error> {
    compile(pattern, &format!(r"\A(?:{})\z", translate(pattern)?))
}

/// `s/from/to/`, with or without `g`.
pub(super) struct Substitution {
    from: Regex,
    to: Vec<Piece>,
    repeats: bool,
}

impl Substitution {
    pub(super) fn new(from: &str, to: &str, repeats: bool) -> Result<Self, Error> {
        let from = compile(from, &translate(from)?)?;
        Ok(Self { to: read_replacement(to, &from)?, from, repeats })
    }

    pub(super) fn apply(&self, text: &str) -> Result<String, Error> {
        let (mut name, mut copied, mut next) = (String::new(), 0, Some(0));
        while let Some(groups) = next.and_then(|start| self.from.captures_at(text, start)) {
            let Some(found) = groups.get(0) else { break };
            name.push_str(text.get(copied..found.start()).unwrap_or_default());
            fill(&mut name, &self.to, |number| groups.get(number).map(|group| group.as_str()))?;
            copied = found.end();
            // Unlike Rust, Java takes an empty match right after one that is not.
            let earliest = copied + usize::from(found.is_empty());
            next = (earliest..=text.len()).find(|at| self.repeats && text.is_char_boundary(*at));
        }
        name.push_str(text.get(copied..).unwrap_or_default());
        Ok(name)
    }
}

fn compile(written: &str, translated: &str) -> Result<Regex, Error> {
    Regex::new(translated).map_err(|cause| unsupported(written, cause))
}

fn unsupported(pattern: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the expression {pattern:?} cannot be used: {cause}"))
}

/// Spells out `\Q…\E`, which generated rules put around realms, and the escapes that mean
/// something else here.
fn translate(pattern: &str) -> Result<String, Error> {
    let (mut translated, mut characters) = (String::new(), pattern.chars());
    let (mut in_class, mut follows_repetition) = (false, false);
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('Q') => {
                    let rest = characters.as_str();
                    let (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                    translated.push_str(&regex_lite::escape(quoted));
                    characters = rest.chars();
                }
                Some(plain @ ('<' | '>')) => translated.push(plain),
                Some(escaped) => translated.extend(['\\', escaped]),
                None => return Err(unsupported(pattern, "it ends with a backslash")),
            },
            '+' if follows_repetition => {
                return Err(unsupported(pattern, "possessive repetition is not supported"));
            }
            '[' if in_class => return Err(unsupported(pattern, "classes cannot be nested")),
            other => {
                in_class = other == '[' || (in_class && other != ']');
                translated.push(other);
            }
        }
        follows_repetition = !in_class && "*+?}".contains(character);
    }
    Ok(translated)
}

/// `$1` and `${name}` are groups, and a backslash makes the next character plain.
fn read_replacement(mut rest: &str, from: &Regex) -> Result<Vec<Piece>, Error> {
    let no_group = || Error::new("a $ in the replacement names no group");
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        if skip(&mut rest, "${") {
            let name = take_until(&mut rest, '}')?;
            let number = from.capture_names().position(|group| group == Some(name));
            pieces.push(Piece::Numbered(number.ok_or_else(no_group)?));
        } else if skip(&mut rest, "$") {
            // Digits belong to the number for as long as there is such a group.
            let mut number = None;
            while let Some(digit) = rest.chars().next().and_then(|first| first.to_digit(10))
                && let longer = number.unwrap_or(0) * 10 + digit as usize
                && longer < from.captures_len()
            {
                (number, rest) = (Some(longer), &rest[1..]);
            }
            pieces.push(Piece::Numbered(number.ok_or_else(no_group)?));
        } else {
            skip(&mut rest, "\\");
            let mut characters = rest.chars();
            let unfinished = || Error::new("the replacement ends with a backslash");
            pieces.push(Piece::Text(characters.next().ok_or_else(unfinished)?.into()));
            rest = characters.as_str();
        }
    }
    Ok(pieces)
}
