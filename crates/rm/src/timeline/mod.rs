//! Tells Apache's timeline server of applications. Nothing ever waits for it: what does not fit into
//! the queue is dropped, and counted in the log.

mod entities;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ironwool_delegation::Issuers;
use ironwool_rm_core::{HistoryScope, Milestone};
use ironwool_settings::{RenewerSettings, TimelineSettings};
use serde_json::{Value, json};
use tokio::sync::mpsc;

const QUEUE_LENGTH: usize = 20_000;
/// Containers leave this much of the queue to applications and attempts, which matter more.
const RESERVE: usize = QUEUE_LENGTH / 2;
/// So that a full queue stays small.
const MAX_DIAGNOSTICS_BYTES: usize = 16 << 10;
const MILESTONES_PER_POST: usize = 200;

/// The queue's near end. Its task stops once this is dropped and the queue is empty.
pub(crate) struct Publisher {
    queue: mpsc::Sender<Box<Milestone>>,
    dropped: Arc<AtomicUsize>,
}

pub(crate) fn scope(settings: &RenewerSettings) -> Option<HistoryScope> {
    settings.issuers.timeline.as_ref().filter(|_| settings.publishes)?;
    Some(if settings.publishes_tasks { HistoryScope::AllContainers } else { HistoryScope::Masters })
}

impl Publisher {
    pub(crate) fn start(server: Issuers, settings: TimelineSettings) -> Self {
        let ((queue, waiting), dropped) = (mpsc::channel(QUEUE_LENGTH), Arc::default());
        tokio::spawn(deliver(waiting, Arc::clone(&dropped), server, settings));
        Self { queue, dropped }
    }

    pub(crate) fn publish(&self, mut milestone: Milestone) {
        if let Some(diagnostics) = diagnostics_of(&mut milestone) {
            ironwool_model::keep_tail(diagnostics, MAX_DIAGNOSTICS_BYTES);
        }
        let must_yield =
            matches!(milestone, Milestone::ContainerEnded(_)) && self.queue.capacity() <= RESERVE;
        if must_yield || self.queue.try_send(Box::new(milestone)).is_err() {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

fn diagnostics_of(milestone: &mut Milestone) -> Option<&mut String> {
    match milestone {
        Milestone::Submitted { report, .. }
        | Milestone::Changed(report, _)
        | Milestone::Ended(report) => Some(&mut report.diagnostics),
        Milestone::MasterRegistered(report, _) | Milestone::AttemptEnded(report, _) => {
            Some(&mut report.diagnostics)
        }
        Milestone::ContainerEnded(report) => report.diagnostics.as_mut(),
        Milestone::Launched(..) => None,
    }
}

async fn deliver(
    mut waiting: mpsc::Receiver<Box<Milestone>>,
    dropped: Arc<AtomicUsize>,
    server: Issuers,
    settings: TimelineSettings,
) {
    let mut taken = Vec::new();
    while waiting.recv_many(&mut taken, MILESTONES_PER_POST).await > 0 {
        let (count, all) = (taken.len(), taken.drain(..).flat_map(|it| entities::entities(*it)));
        let document = json!({ "entities": Value::from_iter(all) });
        let mut retries = 0;
        let outcome = loop {
            let error = match server.post_entities(&document).await {
                Err(error) if !error.is_refusal() && !waiting.is_closed() => error,
                outcome => break outcome,
            };
            if settings.max_retries.is_some_and(|limit| retries >= limit) {
                break Err(error);
            } else if retries == 0 {
                tracing::warn!(target: "timeline", "trying again: {error}");
            }
            retries = retries.saturating_add(1);
            tokio::time::sleep(settings.retry_interval).await;
        };
        match outcome {
            Ok(0) => {}
            Ok(refused) => {
                tracing::warn!(target: "timeline", "the server refused {refused} entities")
            }
            Err(error) => tracing::warn!(target: "timeline", "{count} events are lost: {error}"),
        }
        if let count @ 1.. = dropped.swap(0, Ordering::Relaxed) {
            tracing::warn!(target: "timeline", "{count} events are lost: the queue was full");
        }
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::{ApplicationId, ApplicationReport, ContainerReport, Timestamp};

    use super::*;

    #[test]
    fn long_diagnostics_are_cut_before_they_wait_in_the_queue() {
        let (queue, mut waiting) = mpsc::channel(1);
        let publisher = Publisher { queue, dropped: Arc::default() };
        let diagnostics = "x".repeat(1 << 20) + "the cause";
        publisher
            .publish(Milestone::Ended(ApplicationReport { diagnostics, ..Default::default() }));
        let Milestone::Ended(report) = *waiting.try_recv().unwrap() else { panic!("no end") };
        assert!(report.diagnostics.capacity() <= MAX_DIAGNOSTICS_BYTES);
        assert!(report.diagnostics.ends_with("the cause"));
    }

    #[test]
    fn a_queue_that_nobody_empties_drops_containers_first_and_never_blocks() {
        let (queue, waiting) = mpsc::channel(QUEUE_LENGTH);
        let publisher = Publisher { queue, dropped: Arc::default() };
        let fill = |milestone: Milestone| {
            (0..QUEUE_LENGTH).for_each(|_| publisher.publish(milestone.clone()));
            (waiting.len(), publisher.dropped.load(Ordering::Relaxed))
        };
        assert_eq!(fill(Milestone::ContainerEnded(ContainerReport::default())), (RESERVE, RESERVE));
        let launched = Milestone::Launched(ApplicationId::default(), Timestamp(1));
        assert_eq!(fill(launched), (QUEUE_LENGTH, QUEUE_LENGTH));
    }
}
