//! Whose rights the node's work is done with.
//!
//! By default that is the daemon's own user. With `LinuxContainerExecutor` the daemon leaves root
//! with the launcher and the usher, and has all that touches a user's folders done by a child that
//! runs as that user. The launcher's front page has the trust model.

mod caretaker;
mod folders;
mod measure;
mod office;
mod removal;

use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ironwool_launcher::{Errand, Helper, Leash, Principal, Rules, Strays, Usher};
use regex_lite::Regex;
use tokio_util::sync::CancellationToken;

pub use self::caretaker::serve_caretaker;
pub(crate) use self::caretaker::{Chore, Job};
pub(crate) use self::folders::NewFolder;
pub(crate) use self::office::take_office;
use crate::layout::{USER_CACHE, make_folder};

const PATTERN_KEY: &str = "yarn.nodemanager.linux-container-executor.nonsecure-mode.user-pattern";

/// The way to users' accounts. It is empty where all runs as the daemon's user.
#[derive(Debug, Default)]
pub(crate) struct Users(Option<Separation>);

#[derive(Debug)]
struct Separation {
    usher: Usher,
    rules: Rules,
    /// What submitters' names must match, where they need not be accounts.
    pattern: Option<Regex>,
    usher_end: CancellationToken,
}

impl Users {
    /// Whether containers run as other accounts than the daemon.
    pub(crate) fn are_separate(&self) -> bool {
        self.0.is_some()
    }

    /// Waits until the usher has died, without which no container can start.
    pub(crate) async fn lost(&self) {
        match &self.0 {
            Some(separation) => separation.usher_end.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// Starts a helper as a user. `None` if that is the daemon's own. It blocks.
    pub(crate) fn start(
        &self,
        helper: Helper,
        principal: Principal,
        tokens: Option<BorrowedFd<'_>>,
    ) -> io::Result<Option<(UnixStream, Leash)>> {
        let Some(Separation { usher, pattern, .. }) = &self.0 else { return Ok(None) };
        if let Principal::Submitter { user, homes } = &principal {
            if pattern.as_ref().is_some_and(|pattern| !pattern.is_match(user)) {
                let why = format!("the user name {user:?} does not match {PATTERN_KEY}");
                return Err(io::Error::other(why));
            }
            for parent in homes.iter().filter_map(|home| home.parent()) {
                make_folder(parent, &[])?;
            }
        }
        usher.run(Errand { helper, principal }, tokens).map(Some)
    }

    /// Kills the containers of these exit records. It blocks.
    pub(crate) fn end_strays(&self, records: Vec<PathBuf>, patience: Duration) -> Strays {
        let Some(separation) = &self.0 else {
            return ironwool_launcher::end_strays(records, patience);
        };
        separation.usher.end_strays(records.clone(), patience).unwrap_or_else(|error| {
            tracing::error!("cannot kill the containers that are left without a node: {error}");
            Strays { killed: Vec::new(), surviving: records }
        })
    }

    /// The users' folders on a local disk that were made for another account than they would be
    /// now, as before a change of the site's executor.
    pub(crate) fn outdated_on(&self, disk: &Path) -> Vec<PathBuf> {
        let Some(Separation { rules, .. }) = &self.0 else { return Vec::new() };
        let is_outdated = |entry: &std::fs::DirEntry| {
            let Ok(owner) = entry.metadata().map(|status| status.uid()) else { return false };
            let account = || rules.admit(&entry.file_name().to_string_lossy());
            owner == rules.node_uid || account().is_ok_and(|account| account.uid != owner)
        };
        let entries = disk.join(USER_CACHE).read_dir().into_iter().flatten().flatten();
        entries.filter(is_outdated).map(|entry| entry.path()).collect()
    }
}
