//! One container's cgroups: a folder in each of the launcher's branches, or none at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::process::Pid;

use super::alarm::Alarm;
use super::removal::remove;
use super::{Branch, Controller, INHERITED, Version, files};
use crate::procfs::number_in;
use crate::{Allowance, Failure, Limits, Step};

const OOM_SCORE: &str = "/proc/self/oom_score_adj";

/// Dropping it kills what is in the cgroups, and removes them.
#[derive(Default)]
pub(crate) struct Group {
    parts: Vec<Part>,
    alarm: Option<Alarm>,
}

struct Part {
    path: PathBuf,
    branch: &'static Branch,
    _lock: File,
}

/// The open files through which a process joins.
pub(crate) struct Entrance {
    doors: Vec<File>,
    /// Whether the kernel spares the daemon when memory runs out, as sites have it do. A container
    /// that inherited this might never be killed, and would hang at its limit.
    is_spared: bool,
}

impl Entrance {
    /// Moves the caller in, which must have one thread. It may be called between fork and exec.
    pub(crate) fn enter(&self) -> io::Result<()> {
        if self.is_spared {
            let score =
                rustix::fs::open(OOM_SCORE, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty());
            let _ = score.and_then(|score| rustix::io::write(score, b"0"));
        }
        self.doors.iter().try_for_each(|mut file| file.write_all(b"0"))
    }
}

impl Group {
    pub(crate) fn create(id: &str, limits: &Limits) -> Result<(Self, Entrance), Failure> {
        let is_spared = fs::read(OOM_SCORE).is_ok_and(|score| score.starts_with(b"-"));
        let (mut group, mut entrance) =
            (Self::default(), Entrance { doors: Vec::new(), is_spared });
        for branch in branches() {
            let failure =
                |error: io::Error| Failure::new(Step::Confine, &branch.path.join(id), error);
            let path =
                folder_of(branch, id).ok_or_else(|| failure(ErrorKind::InvalidInput.into()))?;
            // An earlier run's counters and rules must not pass for this one's.
            remove(&path);
            let lock = files::make_and_lock(&path).map_err(failure)?;
            // Moving one thread spares the kernel a lock that every fork on the machine needs.
            let door = if branch.version == Version::One { "tasks" } else { "cgroup.procs" };
            let door = File::create(path.join(door));
            group.parts.push(Part { path, branch, _lock: lock });
            entrance.doors.push(door.map_err(failure)?);
        }
        group.limit(limits)?;
        Ok((group, entrance))
    }

    /// Kills what is in the cgroups of a container that is given up for lost, and removes them.
    pub(crate) fn clear(id: &str) {
        branches().filter_map(|branch| folder_of(branch, id)).for_each(|path| remove(&path));
    }

    fn limit(&mut self, limits: &Limits) -> Result<(), Failure> {
        if let Some((path, version)) = self.part(Controller::Memory) {
            files::set_memory(path, version, limits.allowance.memory_bytes)?;
            match version {
                Version::One => self.alarm = Some(Alarm::set(path)?),
                // The kernel then kills all of the container, and the supervisor wakes to that.
                Version::Two => drop(files::write(path, "memory.oom.group", 1)),
            }
        }
        if let Some(((path, _), most)) = self.part(Controller::Pids).zip(limits.processes) {
            files::write(path, "pids.max", most)?;
        }
        if let Some((path, version)) = self.part(Controller::Devices) {
            files::hide(path, version, &limits.hidden_devices)?;
        }
        // Each write takes a lock of the whole machine, and a new cgroup weighs one vcore.
        let Allowance { cpu_weight, millicores, .. } = limits.allowance;
        match self.part(Controller::Cpu) {
            Some((_, Version::One)) if cpu_weight == 1 && millicores.is_none() => Ok(()),
            _ => self.set_cpu(&limits.allowance),
        }
    }

    pub(crate) fn has_memory(&self) -> bool {
        self.part(Controller::Memory).is_some()
    }

    pub(crate) fn change_memory(&self, bytes: Option<u64>) -> Result<(), Failure> {
        let Some((path, version)) = self.part(Controller::Memory) else { return Ok(()) };
        files::change_memory(path, version, bytes)
    }

    pub(crate) fn set_cpu(&self, allowance: &Allowance) -> Result<(), Failure> {
        self.part(Controller::Cpu).map_or(Ok(()), |(path, version)| {
            files::set_cpu(path, version, allowance.cpu_weight, allowance.millicores)
        })
    }

    /// Readable when the container may have run out of memory.
    pub(crate) fn alarm(&self) -> Option<BorrowedFd<'_>> {
        self.alarm.as_ref().map(Alarm::as_fd)
    }

    /// Whether the kernel has failed to find memory within this container's own limit.
    pub(crate) fn has_run_out(&mut self) -> bool {
        if let Some(alarm) = &mut self.alarm {
            return alarm.has_rung();
        }
        let events = self.read(Controller::Memory, "", "memory.events").unwrap_or_default();
        ["oom", "oom_kill"].into_iter().all(|name| number_in(&events, name) > Some(0))
    }

    /// How many processes the kernel has killed for lack of memory, whoever lacked it.
    pub(crate) fn kernel_kills(&self) -> u64 {
        let events = self.read(Controller::Memory, "memory.oom_control", "memory.events");
        events.and_then(|events| number_in(&events, "oom_kill")).unwrap_or(0)
    }

    pub(crate) fn refused_forks(&self) -> u64 {
        let events = self.read(Controller::Pids, "pids.events", "pids.events");
        events.and_then(|events| number_in(&events, "max")).unwrap_or(0)
    }

    /// Without cached files, which fill any limit and give way when they must.
    pub(crate) fn memory_bytes(&self) -> Option<u64> {
        let figures = self.read(Controller::Memory, "memory.stat", "memory.stat")?;
        let either =
            |first, second| number_in(&figures, first).or_else(|| number_in(&figures, second));
        Some(either("total_rss", "anon")? + either("total_shmem", "shmem").unwrap_or(0))
    }

    /// With cached files.
    pub(crate) fn peak_bytes(&self) -> Option<u64> {
        self.read(Controller::Memory, "memory.max_usage_in_bytes", "memory.peak")?
            .trim()
            .parse()
            .ok()
    }

    pub(crate) fn processes(&self) -> Vec<Pid> {
        self.parts.first().map(|part| files::processes_in(&part.path)).unwrap_or_default()
    }

    fn part(&self, controller: Controller) -> Option<(&Path, Version)> {
        let part = self.parts.iter().find(|part| part.branch.has(controller))?;
        Some((&part.path, part.branch.version))
    }

    fn read(
        &self,
        controller: Controller,
        in_version_1: &str,
        in_version_2: &str,
    ) -> Option<String> {
        let (path, version) = self.part(controller)?;
        let name = if version == Version::One { in_version_1 } else { in_version_2 };
        fs::read_to_string(path.join(name)).ok()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.parts.iter().for_each(|part| remove(&part.path));
    }
}

fn branches() -> impl Iterator<Item = &'static Branch> {
    INHERITED.iter().filter(|branch| !branch.controllers.is_empty())
}

/// `None` for an id that would lead out of the branch, or name one of its files.
fn folder_of(branch: &Branch, id: &str) -> Option<PathBuf> {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    (is_plain && !id.is_empty()).then(|| branch.path.join(id))
}
