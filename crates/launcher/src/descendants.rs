//! Finds this process's descendants in `/proc`, and signals them without ever hitting a reused pid.
//!
//! A search can miss a process that is born or orphaned meanwhile, but never a child that this
//! process already had. Killing thus repeats after each death, until no child is left.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use rustix::process::{self, Pid, Signal};

use crate::procfs::{ProcessFolder, numbered_entries, parse_pid, split_stat};

/// One process. Its pid and its time of birth tell it from any other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Process {
    pub(crate) pid: Pid,
    parent: Pid,
    pub(crate) group: Pid,
    born_ticks: u64,
}

impl Process {
    fn open(pid: Pid) -> Option<(Self, ProcessFolder)> {
        let folder = ProcessFolder::open(pid)?;
        let mut line = [0; 1024];
        let length = rustix::io::read(folder.file("stat")?, &mut line).ok()?;
        Some((Self::parse(pid, &line[..length])?, folder))
    }

    fn parse(pid: Pid, line: &[u8]) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        let (_, mut fields) = split_stat(&line)?;
        let parent = parse_pid(fields.nth(1)?)?;
        let group = parse_pid(fields.next()?)?;
        Some(Self { pid, parent, group, born_ticks: fields.nth(16)?.parse().ok()? })
    }

    fn reopen(&self) -> Option<ProcessFolder> {
        let (now, folder) = Self::open(self.pid)?;
        (now.born_ticks == self.born_ticks).then_some(folder)
    }

    /// Does nothing if the process is gone. Linux before 5.1 has no safe way to signal any but a
    /// child; the others are reached there through their groups, or once they are orphans.
    pub(crate) fn signal(&self, signal: Signal) {
        if self.parent == process::getpid() {
            let _ = process::kill_process(self.pid, signal);
        } else if let Some(folder) = self.reopen() {
            let _ = folder.signal(signal);
        }
    }
}

/// The descendants, parents first, without the children that are `spared` and all below those.
/// No child may be reaped while the result is in use.
pub(crate) fn find(spared: impl Fn(Pid) -> bool) -> Vec<Process> {
    let has_lists = Path::new("/proc/thread-self/children").exists();
    search(&if has_lists { Index::KernelLists } else { Index::scan() }, spared)
}

fn search(index: &Index, spared: impl Fn(Pid) -> bool) -> Vec<Process> {
    let root = process::getpid();
    let mut found: Vec<Process> = Vec::new();
    let mut seen = HashSet::new();
    let mut candidates: Vec<(Pid, Option<Process>)> = index
        .children(root)
        .into_iter()
        .filter(|&pid| !spared(pid))
        .map(|pid| (pid, None))
        .collect();
    while let Some((pid, parent)) = candidates.pop() {
        let Some((process, _)) = Process::open(pid) else { continue };
        // The index is only a hint. The parent's pid proves kinship if the parent still holds it.
        let is_ours = process.parent == root && !spared(pid)
            || parent
                .is_some_and(|parent| process.parent == parent.pid && parent.reopen().is_some());
        if is_ours && seen.insert(pid) {
            candidates.extend(index.children(pid).into_iter().map(|child| (child, Some(process))));
            found.push(process);
        }
    }
    found
}

/// Who has which children.
enum Index {
    /// Costs as much as the tree is large, but not every kernel is built with it.
    KernelLists,
    /// Costs as much as the host has processes.
    Scanned(HashMap<Pid, Vec<Pid>>),
}

impl Index {
    fn scan() -> Self {
        let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
        for (process, _) in numbered_entries("/proc").filter_map(Process::open) {
            children.entry(process.parent).or_default().push(process.pid);
        }
        Self::Scanned(children)
    }

    fn children(&self, parent: Pid) -> Vec<Pid> {
        match self {
            Self::Scanned(children) => children.get(&parent).cloned().unwrap_or_default(),
            Self::KernelLists => listed_children(format!("/proc/{parent}/task").as_ref()),
        }
    }
}

/// The kernel lists a child under the thread that forked it.
fn listed_children(threads: &Path) -> Vec<Pid> {
    numbered_entries(threads)
        .filter_map(|thread| fs::read_to_string(threads.join(format!("{thread}/children"))).ok())
        .flat_map(|list| list.split_ascii_whitespace().filter_map(parse_pid).collect::<Vec<_>>())
        .collect()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::*;

    fn pid(number: i32) -> Pid {
        Pid::from_raw(number).unwrap()
    }

    #[test]
    fn a_name_cannot_pose_as_the_fields_after_it() {
        let line = b"9 (a\xff) S 1 1) R 7 8 8 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 4242 0 0\n";
        let expected = Process { pid: pid(9), parent: pid(7), group: pid(8), born_ticks: 4242 };
        assert_eq!(Process::parse(pid(9), line), Some(expected));
    }

    #[test]
    fn the_scan_finds_grandchildren_and_leaves_out_spared_children() {
        let mut spared = Command::new("true").spawn().unwrap();
        let mut shell = Command::new("bash");
        shell.args(["-c", "cat <&0 & echo $!; wait"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();

        let found = search(&Index::scan(), |other| other != Pid::from_child(&child));
        let found: Vec<Pid> = found.iter().map(|process| process.pid).collect();
        assert_eq!(found, [Pid::from_child(&child), parse_pid(&line).unwrap()]);
        child.wait().unwrap();
        spared.wait().unwrap();
    }

    #[test]
    fn the_lists_of_all_threads_are_read() {
        let threads = tempfile::tempdir().unwrap();
        for (thread, list) in [("10", "21 22 "), ("11", ""), ("12", "23 ")] {
            fs::create_dir(threads.path().join(thread)).unwrap();
            fs::write(threads.path().join(thread).join("children"), list).unwrap();
        }
        let children: HashSet<Pid> = listed_children(threads.path()).into_iter().collect();
        assert_eq!(children, [21, 22, 23].map(pid).into());
    }

    #[test]
    fn a_later_holder_of_a_pid_is_not_signalled() {
        let mut child = Command::new("sleep").arg("600").spawn().unwrap();
        let (now, _) = Process::open(Pid::from_child(&child)).unwrap();
        let earlier = Process { parent: now.pid, born_ticks: now.born_ticks - 1, ..now };
        earlier.signal(Signal::KILL);
        now.signal(Signal::TERM);
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    }
}
