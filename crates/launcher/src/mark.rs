//! Finds a container's processes once no ancestor of ours is left to own them.
//!
//! Every process of a container inherits a random number as its soft limit on file locks, which
//! Linux has not enforced since 2.4. Unlike a variable, a session or a descriptor, a limit is not
//! shed by a program that turns itself into a daemon. It is no defence against one that wants to hide.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::SystemTime;

use rustix::process::{self, Resource, Rlimit, Signal};
use serde::{Deserialize, Serialize};

use crate::procfs::{ProcessFolder, numbered_entries};

/// No site chooses a limit as large as this, and twice as much still fits a signed number.
const LOWEST: u64 = 1 << 62;

/// What the processes of one run of one container have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub(crate) struct Mark(u64);

impl TryFrom<u64> for Mark {
    type Error = &'static str;

    /// A damaged record must not name a limit that other processes have.
    fn try_from(number: u64) -> Result<Self, Self::Error> {
        (LOWEST..2 * LOWEST - 1).contains(&number).then_some(Self(number)).ok_or("not a mark")
    }
}

impl Mark {
    /// `None` where the site has set a hard limit, which leaves no room for one.
    pub(crate) fn new() -> Option<Self> {
        // Forked processes share the hasher's keys, and differ in what they hash.
        let random = RandomState::new().hash_one((std::process::id(), SystemTime::now()));
        let has_room = process::getrlimit(Resource::Locks).maximum.is_none();
        has_room.then_some(Self(LOWEST + random % (LOWEST - 1)))
    }

    /// Marks this process and all that it will start. It may be called between fork and exec.
    pub(crate) fn apply(self) -> io::Result<()> {
        Ok(process::setrlimit(Resource::Locks, Rlimit { current: Some(self.0), maximum: None })?)
    }
}

/// Sends SIGKILL to every process that has one of `marks`, and gives the marks that were found
/// alive. A process that is born meanwhile may be missed, so this is repeated until it finds none.
pub(crate) fn kill_marked(marks: &[Mark]) -> Vec<Mark> {
    let mut alive = Vec::new();
    for pid in numbered_entries("/proc").take_while(|_| !marks.is_empty()) {
        let Some(folder) = ProcessFolder::open(pid) else { continue };
        if let Some(mark) = mark_of(&folder).filter(|mark| marks.contains(mark))
            && folder.signal(Signal::KILL).is_ok()
            && !is_zombie(&folder)
        {
            alive.push(mark);
        }
    }
    alive
}

fn mark_of(folder: &ProcessFolder) -> Option<Mark> {
    let limits = folder.read("limits")?;
    let values = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
    values.split_ascii_whitespace().next()?.parse().ok().map(Mark)
}

/// An orphan stays one for as long as the host's init likes.
fn is_zombie(folder: &ProcessFolder) -> bool {
    folder.read("status").is_none_or(|status| status.contains("\nState:\tZ"))
}
