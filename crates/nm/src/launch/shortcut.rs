//! What a launch script would come to, where that takes no shell to work out.
//!
//! The script only sets variables, and hands the command to a second shell. Starting that shell
//! directly saves a third of a short container's whole cost. Whatever is in doubt is left to the script.

use std::collections::BTreeMap;

/// It travels to the launcher in one message, where JSON may double it.
const MAX_BYTES: usize = 16 << 10;

#[derive(Debug, PartialEq)]
pub(crate) struct Shortcut {
    /// All but `JVM_PID`.
    pub(crate) environment: Vec<(String, String)>,
    /// For `bash -c`.
    pub(crate) command: String,
}

impl Shortcut {
    /// The script has `exact` values as they are, and the rest between double quotes.
    pub(super) fn of<'a>(
        exact: impl Iterator<Item = &'a (String, String)>,
        quoted: &BTreeMap<String, String>,
        command: &str,
    ) -> Option<Self> {
        let mut variables = BTreeMap::from_iter(exact.cloned());
        for (name, value) in quoted {
            variables.insert(name.clone(), unquoted(value)?);
        }
        variables.remove(ironwool_launcher::PID_VARIABLE);
        let command = unquoted(command)?;
        let bytes =
            variables.iter().map(|(name, value)| name.len() + value.len() + 8).sum::<usize>();
        let is_plain = variables.iter().all(|(name, value)| is_ordinary(name) && is_text(value));
        (is_plain && is_text(&command) && bytes + command.len() <= MAX_BYTES)
            .then(|| Self { environment: variables.into_iter().collect(), command })
    }
}

/// What bash makes of this text between double quotes, unless it would expand any of it.
fn unquoted(text: &str) -> Option<String> {
    let (mut meaning, mut characters) = (String::with_capacity(text.len()), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '$' | '`' | '"' => return None,
            '\\' => match characters.next()? {
                escaped @ ('$' | '`' | '"' | '\\') => meaning.push(escaped),
                '\n' => {}
                other => meaning.extend(['\\', other]),
            },
            other => meaning.push(other),
        }
    }
    Some(meaning)
}

/// A shell in POSIX mode may read the file that `ENV` names.
fn is_ordinary(name: &str) -> bool {
    ironwool_model::is_ordinary_variable(name) && name != "ENV"
}

/// How bash reads other bytes depends on its locale.
fn is_text(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\n'))
}

#[cfg(test)]
mod tests {
    use std::iter;
    use std::process::Command;

    use super::*;

    #[test]
    fn every_short_text_that_is_unquoted_means_what_bash_makes_of_it() {
        let alphabet = ["", "a", "\\", "$", "`", "\"", "'", "\n", "!", " "];
        let digits = |number: usize| [1, 10, 100, 1000].map(|place| alphabet[number / place % 10]);
        let texts = (0..10_000).map(|number| digits(number).concat());
        let (script, expected): (String, String) = texts
            .filter_map(|text| Some((format!("printf %s, \"{text}\"\n"), unquoted(&text)? + ",")))
            .unzip();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, script).unwrap();
        let printed = Command::new("/bin/bash").arg(file.path()).output().unwrap().stdout;
        assert!(expected.len() > 5000 && printed == expected.as_bytes());
    }

    #[test]
    fn what_a_shell_would_expand_or_refuse_is_left_to_it() {
        let shortcut = |name: &str, value: &str, command| {
            Shortcut::of(iter::empty(), &[(name.to_owned(), value.to_owned())].into(), command)
        };
        assert_eq!(shortcut("A", r"\$b", r"echo \$A").unwrap().command, "echo $A");
        let long = "b".repeat(MAX_BYTES);
        for (name, value) in
            [("A", "$b"), ("UID", "0"), ("BASH_ENV", "b"), ("a.b", ""), ("A", "é"), ("A", &long)]
        {
            assert_eq!(shortcut(name, value, "true"), None, "{name}");
        }
        assert_eq!(shortcut("A", "b", "echo $A"), None);
    }
}
