//! How version 1 tells that memory has run out. It tells every cgroup beneath the one that lacked
//! it, from the top down. So the lack is the container's own if its branch has not been told.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::event::{EventfdFlags, eventfd};

use super::files;
use crate::{Failure, Step};

/// Readable when it may have rung.
pub(super) struct Alarm {
    own: OwnedFd,
    branch: OwnedFd,
    own_count: u64,
    branch_count: u64,
}

impl Alarm {
    pub(super) fn set(folder: &Path) -> Result<Self, Failure> {
        let listen = |folder: &Path| {
            let failure = |error: io::Error| Failure::new(Step::Confine, folder, error);
            let counter = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK);
            let counter = counter.map_err(|error| failure(error.into()))?;
            let subject = File::open(folder.join("memory.oom_control")).map_err(failure)?;
            let request = format!("{} {}", counter.as_raw_fd(), subject.as_raw_fd());
            files::write(folder, "cgroup.event_control", request).map(|()| counter)
        };
        let branch = listen(folder.parent().unwrap_or(folder))?;
        Ok(Self { own: listen(folder)?, branch, own_count: 0, branch_count: 0 })
    }

    pub(super) fn has_rung(&mut self) -> bool {
        let take = |counter: &OwnedFd| {
            let mut count = [0; 8];
            rustix::io::read(counter, &mut count).map_or(0, |_| u64::from_ne_bytes(count))
        };
        self.own_count += take(&self.own);
        self.branch_count += take(&self.branch);
        self.own_count > self.branch_count
    }
}

impl AsFd for Alarm {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.own.as_fd()
    }
}
