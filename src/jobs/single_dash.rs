//! Reads flags as Apache's Java programs do: `-name value`, with one dash or two.

use std::io::{Write, stderr, stdout};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Arg, Parser};

/// A command's words, still unparsed.
#[derive(clap::Args)]
pub(crate) struct Words {
    /// See -help
    #[arg(value_name = "FLAGS", trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

impl Words {
    /// Parses the words and runs the command, unless they are wrong or ask for help. The exit code
    /// is then Apache's, and never 2: that means a failed application.
    pub(super) fn serve<A: Parser>(
        self,
        command: impl FnOnce(A) -> anyhow::Result<ExitCode>,
    ) -> anyhow::Result<ExitCode> {
        let error = match self.parse() {
            Ok(args) => return command(args),
            Err(error) => error,
        };
        let text = [" --", "'--", "<--", "|--"]
            .iter()
            .fold(error.to_string(), |text, dashes| text.replace(dashes, &dashes[..2]));
        let _ = match error.use_stderr() {
            true => stderr().write_all(text.as_bytes()),
            false => stdout().write_all(text.as_bytes()),
        };
        Ok(match error.kind() {
            ErrorKind::DisplayHelp => ExitCode::SUCCESS,
            ErrorKind::UnknownArgument | ErrorKind::InvalidValue => ExitCode::FAILURE,
            _ => ExitCode::from(255),
        })
    }

    fn parse<A: Parser>(self) -> Result<A, clap::Error> {
        let mut grammar = A::command();
        grammar.build();
        let flag = |word: &str| {
            let name = word.strip_prefix("--").or(word.strip_prefix('-'))?.split('=').next();
            grammar.get_arguments().find(|flag| flag.get_long() == name)
        };
        let mut spelt = vec![String::new()];
        let mut words = self.words.iter().peekable();
        while let Some(word) = words.next() {
            let most_values = flag(word).and_then(Arg::get_num_args).map_or(0, |n| n.max_values());
            let long = match word.strip_prefix('-') {
                Some(name) if name.len() > 1 && !name.starts_with('-') => format!("-{word}"),
                _ => word.clone(),
            };
            // A value may start with a dash, as long as it is not one of the flags.
            let values = std::iter::from_fn(|| words.next_if(|next| flag(next).is_none()));
            let values =
                Vec::from_iter(values.take(if word.contains('=') { 0 } else { most_values }));
            match values[..] {
                [] => spelt.push(long),
                _ => spelt.extend(values.iter().map(|value| format!("{long}={}", unquoted(value)))),
            }
        }
        A::try_parse_from(spelt)
    }
}

/// Apache's parser takes off one pair of double quotes, if there are no others.
fn unquoted(value: &str) -> &str {
    let inside = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.filter(|inside| !inside.contains('"')).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Parser)]
    struct Sample {
        #[arg(long)]
        one: Option<String>,
        #[arg(long, num_args = 1..)]
        many: Vec<String>,
        #[arg(long)]
        flag: bool,
    }

    fn parse(line: &str) -> Result<Sample, clap::Error> {
        Words { words: line.split(' ').map(str::to_owned).collect() }.parse()
    }

    #[test]
    fn values_run_up_to_the_next_known_flag() {
        let sample = parse("-many -l a=b --x -flag --one -5").unwrap();
        assert_eq!(sample.many, ["-l", "a=b", "--x"]);
        assert_eq!((sample.one.as_deref(), sample.flag), (Some("-5"), true));
        assert_eq!(parse("-one=a=b").unwrap().one.unwrap(), "a=b");
        assert_eq!(parse("-one \"date\"").unwrap().one.unwrap(), "date");
    }

    #[test]
    fn unknown_flags_stray_words_and_missing_values_are_errors() {
        for line in ["-two x", "-one x y", "-one -flag"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
