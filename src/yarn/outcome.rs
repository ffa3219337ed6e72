//! How a command ends: its exit code, and one line on stderr if it failed.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;

use ironwool_client::Error;
use ironwool_model::Escaped;

/// Apache's commands return -1 for the faults that they foresee, and die with 1 of all others.
pub(super) const FORESEEN: u8 = 255;
pub(crate) const UNFORESEEN: u8 = 1;

/// A failure with an exit code of its own.
#[derive(Debug)]
struct Ending {
    code: u8,
    cause: String,
}

impl Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Ending {}

pub(crate) fn ending(code: u8, cause: impl Display) -> anyhow::Error {
    Ending { code, cause: format!("{cause:#}") }.into()
}

pub(crate) fn foreseen(cause: impl Display) -> anyhow::Error {
    ending(FORESEEN, cause)
}

/// Gives [`FORESEEN`] to an error that has no code yet.
pub(super) fn or_foreseen(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Ending>() || is_closed_pipe(&error) { error } else { foreseen(error) }
}

/// Apache's RM follows "no such id" with advice on submitting, which is left out.
pub(super) fn unknown(id: impl Display, error: &Error) -> String {
    match error {
        Error::Refused { address, .. } => format!("{address} does not know {id}"),
        other => other.to_string(),
    }
}

/// One line on stderr, which may be closed.
pub(crate) fn complain(text: impl Display) {
    let line = format!("ironwool: {}\n", Escaped(&format!("{text:#}")));
    let _ = io::stderr().write_all(line.as_bytes());
}

pub(crate) fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            complain(&error);
            error.downcast_ref::<Ending>().map_or(UNFORESEEN, |ending| ending.code).into()
        }
        _ => ExitCode::SUCCESS,
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
