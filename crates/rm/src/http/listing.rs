//! Apache's list of applications, which many tools fetch whole and often.
//!
//! It is sent as it is made, a page at a time, so a caller costs one page of memory however slowly
//! it reads. All listings together have one page under way, so they take one thread at most, and
//! another call waits behind one page at most.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, VARY};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use ironwool_model::{ApplicationId, Refusal, RefusalKind};
use ironwool_web::{Form, ListWriter, Query, WebError};

use super::State;
use super::applications::app_info;
use super::cluster::no_queue;
use super::filter::Listing;
use crate::desk::Visit;
use crate::event_loop::CoreHandle;

/// How many of each application's unmet requests are shown.
const MAX_REQUESTS: usize = 20;

struct Lister {
    core: CoreHandle,
    visit: Visit,
    listing: Arc<Listing>,
    cluster_id: i64,
    /// Of the nodes' web servers.
    scheme: &'static str,
    writer: ListWriter,
    after: Option<ApplicationId>,
    /// How many more applications are wanted. None are once the list is closed.
    room: usize,
}

pub(super) async fn list(
    desk: State,
    visit: Visit,
    form: Form,
    query: Query,
) -> Result<impl IntoResponse, WebError> {
    let listing = Listing::new(&query, desk.settings.lowercase_tags)?;
    let queue = listing.filter.queues.first().cloned();
    let facts = desk.core.ask(|cluster| {
        (cluster.timestamp(), queue.filter(|name| cluster.path_of_queue(name).is_none()))
    });
    let cluster_id = match facts.await? {
        (_, Some(unknown)) => return Err(WebError::bad_request(no_queue(&unknown))),
        (cluster_id, None) => cluster_id,
    };
    let mut lister = Lister {
        scheme: desk.settings.http.scheme(),
        core: desk.core.clone(),
        visit,
        room: listing.limit,
        listing: Arc::new(listing),
        cluster_id,
        writer: ListWriter::new(form, "apps", "app"),
        after: None,
    };
    let first = lister.next_piece().await?;
    let body = if lister.room == 0 { Body::from(first) } else { lister.into_body(first) };
    Ok(([(CONTENT_TYPE, form.media_type()), (VARY, "accept")], body))
}

impl Lister {
    /// A failure on the way breaks the connection, so that no part is taken for the whole.
    fn into_body(self, first: Vec<u8>) -> Body {
        let rest = stream::try_unfold(self, |mut lister| async move {
            match lister.room {
                0 => Ok::<_, Refusal>(None),
                _ => Ok(Some((lister.next_piece().await?, lister))),
            }
        });
        Body::from_stream(stream::iter([Ok(first)]).chain(rest))
    }

    /// Reads on until there is an application to send, or the list ends.
    async fn next_piece(&mut self) -> Result<Vec<u8>, Refusal> {
        let room_before = self.room;
        while self.room == room_before {
            self.add_page().await?;
        }
        if self.room == 0 {
            self.writer.close();
        }
        Ok(self.writer.take_piece())
    }

    async fn add_page(&mut self) -> Result<(), Refusal> {
        let _turn = self.core.turn_for_page().await;
        let (listing, after) = (self.listing.clone(), self.after);
        let page = self.visit.call(move |cluster, user| {
            let page = cluster.applications(user, &listing.filter, after);
            let views = page.applications.into_iter().filter(|view| {
                listing.final_status.is_none_or(|status| status == view.report.final_status)
            });
            let each =
                views.map(|view| (listing.fields.demand(cluster, &view, MAX_REQUESTS), view));
            Ok((Vec::from_iter(each), page.resume_after))
        });
        let (applications, resume_after) = page.await?;
        for (demand, view) in applications.into_iter().take(self.room) {
            let info =
                self.listing.fields.apply(app_info(view, self.cluster_id, self.scheme), demand);
            let written = self.writer.push(&info);
            written.map_err(|error| RefusalKind::General.because(error.to_string()))?;
            self.room -= 1;
        }
        self.after = resume_after;
        if self.after.is_none() {
            self.room = 0;
        }
        Ok(())
    }
}
