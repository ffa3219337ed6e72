//! Types a page's commands into one shell, as its reader would.
//!
//! Each line of an `sh` block is a command. In a `console` block, commands follow `$ `, and each
//! other line must be among what the last command printed, with `…` for any text. A command must
//! succeed, unless the next one is `echo $?`.

use std::fs;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};
use regex_lite::Regex;

use super::{in_checkout, markdown};
use crate::jobs::sandbox::{Sandbox, finish};

const TEST_COMMAND: &str = "cargo xtask test";
const END_OF_STEP: &str = "\u{1e}";
/// The built binary stands in for Cargo's release builds. The tests cannot run inside themselves.
const PREAMBLE: &str = r#"
exec 2>&1
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
cargo() {
  case "$*" in
    "run --release -- "*) shift 3; "$BUILT" "$@" ;;
    "install --locked --path .") mkdir -p ~/.cargo/bin; ln -s "$BUILT" ~/.cargo/bin ;;
    "xtask test") ;;
    *) echo "nothing stands in for: cargo $*"; return 1 ;;
  esac
}
end_of_step() { local code=$?; printf '\036%s\036' $code; return $code; }
PATH=~/.cargo/bin:$PATH
"#;

#[derive(Debug)]
struct Step {
    command: String,
    shown: Vec<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let (mut steps, mut prompt) = (Vec::<Step>::new(), None);
    for event in markdown(page) {
        match (event, prompt) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                prompt = Some(match &*language {
                    "sh" => "",
                    "console" => "$ ",
                    other => panic!("{page} has a block of {other:?}, which cannot be tried"),
                });
            }
            (Event::End(TagEnd::CodeBlock), _) => prompt = None,
            (Event::Text(text), Some(prompt)) => {
                for line in text.lines() {
                    match line.strip_prefix(prompt) {
                        Some(command) => {
                            steps.push(Step { command: command.into(), shown: vec![] })
                        }
                        None => steps.last_mut().unwrap().shown.push(line.to_owned()),
                    }
                }
            }
            _ => {}
        }
    }
    steps
}

/// Checks each step, and gives what it printed.
fn perform(steps: &[Step]) -> Vec<String> {
    let sandbox = Sandbox::new();
    let script = steps.iter().map(|step| format!("{}\nend_of_step\n", step.command));
    let mut bash = Command::new("/bin/bash");
    bash.arg("-c").arg(PREAMBLE.to_owned() + &String::from_iter(script)).env_clear();
    bash.env("PATH", "/usr/bin:/bin").env("BUILT", env!("CARGO_BIN_EXE_ironwool"));
    bash.env("HOME", sandbox.path("")).env("TMPDIR", sandbox.path("t mp"));
    let transcript = finish(bash.current_dir(sandbox.path(""))).stdout;

    let parts = Vec::from_iter(transcript.split(END_OF_STEP));
    assert_eq!(parts.len(), 2 * steps.len() + 1, "the shell ended early: {transcript}");
    for (number, Step { command, shown }) in steps.iter().enumerate() {
        let (printed, code) = (parts[2 * number], parts[2 * number + 1]);
        let shows_its_code = steps.get(number + 1).is_some_and(|next| next.command == "echo $?");
        assert!(code == "0" || shows_its_code, "`{command}` exited with {code}: {printed}");
        for line in shown {
            assert!(is_among(line, printed), "`{command}` did not print {line:?}: {printed}");
        }
    }
    assert!(sandbox.temporary_files().is_empty(), "files are left: {transcript}");
    parts.into_iter().step_by(2).map(str::to_owned).collect()
}

/// Columns are padded, so one space is as good as many.
fn is_among(shown: &str, printed: &str) -> bool {
    let squeezed = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    let pattern = Vec::from_iter(squeezed(shown).split('…').map(regex_lite::escape)).join(".*");
    let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
    printed.lines().any(|line| pattern.is_match(&squeezed(line)))
}

#[test]
fn the_readmes_first_command_prints_ten_dates_and_its_second_is_what_ci_runs() {
    let steps = steps("README.md");
    let printed = perform(&steps);
    let date = Regex::new(r"\d\d:\d\d:\d\d \S+ \d{4}").unwrap();
    assert_eq!(date.find_iter(&printed[0]).count(), 10, "{}", printed[0]);
    assert_eq!(steps[1].command, TEST_COMMAND);
    assert!(fs::read_to_string(in_checkout(".ci/run")).unwrap().contains(TEST_COMMAND));
}

#[test]
fn getting_started_goes_as_it_says() {
    let steps = steps("docs/getting-started.md");
    assert!(steps.iter().any(|step| !step.shown.is_empty()), "{steps:?}");
    perform(&steps);
}

#[test]
fn output_that_differs_from_the_page_is_noticed() {
    assert!(is_among("job_…_2  has ended.", "first\n job_17_2\thas ended.\n"));
    for printed in ["job_17_3 has ended.", "job_17_2 has ended!", "no job_17_2 has ended."] {
        assert!(!is_among("job_…_2 has ended.", printed), "{printed}");
    }
}
