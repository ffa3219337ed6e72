//! Writes that fail, and what follows them. A file in memory fails as one on a full disk does, once
//! it is sealed.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::thread;

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use super::crashes::{node, paths, place_of, reopen};
use super::*;

/// Makes the path a link to an empty file that can be sealed.
fn sealable(path: &Path) -> File {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let file = File::from(memfd_create("store", flags).unwrap());
    symlink(format!("/proc/self/fd/{}", file.as_raw_fd()), path).unwrap();
    file
}

/// Whoever opens the path from now on gets a copy without seals.
fn unseal(path: &Path) {
    let copy = path.with_extension("copy");
    fs::write(&copy, fs::read(path).unwrap()).unwrap();
    fs::rename(copy, path).unwrap();
}

fn after_a_crash(folder: &TempDir) -> (Snapshot, Vec<String>) {
    reopen(&paths(folder.path()).map(|path| fs::read(path).unwrap()))
}

#[test]
fn a_commit_that_the_journal_fails_to_take_goes_into_the_database_and_the_journal_goes_on() {
    let folder = TempDir::new().unwrap();
    let [_, journal_path] = paths(folder.path());
    let journal = sealable(&journal_path);
    let store = DiskStore::open(folder.path(), RULES).unwrap().store;
    store.commit(vec![node("a", "before")]).unwrap();
    fcntl_add_seals(&journal, SealFlags::GROW).unwrap();

    let room = journal.metadata().unwrap().len() as usize;
    let records = [node("a", "before"), node("b", &"x".repeat(room)), node("a", "after")];
    store.try_commit(&[format::encode(records[1].clone())]).unwrap();
    assert!(after_a_crash(&folder) == (snapshot_of(records[..2].to_vec()), vec![]));

    store.commit(vec![records[2].clone()]).unwrap();
    assert!(place_of("after", &fs::read(journal_path).unwrap()) < 100, "a new pass has begun");
    assert!(after_a_crash(&folder) == (snapshot_of(records), vec![]));
}

#[test]
fn a_commit_that_neither_file_takes_is_tried_until_there_is_room_and_loses_no_earlier_one() {
    let folder = TempDir::new().unwrap();
    let [database_path, journal_path] = paths(folder.path());
    let files = [sealable(&database_path), sealable(&journal_path)];
    let store = DiskStore::open(folder.path(), RULES).unwrap().store;
    store.commit(vec![node("a", "one")]).unwrap();
    for file in &files {
        fcntl_add_seals(file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK).unwrap();
    }

    thread::scope(|scope| {
        let commit = scope.spawn(|| store.commit(vec![node("b", "two")]));
        while store.status().failure.is_none() {
            assert!(!commit.is_finished(), "no write has failed");
            thread::sleep(Duration::from_millis(5));
        }
        unseal(&database_path);
        commit.join().unwrap().unwrap();
    });
    assert_eq!(store.status().failure, None);
    let both = snapshot_of([node("a", "one"), node("b", "two")]);
    assert_eq!(after_a_crash(&folder), (both, vec![]));
}
