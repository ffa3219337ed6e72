//! The containers whose output is on its way to the console.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ironwool_client::LogClient;
use ironwool_client::model::ContainerId;
use tokio::task::JoinSet;

use super::relay::{Log, Relays};
use crate::Console;
use crate::console::Channel;

/// With so many ended containers unread, the journal waits.
const MAX_BACKLOG: usize = 64;

#[derive(Debug)]
pub(super) struct Output {
    relays: Arc<Relays>,
    tasks: JoinSet<(ContainerId, ironwool_client::Result<()>)>,
    /// A container stays here until it has ended and its logs are read.
    containers: BTreeMap<ContainerId, Followed>,
    backlog: usize,
    incomplete: u32,
    first_gap: Option<String>,
}

#[derive(Debug)]
struct Followed {
    index: u32,
    state: State,
    has_ended: Arc<AtomicBool>,
    is_reading: bool,
    error: Option<ironwool_client::Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Running,
    Ended,
    /// Its logs may have gone with its node, and its index runs again or has failed anyway.
    Lost,
}

impl Output {
    pub(super) fn new(logs: LogClient, console: Console) -> Self {
        Self {
            relays: Arc::new(Relays::new(logs, console)),
            tasks: JoinSet::new(),
            containers: BTreeMap::new(),
            backlog: 0,
            incomplete: 0,
            first_gap: None,
        }
    }

    pub(super) fn running(&self) -> usize {
        self.containers.len() - self.backlog
    }

    pub(super) fn has_room(&self) -> bool {
        self.backlog < MAX_BACKLOG
    }

    pub(super) fn is_reading(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// A container that outlived its master is told of twice, and read once.
    pub(super) fn started(&mut self, index: u32, container: ContainerId, node: &str) {
        if self.containers.contains_key(&container) {
            return;
        }
        let (node, has_ended) = (Arc::<str>::from(node), Arc::<AtomicBool>::default());
        let [stdout, stderr] = [Channel::Stdout, Channel::Stderr].map(|channel| Log {
            node: node.clone(),
            container,
            channel,
            has_ended: has_ended.clone(),
        });
        let relays = self.relays.clone();
        self.tasks.spawn(async move {
            let (stdout, stderr) = tokio::join!(relays.relay(stdout), relays.relay(stderr));
            (container, stdout.and(stderr))
        });
        let followed =
            Followed { index, state: State::Running, has_ended, is_reading: true, error: None };
        self.containers.insert(container, followed);
    }

    pub(super) fn ended(&mut self, container: ContainerId, was_lost: bool) {
        if let Some(followed) = self.containers.get_mut(&container)
            && followed.state == State::Running
        {
            followed.state = if was_lost { State::Lost } else { State::Ended };
            followed.has_ended.store(true, Ordering::Relaxed);
            self.backlog += 1;
            self.forget_if_over(container);
        }
    }

    /// No journal will tell of the containers that still run: their application ends.
    pub(super) fn abandon_the_running(&mut self) {
        for container in Vec::from_iter(self.containers.keys().copied()) {
            self.ended(container, true);
        }
    }

    /// Waits until one more container's logs are read. Nothing is lost if the call is cancelled.
    pub(super) async fn read_one(&mut self) {
        if let Some(Ok((container, outcome))) = self.tasks.join_next().await
            && let Some(followed) = self.containers.get_mut(&container)
        {
            (followed.is_reading, followed.error) = (false, outcome.err());
            self.forget_if_over(container);
        }
    }

    /// Says whose output could not be read to its end, if anyone's.
    pub(super) fn gaps(&self) -> Option<String> {
        let first = self.first_gap.as_ref()?;
        Some(match self.incomplete - 1 {
            0 => first.clone(),
            others => format!("{first} (and so is that of {others} more)"),
        })
    }

    fn forget_if_over(&mut self, container: ContainerId) {
        let is_over = |one: &Followed| !one.is_reading && one.state != State::Running;
        if !self.containers.get(&container).is_some_and(is_over) {
            return;
        }
        self.backlog -= 1;
        if let Some(Followed { index, state: State::Ended, error: Some(error), .. }) =
            self.containers.remove(&container)
        {
            self.incomplete += 1;
            let gap = || format!("the output of index {index} is incomplete: {error}");
            self.first_gap.get_or_insert_with(gap);
        }
    }
}
