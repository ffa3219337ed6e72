//! The reports of all applications that pass a filter, a few in each turn.

use std::ops::Bound;

use ironwool_model::{ApplicationAccess, ApplicationFilter, ApplicationId, ListScope, User};

use super::{Application, ApplicationView};
use crate::Cluster;

/// How many applications one turn of a listing reports, so that a long one delays nobody.
const PAGE_SIZE: usize = 48;
/// How many applications one turn looks at.
const MAX_SCANNED: usize = 1024;

/// A part of a listing.
#[derive(Debug)]
pub struct Page {
    pub applications: Vec<ApplicationView>,
    /// Where the listing goes on, unless this is its end.
    pub resume_after: Option<ApplicationId>,
}

impl Cluster {
    /// The next applications, by id, that pass the filter. Its limit is the caller's to apply.
    pub fn applications(
        &self,
        user: &User,
        filter: &ApplicationFilter,
        after: Option<ApplicationId>,
    ) -> Page {
        let queues = Vec::from_iter(
            filter.queues.iter().map(|name| self.path_of_queue(name).unwrap_or(name.as_str())),
        );
        let mut applications = Vec::new();
        let resume_after = self.scan_applications(after, |application| {
            let record = &application.history().record;
            let in_scope = || match filter.scope {
                ListScope::All => self.is_listed_for(user, record),
                ListScope::Viewable => self.may(user, ApplicationAccess::View, record),
                ListScope::Own => user.name == record.user,
            };
            if passes(application, filter, &queues) && in_scope() {
                applications.push(self.view(user, application));
            }
            applications.len() < PAGE_SIZE
        });
        Page { applications, resume_after }
    }

    /// Shows the next applications, by id, while `more` says so, and says where to go on.
    pub(super) fn scan_applications(
        &self,
        after: Option<ApplicationId>,
        mut more: impl FnMut(&Application) -> bool,
    ) -> Option<ApplicationId> {
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        let mut rest = self.applications.all.range((start, Bound::Unbounded)).zip(1..);
        let last =
            rest.find(|((_, application), count)| !more(application) || *count == MAX_SCANNED);
        last.map(|((id, _), _)| *id)
    }
}

/// `queues` holds the paths of the filter's queues.
fn passes(application: &Application, filter: &ApplicationFilter, queues: &[&str]) -> bool {
    fn any_or_none<T>(all: impl IntoIterator<Item = T>, passes: impl Fn(T) -> bool) -> bool {
        let mut all = all.into_iter().peekable();
        all.peek().is_none() || all.any(passes)
    }
    let record = &application.history().record;
    let finished = record.outcome.as_ref().map(|outcome| outcome.finished).unwrap_or_default();
    // As in Apache, a parent queue matches only what is still in the queues below it.
    let is_in = |queue: &&str| match record.queue.strip_prefix(queue) {
        Some(rest) => rest.is_empty() || rest.starts_with('.') && application.live().is_some(),
        None => false,
    };
    any_or_none(queues, is_in)
        && any_or_none(&filter.types, |kind| kind.eq_ignore_ascii_case(&record.application_type))
        && any_or_none(&filter.states, |state| *state == application.state())
        && any_or_none(&filter.users, |user| *user == record.user)
        && any_or_none(&filter.tags, |tag| record.tags.contains(tag))
        && any_or_none(&filter.name, |name| *name == record.name)
        && any_or_none(&filter.started, |span| span.contains(&record.submitted))
        && any_or_none(&filter.finished, |span| span.contains(&finished))
}
