//! Searching, sorting and paging through applications.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::Path;
use ironwool_model::{ApplicationId, ApplicationState, Refusal, User};
use ironwool_rm_core::{ApplicationView, Cluster, Hit, Search, SortBy};
use ironwool_web::{JsonReply, Query, WebError, parse};
use ironwool_wire::rest::{
    ApplicationPage, ApplicationRow, ExplanationInfo, WaitingPage, WaitingRow,
};

use crate::desk::{Desk, Visit};
use crate::event_loop::stopping;
use crate::http::State;
use crate::http::filter::states;

const MAX_WORDS: usize = 8;
/// How many rows one turn of the core reports.
const ROWS_PER_TURN: usize = 32;
/// While no more hits than this are wanted, the others are dropped as the search goes.
const MAX_PRUNED: usize = 4096;

const SORTS: [(&str, SortBy); 14] = [
    ("id", SortBy::Id),
    ("name", SortBy::Name),
    ("user", SortBy::User),
    ("queue", SortBy::Queue),
    ("type", SortBy::Type),
    ("state", SortBy::State),
    ("priority", SortBy::Priority),
    ("progress", SortBy::Progress),
    ("submitted", SortBy::Submitted),
    ("finished", SortBy::Finished),
    ("elapsed", SortBy::Elapsed),
    ("containers", SortBy::Containers),
    ("memory", SortBy::Memory),
    ("vcores", SortBy::Vcores),
];

/// The part of the ranked hits that is wanted.
#[derive(Clone, Copy)]
struct Window {
    descending: bool,
    offset: usize,
    limit: usize,
}

#[derive(Default)]
struct Found {
    total: usize,
    matched: usize,
    states: BTreeMap<ApplicationState, usize>,
    outcomes: BTreeMap<&'static str, usize>,
    ids: Vec<ApplicationId>,
}

pub(super) async fn list(
    desk: State,
    visit: Visit,
    query: Query,
) -> Result<JsonReply<ApplicationPage>, WebError> {
    use ApplicationState::{Accepted, Failed, Finished, Killed, Running};
    let sort_by = choice(&query, "sort", &SORTS)?.unwrap_or_default();
    let descending = choice(&query, "order", &[("asc", false), ("desc", true)])?.unwrap_or(true);
    let window = Window { descending, ..Window::read(&query, 50, 1000)? };
    let found =
        find(&desk, &visit, Search { sort_by, ..read_search(&desk, &query)? }, window).await?;
    let count = |state: ApplicationState| (state.name(), *found.states.get(&state).unwrap_or(&0));
    let describe = |cluster: &Cluster, user: &User, id| cluster.application_view(user, id).map(row);
    Ok(JsonReply(ApplicationPage {
        total: found.total,
        matched: found.matched,
        offset: window.offset,
        states: [Accepted, Running, Finished, Failed, Killed].map(count).into(),
        outcomes: found.outcomes,
        applications: rows(&desk, &visit, &found.ids, describe).await?,
    }))
}

pub(super) async fn waiting(
    desk: State,
    visit: Visit,
    query: Query,
) -> Result<JsonReply<WaitingPage>, WebError> {
    let search = Search { waiting: true, ..read_search(&desk, &query)? };
    let found = find(&desk, &visit, search, Window::read(&query, 20, 100)?).await?;
    let describe = |cluster: &Cluster, user: &User, id| {
        let application = row(cluster.application_view(user, id)?);
        Ok(WaitingRow { application, why: cluster.explain(user, id).ok().map(Into::into) })
    };
    let applications = rows(&desk, &visit, &found.ids, describe).await?;
    Ok(JsonReply(WaitingPage { matched: found.matched, applications }))
}

/// How many applications of one type, or of all, are in each state.
pub(in crate::http) async fn count_by_state(
    desk: &Desk,
    visit: &Visit,
    application_type: Option<String>,
) -> Result<BTreeMap<ApplicationState, usize>, Refusal> {
    let none = Window { descending: false, offset: 0, limit: 0 };
    Ok(find(desk, visit, Search { application_type, ..Search::default() }, none).await?.states)
}

pub(super) async fn one(
    visit: Visit,
    Path(id): Path<String>,
) -> Result<JsonReply<ApplicationRow>, WebError> {
    let id = parse(&id)?;
    Ok(JsonReply(row(visit.call(move |cluster, user| cluster.application_view(user, id)).await?)))
}

pub(super) async fn why(
    visit: Visit,
    Path(id): Path<String>,
) -> Result<JsonReply<ExplanationInfo>, WebError> {
    let id = parse(&id)?;
    Ok(JsonReply(visit.call(move |cluster, user| cluster.explain(user, id)).await?.into()))
}

fn row(view: ApplicationView) -> ApplicationRow {
    ApplicationRow::new(view.report, view.may_view, SystemTime::now().into())
}

fn read_search(desk: &Desk, query: &Query) -> Result<Search, WebError> {
    let words = query.get("search").unwrap_or_default().split_whitespace();
    let words = Vec::from_iter(words.map(str::to_lowercase));
    if words.len() > MAX_WORDS {
        return Err(WebError::bad_request(format!("A search takes {MAX_WORDS} words at most")));
    }
    let text = |name| query.get(name).map(str::to_owned);
    Ok(Search {
        words,
        states: states(query.items("states"))?,
        final_status: query.parsed("finalStatus")?,
        user: text("user"),
        queue: text("queue"),
        application_type: text("type"),
        tag: text("tag")
            .map(|tag| if desk.settings.lowercase_tags { tag.to_lowercase() } else { tag }),
        ..Search::default()
    })
}

fn choice<T: Copy>(
    query: &Query,
    name: &'static str,
    choices: &[(&str, T)],
) -> Result<Option<T>, WebError> {
    let Some(given) = query.get(name) else { return Ok(None) };
    let chosen = choices.iter().find(|(word, _)| *word == given).ok_or_else(|| {
        let words = Vec::from_iter(choices.iter().map(|(word, _)| *word)).join(", ");
        WebError::bad_request(format!("Bad {name}={given:?}: it is not one of {words}"))
    });
    Ok(Some(chosen?.1))
}

impl Window {
    fn read(query: &Query, default_limit: usize, max_limit: usize) -> Result<Self, WebError> {
        let limit = query.parsed("limit")?.unwrap_or(default_limit);
        if limit > max_limit {
            return Err(WebError::bad_request(format!("The limit is {max_limit} at most")));
        }
        Ok(Self { descending: false, offset: query.parsed("offset")?.unwrap_or(0), limit })
    }

    fn end(self) -> usize {
        self.offset.saturating_add(self.limit)
    }

    fn compare(self, one: &Hit, other: &Hit) -> std::cmp::Ordering {
        if self.descending { other.cmp(one) } else { one.cmp(other) }
    }

    /// Drops the hits that rank behind the window.
    fn prune(self, hits: &mut Vec<Hit>) {
        if hits.len() > self.end() {
            hits.select_nth_unstable_by(self.end(), |one, other| self.compare(one, other));
            hits.truncate(self.end());
        }
    }

    fn select(self, mut hits: Vec<Hit>) -> Vec<ApplicationId> {
        self.prune(&mut hits);
        hits.sort_unstable_by(|one, other| self.compare(one, other));
        hits.iter().skip(self.offset).map(|hit| hit.id).collect()
    }
}

async fn find(
    desk: &Desk,
    visit: &Visit,
    search: Search,
    window: Window,
) -> Result<Found, Refusal> {
    let final_status = search.final_status;
    let (search, mut found) = (Arc::new(search), Found::default());
    let (mut hits, mut after) = (Vec::new(), None);
    loop {
        let (_turn, search) = (desk.core.turn_for_page().await, search.clone());
        let part =
            visit.call(move |cluster, user| Ok(cluster.search(user, &search, after))).await?;
        found.total += part.scanned;
        found.matched += part.hits.len();
        for (state, status) in part.states {
            let outcome = if state.is_final() { status.name() } else { state.name() };
            *found.outcomes.entry(outcome).or_default() += 1;
            if final_status.is_none_or(|wanted| wanted == status) {
                *found.states.entry(state).or_default() += 1;
            }
        }
        hits.extend(part.hits);
        if window.end() <= MAX_PRUNED {
            window.prune(&mut hits);
        }
        after = part.resume_after;
        if after.is_none() {
            break;
        }
    }
    let ids = match hits.len() <= MAX_PRUNED {
        true => window.select(hits),
        false => tokio::task::spawn_blocking(move || window.select(hits))
            .await
            .map_err(|_| stopping())?,
    };
    Ok(Found { ids, ..found })
}

/// An application that has moved to the archive since it was found is left out.
async fn rows<T: Send + 'static>(
    desk: &Desk,
    visit: &Visit,
    ids: &[ApplicationId],
    describe: fn(&Cluster, &User, ApplicationId) -> Result<T, Refusal>,
) -> Result<Vec<T>, Refusal> {
    let mut rows = Vec::new();
    for ids in ids.chunks(ROWS_PER_TURN) {
        let (_turn, ids) = (desk.core.turn_for_page().await, ids.to_vec());
        let described = visit.call(move |cluster, user| {
            Ok(Vec::from_iter(ids.iter().filter_map(|id| describe(cluster, user, *id).ok())))
        });
        rows.extend(described.await?);
    }
    Ok(rows)
}
