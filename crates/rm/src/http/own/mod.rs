//! The routes under `/ironwool/v1` that report applications: search, reasons, and events.

mod events;
mod feed;
mod search;

use ironwool_model::Rule;
use ironwool_web::{About, Document, Table};
use ironwool_wire::rest::{ApplicationPage, ApplicationRow, ExplanationInfo, WaitingPage};

pub(super) use self::search::count_by_state;
use crate::desk::Desk;

/// The last two are not for the list of those that wait.
const SEARCH: &[(&str, &str)] = &[
    ("search", "Words that must all occur in the id, name, user, queue, type or tags"),
    ("states", "Only those in these states"),
    ("finalStatus", "Only those with this final status"),
    ("user", "Only this user's"),
    ("queue", "Only those in this queue, or below it"),
    ("type", "Only those of this type"),
    ("tag", "Only those with this tag"),
    ("offset", "How many to skip"),
    ("limit", "How many to give"),
    (
        "sort",
        "id, name, user, queue, type, state, priority, progress, submitted, finished, elapsed, \
         containers, memory or vcores",
    ),
    ("order", "asc or desc"),
];

const EVENTS: &[(&str, &str)] = &[
    ("kinds", "application, node, or both"),
    ("application", "Only the events of this application"),
    ("after", "The id of the last event seen, as in the header Last-Event-ID"),
];

pub(super) fn routes(desk: &Desk) -> Table {
    let unsorted = &SEARCH[..SEARCH.len() - 2];
    let reports = Table::new()
        .get("/applications", Rule::Read, search::list)
        .about(
            About::new("One page of a search")
                .query(SEARCH)
                .gives(Document::json::<ApplicationPage>()),
        )
        .get("/applications/{id}", Rule::Read, search::one)
        .about(About::new("One application").gives(Document::json::<ApplicationRow>()))
        .get("/applications/{id}/why", Rule::View, search::why)
        .about(
            About::new("What it waits for, or how it ended")
                .gives(Document::json::<ExplanationInfo>()),
        )
        .get("/waiting", Rule::Read, search::waiting)
        .about(
            About::new("The applications that wait, and why")
                .query(unsorted)
                .gives(Document::json::<WaitingPage>()),
        )
        .with_state(desk.clone());
    let events = Table::new()
        .get("/events", Rule::Read, events::watch)
        .about(About::new("Changes, as they happen").query(EVENTS).gives_plain("text/event-stream"))
        .with_state((feed::Feed::new(desk.core.clone()), desk.clone()));
    Table::new().nest("/ironwool/v1", reports.merge(events))
}
