//! The long polls under way.

use std::collections::HashMap;

use ironwool_rm_core::Topic;
use tokio::sync::oneshot;

const FIRST_SWEEP_AT: usize = 64;

#[derive(Default)]
pub(super) struct Waiters {
    by_topic: HashMap<Topic, Vec<oneshot::Sender<()>>>,
    /// How many topics the last sweep has left.
    swept_to: usize,
}

impl Waiters {
    /// The receiver ends at the next change under this topic.
    pub(super) fn add(&mut self, topic: Topic) -> oneshot::Receiver<()> {
        // Some topics never change again, such as an application in the archive.
        if self.by_topic.len() >= FIRST_SWEEP_AT.max(2 * self.swept_to) {
            self.by_topic.retain(|_, waiters| waiters.iter().any(|waiter| !waiter.is_closed()));
            self.swept_to = self.by_topic.len();
        }
        let (waiter, change) = oneshot::channel();
        let waiters = self.by_topic.entry(topic).or_default();
        waiters.retain(|earlier| !earlier.is_closed());
        waiters.push(waiter);
        change
    }

    /// A dropped sender wakes its waiter.
    pub(super) fn wake(&mut self, topic: &Topic) {
        self.by_topic.remove(topic);
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::ApplicationId;
    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;

    #[test]
    fn polls_that_have_timed_out_leave_nothing_behind_and_others_wait_on() {
        let topic = |number| Topic::Application(ApplicationId { cluster_timestamp: 1, number });
        let mut waiters = Waiters::default();
        let mut patient = waiters.add(topic(0));
        (1..1000).for_each(|number| drop(waiters.add(topic(number))));
        assert!(waiters.by_topic.len() <= FIRST_SWEEP_AT);
        assert_eq!(patient.try_recv(), Err(TryRecvError::Empty));
        waiters.wake(&topic(0));
        assert_eq!(patient.try_recv(), Err(TryRecvError::Closed));
    }
}
