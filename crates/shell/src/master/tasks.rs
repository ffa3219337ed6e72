//! Which indexes wait, run and are done. It holds nothing for an index that has not had its turn.

use std::collections::{BTreeMap, VecDeque};

use ironwool_client::model::ContainerId;

use super::endings::Failures;
use crate::journal::{Ending, Entry};

/// How often one index gets a new container after the cluster lost its last, or could not start it.
const MAX_REPLACEMENTS: u32 = 5;

#[derive(Debug, Default)]
pub(super) struct Tasks {
    count: u32,
    retries: u32,
    next_fresh: u32,
    /// These go before fresh indexes, which keeps them few.
    again: VecDeque<Task>,
    placed: BTreeMap<ContainerId, (Task, Stage)>,
    done: u32,
    failures: Failures,
}

#[derive(Clone, Copy, Debug, Default)]
struct Task {
    index: u32,
    failures: u32,
    losses: u32,
}

#[derive(Debug)]
enum Stage {
    Starting,
    /// The ResourceManager's news has overtaken the node's answer.
    EndedEarly(Ending),
    Running,
}

impl Tasks {
    pub(super) fn new(count: u32, retries: u32) -> Self {
        Self { count, retries, ..Self::default() }
    }

    /// How many indexes need a container.
    pub(super) fn waiting(&self) -> u32 {
        self.count - self.next_fresh + self.again.len() as u32
    }

    pub(super) fn progress(&self) -> f32 {
        self.done as f32 / self.count as f32
    }

    /// What failed, once every index is done.
    pub(super) fn verdict(&self) -> Option<Vec<String>> {
        (self.done == self.count).then(|| self.failures.lines(self.count))
    }

    /// Gives the container an index, if one waits.
    pub(super) fn place(&mut self, container: ContainerId) -> Option<u32> {
        let task = match self.again.pop_front() {
            Some(task) => task,
            None if self.next_fresh == self.count => return None,
            None => {
                self.next_fresh += 1;
                Task { index: self.next_fresh - 1, ..Task::default() }
            }
        };
        self.placed.insert(container, (task, Stage::Starting));
        Some(task.index)
    }

    /// The node has taken the container.
    pub(super) fn started(&mut self, container: ContainerId, node: String) -> Vec<Entry> {
        let Some((task, stage)) = self.placed.get_mut(&container) else { return Vec::new() };
        let mut entries = vec![Entry::Started { index: task.index, container, node }];
        if let Stage::EndedEarly(ending) = std::mem::replace(stage, Stage::Running) {
            entries.extend(self.settle(container, ending));
        }
        entries
    }

    pub(super) fn failed_to_start(&mut self, container: ContainerId, why: String) -> Option<Entry> {
        self.settle(container, Ending::Lost { why })
    }

    /// The end of a container that was given back, or that an earlier attempt had, means nothing.
    pub(super) fn ended(&mut self, container: ContainerId, ending: Ending) -> Option<Entry> {
        match self.placed.get_mut(&container)? {
            (_, Stage::Running) => self.settle(container, ending),
            (_, stage) => {
                *stage = Stage::EndedEarly(ending);
                None
            }
        }
    }

    fn settle(&mut self, container: ContainerId, ending: Ending) -> Option<Entry> {
        let (task @ Task { index, failures, losses }, _) = self.placed.remove(&container)?;
        let next_try = match &ending {
            Ending::Succeeded => None,
            Ending::Failed { .. } if failures < self.retries => {
                Some(Task { failures: failures + 1, ..task })
            }
            Ending::Lost { .. } if losses < MAX_REPLACEMENTS => {
                Some(Task { losses: losses + 1, ..task })
            }
            Ending::Failed { why, last_words } => {
                self.failures.add(index, why, last_words);
                None
            }
            Ending::Lost { why } => {
                self.failures.add(index, &format!("gave up after {} containers", losses + 1), why);
                None
            }
        };
        self.again.extend(next_try);
        self.done += u32::from(next_try.is_none());
        Some(Entry::Ended { index, container, ending, again: next_try.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn container(number: i64) -> ContainerId {
        ContainerId { number, ..ContainerId::default() }
    }

    fn failed() -> Ending {
        Ending::Failed { why: "exit code 1".into(), last_words: String::new() }
    }

    /// Runs one container at a time to the job's end, and gives the indexes in their order.
    fn play(tasks: &mut Tasks, mut ending_of: impl FnMut(u32) -> Ending) -> Vec<u32> {
        let mut indexes = Vec::new();
        while let Some(index) = tasks.place(container(1)) {
            tasks.started(container(1), String::new());
            tasks.ended(container(1), ending_of(index));
            indexes.push(index);
        }
        indexes
    }

    #[test]
    fn each_failed_index_has_its_own_retries() {
        let mut tasks = Tasks::new(3, 2);
        let indexes =
            play(&mut tasks, |index| if index == 1 { Ending::Succeeded } else { failed() });
        assert_eq!(indexes, [0, 0, 0, 1, 2, 2, 2]);
        assert_eq!(tasks.verdict().unwrap(), ["2 of 3 failed", "indexes 0, 2: exit code 1"]);
    }

    #[test]
    fn a_lost_container_is_replaced_without_a_retry_and_not_for_ever() {
        let mut tasks = Tasks::new(1, 0);
        assert_eq!(play(&mut tasks, |_| Ending::Lost { why: "preempted".into() }), [0; 6]);
        assert_eq!(tasks.verdict().unwrap()[1], "index 0: gave up after 6 containers: preempted");
    }

    #[test]
    fn an_end_that_overtakes_its_start_is_told_after_it() {
        let mut tasks = Tasks::new(1, 0);
        tasks.place(container(1));
        assert_eq!(tasks.ended(container(1), Ending::Succeeded), None);
        assert_eq!(tasks.verdict(), None);
        let entries = tasks.started(container(1), "node".into());
        assert!(matches!(entries[..], [Entry::Started { .. }, Entry::Ended { .. }]), "{entries:?}");
        assert_eq!(tasks.verdict(), Some(vec![]));
    }

    #[test]
    fn the_release_of_a_container_that_did_not_start_is_not_a_second_loss() {
        let mut tasks = Tasks::new(1, 0);
        tasks.place(container(1));
        assert!(tasks.failed_to_start(container(1), "refused".into()).is_some());
        assert_eq!(tasks.ended(container(1), Ending::Lost { why: "released".into() }), None);
        assert_eq!(tasks.waiting(), 1);
    }
}
