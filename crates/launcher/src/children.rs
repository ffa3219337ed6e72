//! A subreaper's children: those that it forked, and the orphans that it inherits.
//!
//! A child's pid, and the id of its process group, cannot be reused until the child is reaped. So an
//! end is first looked at, and reaped in a second step.

#![allow(unsafe_code)]

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;
use std::{io, mem};

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};

use crate::{Status, inheritance};

/// Readable when a child has changed state.
pub(crate) struct Children(OwnedFd);

pub(crate) enum Look {
    Ended(Zombie),
    AllRunning,
    NoneLeft,
}

impl Children {
    /// Makes this process the heir of its descendants' orphans. SIGCHLD must be blocked.
    pub(crate) fn adopt() -> io::Result<Self> {
        process::set_child_subreaper(Some(process::getpid()))?;
        inheritance::child_signals().map(Self)
    }

    /// Clears the readiness. Call it before looking, so that no end is missed.
    pub(crate) fn acknowledge(&self) {
        let _ = rustix::io::read(&self.0, &mut [0; size_of::<libc::signalfd_siginfo>()]);
    }

    /// Finds a child that has ended. One that was stopped is continued, if `continues` says so.
    pub(crate) fn look(&self, continues: bool) -> io::Result<Look> {
        let stops = if continues { libc::WSTOPPED } else { 0 };
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | stops;
        loop {
            // SAFETY: the structure holds only integers, and is valid for the call to write to. The
            // call leaves it as zeros or fills in the fields of SIGCHLD, which are those read.
            let (result, pid, code, status) = unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                let result = libc::waitid(libc::P_ALL, 0, &mut info, options);
                (result, info.si_pid(), info.si_code, info.si_status())
            };
            if result != 0 {
                let error = io::Error::last_os_error();
                let none_left = error.raw_os_error() == Some(libc::ECHILD);
                return if none_left { Ok(Look::NoneLeft) } else { Err(error) };
            }
            let Some(pid) = Pid::from_raw(pid) else { return Ok(Look::AllRunning) };
            let status = match code {
                libc::CLD_EXITED => Status::Code(status),
                libc::CLD_KILLED | libc::CLD_DUMPED => Status::Signal(status),
                _ => {
                    process::waitid(
                        WaitId::Pid(pid),
                        WaitIdOptions::STOPPED | WaitIdOptions::NOHANG,
                    )?;
                    let _ = process::kill_process(pid, Signal::CONT);
                    continue;
                }
            };
            return Ok(Look::Ended(Zombie { pid, status }));
        }
    }
}

impl AsFd for Children {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A child that has ended and is not yet reaped.
pub(crate) struct Zombie {
    pub(crate) pid: Pid,
    pub(crate) status: Status,
}

impl Zombie {
    /// Kills its process group. The kernel does that in one step, which catches a process that forks
    /// and exits too quickly to be found by its pid.
    pub(crate) fn kill_group(&self) {
        if let Ok(group) = process::getpgid(Some(self.pid))
            && group != process::getpgrp()
        {
            let _ = process::kill_process_group(group, Signal::KILL);
        }
    }

    pub(crate) fn reap(self) -> io::Result<()> {
        process::waitid(WaitId::Pid(self.pid), WaitIdOptions::EXITED)?;
        Ok(())
    }
}

/// The CPU time of all reaped descendants, and the peak resident bytes of the largest.
pub(crate) fn usage() -> (Duration, u64) {
    // SAFETY: the structure holds only integers, and is valid for the call to write to.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec.try_into().unwrap_or(0))
            + Duration::from_micros(time.tv_usec.try_into().unwrap_or(0))
    };
    let peak_kibibytes = u64::try_from(usage.ru_maxrss).unwrap_or(0);
    (duration(usage.ru_utime) + duration(usage.ru_stime), peak_kibibytes.saturating_mul(1024))
}
