//! Puts the end of a container's processes into its diagnostics.

use ironwool_model::Escaped;

use crate::container::Container;
use crate::{ProcessEnd, ProcessEndCause};

/// What a shell exits with when it cannot find a program.
const NOT_FOUND: i32 = 127;
/// How bash and dash end the line that says so.
const COMPLAINTS: [&str; 3] = [": command not found", ": No such file or directory", ": not found"];
const MAX_NAME_CHARS: usize = 200;

impl Container {
    /// A plain success gets no words, since clients take any for a sign of trouble.
    pub(crate) fn describe_exit(&mut self, end: &ProcessEnd) {
        let mut lines = Vec::new();
        match end.cause {
            ProcessEndCause::Finished if end.code == 0 => return,
            ProcessEndCause::Finished | ProcessEndCause::Stopped => {
                lines.push(format!("The command ended with exit code {}.", end.code));
                if end.code == NOT_FOUND {
                    lines.extend(self.missing_program(&end.details));
                }
            }
            // The account says it all.
            ProcessEndCause::OutOfMemory
            | ProcessEndCause::OutOfVirtualMemory
            | ProcessEndCause::Lost
            | ProcessEndCause::NotStarted => {}
        }
        lines.push(end.account.clone());
        self.diagnostics.add_with_details(lines.join("\n").trim_end(), &end.details);
    }

    fn missing_program(&self, error_logs: &str) -> Option<String> {
        let short = |name: &str| String::from_iter(name.chars().take(MAX_NAME_CHARS));
        let complaint = error_logs.lines().rev().find_map(|line| {
            COMPLAINTS.iter().find_map(|ending| line.strip_suffix(ending))?.rsplit(": ").next()
        });
        if let Some(name) = complaint {
            return Some(format!("The program `{}` was not found.", Escaped(&short(name))));
        }
        // The shell's complaint went elsewhere. An assignment may hold a secret.
        let mut words = self.current.launch.commands.iter().flat_map(|it| it.split_whitespace());
        let first = words.find(|word| *word != "exec" && !word.contains('='))?;
        Some(format!(
            "`{}`, or a program that runs after it, was not found.",
            Escaped(&short(first))
        ))
    }
}
