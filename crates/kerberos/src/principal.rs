//! The names of users and services.

use crate::Error;

/// Stands for a host's name in the principals of site files.
const ANY_HOST: &str = "_HOST";

/// `name[/host][@REALM]` in its parts. Hadoop knows no principal of more components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Principal<'a> {
    /// The user or service.
    pub name: &'a str,
    /// The second component, which for a service is its host.
    pub host: Option<&'a str>,
    /// The realm, if one is written.
    pub realm: Option<&'a str>,
}

impl<'a> Principal<'a> {
    /// Splits a principal. One with escapes is refused, since its parts would be misread.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let split = |text: &'a str, separator| match text.split_once::<char>(separator) {
            Some((before, after)) => (before, Some(after)),
            None => (text, None),
        };
        let (components, realm) = split(text, '@');
        let (name, host) = split(components, '/');
        let is_plain = |part: &str| {
            !part.is_empty() && !part.contains(['/', '@', '\\']) && !part.contains(char::is_control)
        };
        if [Some(name), host, realm].into_iter().flatten().all(is_plain) {
            Ok(Self { name, host, realm })
        } else {
            Err(Error::new(format!("{text:?} is not a principal of the form name/host@REALM")))
        }
    }
}

/// Whether [`with_host`] has anything to fill in.
pub fn names_any_host(principal: &str) -> bool {
    Principal::parse(principal).is_ok_and(|parts| parts.host == Some(ANY_HOST))
}

/// Puts a host's name, in lower case, in the place of `_HOST`.
pub fn with_host(principal: &str, host: &str) -> String {
    match Principal::parse(principal) {
        Ok(Principal { name, host: Some(ANY_HOST), realm }) => {
            let realm = realm.map(|realm| format!("@{realm}")).unwrap_or_default();
            format!("{name}/{}{realm}", host.to_lowercase())
        }
        _ => principal.to_owned(),
    }
}

/// Whether a principal fits one of Hadoop's globs, which know `*`, `?`, `[a-z]`, `[!a]` and `{a,b}`.
pub fn fits_glob(glob: &str, principal: &str) -> Result<bool, Error> {
    let (mut expression, mut characters) = (String::new(), glob.chars());
    let (mut in_class, mut open_braces) = (false, 0);
    while let Some(character) = characters.next() {
        let plain = |character: char| regex_lite::escape(character.encode_utf8(&mut [0; 4]));
        match character {
            '\\' => expression.push_str(&plain(characters.next().unwrap_or(character))),
            '!' if in_class && expression.ends_with('[') => expression.push('^'),
            other if in_class || other == '[' => {
                in_class = other != ']';
                expression.push(other);
            }
            '*' => expression.push_str(".*"),
            '?' => expression.push('.'),
            '{' => {
                open_braces += 1;
                expression.push_str("(?:");
            }
            ',' if open_braces > 0 => expression.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                expression.push(')');
            }
            other => expression.push_str(&plain(other)),
        }
    }
    let whole = regex_lite::Regex::new(&format!(r"\A(?:{expression})\z"));
    Ok(whole.map_err(|_| Error::new(format!("{glob:?} is not a glob")))?.is_match(principal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_second_component_stands_for_the_host() {
        assert_eq!(with_host("rm/_HOST@R", "One.Example.com"), "rm/one.example.com@R");
        assert_eq!(with_host("rm/_HOST", "one"), "rm/one");
        for fixed in ["_HOST@R", "rm/x_HOST@R", "rm/two@R"] {
            assert_eq!(with_host(fixed, "one"), fixed);
        }
    }

    #[test]
    fn a_glob_fits_the_whole_principal() {
        let fits = |glob| fits_glob(glob, "rm/a1.example@R");
        for glob in ["*", "rm/*@R", "{nm,rm}/a?.example@R", "rm/[a-c][!a].*"] {
            assert_eq!(fits(glob), Ok(true), "{glob}");
        }
        for glob in ["rm/*@", "m/*", "rm/a..example@R", "nm/*|*", r"\*", "rm/[!a]*"] {
            assert_eq!(fits(glob), Ok(false), "{glob}");
        }
        assert!(fits("{rm").is_err());
    }

    #[test]
    fn empty_parts_escapes_and_a_third_component_are_refused() {
        for text in ["", "@R", "a/@R", "a@", "a/b/c@R", "a@b@R", r"yarn\/x@R", "a\n@R"] {
            assert!(Principal::parse(text).is_err(), "{text}");
        }
    }
}
