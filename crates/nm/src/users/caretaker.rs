//! Work in a user's folders. Where that user is another account, a child process does it.

use std::io::{self, ErrorKind, Read, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use ironwool_launcher::{Helper, Principal};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Users;
use super::measure::Measurement;
use super::removal::Deletion;
use crate::launch::{Linking, Preparation};

/// An answer comes from a process that its user can take over.
const MAX_ANSWER_BYTES: usize = 16 << 20;

/// Every kind of [`Job`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Chore {
    Prepare(Preparation),
    Link(Linking),
    Delete(Deletion),
    Measure(Measurement),
}

/// Work that needs nothing but itself and its user's rights.
pub(crate) trait Job {
    type Outcome: DeserializeOwned;
    /// How long a child may take over it.
    const PATIENCE: Duration;

    fn run(self) -> Self::Outcome;
    fn into_chore(self) -> Chore;
}

impl Users {
    /// Has `job` done with the rights of `principal`. It blocks.
    pub(crate) fn have_done<J: Job>(&self, principal: Principal, job: J) -> io::Result<J::Outcome> {
        let Some((mut stream, _leash)) = self.start(Helper::Caretaker, principal, None)? else {
            return Ok(job.run());
        };
        let began = Instant::now();
        let mut ask = |chore: Chore| {
            stream.set_write_timeout(Some(J::PATIENCE))?;
            stream.write_all((serde_json::to_string(&chore)? + "\n").as_bytes())?;
            let (mut answer, mut piece) = (Vec::new(), [0; 4096]);
            while answer.len() < MAX_ANSWER_BYTES {
                let left = J::PATIENCE.checked_sub(began.elapsed()).filter(|it| !it.is_zero());
                stream.set_read_timeout(Some(left.ok_or(ErrorKind::WouldBlock)?))?;
                match stream.read(&mut piece) {
                    Ok(0) => break,
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    count => answer.extend(&piece[..count?]),
                }
            }
            Ok(serde_json::from_slice(&answer)?)
        };
        ask(job.into_chore()).map_err(|error: io::Error| {
            io::Error::other(match error.kind() {
                ErrorKind::WouldBlock => format!("the caretaker took over {:?}", J::PATIENCE),
                _ => format!("the caretaker gave no answer: {error}"),
            })
        })
    }
}

/// The whole body of the hidden subcommand `caretaker`.
pub fn serve_caretaker() -> ExitCode {
    crate::children::serve("caretaker", |chore| match chore {
        Chore::Prepare(job) => json!(job.run()),
        Chore::Link(job) => json!(job.run()),
        Chore::Delete(job) => json!(job.run()),
        Chore::Measure(job) => json!(job.run()),
    })
}
