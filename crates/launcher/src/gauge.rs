//! Measures processes through `/proc`.

use std::path::PathBuf;
use std::time::Duration;

use rustix::process::Pid;

use crate::Consumer;
use crate::procfs::{number_in, numbered_entries, read, split_stat};

/// `/proc` counts in these on every architecture that Rust supports.
const TICK_MS: u64 = 10;

/// What one process uses.
pub(crate) struct Reading {
    pid: Pid,
    name: String,
    /// Where `/proc` shows its memory.
    folder: PathBuf,
    /// Resident, and backed by no file.
    pub(crate) memory_bytes: u64,
    pub(crate) virtual_bytes: u64,
    /// With that of the children that it has reaped.
    pub(crate) cpu_time: Duration,
}

impl Reading {
    /// `None` if the process is gone.
    pub(crate) fn of(pid: Pid) -> Option<Self> {
        let own = PathBuf::from(format!("/proc/{pid}"));
        let stat = read(own.join("stat"))?;
        let (folder, status) = with_memory(own.clone()).unwrap_or_else(|| {
            // The first thread can exit before the others, and then shows none.
            let threads = own.join("task");
            let mut others = numbered_entries(&threads).map(|it| threads.join(it.to_string()));
            others.find_map(with_memory).unwrap_or((own, String::new()))
        });
        let (name, fields) = split_stat(&stat)?;
        let times = fields.skip(11).take(4);
        let ticks: u64 = times.filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
        let field = |name| bytes_in(&status, name).unwrap_or(0);
        Some(Self {
            pid,
            name: name.to_owned(),
            folder,
            memory_bytes: field("RssAnon:") + field("RssShmem:"),
            virtual_bytes: field("VmSize:"),
            cpu_time: Duration::from_millis(ticks.saturating_mul(TICK_MS)),
        })
    }

    /// Splits each page among the processes that share it, as forked workers do. The kernel walks
    /// the page tables for this, so it is only for a container that seems to be over its limit.
    pub(crate) fn apportion(&mut self) {
        let Some(sums) = read(self.folder.join("smaps_rollup")) else { return };
        let parts = bytes_in(&sums, "Pss_Anon:").zip(bytes_in(&sums, "Pss_Shmem:"));
        let share = parts.map(|(own, shared)| own + shared).or_else(|| bytes_in(&sums, "Pss:"));
        self.memory_bytes = share.unwrap_or(u64::MAX).min(self.memory_bytes);
    }

    pub(crate) fn into_consumer(self) -> Consumer {
        let pid = self.pid.as_raw_pid().unsigned_abs();
        Consumer { pid, name: self.name, memory_bytes: self.memory_bytes }
    }
}

/// A thread's folder and its status, unless it has let go of its process's memory.
fn with_memory(folder: PathBuf) -> Option<(PathBuf, String)> {
    let status = read(folder.join("status")).filter(|it| number_in(it, "VmSize:").is_some())?;
    Some((folder, status))
}

fn bytes_in(text: &str, name: &str) -> Option<u64> {
    number_in(text, name).map(|kibibytes| kibibytes.saturating_mul(1024))
}
