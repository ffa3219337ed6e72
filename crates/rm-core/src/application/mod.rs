//! Applications: what is kept of each while it lives, and after it has ended.

mod archive;
mod attempt;
mod control;
mod ending;
mod listing;
mod report;
mod retry;
mod search;
mod submit;
mod uploads;
mod waiting;
mod why;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use ironwool_model::{
    ApplicationId, AttemptId, AttemptState, ContainerId, Refusal, RefusalKind, Submission,
};
use ironwool_scheduler::{AllocationKey, AppKey, Census};

pub use listing::Page;
pub use report::{ApplicationView, AttemptView};
pub(crate) use retry::{Failure, Retries};
pub use search::{Hit, Matches, Search, SortBy, Status};

use crate::containers::Holding;
use crate::master::{News, Session, Waiting};
use crate::meters::Meter;
use crate::node::Ties;
use crate::queues::Counted;
use crate::recovery::Ledger;
use crate::table::Table;
use crate::{ApplicationRecord, AttemptRecord, Backup, Batch, Cluster, Effect, Record, Topic};

#[derive(Default)]
pub(crate) struct Applications {
    all: Table<ApplicationId, Application>,
    /// Those that have ended, oldest first.
    ended: VecDeque<ApplicationId>,
    last_number: i32,
    uploads: uploads::Uploads,
    /// The latest few that went into the archive or were fetched from it. Listings leave them out.
    archived: VecDeque<Application>,
    /// The batch that holds the latest move into the archive.
    archived_in: Batch,
    /// The highest number of this run's applications that have moved there.
    last_archived: i32,
    /// The application that the latest look-up did not find.
    missed: Cell<Option<ApplicationId>>,
    /// Who holds what, as counted for the latest reasons.
    census: RefCell<Census>,
}

pub(crate) enum Application {
    Live(Box<Live>),
    Ended(Box<History>),
}

/// What stays when an application has ended.
pub(crate) struct History {
    pub(crate) record: ApplicationRecord,
    /// The attempts that have ended, oldest first.
    pub(crate) attempts: VecDeque<AttemptRecord>,
    /// The batch that holds its latest record. Nothing is said of it before that is stored.
    pub(crate) stored_in: Batch,
}

/// An application that may still hold containers. It has exactly one open attempt.
pub(crate) struct Live {
    pub(crate) history: History,
    pub(crate) key: AppKey,
    pub(crate) submission: Arc<Submission>,
    pub(crate) attempt: AttemptRecord,
    pub(crate) phase: Phase,
    /// The number of the attempt's latest container.
    pub(crate) last_container: i64,
    pub(crate) containers: BTreeMap<ContainerId, Box<Holding>>,
    pub(crate) growing: BTreeMap<AllocationKey, Waiting>,
    pub(crate) meter: Meter,
    pub(crate) news: News,
    /// Every node that has had one of its containers.
    pub(crate) nodes: Ties,
    pub(crate) retries: Retries,
    pub(crate) ledger: Ledger,
    /// How the queues' census counts it.
    pub(crate) counted: Option<Counted>,
}

/// Where the open attempt is. [`crate::timers::Timer::Attempt`] bounds every phase but `Scheduled`.
pub(crate) enum Phase {
    /// Its master is not asked for yet: earlier ones failed in quick succession, or the
    /// application's tokens have yet to prove good.
    BackingOff,
    /// Its master's container has been asked for.
    Scheduled,
    /// Its master is being started.
    Allocated,
    /// Its master has started, and has not registered.
    Launched,
    Running(Box<Session>),
    /// Its master has unregistered, and lives on until it exits or expires.
    Finishing(Box<Session>),
}

impl Phase {
    pub(crate) fn state(&self) -> AttemptState {
        match self {
            Self::BackingOff | Self::Scheduled => AttemptState::Scheduled,
            Self::Allocated => AttemptState::Allocated,
            Self::Launched => AttemptState::Launched,
            Self::Running(_) => AttemptState::Running,
            Self::Finishing(_) => AttemptState::Finishing,
        }
    }

    pub(crate) fn session(&mut self) -> Option<&mut Session> {
        match self {
            Self::Running(session) | Self::Finishing(session) => Some(session),
            Self::BackingOff | Self::Scheduled | Self::Allocated | Self::Launched => None,
        }
    }
}

impl Application {
    pub(crate) fn history(&self) -> &History {
        match self {
            Self::Live(live) => &live.history,
            Self::Ended(history) => history,
        }
    }

    pub(crate) fn live(&self) -> Option<&Live> {
        match self {
            Self::Live(live) => Some(live),
            Self::Ended(_) => None,
        }
    }

    /// Whether clients have been told its outcome. Its master may still be finishing.
    pub(crate) fn has_outcome(&self) -> bool {
        self.history().record.outcome.is_some()
    }

    /// Its attempts, oldest first.
    pub(crate) fn attempts(&self) -> impl DoubleEndedIterator<Item = &AttemptRecord> {
        self.history().attempts.iter().chain(self.live().map(|live| &live.attempt))
    }

    pub(crate) fn attempt(&self, id: AttemptId) -> Result<&AttemptRecord, Refusal> {
        self.attempts().find(|attempt| attempt.id == id).ok_or_else(|| {
            RefusalKind::AttemptNotFound.because(format!("The ResourceManager does not know {id}"))
        })
    }
}

impl Live {
    pub(crate) fn id(&self) -> ApplicationId {
        self.history.record.id
    }

    pub(crate) fn master_container(&self) -> Option<ContainerId> {
        self.attempt.master.as_ref().map(|master| master.container)
    }

    /// Whether the container's end is on its way to the master.
    pub(crate) fn has_unheard_end(&self, id: ContainerId) -> bool {
        let was_told = match &self.phase {
            Phase::Running(session) | Phase::Finishing(session) => session.last_told_of(id),
            _ => false,
        };
        was_told || self.news.completed.iter().any(|end| end.id == id)
    }
}

impl Applications {
    pub(crate) fn live(&self, id: ApplicationId) -> Option<&Live> {
        self.all.get(&id)?.live()
    }

    pub(crate) fn live_mut(&mut self, id: ApplicationId) -> Option<&mut Live> {
        match self.all.get_mut(&id)? {
            Application::Live(live) => Some(live),
            Application::Ended(_) => None,
        }
    }

    /// The application, if this is its open attempt.
    pub(crate) fn with_open_attempt(&mut self, attempt: AttemptId) -> Option<&mut Live> {
        self.live_mut(attempt.application).filter(|live| live.attempt.id == attempt)
    }

    pub(crate) fn each_live(&self) -> impl Iterator<Item = &Live> {
        self.all.values().filter_map(Application::live)
    }
}

impl Cluster {
    /// An application that the answer will speak of.
    pub(crate) fn application(&self, id: ApplicationId) -> Result<&Application, Refusal> {
        let Applications { all, archived, archived_in, missed, .. } = &self.applications;
        let recalled = || archived.iter().find(|ended| ended.history().record.id == id);
        let application = all.get(&id).or_else(recalled).ok_or_else(|| {
            self.journal.rely_on(*archived_in);
            missed.set(Some(id));
            let unknown = format!(
                "The ResourceManager does not know {id}: it was never submitted here, or it ended \
                 long ago"
            );
            RefusalKind::ApplicationNotFound.because(unknown)
        })?;
        self.journal.rely_on(application.history().stored_in);
        Ok(application)
    }

    /// Puts an application among the live ones, with its open attempt or else with a new one.
    pub(crate) fn go_live(
        &mut self,
        key: AppKey,
        history: History,
        submission: Arc<Submission>,
        open_attempt: Option<AttemptRecord>,
    ) {
        let id = history.record.id;
        let next = history.attempts.back().map_or(1, |last| last.id.number.saturating_add(1));
        let new =
            AttemptRecord { id: id.attempt(next), started: self.now.wall, ..Default::default() };
        let mut live = Live {
            history,
            key,
            submission,
            attempt: open_attempt.unwrap_or(new),
            phase: Phase::Scheduled,
            last_container: 0,
            containers: BTreeMap::new(),
            growing: BTreeMap::new(),
            meter: Meter::default(),
            news: News::since(self.nodes.latest_change()),
            nodes: Ties::default(),
            retries: Retries::default(),
            ledger: Ledger::default(),
            counted: None,
        };
        self.census.update(&mut live, &self.scheduler);
        self.applications.all.insert(id, Application::Live(Box::new(live)));
        self.watch_lifetime(id);
        self.declare_gang(id);
    }

    /// Stores a live application's own record as it now is.
    pub(crate) fn store_application(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live_mut(id) else { return };
        let (attempt, master) = (live.attempt.id.number, live.attempt.master.clone());
        let backup = Some(Box::new(Backup { run: self.run, attempt, master }));
        let record = Box::new(ApplicationRecord { backup, ..live.history.record.clone() });
        live.history.stored_in = self.journal.write(Record::Application(record));
        self.effects.push_back(Effect::Wake(Topic::Application(id)));
    }

    /// Stores the open attempt's record as it now is.
    pub(crate) fn store_attempt(&mut self, id: ApplicationId) {
        let Some(live) = self.applications.live_mut(id) else { return };
        live.history.stored_in =
            self.journal.write(Record::Attempt(Box::new(live.attempt.clone())));
        self.effects.push_back(Effect::Wake(Topic::Application(id)));
    }

    /// Text from a peer, cut to the site's limit.
    pub(crate) fn bounded(&self, mut diagnostics: String) -> String {
        ironwool_model::keep_tail(&mut diagnostics, self.config.diagnostics_limit_bytes);
        diagnostics
    }
}
