//! The steps by which a supervisor starts its container's main process.

#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{self, Pid, Resource, Rlimit, Signal};
use rustix::stdio;

use crate::cgroup::Entrance;
use crate::mark::Mark;
use crate::privilege::UMASK;
use crate::spawn::Program;
use crate::{Account, Charter, Failure, Launch, PID_VARIABLE, Place, Step, inheritance};

/// Launch scripts name the shell by this path too.
const SHELL: &str = "/bin/bash";

/// Returns once bash runs, as the leader of a new session.
pub(crate) fn start(
    launch: &Launch,
    descriptor_limit: Rlimit,
    mark: Option<Mark>,
    entrance: Entrance,
) -> Result<Pid, Failure> {
    let becoming = |error| Failure::new(Step::BecomeUser, &launch.work_folder, error);
    let rules = Charter::current().and_then(|charter| charter.rules.as_ref());
    // The usher has given the reason for a refusal, when it was asked to prepare the folder.
    let account = rules.map(|rules| rules.admit(&launch.user)).transpose();
    let account = account.map_err(|_| becoming(io::Error::from(Errno::PERM)))?;
    let (stdout, stderr) = match &account {
        Some(account) => {
            process::umask(Mode::from(UMASK));
            account.visit(|| move_in(launch)).map_err(becoming)??
        }
        None => move_in(launch)?,
    };

    let words: [&OsStr; 3] = match &launch.shortcut {
        Some(command) => [SHELL.as_ref(), "-c".as_ref(), command.as_ref()],
        None => [SHELL.as_ref(), "--".as_ref(), launch.script.as_ref()],
    };
    let shell = Program {
        words: &words,
        environment: &launch.environment,
        pid_variable: launch.shortcut.as_ref().map(|_| PID_VARIABLE),
        changes_user: account.is_some(),
    };
    let supervisor = process::getpid();
    // Its stdin is the launcher's, which is `/dev/null`.
    let prepare = || {
        stdio::dup2_stdout(&stdout)?;
        stdio::dup2_stderr(&stderr)?;
        entrance.enter()?;
        // This comes before `detach`, whose signal a change of user would cancel.
        account.as_ref().map_or(Ok(()), Account::assume)?;
        detach(supervisor, descriptor_limit, mark)
    };
    // SAFETY: the supervisor has one thread, and the closure makes only system calls.
    let started = inheritance::with_inherited_huge_pages(|| unsafe { shell.spawn(&prepare) });
    started.map_err(|error| Failure::new(Step::RunShell, SHELL.as_ref(), error))
}

/// Changes to the work folder, and opens stdout and stderr.
fn move_in(launch: &Launch) -> Result<(File, File), Failure> {
    let Launch { work_folder, script, stdout, stderr, .. } = launch;
    let entered = match place(work_folder) {
        Some(place) => place.open_folder().and_then(|folder| Ok(process::fchdir(folder)?)),
        None => process::chdir(work_folder).map_err(io::Error::from),
    };
    entered.map_err(|error| Failure::new(Step::EnterWorkFolder, work_folder, error))?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    open(script, flags).map_err(|error| Failure::new(Step::ReadScript, script, error))?;
    let output =
        |path| open_output(path).map_err(|error| Failure::new(Step::OpenOutput, path, error));
    Ok((output(stdout)?, output(stderr)?))
}

/// With a charter, every path of a start has one.
fn place(path: &Path) -> Option<Place> {
    Charter::current()?.place(path)
}

fn open(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    let (flags, mode) = (flags | OFlags::NOFOLLOW, Mode::from(0o666));
    let Some(place) = place(path) else { return Ok(rustix::fs::open(path, flags, mode)?) };
    let (folder, name) = place.open_parent()?;
    Ok(rustix::fs::openat(folder, name, flags, mode)?)
}

fn open_output(path: &Path) -> io::Result<File> {
    // Without NONBLOCK, a FIFO in the file's place would hang the supervisor.
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NONBLOCK;
    let file = open(path, flags | OFlags::NOCTTY | OFlags::CLOEXEC)?;
    rustix::fs::fcntl_setfl(&file, OFlags::APPEND)?;
    Ok(file.into())
}

/// Runs in the new process, between fork and exec.
fn detach(supervisor: Pid, descriptor_limit: Rlimit, mark: Option<Mark>) -> io::Result<()> {
    mark.map(Mark::apply).transpose()?;
    process::setsid()?;
    // For when the supervisor and the launcher are killed together.
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if process::getppid() != Some(supervisor) {
        return Err(Errno::SRCH.into());
    }
    process::setrlimit(Resource::Nofile, descriptor_limit)?;
    inheritance::unblock_signals()
}
