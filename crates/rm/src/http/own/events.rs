//! A stream of server-sent events, to watch in place of polling.

use std::convert::Infallible;
use std::fmt::Write;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use ironwool_model::ApplicationId;
use ironwool_web::{Caller, Query, WebError};
use tokio::sync::watch;

use super::feed::{Event, Feed, Log, Seat};
use crate::desk::Desk;

/// A silent stream says something this often, so that proxies keep it and a dead peer is noticed.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const MAX_PIECE_BYTES: usize = 64 << 10;

/// One stream: what it wants, and how far it has come.
#[derive(Debug)]
struct Watcher {
    applications: bool,
    nodes: bool,
    only: Option<ApplicationId>,
    /// Where the site hides applications from this user, it hears of its own alone.
    owner: Option<String>,
    /// The number of the latest event that it has passed. `None` if that was in another run.
    position: Option<u64>,
}

pub(super) async fn watch(
    State((feed, desk)): State<(Feed, Desk)>,
    caller: Caller,
    headers: HeaderMap,
    query: Query,
) -> Result<impl IntoResponse, WebError> {
    let mut watcher = Watcher::read(&query)?;
    if let Some(overseers) =
        desk.gate.overseers().filter(|_| desk.settings.access.lists_only_viewable)
    {
        let user = desk.gate.user(&caller.user).await;
        watcher.owner = (!overseers.admits(&user)).then(|| caller.user.clone());
    }
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok());
    let resumed = resumed.or(query.get("after")).map(parse_id).transpose()?;
    let seat = feed.seat(Seat { user: caller.user, address: caller.address.ip() });
    let seat = seat.map_err(|why| WebError::with_status(StatusCode::SERVICE_UNAVAILABLE, why))?;
    let log = feed.log().await?;
    let greeting = watcher.begin(&log.borrow(), resumed);
    let rest = stream::unfold((watcher, log, seat), |(mut watcher, mut log, seat)| async move {
        Some((watcher.next_piece(&mut log).await?, (watcher, log, seat)))
    });
    let body = Body::from_stream(stream::iter([greeting]).chain(rest).map(Ok::<_, Infallible>));
    Ok(([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-store")], body))
}

fn parse_id(id: &str) -> Result<(i64, u64), WebError> {
    let parts =
        id.split_once('-').and_then(|(run, number)| run.parse().ok().zip(number.parse().ok()));
    parts.ok_or_else(|| WebError::bad_request(format!("{id:?} is not the id of an event")))
}

impl Watcher {
    fn read(query: &Query) -> Result<Self, WebError> {
        let kinds = Vec::from_iter(query.items("kinds"));
        if let Some(kind) = kinds.iter().find(|kind| !["application", "node"].contains(kind)) {
            let why = format!("Bad kinds: {kind:?} is neither application nor node");
            return Err(WebError::bad_request(why));
        }
        let only = query.parsed("application")?;
        Ok(Self {
            applications: kinds.is_empty() || kinds.contains(&"application"),
            nodes: kinds.is_empty() && only.is_none() || kinds.contains(&"node"),
            only,
            owner: None,
            position: None,
        })
    }

    /// Takes its place in the log, and gives the first event.
    fn begin(&mut self, log: &Log, resumed: Option<(i64, u64)>) -> String {
        let (run, number) = resumed.unwrap_or((log.run, log.last));
        self.position = (run == log.run).then_some(number);
        format!("id: {run}-{number}\nevent: ready\ndata: {{}}\n\n")
    }

    /// `None` once the term has ended.
    async fn next_piece(&mut self, log: &mut watch::Receiver<Log>) -> Option<String> {
        let deadline = tokio::time::Instant::now() + KEEP_ALIVE;
        loop {
            let piece = self.catch_up(&log.borrow_and_update());
            if !piece.is_empty() {
                return Some(piece);
            }
            match tokio::time::timeout_at(deadline, log.changed()).await {
                Ok(changed) => changed.ok()?,
                Err(_) => return Some(":\n\n".to_owned()),
            }
        }
    }

    fn catch_up(&mut self, log: &Log) -> String {
        let Some(unseen) = self.position.and_then(|position| log.after(position)) else {
            self.position = Some(log.last);
            return format!("id: {}-{}\nevent: reset\ndata: {{}}\n\n", log.run, log.last);
        };
        let mut piece = String::new();
        for (number, event) in unseen {
            self.position = Some(number);
            if let Some(kind) = self.kind_if_wanted(event) {
                let (run, data) = (log.run, &event.data);
                let _infallible =
                    write!(piece, "id: {run}-{number}\nevent: {kind}\ndata: {data}\n\n");
            }
            if piece.len() >= MAX_PIECE_BYTES {
                break;
            }
        }
        piece
    }

    fn kind_if_wanted(&self, event: &Event) -> Option<&'static str> {
        match event.application {
            Some(_) if self.owner.is_some() && self.owner != event.owner => None,
            Some(id) => (self.applications && self.only.is_none_or(|only| only == id))
                .then_some("application"),
            None => self.nodes.then_some("node"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_of(count: usize) -> Log {
        let mut log = Log::default();
        (0..count)
            .for_each(|_| log.push(Event { application: None, owner: None, data: "{}".into() }));
        log
    }

    fn first_piece(log: &Log, query: &str, resumed: Option<(i64, u64)>) -> String {
        let mut watcher = Watcher::read(&Query::new(query)).unwrap();
        watcher.begin(log, resumed);
        watcher.catch_up(log)
    }

    #[test]
    fn a_watcher_goes_on_after_the_event_that_it_names() {
        let log = log_of(5000);
        assert_eq!(first_piece(&log, "", None), "");
        assert_eq!(first_piece(&log, "", Some((0, 4999))), "id: 0-5000\nevent: node\ndata: {}\n\n");
        assert!(first_piece(&log, "", Some((0, 904))).starts_with("id: 0-905\nevent: node"));
        assert_eq!(first_piece(&log, "kinds=application", Some((0, 4999))), "");
    }

    #[test]
    fn a_watcher_that_has_missed_anything_is_told_so() {
        let mut log = log_of(5000);
        for resumed in [(0, 903), (7, 4999), (0, 5001), (0, u64::MAX)] {
            assert_eq!(
                first_piece(&log, "", Some(resumed)),
                "id: 0-5000\nevent: reset\ndata: {}\n\n"
            );
        }
        log.skip();
        assert!(first_piece(&log, "", Some((0, 5000))).contains("event: reset"));
    }
}
