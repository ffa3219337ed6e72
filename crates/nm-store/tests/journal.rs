//! The format and the file.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use ironwool_model::*;
use ironwool_nm_core::*;
use ironwool_nm_store::*;

const APPLICATION: ApplicationId = ApplicationId { cluster_timestamp: 17, number: 1 };
const FILE: &str = "ironwool-nm-state";

fn id(number: i64) -> ContainerId {
    APPLICATION.attempt(1).container(number).in_epoch(2)
}

fn secret(text: &'static str) -> Secret {
    Secret(text.as_bytes().into())
}

fn footing() -> Footing {
    let ports = [("yarn.nodemanager.address".to_owned(), 4242)].into();
    Footing { boot_id: "boot".to_owned(), stamp: 77, local_dirs: vec!["/local".into()], ports }
}

/// Every kind of record. Those that are forgotten again belong to other ids.
fn records() -> Vec<Record> {
    let key = |id| MasterKey { id, secret: secret("key") };
    let source = LocalResource { url: Url::file("/job.jar"), size: -1, ..Default::default() };
    let acls = BTreeMap::from([(ApplicationAccess::ALL[0], "bob".to_owned())]);
    let launch = LaunchContext {
        commands: vec!["job".to_owned()],
        local_resources: [("jar".to_owned(), source.clone())].into(),
        ..Default::default()
    };
    let other_files = [("added".into(), Ok(source.clone())), ("failed".into(), Err("why".into()))];
    let version = VersionRecord { launch: launch.into(), other_files: other_files.into() };
    let grant = |number| ContainerTokenIdentifier {
        container: id(number),
        node: NodeId::new("node", 4242),
        user: "alice".to_owned(),
        resource: Resource::new(128, 1),
        ..Default::default()
    };
    let container = |(number, stage)| {
        Record::Container(Box::new(ContainerRecord {
            grant: grant(number),
            arrival: 3,
            stage,
            retries: 1,
            retry_times: vec![Timestamp(5)],
            exit_status: ExitStatus(1),
            diagnostics: "It runs again.".to_owned(),
            gpus: Vec::new(),
            acknowledged: true,
        }))
    };
    let application = |(number, stage)| {
        let id = ApplicationId { number, ..APPLICATION };
        Record::Application(Box::new(ApplicationRecord {
            id,
            user: "alice".into(),
            acls: acls.clone(),
            stage,
            node_keys: [(id.attempt(1), key(3))].into(),
            service_data: [("shuffle".to_owned(), secret("secret"))].into(),
            logs_due: Some(Timestamp(9)),
        }))
    };
    let file = |(number, scope)| {
        let copy = Downloaded { path: Path::new("/local/filecache/1/job.jar").into(), bytes: 7 };
        Record::File(FileRecord { id: FileId(number), scope, source: source.clone(), copy }.into())
    };
    let wishes =
        LogAggregationContext { include_pattern: Some("out".into()), ..Default::default() };
    let owner =
        LogOwner { application: APPLICATION, user: "alice".into(), acls: acls.clone(), wishes };
    let other = ApplicationId { number: 9, ..APPLICATION };

    let mut records = vec![
        Record::Trust(TrustRecord {
            rm_identifier: Some(17),
            container_keys: vec![key(2), key(1)],
            node_keys: vec![key(4)],
        }),
        Record::Launch(Box::new(LaunchRecord {
            id: id(1),
            tokens: Some(secret("tokens")),
            current: version.clone(),
            previous: Some(version.clone()),
            next: Some((version, true)),
        })),
        Record::Completion(Box::new(Completion {
            grant: grant(7),
            status: ContainerStatus {
                id: id(7),
                exit_status: ExitStatus(41),
                ..Default::default()
            },
            localization: vec![LocalizationStatus {
                name: "jar".to_owned(),
                state: LocalizationState::Completed,
                diagnostics: None,
            }],
            arrival: 2,
            acknowledged: false,
        })),
        Record::UsedIds(UsedRange { first: id(1), last: id(7).number, keep_until: Timestamp(8) }),
        Record::Logs(Box::new(LogsRecord {
            owner: Arc::new(owner),
            tokens: secret("tokens"),
            bookmark: "[]".into(),
            is_stored: true,
        })),
        Record::LoggedContainer(LoggedContainer {
            id: id(7),
            followers: 0,
            is_master: true,
            exit_status: Some(ExitStatus::ABORTED),
        }),
        Record::Report(LogAggregationReport {
            application: APPLICATION,
            status: LogAggregationStatus::RunningWithFailure,
            diagnostics: "no room".to_owned(),
        }),
    ];
    let stages = [
        ContainerStage::Running,
        ContainerStage::Waiting,
        ContainerStage::Restarting,
        ContainerStage::BackingOff(Timestamp(6)),
        ContainerStage::Dying(ExitStatus::KILLED_BY_MASTER),
        ContainerStage::Cancelled(ExitStatus::ABORTED),
    ];
    records.extend((1..).zip(stages).chain([(9, ContainerStage::Running)]).map(container));
    let stages =
        [ApplicationStage::Running, ApplicationStage::Finishing, ApplicationStage::Finished];
    records.extend((1..).zip(stages).chain([(9, ApplicationStage::Running)]).map(application));
    let own = FileScope::Application("alice".into(), APPLICATION);
    let scopes = [FileScope::Public, FileScope::User("alice".into()), own, FileScope::Public];
    records.extend((1..).zip(scopes).map(file));
    let gone = [
        Subject::Application(other),
        Subject::Container(id(9)),
        Subject::File(FileId(4)),
        Subject::UsedIds(id(9)),
        Subject::Logs(other),
        Subject::Report(other),
    ];
    records.extend(gone.map(Record::Forget));
    records
}

fn fold(records: impl IntoIterator<Item = Record>) -> Snapshot {
    let mut snapshot = Snapshot::default();
    records.into_iter().for_each(|record| snapshot.apply(record));
    snapshot
}

/// The file is never changed. A new format gets one of its own, made with `RECORD_FORMAT=NAME`.
#[test]
fn a_journal_of_format_1_stays_readable_and_says_what_one_of_today_says() {
    let [old, new] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (mut journal, _) = Journal::open(new.path()).unwrap();
    journal.rewrite(&footing(), records().into_iter().take(3)).unwrap();
    journal.append(records().split_off(3)).unwrap();
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    if let Some(name) = std::env::var_os("RECORD_FORMAT") {
        fs::copy(journal.path(), data.join(name)).unwrap();
    }
    drop(journal);
    fs::copy(data.join("format-1"), old.path().join(FILE)).unwrap();

    for folder in [old, new] {
        let (_, contents) = Journal::open(folder.path()).unwrap();
        assert_eq!((contents.damage, contents.footing), (vec![], Some(footing())));
        assert_eq!(contents.snapshot, fold(records()));
    }
}

#[test]
fn a_journal_that_is_cut_anywhere_gives_its_whole_batches_and_no_part_of_the_last() {
    let mut journal = header();
    append(&mut journal, records().into_iter().take(2));
    let whole = journal.len();
    append(&mut journal, records().into_iter().skip(2).take(3));
    for length in whole..journal.len() {
        let contents = read(&journal[..length]).unwrap();
        assert_eq!((contents.snapshot, contents.damage), (fold(records().drain(..2)), vec![]));
    }
}

#[test]
fn a_wrong_byte_anywhere_in_a_record_costs_that_record_alone_and_is_reported() {
    let [first, second, third] = records()[2..5].to_vec().try_into().unwrap();
    let mut journal = header();
    append(&mut journal, [first.clone()]);
    let start = journal.len();
    append(&mut journal, [second]);
    let bytes = start..journal.len();
    append(&mut journal, [third.clone()]);
    for at in bytes.clone() {
        let mut journal = journal.clone();
        journal[at] ^= 0x40;
        let contents = read(&journal).unwrap();
        assert_eq!(contents.snapshot, fold([first.clone(), third.clone()]));
        assert_eq!(Vec::from_iter(contents.damage.iter().map(|damage| &damage.bytes)), [&bytes]);
    }
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let text = "Ironwool node state, format 2\nwhatever";
    fs::write(folder.path().join(FILE), text).unwrap();
    let error = Journal::open(folder.path()).unwrap_err().to_string();
    assert!(error.contains("format 2, from a newer release"), "{error}");
    assert_eq!(fs::read_to_string(folder.path().join(FILE)).unwrap(), text);
}

#[test]
fn one_node_has_the_folder_and_no_other_account_can_read_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (mut journal, _) = Journal::open(folder.path()).unwrap();
    journal.rewrite(&footing(), records().into_iter()).unwrap();
    assert_eq!(journal.path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(matches!(Journal::open(folder.path()), Err(JournalError::InUse)));
    drop(journal);
    let as_a_disk = fs::File::open(folder.path()).unwrap();
    as_a_disk.try_lock().unwrap();
    assert!(Journal::open(folder.path()).is_ok());
}

#[test]
fn a_journal_asks_for_a_rewrite_before_it_grows_large() {
    let folder = tempfile::tempdir().unwrap();
    let (mut journal, _) = Journal::open(folder.path()).unwrap();
    let (batch, mut rewrites) = (records(), 0);
    for _ in 0..1500 {
        if journal.takes_batches() {
            journal.append(batch.clone()).unwrap();
        } else {
            journal.rewrite(&footing(), batch.iter().cloned()).unwrap();
            rewrites += 1;
        }
        assert!(journal.path().metadata().unwrap().len() < 1_100_000);
    }
    assert!((2..10).contains(&rewrites), "{rewrites}");
}
