//! Says how a container ended, and sums up a job's failures in a few lines.

use ironwool_client::model::{ContainerStatus, ExitStatus};

use crate::journal::Ending;
use crate::text::one_line;

const MAX_CAUSES: usize = 10;
const MAX_INDEXES_PER_CAUSE: usize = 10;
/// In the diagnostics of Apache's node and of ours, the line before a log's end starts and ends so.
const TAIL_HEADINGS: [(&str, &str); 2] = [("Last ", " :"), ("The end of ", ":")];
const LAUNCH_FAILED: ExitStatus = ExitStatus(-1);
/// How our node begins to explain a launch that it ends, as Apache's would, with an exit code.
const REFUSAL: &str = "The container was refused.";
/// How it goes on after the reason for a kill.
const COMMANDS_END: &str = "\nThe command ended with";

pub(super) fn ending_of(status: &ContainerStatus, program: Option<&str>) -> Ending {
    // What the cluster did is said before anything about the command.
    let reason = status.diagnostics.split(COMMANDS_END).next().unwrap_or_default();
    let explained = |what: &str| match one_line(reason) {
        diagnostics if diagnostics.is_empty() => what.to_owned(),
        diagnostics => format!("{what}: {diagnostics}"),
    };
    match status.exit_status {
        ExitStatus::SUCCESS => Ending::Succeeded,
        exit if exit == LAUNCH_FAILED || status.diagnostics.starts_with(REFUSAL) => {
            Ending::Failed {
                why: "did not start".to_owned(),
                last_words: one_line(&status.diagnostics),
            }
        }
        ExitStatus(code @ 1..) => Ending::Failed {
            why: exit_code(code, program),
            last_words: last_words(&status.diagnostics),
        },
        ExitStatus::EXCEEDED_PHYSICAL_MEMORY => Ending::Failed {
            why: "out of memory (status -104)".to_owned(),
            last_words: one_line(status.diagnostics.lines().next().unwrap_or_default()),
        },
        ExitStatus::INVALID => Ending::Lost { why: explained("did not start") },
        ExitStatus::PREEMPTED | ExitStatus::KILLED_BY_NODE_SCHEDULER => {
            Ending::Lost { why: explained("preempted") }
        }
        exit if exit.is_clusters_fault() => Ending::Lost { why: explained("lost") },
        exit => Ending::Failed {
            why: format!("killed with status {exit}"),
            last_words: one_line(&status.diagnostics),
        },
    }
}

fn exit_code(code: i32, program: Option<&str>) -> String {
    let program = program.map_or("the command".to_owned(), |name| format!("`{}`", one_line(name)));
    let meaning = match code {
        126 => &format!("{program}, or a program that it calls, is not executable"),
        127 => &format!("{program}, or a program that it calls, was not found on the node"),
        130 => "SIGINT",
        134 => "SIGABRT",
        137 => "SIGKILL",
        139 => "SIGSEGV",
        143 => "SIGTERM",
        _ => return format!("exit code {code}"),
    };
    format!("exit code {code} ({meaning})")
}

/// The last line that the command wrote to stderr, where the diagnostics quote it.
fn last_words(diagnostics: &str) -> String {
    let is_heading = |line: &str| {
        TAIL_HEADINGS.iter().any(|(start, end)| line.starts_with(start) && line.ends_with(end))
    };
    let lines = Vec::from_iter(diagnostics.lines());
    let tail =
        lines.iter().rposition(|line| is_heading(line)).map_or(&[][..], |at| &lines[at + 1..]);
    tail.iter().rfind(|line| !line.trim().is_empty()).map(|line| one_line(line)).unwrap_or_default()
}

/// The indexes that have failed for good, by cause. Its size is bounded.
#[derive(Debug, Default)]
pub(super) struct Failures {
    count: u32,
    causes: Vec<Cause>,
}

#[derive(Debug)]
struct Cause {
    why: String,
    /// Those of the first container that failed so.
    last_words: String,
    count: u32,
    lowest_indexes: Vec<u32>,
}

impl Failures {
    pub(super) fn add(&mut self, index: u32, why: &str, last_words: &str) {
        self.count += 1;
        let is_known = self.causes.iter().any(|cause| cause.why == why);
        if !is_known && self.causes.len() < MAX_CAUSES {
            let (why, last_words) = (why.to_owned(), last_words.to_owned());
            self.causes.push(Cause { why, last_words, count: 0, lowest_indexes: Vec::new() });
        }
        if let Some(cause) = self.causes.iter_mut().find(|cause| cause.why == why) {
            cause.count += 1;
            cause.lowest_indexes.push(index);
            cause.lowest_indexes.sort_unstable();
            cause.lowest_indexes.truncate(MAX_INDEXES_PER_CAUSE);
        }
    }

    /// No lines if nothing has failed.
    pub(super) fn lines(&self, total: u32) -> Vec<String> {
        if self.count == 0 {
            return Vec::new();
        }
        let mut causes = Vec::from_iter(&self.causes);
        causes.sort_by_key(|cause| &cause.lowest_indexes);
        let mut lines = vec![format!("{} of {total} failed", self.count)];
        lines.extend(causes.into_iter().map(Cause::line));
        match self.count - self.causes.iter().map(|cause| cause.count).sum::<u32>() {
            0 => {}
            rest => lines.push(format!("{rest} more, for other reasons")),
        }
        lines
    }
}

impl Cause {
    fn line(&self) -> String {
        let indexes = Vec::from_iter(self.lowest_indexes.iter().map(u32::to_string)).join(", ");
        let mut line = match self.count as usize - self.lowest_indexes.len() {
            0 if self.count == 1 => format!("index {indexes}: {}", self.why),
            0 => format!("indexes {indexes}: {}", self.why),
            rest => format!("indexes {indexes} and {rest} more: {}", self.why),
        };
        if !self.last_words.is_empty() {
            line += if self.count == 1 { ": " } else { ", such as: " };
            line += &self.last_words;
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ending(status: i32, diagnostics: &str) -> Ending {
        let (exit_status, diagnostics) = (ExitStatus(status), diagnostics.to_owned());
        ending_of(&ContainerStatus { exit_status, diagnostics, ..Default::default() }, Some("x"))
    }

    #[test]
    fn a_failure_quotes_the_last_line_of_stderr_and_nothing_else() {
        let failed =
            |words: &str| Ending::Failed { why: "exit code 3".into(), last_words: words.into() };
        let head =
            "Exit code: 3\nLast 4096 bytes of prelaunch.err :\nLast 4096 bytes of stderr :\n";
        assert_eq!(ending(3, &format!("{head}one\ntwo\n\n")), failed("two"));
        assert_eq!(ending(3, head), failed(""));
        assert_eq!(ending(3, "It ended.\nThe end of stderr:\none\n"), failed("one"));
    }

    #[test]
    fn only_what_the_cluster_did_counts_as_lost() {
        for status in [-100, -101, -102, -106, -108, -1000] {
            assert!(matches!(ending(status, ""), Ending::Lost { .. }), "{status}");
        }
        for status in [1, 137, -104, -105] {
            assert!(matches!(ending(status, ""), Ending::Failed { .. }), "{status}");
        }
    }

    #[test]
    fn the_summary_stays_short_however_many_fail() {
        let mut failures = Failures::default();
        (0..100_000)
            .rev()
            .for_each(|index| failures.add(index, &format!("code {}", index % 20), ""));
        let lines = failures.lines(100_001);
        assert_eq!(lines.len(), 12);
        assert_eq!(lines[0], "100000 of 100001 failed");
        assert!(lines[1].starts_with("indexes 10, 30, "), "{}", lines[1]);
        assert!(lines[1].ends_with("190 and 4990 more: code 10"), "{}", lines[1]);
        assert_eq!(lines[11], "50000 more, for other reasons");
    }
}
