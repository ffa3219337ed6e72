//! The steps by which a supervisor starts its container's main process.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::fs::{Access, Mode, OFlags};
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

use crate::cgroup::Entrance;
use crate::mark::Mark;
use crate::{Failure, Launch, Step, inheritance};

/// Launch scripts name the shell by this path too.
const SHELL: &str = "/bin/bash";

/// Returns once bash runs, as the leader of a new session.
pub(crate) fn start(
    launch: &Launch,
    descriptor_limit: Rlimit,
    mark: Option<Mark>,
    entrance: Entrance,
) -> Result<Pid, Failure> {
    process::chdir(&launch.work_folder)
        .map_err(|error| Failure::new(Step::EnterWorkFolder, &launch.work_folder, error))?;
    rustix::fs::access(&launch.script, Access::READ_OK)
        .map_err(|error| Failure::new(Step::ReadScript, &launch.script, error))?;
    let output =
        |path| open_output(path).map_err(|error| Failure::new(Step::OpenOutput, path, error));

    let mut command = Command::new(SHELL);
    command.arg("--").arg(&launch.script);
    command.env_clear().envs(launch.environment.iter().map(|(name, value)| (name, value)));
    command.stdin(Stdio::null()).stdout(output(&launch.stdout)?).stderr(output(&launch.stderr)?);
    let supervisor = process::getpid();
    // SAFETY: the supervisor has one thread, and the closure makes only system calls.
    unsafe { command.pre_exec(move || entrance.enter()) };
    // SAFETY: likewise.
    unsafe { command.pre_exec(move || detach(supervisor, descriptor_limit, mark)) };
    let child =
        command.spawn().map_err(|error| Failure::new(Step::RunShell, SHELL.as_ref(), error))?;
    Ok(Pid::from_child(&child))
}

fn open_output(path: &Path) -> io::Result<File> {
    // Without NONBLOCK, a FIFO in the file's place would hang the supervisor.
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let file = rustix::fs::open(path, flags | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::from(0o666))?;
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
        return Err(rustix::io::Errno::SRCH.into());
    }
    process::setrlimit(Resource::Nofile, descriptor_limit)?;
    inheritance::unblock_signals()
}
