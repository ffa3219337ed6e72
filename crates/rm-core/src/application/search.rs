//! Finding and ranking applications, a few at a time. No report is made of any, which is what
//! keeps a search through very many cheap.

use std::collections::BTreeSet;
use std::fmt::Write;

use ironwool_model::{ApplicationAccess, ApplicationId, ApplicationState, FinalStatus, User};

use super::{Application, Phase};
use crate::Cluster;

/// A turn also ends once it has looked through so much text, since a name may be long.
const MAX_SCANNED_BYTES: usize = 256 << 10;
/// How much of a text decides its rank.
const RANKED_CHARS: usize = 64;

/// Which applications are wanted, and by what they are ranked. Every part must hold.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// In lower case. Each must occur in the id, name, user, queue, type or tags.
    pub words: Vec<String>,
    /// None stands for all.
    pub states: BTreeSet<ApplicationState>,
    pub final_status: Option<FinalStatus>,
    pub user: Option<String>,
    /// A queue, with all below it.
    pub queue: Option<String>,
    pub application_type: Option<String>,
    pub tag: Option<String>,
    /// Only those whose master does not run yet, or has requests that are not met.
    pub waiting: bool,
    pub sort_by: SortBy,
}

/// What ranks an application. Its id breaks ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SortBy {
    #[default]
    Id,
    Name,
    User,
    Queue,
    Type,
    State,
    Priority,
    Progress,
    Submitted,
    Finished,
    Elapsed,
    Containers,
    Memory,
    Vcores,
}

/// An application that was found. Hits compare by their rank.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    rank: Rank,
    pub id: ApplicationId,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Number(i64),
    Text(Box<str>),
}

/// A part of a search.
#[derive(Debug, Default)]
pub struct Matches {
    pub hits: Vec<Hit>,
    /// How many applications were looked at.
    pub scanned: usize,
    /// The state and the final status of each that passed every test but of these two.
    pub states: Vec<(ApplicationState, FinalStatus)>,
    /// Where the search goes on, unless this is its end.
    pub resume_after: Option<ApplicationId>,
}

/// What anybody may know of an application, and what its watchers are told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub id: ApplicationId,
    pub name: String,
    pub user: String,
    pub queue: String,
    pub state: ApplicationState,
    pub final_status: FinalStatus,
    pub priority: i32,
    /// The number of its latest attempt.
    pub attempt: Option<i32>,
}

impl Cluster {
    /// The next part of a search.
    pub fn search(&self, user: &User, search: &Search, after: Option<ApplicationId>) -> Matches {
        let queue = search.queue.as_deref().map(|name| self.path_of_queue(name).unwrap_or(name));
        let (mut matches, mut text, mut bytes) = (Matches::default(), String::new(), 0);
        let resume_after = self.scan_applications(after, |application| {
            matches.scanned += 1;
            self.journal.rely_on(application.history().stored_in);
            if passes(application, search, queue)
                && self.is_listed_for(user, &application.history().record)
                && (!search.waiting || self.is_waiting(application))
                && has_words(application, &search.words, &mut text)
            {
                let (id, state) = (application.history().record.id, application.state());
                let status = final_status(application);
                matches.states.push((state, status));
                if (search.states.is_empty() || search.states.contains(&state))
                    && search.final_status.is_none_or(|wanted| wanted == status)
                {
                    matches
                        .hits
                        .push(Hit { rank: self.rank(user, application, search.sort_by), id });
                }
            }
            bytes += text.len();
            text.clear();
            bytes < MAX_SCANNED_BYTES
        });
        Matches { resume_after, ..matches }
    }

    /// `None` for an application that listings leave out.
    pub fn status(&self, id: ApplicationId) -> Option<Status> {
        let application = self.applications.all.get(&id)?;
        self.journal.rely_on(application.history().stored_in);
        let record = &application.history().record;
        Some(Status {
            id,
            name: record.name.clone(),
            user: record.user.clone(),
            queue: record.queue.clone(),
            state: application.state(),
            final_status: final_status(application),
            priority: record.priority,
            attempt: application.attempts().next_back().map(|attempt| attempt.id.number),
        })
    }

    fn is_waiting(&self, application: &Application) -> bool {
        application.live().is_some_and(|live| match live.phase {
            Phase::BackingOff | Phase::Scheduled | Phase::Allocated | Phase::Launched => true,
            Phase::Running(_) => self.scheduler.is_waiting(live.key),
            Phase::Finishing(_) => false,
        })
    }

    fn rank(&self, user: &User, application: &Application, by: SortBy) -> Rank {
        let record = &application.history().record;
        let text = |text: &str| {
            Rank::Text(text.chars().take(RANKED_CHARS).flat_map(char::to_lowercase).collect())
        };
        let finished = record.outcome.as_ref().map(|outcome| outcome.finished);
        // The order must not give away what a report would withhold.
        let usage = || {
            let live =
                application.live().filter(|_| self.may(user, ApplicationAccess::View, record));
            live.map(|live| self.scheduler.application_usage(live.key)).unwrap_or_default()
        };
        Rank::Number(match by {
            SortBy::Name => return text(&record.name),
            SortBy::User => return text(&record.user),
            SortBy::Queue => return text(&record.queue),
            SortBy::Type => return text(&record.application_type),
            SortBy::Id => 0,
            SortBy::State => application.state() as i64,
            SortBy::Priority => record.priority.into(),
            SortBy::Progress => {
                let latest = application.attempts().next_back().map_or(0.0, |it| it.progress);
                (finished.map_or(latest, |_| 1.0) * 1e6) as i64
            }
            SortBy::Submitted => record.submitted.0,
            SortBy::Finished => finished.map_or(i64::MAX, |time| time.0),
            SortBy::Elapsed => {
                finished.unwrap_or(self.now.wall).0.saturating_sub(record.submitted.0)
            }
            SortBy::Containers => usage().used_containers.into(),
            SortBy::Memory => usage().used.memory_mb,
            SortBy::Vcores => usage().used.vcores,
        })
    }
}

fn final_status(application: &Application) -> FinalStatus {
    application.history().record.outcome.as_ref().map(|end| end.status).unwrap_or_default()
}

/// `queue` is the path of the search's queue.
fn passes(application: &Application, search: &Search, queue: Option<&str>) -> bool {
    let record = &application.history().record;
    let is_in = |queue| {
        record
            .queue
            .strip_prefix(queue)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let is_type = |kind: &String| kind.eq_ignore_ascii_case(&record.application_type);
    queue.is_none_or(is_in)
        && search.user.as_ref().is_none_or(|user| *user == record.user)
        && search.application_type.as_ref().is_none_or(is_type)
        && search.tag.as_ref().is_none_or(|tag| record.tags.contains(tag))
}

/// `text` is empty, and is left with what was looked through.
fn has_words(application: &Application, words: &[String], text: &mut String) -> bool {
    if words.is_empty() {
        return true;
    }
    let record = &application.history().record;
    let _infallible = write!(text, "{}", record.id);
    let fields = [&record.name, &record.user, &record.queue, &record.application_type];
    text.extend(fields.into_iter().chain(&record.tags).flat_map(|field| [" ", field.as_str()]));
    match text.is_ascii() {
        true => text.make_ascii_lowercase(),
        false => *text = text.to_lowercase(),
    }
    words.iter().all(|word| text.contains(word.as_str()))
}
