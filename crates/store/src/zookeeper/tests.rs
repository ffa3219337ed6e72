//! The log against a tree in memory. `compat/scenarios/standby.py` runs it against ZooKeeper.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use ironwool_model::*;
use ironwool_rm_core::*;

use super::follower::Follower;
use super::layout::{Head, Log};
use super::ledger::Retention;
use super::tree::{Fence, Step, Tree, Verdict, Znode};
use super::writer::{Terms, Writer};
use super::{Result, ZooKeeperError};
use crate::format::{self, Change};
use crate::{ArchiveRules, Opened};

const LOG: &str = "/log";
const MAX_REQUEST_BYTES: usize = 4096;
const FOR_EVER: Retention = Retention {
    rules: ArchiveRules { retention: Duration::MAX, max_applications: 1000 },
    max_bytes: usize::MAX,
};
/// One znode to a line: its path, and its data in hexadecimal.
const LAYOUT_1: &str = include_str!("../../tests/zookeeper-layout-1.txt");

#[derive(Default)]
struct MemoryTree {
    znodes: RefCell<BTreeMap<String, Vec<u8>>>,
    head_version: Cell<i32>,
    /// The session ends after this many more transactions.
    transactions_left: Cell<Option<usize>>,
    /// Of each three transactions, one is lost on its way there, and one's answer is.
    is_lossy: Cell<bool>,
    transactions: Cell<usize>,
}

impl Tree for MemoryTree {
    async fn read(&self, path: &str) -> Result<Option<Znode>> {
        let (version, children) = (self.head_version.get(), self.children(path).await?.len());
        let data = self.znodes.borrow().get(path).cloned();
        Ok(data.map(|data| Znode { data, version, identity: 1, children }))
    }

    async fn children(&self, path: &str) -> Result<Vec<String>> {
        let znodes = self.znodes.borrow();
        let below = znodes.range(format!("{path}/")..format!("{path}0"));
        let names = below.map(|(child, _)| child[path.len() + 1..].to_owned());
        Ok(names.filter(|name| !name.contains('/')).collect())
    }

    async fn apply(&self, fence: Fence<'_>, steps: &[Step]) -> Result<Verdict> {
        assert!(steps.iter().map(Step::bytes).sum::<usize>() < MAX_REQUEST_BYTES);
        if self.transactions_left.get() == Some(0) {
            return Err(ZooKeeperError::Passing("the session has ended".into()));
        }
        self.transactions_left.set(self.transactions_left.get().map(|left| left - 1));
        let turn = self.transactions.replace(self.transactions.get() + 1);
        let fate = if self.is_lossy.get() { turn % 3 } else { 2 };
        if fate == 0 {
            return Ok(Verdict::Unknown);
        } else if fence.expected_version != self.head_version.get() {
            return Ok(Verdict::Outdated);
        }
        self.head_version.set(fence.expected_version + 1);
        let mut znodes = self.znodes.borrow_mut();
        znodes.insert(fence.path.to_owned(), fence.data.to_vec());
        for step in steps.iter().cloned() {
            match step {
                Step::Create(path, data) => {
                    assert!(znodes.contains_key(path.rsplit_once('/').unwrap().0), "{path}");
                    assert!(znodes.insert(path, data).is_none());
                }
                Step::Delete(path) => {
                    assert!(znodes.range(format!("{path}/")..format!("{path}0")).next().is_none());
                    assert!(znodes.remove(&path).is_some());
                }
            }
        }
        Ok(if fate == 1 { Verdict::Unknown } else { Verdict::Applied(self.head_version.get()) })
    }
}

impl MemoryTree {
    fn new() -> Self {
        let tree = Self::default();
        tree.put(LOG, &Head::default().to_bytes());
        tree
    }

    fn put(&self, path: &str, data: &[u8]) {
        self.znodes.borrow_mut().insert(path.to_owned(), data.to_vec());
    }

    fn bytes(&self) -> usize {
        self.znodes.borrow().values().map(Vec::len).sum()
    }

    async fn take_over(&self, follower: Follower, retention: Retention) -> Result<Opened<Writer>> {
        let terms = Terms {
            session: self.head_version.get().into(),
            session_timeout: Duration::from_secs(3600),
            max_request_bytes: MAX_REQUEST_BYTES,
            retention,
        };
        Writer::take_over(follower, self, terms).await
    }

    async fn open(&self) -> Opened<Writer> {
        self.take_over(follower(), FOR_EVER).await.unwrap()
    }

    async fn refusal(&self) -> String {
        match self.take_over(follower(), FOR_EVER).await {
            Err(ZooKeeperError::Lasting(why)) => why,
            _ => panic!("it was not refused for good"),
        }
    }

    async fn commit(&self, writer: &Writer, records: &[Record]) -> Result<()> {
        writer.commit(self, records.iter().cloned().map(format::encode).collect()).await
    }
}

fn follower() -> Follower {
    Follower::new(Log(LOG.to_owned()), "blue".to_owned())
}

fn id(number: i32) -> ApplicationId {
    ApplicationId { cluster_timestamp: 1_700_000_000_000, number }
}

fn submission(number: i32, bytes: usize) -> Record {
    let master = LaunchContext { commands: vec!["x".repeat(bytes)], ..LaunchContext::default() };
    let submission = Submission { id: Some(id(number)), master, ..Submission::default() };
    Record::Submission(id(number), submission.into())
}

fn ended(number: i32, finished: Timestamp) -> Archived {
    let (state, status) = (ApplicationState::Failed, FinalStatus::Failed);
    let outcome = Some(Outcome { state, status, diagnostics: "no luck".into(), finished });
    let record = ApplicationRecord { id: id(number), outcome, ..ApplicationRecord::default() };
    Archived { record, attempts: Vec::new() }
}

fn archived(number: i32, finished: Timestamp) -> Record {
    Record::Archived(Box::new(ended(number, finished)))
}

fn run(epoch: u32) -> Record {
    Record::Run(Run { epoch, timestamp: 1_700_000_000_000 })
}

fn snapshot_of<'a>(records: impl IntoIterator<Item = &'a Record>) -> Snapshot {
    let mut snapshot = Snapshot::default();
    records.into_iter().for_each(|record| snapshot.apply(record.clone()));
    snapshot
}

/// A value in two parts, a removal and the archive. The file of each layout holds these commits.
fn samples() -> [Vec<Record>; 3] {
    [
        vec![run(3), submission(1, 2100)],
        vec![submission(2, 5), submission(20, 5)],
        vec![archived(2, Timestamp(11))],
    ]
}

#[tokio::test]
async fn every_record_comes_back_from_a_new_log_and_from_one_of_layout_1() {
    let (new, old) = (MemoryTree::new(), MemoryTree::default());
    let writer = new.open().await.store;
    for records in samples() {
        new.commit(&writer, &records).await.unwrap();
    }
    for (path, hex) in LAYOUT_1.lines().filter_map(|line| line.split_once(' ')) {
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        old.put(path, &Vec::from_iter((0..hex.len()).step_by(2).map(byte)));
    }
    for tree in [new, old] {
        let Opened { store, snapshot, warnings } = tree.open().await;
        assert_eq!((snapshot, warnings), (snapshot_of(&samples().concat()), vec![]));
        assert_eq!(store.archived(&tree, id(2)).await.unwrap(), Some(ended(2, Timestamp(11))));
    }
}

#[tokio::test]
async fn a_newer_layout_or_record_and_another_clusters_state_are_refused_and_left_as_they_are() {
    let (layout, record, foreign) = (MemoryTree::new(), MemoryTree::new(), MemoryTree::new());
    layout.put(LOG, &[2]);
    let newer = vec![Change::Put("run".into(), vec![200])];
    record.open().await.store.commit(&record, newer).await.unwrap();
    foreign.put(LOG, &Head { cluster: "red".into(), ..Head::default() }.to_bytes());
    let cases = [
        (layout, "layout 2, from a newer release"),
        (record, "format 200, from a newer release"),
        (foreign, "of the cluster \"red\""),
    ];
    for (tree, cause) in cases {
        let before = tree.head_version.get();
        let refusal = tree.refusal().await;
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(tree.head_version.get(), before);
    }
}

#[tokio::test]
async fn what_cannot_be_read_is_named_and_the_rest_loads() {
    let tree = MemoryTree::new();
    let writer = tree.open().await.store;
    for number in 0..3 {
        tree.commit(&writer, &[submission(number, 5)]).await.unwrap();
    }
    writer.commit(&tree, vec![Change::Put("run".into(), vec![1, 0xff])]).await.unwrap();
    tree.put("/log/0", &[0xff]);
    tree.znodes.borrow_mut().remove("/log/1");
    let Opened { snapshot, warnings, .. } = tree.open().await;
    assert_eq!(snapshot, snapshot_of(&[submission(2, 5)]));
    assert_eq!(warnings.len(), 3);
    for (warning, subject) in warnings.iter().zip(["entry /log/0 ", "entry /log/1 ", "record run "])
    {
        assert!(warning.contains(subject), "{warning}");
    }
}

#[tokio::test]
async fn a_deposed_writer_changes_nothing_and_cannot_renew() {
    let tree = MemoryTree::new();
    let old = tree.open().await.store;
    tree.commit(&old, &[run(0)]).await.unwrap();
    let _new = tree.open().await;
    let before = tree.znodes.borrow().clone();
    assert!(old.renew(&tree).await.is_err());
    let refusal = tree.commit(&old, &[submission(1, 10_000)]).await.unwrap_err();
    assert!(refusal.to_string().contains("has taken over"), "{refusal}");
    assert_eq!(*tree.znodes.borrow(), before);
}

#[tokio::test]
async fn a_commit_in_parts_is_whole_or_absent_wherever_its_writer_dies() {
    let large = [submission(1, 5000), submission(2, 5000)];
    for transactions in 0.. {
        let tree = MemoryTree::new();
        let writer = tree.open().await.store;
        tree.transactions_left.set(Some(transactions));
        let is_stored = tree.commit(&writer, &large).await.is_ok();
        tree.transactions_left.set(None);
        let Opened { store: successor, snapshot, .. } = tree.open().await;
        assert_eq!(snapshot, snapshot_of(large.iter().filter(|_| is_stored)));
        tree.commit(&successor, &large).await.unwrap();
        if is_stored {
            assert!(transactions > 3);
            break;
        }
    }
}

#[tokio::test]
async fn under_churn_and_lost_answers_the_log_stays_short_and_any_follower_ends_up_right() {
    let tree = MemoryTree::new();
    tree.is_lossy.set(true);
    let mut writer = tree.open().await.store;
    let (mut close, mut late, mut records) = (follower(), follower(), vec![submission(0, 9000)]);
    tree.commit(&writer, &records).await.unwrap();
    for number in 1..=1200 {
        let mut batch = vec![run(number as u32), submission(number, 3000)];
        batch.extend((number > 5).then(|| archived(number - 5, Timestamp(1))));
        tree.commit(&writer, &batch).await.unwrap();
        records.extend(batch);
        match number {
            10 => drop(late.catch_up(&tree).await.unwrap()),
            600 => writer = tree.open().await.store,
            _ if number % 20 == 0 => drop(close.catch_up(&tree).await.unwrap()),
            _ => {}
        }
    }
    assert!(tree.bytes() < 1 << 20, "{} bytes", tree.bytes());
    for follower in [close, late, follower()] {
        let Opened { store, snapshot, warnings } =
            tree.take_over(follower, FOR_EVER).await.unwrap();
        assert_eq!((snapshot, warnings), (snapshot_of(&records), vec![]));
        assert_eq!(store.archived(&tree, id(300)).await.unwrap(), Some(ended(300, Timestamp(1))));
    }
}

#[tokio::test]
async fn the_archive_drops_what_is_too_old_and_the_oldest_of_too_many_or_too_much() {
    let hour = ArchiveRules { retention: Duration::from_secs(3600), ..FOR_EVER.rules };
    let now = Timestamp::from(SystemTime::now());
    let Change::Archive { value, .. } = format::encode(archived(1, now)) else { unreachable!() };
    let by_count = Retention { rules: ArchiveRules { max_applications: 2, ..hour }, ..FOR_EVER };
    let by_size = Retention { rules: hour, max_bytes: 3 * value.len() + 100 };
    for retention in [by_count, by_size] {
        let tree = MemoryTree::new();
        let writer = tree.take_over(follower(), retention).await.unwrap().store;
        let archive = async |number, minutes_ago: i64| {
            let record = archived(number, Timestamp(now.0 - minutes_ago * 60_000));
            tree.commit(&writer, &[record]).await.unwrap();
            [1, 2, 3, 4].map(|number| writer.archive_home(id(number)).is_some())
        };
        assert_eq!(archive(1, 90).await, [false; 4]);
        archive(2, 1).await;
        assert_eq!(archive(3, 5).await, [false, true, true, false]);
        assert_eq!(archive(4, 3).await, [false, true, false, true]);
    }
}
