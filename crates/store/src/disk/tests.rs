mod crashes;
mod full_disks;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use ironwool_model::*;
use ironwool_rm_core::*;
use tempfile::TempDir;

use super::*;

const RULES: ArchiveRules = ArchiveRules { retention: Duration::MAX, max_applications: 1000 };
const RUN: Run = Run { epoch: 3, timestamp: 1_700_000_000_000 };
const FORMAT_1: &[u8] = include_bytes!("../../tests/format-1.redb.gz");

fn id(number: i32) -> ApplicationId {
    ApplicationId { cluster_timestamp: 1_700_000_000_000, number }
}

fn ended(number: i32, finished: Timestamp) -> Archived {
    let attempt = id(number).attempt(2);
    let place = MasterPlace {
        container: attempt.container(1).in_epoch(3),
        node: NodeId::new("[::1]", 8041),
        node_http_address: "[::1]:8042".into(),
    };
    let record = ApplicationRecord {
        log_aggregation: Some(LogAggregationStatus::Succeeded),
        backup: Some(Box::new(Backup { run: RUN, attempt: 2, master: Some(place.clone()) })),
        id: id(number),
        user: "alice".into(),
        name: "zoë's\njob".into(),
        application_type: "SPARK".into(),
        tags: vec!["red".into()],
        unmanaged: true,
        node_label: Some("gpu".into()),
        master_label: "small".into(),
        preempted: Preempted { resource: Resource::new(14, 15), masters: 16, others: 17 },
        preempted_ms: Resource::new(18, 19),
        view_acl: Some("bob ops".into()),
        modify_acl: Some(String::new()),
        queue: "root.default".into(),
        priority: -3,
        submitted: Timestamp(1),
        launched: Some(Timestamp(2)),
        expiry: Some(Timestamp(3)),
        failures: vec![Timestamp(4)],
        resource_ms: Resource::new(5, 6).with("yarn.io/gpu", 7),
        outcome: Some(Outcome {
            state: ApplicationState::Finished,
            status: FinalStatus::Succeeded,
            diagnostics: "done".into(),
            finished,
        }),
    };
    let attempt = AttemptRecord {
        id: attempt,
        started: Timestamp(8),
        master: Some(place),
        launched: true,
        gang_started: true,
        client_key: None,
        contact: Some(("host".into(), -1)),
        progress: 0.5,
        tracking_url: "host:4040".into(),
        diagnostics: "last words".into(),
        end: Some(AttemptEnd { state: AttemptState::Finished, finished: Timestamp(9) }),
    };
    Archived { record, attempts: vec![attempt] }
}

/// One record of each kind, with every field set. The file of each format holds these.
fn samples() -> Vec<Record> {
    let key = |id: i32| MasterKey { id, secret: Secret(vec![id as u8; 32].into()) };
    let master = LaunchContext { commands: vec!["sleep 1".into()], ..LaunchContext::default() };
    let submission =
        Submission { id: Some(id(1)), master, max_attempts: 3, ..Submission::default() };
    let identifier = DelegationTokenIdentifier {
        owner: "alice".into(),
        sequence_number: 4,
        ..Default::default()
    };
    let Archived { record, mut attempts } = ended(1, Timestamp(10));
    vec![
        Record::Run(RUN),
        Record::Submission(id(1), submission.into()),
        Record::Application(Box::new(record)),
        Record::Attempt(Box::new(attempts.remove(0))),
        Record::Archived(Box::new(ended(2, Timestamp(11)))),
        Record::Node(NodeRecord::new(NodeId::new("worker", 8041), "worker:8042".into())),
        Record::Keys(
            KeyKind::Node,
            KeyRing { current: key(1), next: Some(key(2)), due: Timestamp(0) },
        ),
        Record::DelegationKeys(vec![DelegationKey { key: key(3), created: Timestamp(12) }]),
        Record::DelegationToken(DelegationRecord { identifier, expiry: Timestamp(13) }),
        Record::Container(Box::new(ContainerRecord {
            id: id(1).attempt(2).container(5).in_epoch(3),
            node: NodeId::new("worker", 8041),
            version: 20,
            resource: Resource::new(21, 22),
            end: Some((ExitStatus::PREEMPTED, "for another queue".into())),
        })),
        Record::Reservation(Box::new(reservation())),
        Record::Marking(Marking::Label { name: "gpu".into(), exclusive: Some(false) }),
        Record::Marking(Marking::Node {
            node: NodeId::new("worker", 0),
            label: Some("gpu".into()),
        }),
        Record::Marking(Marking::Attributes {
            host: "worker".into(),
            values: [("os".into(), "linux".into())].into(),
        }),
    ]
}

fn reservation() -> ReservationRecord {
    let (start, end) = (Timestamp(1_000), Timestamp(5_000));
    let size = Resource::new(1024, 2).with("yarn.io/gpu", 1);
    let definition = ReservationDefinition {
        name: Some("nightly".into()),
        arrival: start,
        deadline: end,
        interpreter: ReservationInterpreter::OrderNoGap,
        requests: vec![ReservationRequest::gang(size.clone(), 1, end.since(start))],
        recurrence: Some("60000".into()),
        priority: Some(-1),
    };
    let id = ReservationId { cluster_timestamp: 17, number: 2 };
    let room = vec![ReservedRoom { start, end, resource: size }];
    let reservation = Reservation { id, user: "zoë".into(), accepted: start, definition, room };
    ReservationRecord { queue: "root.plan".into(), reservation }
}

fn snapshot_of(records: impl IntoIterator<Item = Record>) -> Snapshot {
    let mut snapshot = Snapshot::default();
    records.into_iter().for_each(|record| snapshot.apply(record));
    snapshot
}

fn folder_with(records: Vec<Record>) -> TempDir {
    let folder = TempDir::new().unwrap();
    DiskStore::open(folder.path(), RULES).unwrap().store.commit(records).unwrap();
    folder
}

fn overwrite(folder: &TempDir, key: &str, value: &[u8]) {
    let store = DiskStore::open(folder.path(), RULES).unwrap().store;
    store.try_commit(&[Change::Put(key.to_owned(), value.to_vec())]).unwrap();
}

#[test]
fn every_record_comes_back_from_a_new_file_and_from_one_of_format_1() {
    let old = TempDir::new().unwrap();
    let mut file = fs::File::create(old.path().join(FILE_NAME)).unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(FORMAT_1), &mut file).unwrap();
    for folder in [folder_with(samples()), old] {
        let opened = DiskStore::open(folder.path(), RULES).unwrap();
        assert_eq!((opened.snapshot, opened.warnings), (snapshot_of(samples()), vec![]));
        assert_eq!(opened.store.archived(id(2)).unwrap(), Some(ended(2, Timestamp(11))));
    }
}

#[test]
fn removals_and_archiving_leave_nothing_and_touch_no_neighbour() {
    let neighbour = Record::Application(Box::new(ended(10_000, Timestamp(1)).record));
    let mut records = samples();
    records.extend([
        neighbour,
        Record::Application(Box::new(ended(1000, Timestamp(1)).record)),
        Record::Archived(Box::new(ended(1000, Timestamp(1)))),
        Record::SubmissionForgotten(id(1)),
        Record::AttemptForgotten(id(1).attempt(2)),
        Record::NodeForgotten(NodeId::new("worker", 8041)),
        Record::DelegationTokenForgotten(4),
        Record::ContainerForgotten(id(1).attempt(2).container(5).in_epoch(3)),
        Record::ReservationForgotten(reservation().reservation.id),
    ]);
    let folder = folder_with(records.clone());
    assert_eq!(DiskStore::open(folder.path(), RULES).unwrap().snapshot, snapshot_of(records));
}

#[test]
fn a_damaged_record_is_set_aside_once_and_the_rest_loads() {
    let folder = folder_with(samples());
    overwrite(&folder, "node/worker:8041", &[1, 0xff, 0xff]);
    let rest = samples().into_iter().filter(|record| !matches!(record, Record::Node(_)));
    let Opened { snapshot, warnings, store } = DiskStore::open(folder.path(), RULES).unwrap();
    assert_eq!(snapshot, snapshot_of(rest));
    assert!(warnings[0].starts_with("The record node/worker:8041 is set aside"), "{warnings:?}");
    store.close();
    assert!(DiskStore::open(folder.path(), RULES).unwrap().warnings.is_empty());
}

#[test]
fn damage_to_the_file_itself_is_harmless_or_named() {
    let folder = folder_with(samples());
    let file = folder.path().join(FILE_NAME);
    let whole = fs::read(&file).unwrap();
    let in_use = Vec::from_iter((0..whole.len()).filter(|at| !matches!(whole[*at], 0 | 0xff)));
    let mut refusals = 0;
    for &at in in_use.iter().step_by(in_use.len() / 100) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x80;
        fs::write(&file, damaged).unwrap();
        match DiskStore::open(folder.path(), RULES) {
            Ok(opened) => assert_eq!(opened.snapshot, snapshot_of(samples()), "byte {at}"),
            Err(refusal) => refusals += usize::from(refusal.place.ends_with(FILE_NAME)),
        }
    }
    assert!(refusals > 20, "{refusals}");
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let folder = folder_with(samples());
    overwrite(&folder, "run", &[2]);
    for _ in 0..2 {
        let refusal = DiskStore::open(folder.path(), RULES).err().unwrap().to_string();
        assert!(refusal.contains("format 2, from a newer release"), "{refusal}");
    }
}

#[test]
fn a_file_that_is_no_store_is_refused_and_left_as_it_is() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join(FILE_NAME);
    fs::write(&file, "something else".repeat(1000)).unwrap();
    assert!(DiskStore::open(folder.path(), RULES).err().unwrap().to_string().contains(FILE_NAME));
    assert_eq!(fs::read_to_string(file).unwrap(), "something else".repeat(1000));
}

#[test]
fn the_store_is_private_and_has_one_owner_at_a_time() {
    let folder = TempDir::new().unwrap();
    let first = DiskStore::open(folder.path(), RULES).unwrap().store;
    for file in [first.file.clone(), files::journal_path(&first.file)] {
        assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
    }
    let refusal = DiskStore::open(folder.path(), RULES).err().unwrap();
    assert_eq!(refusal.cause, "another ResourceManager is using it");
    first.close();
    assert!(first.commit(samples()).is_err());
    assert_eq!(DiskStore::open(folder.path(), RULES).unwrap().snapshot, Snapshot::default());
}

#[test]
fn apaches_state_in_the_same_folder_is_mentioned() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("FSRMStateRoot")).unwrap();
    let warnings = DiskStore::open(folder.path(), RULES).unwrap().warnings;
    assert!(warnings[0].contains("FSRMStateRoot is Apache YARN's state"));
}

#[test]
fn the_archive_drops_what_is_too_old_and_the_oldest_of_too_many() {
    let folder = TempDir::new().unwrap();
    let rules = ArchiveRules { retention: Duration::from_secs(3600), max_applications: 2 };
    let open = || DiskStore::open(folder.path(), rules).unwrap().store;
    let now = Timestamp::from(SystemTime::now());
    let archive = |number, minutes_ago: i64| {
        let archived = ended(number, Timestamp(now.0 - minutes_ago * 60_000));
        open().commit(vec![Record::Archived(Box::new(archived))]).unwrap();
        let store = open();
        [1, 2, 3, 4].map(|number| store.archived(id(number)).unwrap().is_some())
    };
    assert_eq!(archive(1, 90), [false; 4]);
    archive(2, 1);
    assert_eq!(archive(3, 5), [false, true, true, false]);
    assert_eq!(archive(4, 3), [false, true, false, true]);
}
