//! Uploads applications' logs, each time in a child process with the job's identity and tokens.
//!
//! The core says when. `round` is what the child does, `notes` lets a start without stored state
//! finish what the last run could not, and `readers` keeps logs here while somebody follows them.

mod child;
mod notes;
mod readers;
mod round;
mod selection;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ironwool_accounts::Accounts;
use ironwool_hadoop_fs::tfile::Compression;
use ironwool_hadoop_fs::{FileUrl, Proof};
use ironwool_launcher::{Helper, Principal};
use ironwool_model::{ApplicationId, ContainerId, Escaped, NodeId, Secret};
use ironwool_nm_core::{AggregationConfig, LogOwner, Removal, Upload, UploadOutcome};
use ironwool_settings::{AggregationSettings, NmSettings};
use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, spawn_blocking};

pub use self::child::serve_uploader;
use self::child::{Answer, Destination, Request, Stored, Trouble};
pub(crate) use self::notes::{Leftover, Note};
use self::readers::Readers;
pub(crate) use self::readers::Visit;
use self::round::Round;
use self::selection::Mark;
use crate::Error;
use crate::children::Program;
use crate::health::Role;
use crate::janitor::Janitor;
use crate::layout::Layout;

const ROOT_KEY: &str = "yarn.nodemanager.remote-app-log-dir";

#[derive(Debug)]
pub(crate) struct Uploader {
    program: Program,
    layout: Arc<Layout>,
    node: NodeId,
    settings: AggregationSettings,
    /// As the daemon's own user.
    destination: Destination,
    accounts: Accounts,
    turns: Semaphore,
    /// Whether the root has been seen, and no upload has failed since.
    has_root: AtomicBool,
    /// An upload waits for these, so that no note comes after the upload that removes it.
    note_writers: Mutex<HashMap<ApplicationId, JoinHandle<()>>>,
    /// Two uploads of one application would write the same temporary file.
    lanes: Mutex<HashMap<ApplicationId, Weak<Semaphore>>>,
    pub(crate) readers: Readers,
}

pub(crate) fn config(settings: &AggregationSettings) -> AggregationConfig {
    AggregationConfig {
        policy_class: settings.policy_class.clone(),
        policy_parameters: settings.policy_parameters.clone(),
        roll_interval: settings.roll_interval,
        retries: settings.retries,
        local_cleanup: settings.local_cleanup,
    }
}

impl Uploader {
    /// `None` if the site has no logs uploaded.
    pub(crate) fn new(
        program: &Path,
        site: &NmSettings,
        node: &NodeId,
        layout: &Arc<Layout>,
    ) -> Result<Option<Arc<Self>>, Error> {
        let Some(settings) = site.aggregation.clone() else { return Ok(None) };
        let access = crate::credentials::own_access(site);
        let unusable = |why| Error::Setting { key: ROOT_KEY, why };
        let root =
            access.locate(&settings.archive.root).map_err(|cause| unusable(cause.to_string()))?;
        if !root.is_local() && !root.scheme.eq_ignore_ascii_case("hdfs") {
            return Err(unusable(format!("logs can go to file and hdfs only, not to {root}")));
        }
        Ok(Some(Arc::new(Self {
            program: Program::new(program, Helper::Uploader),
            layout: layout.clone(),
            node: node.clone(),
            destination: Destination { access, root, suffix: settings.archive.suffix.clone() },
            accounts: Accounts::new(site.access.static_groups.clone()),
            turns: Semaphore::new(settings.uploads_at_once.min(Semaphore::MAX_PERMITS)),
            has_root: AtomicBool::new(false),
            note_writers: Mutex::default(),
            lanes: Mutex::default(),
            readers: Readers::default(),
            settings,
        })))
    }

    pub(crate) fn root(&self) -> &FileUrl {
        &self.destination.root
    }

    /// Has it written down whose logs these are.
    pub(crate) fn note(&self, owner: &LogOwner) {
        let note = Note::new(owner, &self.node);
        let disk = self.layout.disks.pick(Role::Logs, 0).to_owned();
        let guard = self.layout.disks.guard([&disk]);
        let writing = spawn_blocking(move || {
            if let Err(error) = note.write(&disk) {
                tracing::warn!("{}", Escaped(&error.to_string()));
            }
        });
        let writing = tokio::spawn(async move { drop(guard.run(writing).await) });
        self.note_writers().insert(owner.application, writing);
    }

    /// Where this run may have a note on an application.
    pub(crate) fn notes_on(&self, id: ApplicationId) -> Vec<PathBuf> {
        self.layout.disks.all(Role::Logs).map(|disk| Note::path_of(id, &self.node, disk)).collect()
    }

    fn note_writers(&self) -> MutexGuard<'_, HashMap<ApplicationId, JoinHandle<()>>> {
        self.note_writers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn upload(&self, upload: Upload) -> UploadOutcome {
        let Upload { owner, tokens, fresh_tokens, containers, is_last, bookmark } = upload;
        let tokens = crate::credentials::with_fresh_tokens(&tokens, &fresh_tokens);
        let writing = self.note_writers().remove(&owner.application);
        if let Some(writing) = writing {
            let _ = writing.await;
        }
        let note = Note::new(&owner, &self.node);
        let note_paths = self.notes_on(owner.application);
        let marks = serde_json::from_str(&bookmark).unwrap_or_default();
        let mut round = self.round(note, &containers, marks);
        round.is_last = is_last;
        round.remove_uploaded = !is_last
            && self.settings.local_cleanup
            && !self.readers.hold_back_cleanup(owner.application);
        let outcome = match self.run(round, tokens).await {
            Ok(marks) => {
                UploadOutcome::Stored { bookmark: serde_json::json!(marks).to_string().into() }
            }
            Err(Trouble::Refused(why)) => UploadOutcome::Refused(why),
            Err(Trouble::Failed(why)) => return UploadOutcome::Failed(why),
        };
        let disks = &self.layout.disks;
        for path in note_paths.into_iter().filter(|path| is_last && disks.can_reach(path)) {
            disks.guard([&path]).run(tokio::fs::remove_file(&path)).await;
        }
        outcome
    }

    /// Tries once to upload what an earlier run of the daemon has left, and removes it then.
    pub(crate) async fn catch_up(&self, leftovers: Vec<Leftover>, janitor: Option<Janitor>) {
        for Leftover { path, note, containers } in leftovers {
            let (id, ended) = (note.application, containers.iter().map(|id| (*id, true)));
            let round = self.round(note, &Vec::from_iter(ended), Vec::new());
            match self.run(round, Secret::default()).await {
                Ok(_) => {
                    tracing::info!("uploaded the logs of {id} that an earlier run had left");
                    let _ = tokio::fs::remove_file(path).await;
                    if let Some(janitor) = janitor.as_ref().filter(|_| self.settings.local_cleanup)
                    {
                        janitor.clear(Removal::ContainerLogs(containers));
                    }
                }
                Err(Trouble::Refused(why)) => {
                    tracing::warn!("the next start deletes the logs of {id}: {}", Escaped(&why));
                    let _ = tokio::fs::remove_file(path).await;
                }
                Err(Trouble::Failed(why)) => {
                    tracing::warn!(
                        "the logs of {id} from an earlier run stay here: {}",
                        Escaped(&why)
                    );
                }
            }
        }
    }

    /// An application's last round.
    fn round(&self, note: Note, containers: &[(ContainerId, bool)], marks: Vec<Mark>) -> Round {
        let mut destination = self.destination.clone();
        destination.access.user.clone_from(&note.ownership.user);
        destination.access.proof = Proof::Token;
        let may_roll = self.settings.roll_interval.is_some();
        let rolls = may_roll && !note.rolled.include.is_empty();
        Round {
            destination,
            compression: if self.settings.compress { Compression::Gz } else { Compression::None },
            always_dated: may_roll,
            files_kept: if rolls { self.settings.files_per_application } else { usize::MAX },
            disks: self.layout.disks.reachable(Role::Logs),
            note,
            containers: containers
                .iter()
                .map(|(id, has_ended)| (id.to_string(), *has_ended))
                .collect(),
            marks,
            is_last: true,
            remove_uploaded: false,
            node_uid: self.layout.users.are_separate().then(|| rustix::process::geteuid().as_raw()),
        }
    }

    async fn run(&self, round: Round, tokens: Secret) -> Result<Vec<Mark>, Trouble> {
        if round.containers.is_empty() {
            return Ok(round.marks);
        }
        let id = round.note.application;
        let _alone = self.lane(id).acquire_owned().await;
        let _turn = self.turns.acquire().await;
        if !self.has_root.load(Ordering::Relaxed) {
            let own = self.accounts.user(&self.destination.access.user).await;
            let group = self.settings.root_group.clone().or_else(|| own.groups.first().cloned());
            let request = Request::MakeRoot { destination: self.destination.clone().into(), group };
            // The job may get in where the daemon's user does not.
            if let Err(Trouble::Failed(why)) = self.ask(id, &request, Secret::default()).await {
                tracing::warn!("{ROOT_KEY}: {}", Escaped(&why));
            }
        }
        let marks = self.ask(id, &Request::Upload(Box::new(round)), tokens).await;
        self.has_root.store(marks.is_ok(), Ordering::Relaxed);
        marks
    }

    fn lane(&self, id: ApplicationId) -> Arc<Semaphore> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        lanes.retain(|_, lane| lane.strong_count() > 0);
        let lane = lanes.get(&id).and_then(Weak::upgrade).unwrap_or(Arc::new(Semaphore::new(1)));
        lanes.insert(id, Arc::downgrade(&lane));
        lane
    }

    async fn ask(
        &self,
        id: ApplicationId,
        request: &Request,
        tokens: Secret,
    ) -> Result<Vec<Mark>, Trouble> {
        let (program, layout) = (self.program.clone(), self.layout.clone());
        let principal = match request {
            Request::Upload(round) => {
                let user = round.note.ownership.user.clone();
                Some(Principal::Submitter { user, homes: Vec::new() })
            }
            Request::MakeRoot { .. } => None,
        };
        let guard = layout.disks.guard_with_spare(&[]);
        let starting = spawn_blocking(move || program.start(&layout, principal, &tokens));
        let started = guard.run(starting).await;
        let started = started.ok_or_else(|| io::Error::other("one of the node's disks hangs"))?;
        let mut child = started.map_err(io::Error::from)??;
        let patience = self.settings.stall_timeout;
        let Some(answer) = child.ask::<Answer>(request, patience).await? else {
            child.kill().await;
            return Err(Trouble::Failed(format!(
                "the upload to {} made no progress for {patience:?}, the limit set by \
                 ironwool.nodemanager.log-aggregation.timeout-ms",
                self.root()
            )));
        };
        let Stored { marks, warnings } = answer?;
        for warning in warnings {
            tracing::warn!("uploading the logs of {id}: {}", Escaped(&warning));
        }
        Ok(marks)
    }
}
