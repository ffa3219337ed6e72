//! The node's copies of files: who needs each, whose turn it is to download, and what may go.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_model::{ApplicationId, ContainerId, LocalResource, ResourceKind, Visibility};

use crate::saving::Changes;
use crate::{Downloaded, FileId, FileRecord, FileScope, Removal, Subject};

/// Past this many downloads at once, an application may run only one. It always may run that, so
/// that those with hung sources cannot take every turn.
const MAX_DOWNLOADS: usize = 64;

/// A file counts as at least this large, so that the target bounds the number of files too.
const MINIMUM_CHARGE_BYTES: u64 = 64 * 1024;

/// Requests with equal keys share a copy.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileKey {
    pub(crate) scope: FileScope,
    pub(crate) source: LocalResource,
}

impl FileKey {
    pub(crate) fn new(source: &LocalResource, user: &Arc<str>, application: ApplicationId) -> Self {
        let scope = match source.visibility {
            Visibility::Public => FileScope::Public,
            Visibility::Private => FileScope::User(user.clone()),
            Visibility::Application => FileScope::Application(user.clone(), application),
        };
        // What makes no difference to the copy must not split it in two.
        let pattern = source.pattern.clone().filter(|_| source.kind == ResourceKind::Pattern);
        let source =
            LocalResource { size: -1, upload_to_shared_cache: false, pattern, ..source.clone() };
        Self { scope, source }
    }

    fn application(&self) -> Option<ApplicationId> {
        match self.scope {
            FileScope::Application(_, application) => Some(application),
            FileScope::Public | FileScope::User(_) => None,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Cache {
    pub(crate) target_bytes: u64,
    downloads_per_application: usize,
    entries: BTreeMap<FileId, Entry>,
    /// The copy that a new request gets. Cancelled and damaged copies are not listed.
    listed: BTreeMap<Arc<FileKey>, FileId>,
    /// The files that go with their application's folder.
    owned: BTreeMap<ApplicationId, BTreeSet<FileId>>,
    /// Each application queues for itself, so that one hung source delays no other job.
    lanes: BTreeMap<ApplicationId, Lane>,
    downloads: usize,
    /// The size of the public and private files.
    shared_bytes: u64,
    /// Those of them that no container holds, the longest unused first.
    unused: BTreeSet<(u64, FileId)>,
    /// Unlisted copies that the last container has let go of.
    discarded: Vec<FileId>,
    last_file: u64,
    last_release: u64,
    pub(crate) changes: Changes,
}

#[derive(Debug)]
struct Entry {
    key: Arc<FileKey>,
    holders: BTreeSet<ContainerId>,
    state: State,
}

#[derive(Debug)]
enum State {
    Queued,
    Downloading { by: ApplicationId },
    Ready { copy: Downloaded, released: u64 },
}

#[derive(Debug, Default)]
struct Lane {
    /// May name files that another lane has taken, or that nobody wants any more.
    queued: BTreeSet<FileId>,
    downloads: usize,
}

/// Whom the end of a download concerns.
#[derive(Debug)]
pub(crate) struct Arrival {
    pub(crate) containers: Vec<ContainerId>,
    pub(crate) by: ApplicationId,
}

impl Cache {
    pub(crate) fn new(target_bytes: u64, downloads_per_application: usize) -> Self {
        let downloads_per_application = downloads_per_application.max(1);
        Self { target_bytes, downloads_per_application, ..Self::default() }
    }

    /// Gives `container` a hold on the copy for `key`, which is queued if there is none.
    pub(crate) fn acquire(&mut self, key: &Arc<FileKey>, container: ContainerId) -> FileId {
        let file = *self.listed.entry(key.clone()).or_insert_with(|| {
            self.last_file += 1;
            FileId(self.last_file)
        });
        if let Some(application) = key.application() {
            self.owned.entry(application).or_default().insert(file);
        }
        let new = || Entry { key: key.clone(), holders: BTreeSet::new(), state: State::Queued };
        let entry = self.entries.entry(file).or_insert_with(new);
        entry.holders.insert(container);
        match entry.state {
            State::Queued => {
                self.lanes.entry(container.application()).or_default().queued.insert(file);
            }
            State::Downloading { .. } => {}
            State::Ready { released, .. } => {
                self.unused.remove(&(released, file));
            }
        }
        file
    }

    /// Ends a hold. True if that leaves a download that nobody wants.
    pub(crate) fn release(&mut self, file: FileId, container: ContainerId) -> bool {
        let Some(entry) = self.entries.get_mut(&file) else { return false };
        if !entry.holders.remove(&container) || !entry.holders.is_empty() {
            return false;
        }
        match &mut entry.state {
            State::Queued => drop(self.delete(file)),
            State::Downloading { .. } => {
                self.unlist(file);
                return true;
            }
            State::Ready { .. } if self.listed.get(&entry.key) != Some(&file) => {
                self.discarded.push(file);
            }
            State::Ready { released, .. } if entry.key.application().is_none() => {
                self.last_release += 1;
                *released = self.last_release;
                self.unused.insert((*released, file));
            }
            // An application's files stay as long as it does.
            State::Ready { .. } => {}
        }
        false
    }

    /// Keeps further requests from getting this copy.
    pub(crate) fn unlist(&mut self, file: FileId) {
        if let Some(entry) = self.entries.get(&file)
            && self.listed.get(&entry.key) == Some(&file)
        {
            self.listed.remove(&entry.key);
        }
    }

    pub(crate) fn copy(&self, file: FileId) -> Option<&Downloaded> {
        match &self.entries.get(&file)?.state {
            State::Ready { copy, .. } => Some(copy),
            State::Queued | State::Downloading { .. } => None,
        }
    }

    pub(crate) fn copies(&self) -> impl Iterator<Item = FileId> {
        self.entries.keys().copied().filter(|file| self.copy(*file).is_some())
    }

    pub(crate) fn record(&self, id: FileId) -> Option<FileRecord> {
        let (FileKey { scope, source }, copy) = (&*self.entries.get(&id)?.key, self.copy(id)?);
        Some(FileRecord { id, scope: scope.clone(), source: source.clone(), copy: copy.clone() })
    }

    /// Takes in a copy that nobody holds. They come in the order of their ids, which then stands for
    /// the order of their last uses.
    pub(crate) fn restore(&mut self, FileRecord { id, scope, source, copy }: FileRecord) {
        let key = Arc::new(FileKey { scope, source });
        (self.last_file, self.last_release) = (id.0, id.0);
        self.shared_bytes = self.shared_bytes.saturating_add(charge(&key, &copy));
        match key.application() {
            Some(application) => self.owned.entry(application).or_default().insert(id),
            None => self.unused.insert((id.0, id)),
        };
        if let Some(replaced) = self.listed.insert(key.clone(), id) {
            self.unused.remove(&(replaced.0, replaced));
            self.discarded.push(replaced);
        }
        let state = State::Ready { copy, released: id.0 };
        self.entries.insert(id, Entry { key, holders: BTreeSet::new(), state });
    }

    pub(crate) fn is_downloading(&self) -> bool {
        self.downloads > 0
    }

    /// Begins a download, if one is wanted and the limits allow it. It is made with the credentials
    /// of the container that is named.
    pub(crate) fn next_download(&mut self) -> Option<(FileId, Arc<FileKey>, ContainerId)> {
        self.lanes.retain(|_, lane| lane.downloads > 0 || !lane.queued.is_empty());
        let share = if self.downloads < MAX_DOWNLOADS { self.downloads_per_application } else { 1 };
        loop {
            let lanes = self.lanes.iter_mut();
            let open = lanes.filter(|(_, lane)| !lane.queued.is_empty() && lane.downloads < share);
            let (&by, lane) = open.min_by_key(|(_, lane)| lane.downloads)?;
            let file = lane.queued.pop_first()?;
            if let Some(entry) = self.entries.get_mut(&file)
                && matches!(entry.state, State::Queued)
                && let Some(&holder) = entry.holders.iter().find(|id| id.application() == by)
            {
                entry.state = State::Downloading { by };
                lane.downloads += 1;
                self.downloads += 1;
                return Some((file, entry.key.clone(), holder));
            }
        }
    }

    /// Records the end of a download, which failed if there is no `copy`.
    ///
    /// A failure concerns only the application that tried. Its containers lose their holds, and
    /// any other that waits gets a try of its own.
    pub(crate) fn end_download(
        &mut self,
        file: FileId,
        copy: Option<Downloaded>,
    ) -> Option<Arrival> {
        let entry = self.entries.get_mut(&file)?;
        let State::Downloading { by } = entry.state else { return None };
        self.downloads -= 1;
        self.lanes.entry(by).and_modify(|lane| lane.downloads -= 1);
        if let Some(copy) = copy {
            self.shared_bytes = self.shared_bytes.saturating_add(charge(&entry.key, &copy));
            entry.state = State::Ready { copy, released: 0 };
            self.changes.of(Subject::File(file));
            if entry.holders.is_empty() {
                self.discarded.push(file);
            }
            return Some(Arrival { containers: entry.holders.iter().copied().collect(), by });
        }
        entry.state = State::Queued;
        let containers = entry.holders.extract_if(.., |id| id.application() == by).collect();
        for waiting in &entry.holders {
            self.lanes.entry(waiting.application()).or_default().queued.insert(file);
        }
        if entry.holders.is_empty() {
            self.delete(file);
        }
        Some(Arrival { containers, by })
    }

    /// Drops a copy that is of no use, or one that keeps the cache above its target.
    pub(crate) fn next_eviction(&mut self) -> Option<Removal> {
        loop {
            let file = match self.discarded.pop() {
                Some(file) => file,
                None if self.shared_bytes > self.target_bytes => self.unused.pop_first()?.1,
                None => return None,
            };
            if let Some(entry) = self.delete(file) {
                return Some(Removal::File(entry.key.scope.clone(), file));
            }
        }
    }

    /// Forgets the files in an application's folder. False, if one is still being written.
    pub(crate) fn drop_application(&mut self, application: ApplicationId) -> bool {
        let files = self.owned.get(&application).cloned().unwrap_or_default();
        if files.iter().any(|file| self.copy(*file).is_none()) {
            return false;
        }
        for file in files {
            self.delete(file);
        }
        self.owned.remove(&application);
        true
    }

    fn delete(&mut self, file: FileId) -> Option<Entry> {
        self.unlist(file);
        let entry = self.entries.remove(&file)?;
        if let Some(files) = entry.key.application().and_then(|id| self.owned.get_mut(&id)) {
            files.remove(&file);
        }
        if let State::Ready { copy, .. } = &entry.state {
            self.changes.of(Subject::File(file));
            self.shared_bytes = self.shared_bytes.saturating_sub(charge(&entry.key, copy));
        }
        Some(entry)
    }
}

/// What a copy counts against the target.
fn charge(key: &FileKey, copy: &Downloaded) -> u64 {
    if key.application().is_some() { 0 } else { copy.bytes.max(MINIMUM_CHARGE_BYTES) }
}
