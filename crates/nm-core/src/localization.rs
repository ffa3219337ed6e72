//! Gets containers their files: before they start, and while they run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_model::{
    AttemptId, ContainerId, Escaped, ExitStatus, LocalResource, Refusal, RefusalKind, keep_tail,
};

use crate::cache::FileKey;
use crate::container::{Container, NamedFile, Phase};
use crate::saving::Change;
use crate::{Downloaded, Effect, FileId, Link, Node, vetting};

impl Node {
    /// Fetches more files for a running container. A name that is taken keeps its file, since its
    /// link is not replaced under a running command.
    pub fn localize(
        &mut self,
        caller: AttemptId,
        id: ContainerId,
        resources: &BTreeMap<String, LocalResource>,
    ) -> Result<(), Refusal> {
        self.change_running(caller, id, "localize files for", |node, container| {
            vetting::check_files(resources, container.file_count())
                .map_err(|flaw| RefusalKind::General.because(flaw.why))?;
            let resources = container.without_taken_names(resources);
            let named = node.acquire_files(container, &resources);
            container.current.files.extend(named);
            node.link(container, |name, _| resources.contains_key(name));
            Ok(())
        })
    }

    /// Answers [`Effect::Download`]. The text of a failure names the URL and the cause.
    pub fn handle_downloaded(&mut self, file: FileId, outcome: Result<Downloaded, String>) {
        let Some(arrival) = self.cache.end_download(file, outcome.clone().ok()) else { return };
        let outcome = outcome.map_err(|mut why| {
            keep_tail(&mut why, self.config.diagnostics_limit_bytes);
            Arc::<str>::from(why)
        });
        for id in arrival.containers {
            let Some(mut container) = self.take(id) else { continue };
            container.files.pending.remove(&file);
            match &outcome {
                Ok(copy) => self.receive(container, file, copy),
                Err(why) => self.go_without(container, file, why),
            }
        }
        self.clean_up_if_finished(arrival.by);
    }

    /// Answers [`Effect::Link`], with the outcome for each name.
    pub fn handle_linked(&mut self, id: ContainerId, outcomes: Vec<(String, Result<(), String>)>) {
        let Some(mut container) = self.take(id) else { return };
        for (name, outcome) in outcomes {
            container.files.linking.remove(&name);
            if let Err(why) = outcome {
                self.changes.note(Change::Launch(id));
                container.diagnostics.add(&why);
                container.current.files.insert(name, NamedFile::Failed { why: why.into() });
            }
        }
        self.put(container);
    }

    /// Takes a hold on each of `resources`, and gives what their names stand for.
    pub(crate) fn acquire_files(
        &mut self,
        container: &mut Container,
        resources: &BTreeMap<String, LocalResource>,
    ) -> BTreeMap<String, NamedFile> {
        let named = |(name, source): (&String, &LocalResource)| {
            let key = Arc::new(FileKey::new(source, &container.user, container.id().application()));
            (name.clone(), NamedFile::Cached { file: self.acquire_file(container, &key), key })
        };
        resources.iter().map(named).collect()
    }

    fn acquire_file(&mut self, container: &mut Container, key: &Arc<FileKey>) -> FileId {
        let file = self.cache.acquire(key, container.id());
        let held = &mut container.files;
        if held.all.insert(file) {
            if let Some(copy) = self.cache.copy(file) {
                held.counters.cached_files += 1;
                held.counters.cached_bytes = held.counters.cached_bytes.saturating_add(copy.bytes);
            } else {
                held.pending.insert(file);
            }
        }
        file
    }

    pub(crate) fn release_file(&mut self, id: ContainerId, file: FileId) {
        if self.cache.release(file, id) {
            self.effects.push(Effect::CancelDownload(file));
        }
    }

    /// Lets go of the files that neither the current version nor the one before it names.
    pub(crate) fn release_unnamed_files(&mut self, container: &mut Container) {
        let (id, named) = (container.id(), container.named_file_ids());
        for file in container.files.all.extract_if(.., |file| !named.contains(file)) {
            container.files.pending.remove(&file);
            self.release_file(id, file);
        }
    }

    /// Moves a container on if it was waiting for files and now has them all.
    pub(crate) fn proceed_if_localized(&mut self, mut container: Box<Container>) {
        match container.phase {
            Phase::Localizing { since }
                if container.files.pending.is_empty() && !self.holds_starts =>
            {
                container.files.counters.took += self.now.steady.since(since);
                self.enqueue(container);
            }
            Phase::Upgrading { .. } if container.files.pending.is_empty() => {
                self.switch_version(&mut container);
                self.put(container);
            }
            _ => self.put(container),
        }
    }

    /// Replaces copies that have vanished from the disk, as happens to caches under `/tmp`.
    pub(crate) fn fetch_again(&mut self, mut container: Box<Container>, gone: &[FileId]) {
        let gone: BTreeSet<_> = gone.iter().copied().collect();
        let keys: BTreeMap<_, _> = (container.current.files.values())
            .filter_map(|named| match named {
                NamedFile::Cached { file, key } if gone.contains(file) => {
                    Some((*file, key.clone()))
                }
                NamedFile::Cached { .. } | NamedFile::Failed { .. } => None,
            })
            .collect();
        keys.keys().for_each(|file| self.cache.unlist(*file));
        if std::mem::replace(&mut container.files.refetched, true) {
            for key in keys.values() {
                let url = key.source.url.to_string();
                let why = format!("The copy of {} vanished from the node's cache.", Escaped(&url));
                container.diagnostics.add(&why);
            }
            return self.finish(container, ExitStatus::INVALID);
        }
        let mut replace = |(file, key)| (file, self.acquire_file(&mut container, &key));
        let replacements: BTreeMap<_, _> = keys.into_iter().map(&mut replace).collect();
        for named in container.named_files_mut() {
            if let NamedFile::Cached { file, .. } = named {
                *file = *replacements.get(file).unwrap_or(file);
            }
        }
        container.phase = Phase::Localizing { since: self.now.steady };
        self.proceed_if_localized(container);
    }

    /// The links to those of the current version's files that have arrived and are `chosen`.
    pub(crate) fn links(
        &self,
        container: &Container,
        chosen: impl Fn(&str, FileId) -> bool,
    ) -> Vec<Link> {
        let link = |(name, named): (&String, &NamedFile)| {
            let file = named.file().filter(|file| chosen(name, *file))?;
            Some(Link { name: name.clone(), file, target: self.cache.copy(file)?.path.clone() })
        };
        container.current.files.iter().filter_map(link).collect()
    }

    pub(crate) fn link(
        &mut self,
        container: &mut Container,
        chosen: impl Fn(&str, FileId) -> bool,
    ) {
        let links = self.links(container, chosen);
        if !links.is_empty() {
            container.files.linking.extend(links.iter().map(|link| link.name.clone()));
            let user = container.user.clone();
            self.effects.push(Effect::Link { container: container.id(), user, links });
        }
    }

    fn receive(&mut self, mut container: Box<Container>, file: FileId, copy: &Downloaded) {
        let counters = &mut container.files.counters;
        counters.missed_files += 1;
        counters.missed_bytes = counters.missed_bytes.saturating_add(copy.bytes);
        if !matches!(container.phase, Phase::Localizing { .. } | Phase::Ending { .. }) {
            self.link(&mut container, |_, named| named == file);
        }
        self.proceed_if_localized(container);
    }

    fn go_without(&mut self, mut container: Box<Container>, file: FileId, why: &Arc<str>) {
        self.changes.note(Change::Launch(container.id()));
        container.files.all.remove(&file);
        for named in container.named_files_mut().filter(|named| named.file() == Some(file)) {
            *named = NamedFile::Failed { why: why.clone() };
        }
        container.diagnostics.add(&format!("Localization failed: {why}"));
        if let Phase::Localizing { .. } = container.phase {
            return self.finish(container, ExitStatus::INVALID);
        }
        self.abandon_upgrade(&mut container);
        self.put(container);
    }
}

impl Container {
    /// Leaves out the names that stand for another file, and says so in the diagnostics.
    fn without_taken_names(
        &mut self,
        resources: &BTreeMap<String, LocalResource>,
    ) -> BTreeMap<String, LocalResource> {
        let application = self.id().application();
        let is_taken = |name: &String, source: &mut LocalResource| {
            matches!(self.current.files.get(name), Some(NamedFile::Cached { key, .. })
                if **key != FileKey::new(source, &self.user, application))
        };
        let mut free = resources.clone();
        let taken = free.extract_if(.., is_taken).map(|(name, _)| vetting::quoted(&name));
        let taken = Vec::from_iter(taken).join(", ");
        if !taken.is_empty() {
            self.diagnostics.add_with_details("A name that is taken keeps its file:", &taken);
        }
        free
    }

    /// What counts against the limit on a container's files.
    pub(crate) fn file_count(&self) -> usize {
        self.files.all.len().max(self.current.files.len())
    }
}
