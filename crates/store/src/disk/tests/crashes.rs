//! What the two files give back when their owner has not closed them.

use super::*;
use crate::disk::files::journal_path;

const CRASHED_FORMAT_1: [&[u8]; 2] = [
    include_bytes!("../../../tests/crashed-format-1.redb.gz"),
    include_bytes!("../../../tests/crashed-format-1.journal.gz"),
];

/// The database and the journal, as a crash would leave them.
type Remains = [Vec<u8>; 2];

pub(super) fn paths(folder: &Path) -> [PathBuf; 2] {
    [folder.join(FILE_NAME), journal_path(&folder.join(FILE_NAME))]
}

fn crash_after(commits: impl IntoIterator<Item = Vec<Record>>) -> Remains {
    let folder = TempDir::new().unwrap();
    let store = DiskStore::open(folder.path(), RULES).unwrap().store;
    commits.into_iter().for_each(|records| store.commit(records).unwrap());
    paths(folder.path()).map(|path| fs::read(path).unwrap())
}

fn folder_of(remains: &Remains) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, bytes) in paths(folder.path()).into_iter().zip(remains) {
        fs::write(path, bytes).unwrap();
    }
    folder
}

pub(super) fn reopen(remains: &Remains) -> (Snapshot, Vec<String>) {
    let opened = DiskStore::open(folder_of(remains).path(), RULES).unwrap();
    (opened.snapshot, opened.warnings)
}

pub(super) fn node(name: &str, web: &str) -> Record {
    Record::Node(NodeRecord::new(NodeId::new(name, 1), web.to_owned()))
}

pub(super) fn place_of(text: &str, journal: &[u8]) -> usize {
    journal.windows(text.len()).position(|some| some == text.as_bytes()).unwrap()
}

#[test]
fn every_record_comes_back_from_a_new_journal_and_from_one_of_format_1() {
    let old = CRASHED_FORMAT_1.map(|packed| {
        let mut bytes = Vec::new();
        std::io::copy(&mut flate2::read::GzDecoder::new(packed), &mut bytes).unwrap();
        bytes
    });
    let new = crash_after(samples().into_iter().map(|record| vec![record]));
    for remains in [new, old] {
        let folder = folder_of(&remains);
        let opened = DiskStore::open(folder.path(), RULES).unwrap();
        assert_eq!((opened.snapshot, opened.warnings), (snapshot_of(samples()), vec![]));
        assert_eq!(opened.store.archived(id(2)).unwrap(), Some(ended(2, Timestamp(11))));
    }
}

#[test]
fn the_archive_has_what_is_only_in_the_journal() {
    let folder = TempDir::new().unwrap();
    let store = DiskStore::open(folder.path(), RULES).unwrap().store;
    store.commit(samples()).unwrap();
    assert_eq!(store.archived(id(2)).unwrap(), Some(ended(2, Timestamp(11))));
}

#[test]
fn entries_of_earlier_passes_do_not_come_back_and_the_journal_stays_small() {
    let sizes = [100_000; 25].into_iter().chain([3_000_000, 100_000]);
    let versions =
        sizes.enumerate().map(|(at, size)| node("a", &(at % 10).to_string().repeat(size)));
    let versions = Vec::from_iter(versions);
    let remains = crash_after(versions.iter().map(|record| vec![record.clone()]));
    assert!(reopen(&remains) == (snapshot_of(versions), vec![]));
    assert!(remains[1].len() <= 1 << 20);
}

#[test]
fn a_torn_last_commit_is_dropped_whole() {
    let mut remains =
        crash_after([vec![node("a", "one")], vec![node("b", "two"), node("c", "three")]]);
    let torn = place_of("three", &remains[1]);
    remains[1][torn..].fill(0);
    assert_eq!(reopen(&remains), (snapshot_of([node("a", "one")]), vec![]));
}

#[test]
fn damage_to_any_byte_of_an_earlier_commit_is_named_and_the_later_ones_load() {
    let whole = crash_after([vec![node("a", "one")], vec![node("b", "two")]]);
    for at in (0..place_of("one", &whole[1])).step_by(3) {
        let mut remains = whole.clone();
        remains[1][at] ^= 0x80;
        let (snapshot, warnings) = reopen(&remains);
        assert_eq!(snapshot, snapshot_of([node("b", "two")]), "byte {at}");
        assert!(warnings[0].contains(".journal is damaged"), "{warnings:?}");
    }
}

#[test]
fn damage_to_several_last_commits_is_named() {
    let mut remains = crash_after(["one", "two", "three"].map(|text| vec![node(text, text)]));
    for text in ["two", "three"] {
        let at = place_of(text, &remains[1]);
        remains[1][at] = 0;
    }
    let (snapshot, warnings) = reopen(&remains);
    assert_eq!((snapshot, warnings.len()), (snapshot_of([node("one", "one")]), 1));
}

#[test]
fn a_journal_that_is_missing_after_a_crash_is_named_and_a_closed_store_needs_none() {
    for (folder, missed) in [(folder_of(&crash_after([samples()])), 1), (folder_with(samples()), 0)]
    {
        fs::remove_file(&paths(folder.path())[1]).unwrap();
        let Opened { snapshot, warnings, .. } = DiskStore::open(folder.path(), RULES).unwrap();
        assert_eq!(warnings.iter().filter(|it| it.contains(".journal is missing")).count(), missed);
        assert_eq!(snapshot == snapshot_of(samples()), missed == 0);
    }
}

#[test]
fn a_journal_without_its_database_is_refused_and_left_as_it_is() {
    let remains = crash_after([samples()]);
    let folder = folder_of(&remains);
    let [database, journal] = paths(folder.path());
    fs::remove_file(database).unwrap();
    let refusal = DiskStore::open(folder.path(), RULES).err().unwrap();
    assert!(refusal.cause.starts_with("it is not the file that"), "{refusal}");
    assert_eq!(fs::read(journal).unwrap(), remains[1]);
}
