//! `hadoop.security.auth_to_local`: from a principal to a user's name.
//!
//! A rule is `DEFAULT` or `RULE:[components:format](filter)s/from/to/g/L`. All after the square
//! brackets is optional. The first rule that applies decides.

mod java_regex;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use java_regex::Substitution;
use regex_lite::Regex;

use crate::system::krb5;
use crate::{Error, Principal};

/// Rules that repeat a name and then replace each of its letters could otherwise fill the memory.
const MAX_NAME_BYTES: usize = 4096;

/// What becomes of a principal that no rule makes a plain name of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleMechanism {
    /// It is refused.
    Hadoop,
    /// Its name keeps its `/` and `@`.
    Mit,
}

/// A list of rules. The default is `DEFAULT` alone, under [`RuleMechanism::Hadoop`].
#[derive(Clone)]
pub struct NameRules {
    text: Arc<str>,
    rules: Arc<[Rule]>,
    mechanism: RuleMechanism,
}

struct Rule {
    text: String,
    /// `None` is `DEFAULT`: the first component of any principal in the default realm.
    rewrite: Option<Rewrite>,
    to_lower_case: bool,
}

struct Rewrite {
    components: usize,
    format: Vec<Piece>,
    filter: Option<Regex>,
    substitution: Option<Substitution>,
}

/// Part of a format or a replacement.
enum Piece {
    Text(String),
    /// A component, or a group of the match.
    Numbered(usize),
}

impl NameRules {
    /// Reads a list. An error quotes the rule at fault.
    pub fn parse(text: &str, mechanism: RuleMechanism) -> Result<Self, Error> {
        let (mut rules, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let line = rest.lines().next().unwrap_or_default();
            let rule = Rule::take(&mut rest)
                .map_err(|error| error.about(format!("the rule {line:?} is wrong")))?;
            rules.push(rule);
            rest = rest.trim_start();
        }
        Ok(Self { text: text.into(), rules: rules.into(), mechanism })
    }

    /// The user that a principal is, given the default realm of `krb5.conf`.
    pub fn short_name(&self, principal: &str) -> Result<String, Error> {
        self.apply(principal, &|realm| krb5::default_realm().is_ok_and(|ours| ours == realm))
    }

    /// The same for any default realm, and without the system's library.
    pub fn short_name_in(&self, principal: &str, default_realm: &str) -> Result<String, Error> {
        self.apply(principal, &|realm| realm == default_realm)
    }

    fn apply(&self, principal: &str, is_default: &dyn Fn(&str) -> bool) -> Result<String, Error> {
        let parts = Principal::parse(principal)?;
        if parts.host.is_none() && parts.realm.is_none() {
            return Ok(principal.to_owned());
        }
        let is_strict = self.mechanism == RuleMechanism::Hadoop;
        for rule in self.rules.iter() {
            let attempt = || format!("the auth_to_local rule {} fails on {principal}", rule.text);
            let name = match &rule.rewrite {
                Some(rewrite) => rewrite.apply(parts).map_err(|error| error.about(attempt()))?,
                None => parts.realm.is_some_and(is_default).then(|| parts.name.to_owned()),
            };
            let Some(name) = name else { continue };
            if name.is_empty() || (is_strict && name.contains(['/', '@'])) {
                return Err(Error::new(format!("{name:?} is no user's name")).about(attempt()));
            }
            return Ok(if rule.to_lower_case { name.to_lowercase() } else { name });
        }
        if is_strict {
            return Err(Error::new(format!("no auth_to_local rule applies to {principal}")));
        }
        Ok(principal.to_owned())
    }
}

impl Default for NameRules {
    fn default() -> Self {
        let rule = Rule { text: "DEFAULT".into(), rewrite: None, to_lower_case: false };
        Self { text: "DEFAULT".into(), rules: Arc::new([rule]), mechanism: RuleMechanism::Hadoop }
    }
}

impl PartialEq for NameRules {
    fn eq(&self, other: &Self) -> bool {
        (&self.text, self.mechanism) == (&other.text, other.mechanism)
    }
}

impl Eq for NameRules {}

impl fmt::Debug for NameRules {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("NameRules").field(&self.text).field(&self.mechanism).finish()
    }
}

impl Rule {
    fn take(rest: &mut &str) -> Result<Self, Error> {
        let start = *rest;
        let rewrite = if skip(rest, "DEFAULT") { None } else { Some(Rewrite::take(rest)?) };
        skip(rest, "/");
        // Hadoop reads an L after DEFAULT, and does nothing with it.
        let to_lower_case = skip(rest, "L") && rewrite.is_some();
        let text = start.strip_suffix(*rest).unwrap_or(start).to_owned();
        Ok(Self { text, rewrite, to_lower_case })
    }
}

impl Rewrite {
    fn take(rest: &mut &str) -> Result<Self, Error> {
        if !skip(rest, "RULE:[") {
            return Err(Error::new("it starts with neither RULE:[ nor DEFAULT"));
        }
        let components = take_until(rest, ':')?.parse();
        let components = components.map_err(|_| Error::new("a number must follow the ["))?;
        let format = read_format(take_until(rest, ']')?, components)?;
        let filter = skip(rest, "(").then(|| java_regex::whole(take_until(rest, ')')?));
        let substitution = skip(rest, "s/").then(|| {
            let (from, to) = (take_until(rest, '/')?, take_until(rest, '/')?);
            Substitution::new(from, to, skip(rest, "g"))
        });
        let (filter, substitution) = (filter.transpose()?, substitution.transpose()?);
        Ok(Self { components, format, filter, substitution })
    }

    fn apply(&self, principal: Principal<'_>) -> Result<Option<String>, Error> {
        if self.components != 1 + usize::from(principal.host.is_some()) {
            return Ok(None);
        }
        let numbered = [principal.realm, Some(principal.name), principal.host];
        let mut name = String::new();
        fill(&mut name, &self.format, |number| numbered.get(number).copied().flatten())?;
        match &self.substitution {
            _ if self.filter.as_ref().is_some_and(|filter| !filter.is_match(&name)) => Ok(None),
            Some(substitution) => substitution.apply(&name).map(Some),
            None => Ok(Some(name)),
        }
    }
}

/// `$0` is the realm, and `$1` the first component.
fn read_format(format: &str, components: usize) -> Result<Vec<Piece>, Error> {
    let mut parts = format.split('$');
    let mut pieces = Vec::from_iter(parts.next().map(|text| Piece::Text(text.into())));
    for part in parts {
        let text = part.trim_start_matches(|character: char| character.is_ascii_digit());
        let digits = part.strip_suffix(text).unwrap_or_default();
        let number = digits.parse().ok().filter(|number| *number <= components);
        let wrong = || Error::new(format!("${digits} is not one of $0 to ${components}"));
        pieces.extend([Piece::Numbered(number.ok_or_else(wrong)?), Piece::Text(text.into())]);
    }
    Ok(pieces)
}

fn fill<'a>(
    name: &mut String,
    pieces: &'a [Piece],
    numbered: impl Fn(usize) -> Option<&'a str>,
) -> Result<(), Error> {
    for piece in pieces {
        name.push_str(match piece {
            Piece::Text(text) => text,
            Piece::Numbered(number) => numbered(*number).unwrap_or_default(),
        });
        if name.len() > MAX_NAME_BYTES {
            return Err(Error::new(format!("the name grows past {MAX_NAME_BYTES} bytes")));
        }
    }
    Ok(())
}

fn skip(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn take_until<'a>(rest: &mut &'a str, end: char) -> Result<&'a str, Error> {
    let parts = rest.split_once(end).ok_or_else(|| Error::new(format!("a {end} is missing")))?;
    *rest = parts.1;
    Ok(parts.0)
}
