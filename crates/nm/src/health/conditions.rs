//! Which of the node's folders are in use. All that touches a disk asks here first, since a call to
//! one that hangs may never return.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::watch;

/// What a folder is for. One may be for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Local,
    Logs,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Condition {
    #[default]
    Sound,
    /// It gets nothing new. What it has is still served and deleted.
    Full(String),
    Failed(String),
    /// A check has not returned.
    Hung(String),
}

impl Condition {
    pub(crate) fn is_reachable(&self) -> bool {
        matches!(self, Self::Sound | Self::Full(_))
    }

    /// Why the folder is out, if it is.
    pub(crate) fn fault(&self) -> Option<&str> {
        match self {
            Self::Sound => None,
            Self::Full(why) | Self::Failed(why) | Self::Hung(why) => Some(why),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    /// For each folder, its condition and the latest request that its check has answered.
    each: Vec<(Condition, u64)>,
    /// How often a folder has been taken out, and how often for hanging.
    losses: u64,
    hangs: u64,
}

/// The configured folders, each once. They go by their index here.
#[derive(Debug)]
pub(crate) struct Disks {
    paths: Vec<PathBuf>,
    local: Vec<usize>,
    logs: Vec<usize>,
    findings: watch::Sender<Findings>,
    /// Counts the requests for a check. Each checker holds a receiver.
    requests: watch::Sender<u64>,
}

/// Watches the folders that some work touches.
#[derive(Debug)]
pub(crate) struct Guard {
    disks: BTreeSet<usize>,
    findings: watch::Receiver<Findings>,
}

impl Guard {
    /// Does `work`, but gives it up if one of the folders hangs, be it since before. A thread that
    /// `work` has started stays behind until the disk answers.
    pub(crate) async fn run<T>(self, work: impl Future<Output = T>) -> Option<T> {
        let Self { disks, mut findings } = self;
        let has_hung = |findings: &Findings| {
            disks.iter().any(|disk| matches!(findings.each[*disk].0, Condition::Hung(_)))
        };
        let hang = async { findings.wait_for(has_hung).await.is_ok() };
        tokio::select! {
            biased;
            outcome = work => Some(outcome),
            _ = hang => None,
        }
    }
}

impl Disks {
    /// All sound.
    pub(crate) fn new(local: &[PathBuf], logs: &[PathBuf]) -> Arc<Self> {
        let mut paths = Vec::<PathBuf>::new();
        let [local, logs] = [local, logs].map(|folders| {
            let mut indexes = Vec::new();
            for folder in folders {
                let known = paths.iter().position(|path| path == folder);
                let index = known.unwrap_or(paths.len());
                paths.extend(known.is_none().then(|| folder.clone()));
                indexes.extend((!indexes.contains(&index)).then_some(index));
            }
            indexes
        });
        let findings =
            Findings { each: vec![Default::default(); paths.len()], ..Default::default() };
        let (findings, requests) = (watch::Sender::new(findings), watch::Sender::new(0));
        Arc::new(Self { paths, local, logs, findings, requests })
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub(crate) fn of(&self, role: Role) -> &[usize] {
        match role {
            Role::Local => &self.local,
            Role::Logs => &self.logs,
        }
    }

    pub(crate) fn all(&self, role: Role) -> impl Iterator<Item = &PathBuf> {
        self.of(role).iter().map(|disk| &self.paths[*disk])
    }

    /// Those that may get something new.
    pub(crate) fn sound(&self, role: Role) -> Vec<usize> {
        self.select(role, |condition| *condition == Condition::Sound)
    }

    /// Those that may be read.
    pub(crate) fn reachable(&self, role: Role) -> Vec<PathBuf> {
        let reachable = self.select(role, Condition::is_reachable);
        reachable.into_iter().map(|disk| self.paths[disk].clone()).collect()
    }

    /// Whose turn it is for a new file, among the best that there are.
    pub(crate) fn pick(&self, role: Role, turn: u64) -> &Path {
        let choices = [self.sound(role), self.select(role, Condition::is_reachable)];
        let best = choices.iter().find(|it| !it.is_empty()).map_or(self.of(role), Vec::as_slice);
        &self.paths[best[(turn % best.len() as u64) as usize]]
    }

    /// The folder in which a path lies. One may lie within another.
    pub(crate) fn holding(&self, path: &Path) -> Option<usize> {
        let holders = (0..self.paths.len()).filter(|disk| path.starts_with(&self.paths[*disk]));
        holders.max_by_key(|disk| self.paths[*disk].as_os_str().len())
    }

    pub(crate) fn condition(&self, disk: usize) -> Condition {
        self.findings.borrow().each[disk].0.clone()
    }

    pub(crate) fn can_reach(&self, path: &Path) -> bool {
        self.holding(path).is_none_or(|disk| self.findings.borrow().each[disk].0.is_reachable())
    }

    /// Why the folder in which a path lies is out, if it is.
    pub(crate) fn fault_at(&self, path: &Path) -> Option<String> {
        self.holding(path).and_then(|disk| self.fault_of(disk))
    }

    /// What is wrong with each folder of this kind that is out.
    pub(crate) fn faults(&self, role: Role) -> Vec<String> {
        self.of(role).iter().filter_map(|disk| self.fault_of(*disk)).collect()
    }

    /// Changes whenever a folder is taken out.
    pub(crate) fn losses(&self) -> u64 {
        self.findings.borrow().losses
    }

    /// Changes whenever one is found to hang.
    pub(crate) fn hangs(&self) -> u64 {
        self.findings.borrow().hangs
    }

    /// Has every folder checked now, and waits for the verdicts.
    pub(crate) async fn recheck(&self) {
        if self.requests.receiver_count() == 0 {
            return;
        }
        let mut request = 0;
        self.requests.send_modify(|count| {
            *count += 1;
            request = *count;
        });
        let is_answered = |(condition, answered): &(Condition, u64)| {
            *answered >= request || !condition.is_reachable()
        };
        let mut findings = self.findings.subscribe();
        let _ = findings.wait_for(|findings| findings.each.iter().all(is_answered)).await;
    }

    /// For work on these paths.
    pub(crate) fn guard(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Guard {
        let disks = paths.into_iter().filter_map(|path| self.holding(path.as_ref())).collect();
        Guard { disks, findings: self.findings.subscribe() }
    }

    /// For work on these paths that also puts a file where [`Self::pick`] says.
    pub(crate) fn guard_with_spare(&self, paths: &[PathBuf]) -> Guard {
        let spares = self.reachable(Role::Local);
        let paths = paths.iter().chain(&spares).map(PathBuf::as_path);
        self.guard(paths.chain([self.pick(Role::Local, 0)]))
    }

    /// Notes what a check has found that began after this request.
    pub(crate) fn note(&self, disk: usize, condition: Condition, request: u64) {
        let (path, was) = (&self.paths[disk], self.condition(disk));
        let is_news = std::mem::discriminant(&was) != std::mem::discriminant(&condition);
        match condition.fault() {
            Some(why) if is_news => tracing::warn!("{path:?} is taken out: {why}"),
            None if is_news => tracing::info!("{path:?} is taken back"),
            _ => {}
        }
        self.findings.send_modify(|findings| {
            findings.losses += u64::from(is_news && condition != Condition::Sound);
            findings.hangs += u64::from(is_news && matches!(condition, Condition::Hung(_)));
            findings.each[disk] = (condition, request);
        });
    }

    /// Changes with every check.
    pub(crate) fn subscribe(&self) -> watch::Receiver<Findings> {
        self.findings.subscribe()
    }

    pub(super) fn requests(&self) -> watch::Receiver<u64> {
        self.requests.subscribe()
    }

    fn fault_of(&self, disk: usize) -> Option<String> {
        self.condition(disk).fault().map(|why| format!("{}: {why}", self.paths[disk].display()))
    }

    fn select(&self, role: Role, is_wanted: fn(&Condition) -> bool) -> Vec<usize> {
        let findings = self.findings.borrow();
        let wanted = self.of(role).iter().filter(|disk| is_wanted(&findings.each[**disk].0));
        wanted.copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn work_is_given_up_for_its_own_disks_alone_however_early_they_hang() {
        let disks = Disks::new(&["/a".into(), "/b".into()], &[]);
        disks.note(0, Condition::Hung(String::new()), 0);
        let outcome = |path: &str| disks.guard([path]).run(pending::<()>()).now_or_never();
        assert_eq!([outcome("/a/file"), outcome("/b/file")], [Some(None), None]);
    }
}
