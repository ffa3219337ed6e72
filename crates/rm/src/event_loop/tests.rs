use std::sync::{Mutex, mpsc as blocking};

use futures_util::FutureExt;
use ironwool_model::{ApplicationId, ApplicationState, Submission, User};
use ironwool_rm_core::{Archived, Record};
use ironwool_settings::{RmSettings, Site};
use ironwool_store::MemoryStore;

use super::*;

/// A store that shows each batch to the test, and ends the write as the test says.
struct GatedStore {
    batches: mpsc::UnboundedSender<Vec<Record>>,
    verdicts: Mutex<blocking::Receiver<bool>>,
    standing: Arc<Mutex<Standing>>,
}

impl Store for GatedStore {
    fn commit(&self, records: Vec<Record>) -> Result<(), StoreError> {
        self.batches.send(records).ok();
        match self.verdicts.lock().unwrap().recv() {
            Ok(true) => Ok(()),
            _ => Err(StoreError { place: "the disk".into(), cause: "it is full".into() }),
        }
    }

    fn archived(&self, id: ApplicationId) -> Result<Option<Archived>, StoreError> {
        MemoryStore.archived(id)
    }

    fn check_room(&self) -> Result<(), StoreError> {
        Ok(())
    }

    fn standing(&self) -> Standing {
        *self.standing.lock().unwrap()
    }

    fn close(&self) {}
}

struct Rig {
    core: CoreHandle,
    batches: mpsc::UnboundedReceiver<Vec<Record>>,
    verdicts: blocking::Sender<bool>,
    standing: Arc<Mutex<Standing>>,
    running: JoinHandle<Result<(), Halt>>,
}

impl Rig {
    async fn start() -> Self {
        let settings = RmSettings::from_site(&Site::empty()).unwrap();
        let gate = ironwool_access::Gate::new(&settings.access);
        let config = crate::config::core_config(&settings, &gate, &settings.web.bind);
        let (batch_sender, batches) = mpsc::unbounded_channel();
        let (verdicts, verdict_receiver) = blocking::channel();
        let standing = Arc::new(Mutex::new(Standing::Assured));
        let store = GatedStore {
            batches: batch_sender,
            verdicts: verdict_receiver.into(),
            standing: standing.clone(),
        };
        let (event_loop, core) =
            EventLoop::new(config, Arc::new(store), Snapshot::default(), Timings::new());
        let mut rig =
            Self { core, batches, verdicts, standing, running: tokio::spawn(event_loop.run(drop)) };
        rig.batches.recv().await.unwrap();
        rig.verdicts.send(true).unwrap();
        rig
    }

    fn submit(&self, number: i32) -> JoinHandle<Result<(), Refusal>> {
        let submission =
            Submission { id: Some(id(number)), unmanaged: true, ..Submission::default() };
        let core = self.core.clone();
        tokio::spawn(async move { core.call(|cluster| cluster.submit(&alice(), submission)).await })
    }

    /// The loop has taken every call that was made before this returns.
    async fn settle(&self) {
        tokio::task::yield_now().await;
        self.core.ask(|cluster| cluster.cluster_metrics()).await.unwrap();
    }
}

fn id(number: i32) -> ApplicationId {
    ApplicationId { cluster_timestamp: 1, number }
}

fn alice() -> User {
    User::named("alice")
}

fn submissions_in(records: &[Record]) -> usize {
    records.iter().filter(|record| matches!(record, Record::Submission(..))).count()
}

#[tokio::test]
async fn an_answer_waits_for_its_records_while_other_answers_do_not() {
    let mut rig = Rig::start().await;
    let mut submitted = rig.submit(1);
    assert_eq!(submissions_in(&rig.batches.recv().await.unwrap()), 1);
    let core = rig.core.clone();
    let mut report = tokio::spawn(async move {
        core.call(|cluster| cluster.application_view(&alice(), id(1))).await
    });
    rig.settle().await;
    assert!((&mut submitted).now_or_never().is_none());
    assert!((&mut report).now_or_never().is_none());

    rig.verdicts.send(true).unwrap();
    submitted.await.unwrap().unwrap();
    assert_eq!(report.await.unwrap().unwrap().report.state, ApplicationState::Accepted);
}

#[tokio::test]
async fn calls_that_come_during_a_write_share_the_next() {
    let mut rig = Rig::start().await;
    let first = rig.submit(1);
    rig.batches.recv().await.unwrap();
    let others = Vec::from_iter((2..=11).map(|number| rig.submit(number)));
    rig.settle().await;
    rig.verdicts.send(true).unwrap();
    first.await.unwrap().unwrap();
    assert_eq!(submissions_in(&rig.batches.recv().await.unwrap()), 10);
    assert!(others.iter().all(|other| !other.is_finished()));
}

#[tokio::test]
async fn a_failed_write_acknowledges_nothing_and_stops_the_loop() {
    let mut rig = Rig::start().await;
    let submitted = rig.submit(1);
    rig.batches.recv().await.unwrap();
    rig.verdicts.send(false).unwrap();
    assert_eq!(submitted.await.unwrap().unwrap_err().kind, RefusalKind::Retriable);
    let halt = rig.running.await.unwrap().unwrap_err();
    assert_eq!(halt.to_string(), "the disk: it is full");
}

#[tokio::test]
async fn a_long_poll_ends_with_the_change_or_else_with_its_timeout() {
    let rig = Rig::start().await;
    let known = |cluster: &Cluster| cluster.application_view(&alice(), id(1)).is_ok();
    let topic = Topic::Application(id(1));
    assert!(!rig.core.wait_for(topic.clone(), Duration::from_millis(1), known).await.unwrap());

    let core = rig.core.clone();
    let waiting = tokio::spawn(async move { core.wait_for(topic, Duration::MAX, known).await });
    rig.settle().await;
    rig.verdicts.send(true).unwrap();
    rig.submit(1).await.unwrap().unwrap();
    assert!(waiting.await.unwrap().unwrap());
}

#[tokio::test]
async fn a_leader_in_doubt_answers_nothing_until_it_is_assured_and_a_deposed_one_never() {
    for outcome in [Standing::Assured, Standing::Lost] {
        let rig = Rig::start().await;
        rig.settle().await;
        *rig.standing.lock().unwrap() = Standing::InDoubt;
        let mut answer = Box::pin(rig.core.ask(|cluster| cluster.cluster_metrics()));
        assert!(tokio::time::timeout(3 * TIME_BETWEEN_DOUBTS, &mut answer).await.is_err());
        *rig.standing.lock().unwrap() = outcome;
        assert_eq!(answer.await.is_ok(), outcome == Standing::Assured);
    }
}

/// Makes a call on each handle at once, and gives their names in the order in which they ran.
async fn order_of(callers: impl Iterator<Item = (CoreHandle, &'static str)>) -> Vec<&'static str> {
    let order = Arc::new(Mutex::new(Vec::new()));
    let calls = Vec::from_iter(callers.map(|(core, name)| {
        let order = order.clone();
        tokio::spawn(async move { core.ask(move |_| order.lock().unwrap().push(name)).await })
    }));
    for call in calls {
        call.await.unwrap().unwrap();
    }
    order.lock().unwrap().clone()
}

#[tokio::test]
async fn a_flood_of_one_user_puts_only_a_few_calls_before_anybody_elses() {
    let rig = Rig::start().await;
    let flood = (0..2000).map(|_| (rig.core.for_caller("flood"), "flood"));
    let others = [(rig.core.for_caller("alice"), "alice"), (rig.core.clone(), "node")];
    let order = order_of(flood.chain(others)).await;
    let ahead = order.iter().rposition(|name| *name != "flood").unwrap();
    assert!(ahead <= 2 * lanes::LANE_WIDTH, "{ahead} calls went first");
}

#[tokio::test]
async fn a_crowd_of_masters_puts_only_a_few_calls_before_a_heartbeat() {
    let rig = Rig::start().await;
    let masters = (0..10_000).map(|number| (rig.core.for_caller(&number.to_string()), "master"));
    let order = order_of(masters.chain([(rig.core.clone(), "node")])).await;
    let ahead = order.iter().position(|name| *name == "node").unwrap();
    assert!(ahead <= 2 * lanes::MERGED_WIDTH, "{ahead} calls went first");
}
