//! Removing what a job has left.

use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::{fs, thread};

use ironwool_hadoop_fs::remove_tree;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Uid, geteuid};

use crate::site::{Site, listing, mode, set_mode};

/// Modes do not bind root. On Linux each thread has a user of its own.
fn as_ordinary_user(test: impl FnOnce() + Send + 'static) {
    let thread = thread::spawn(|| {
        if geteuid().is_root() {
            rustix::thread::set_thread_uid(Uid::from_raw(65534)).unwrap();
        }
        test();
    });
    thread.join().unwrap();
}

#[test]
fn closed_and_read_only_folders_are_removed() {
    as_ordinary_user(|| {
        let site = Site::new();
        let folders = ["job", "job/closed", "job/closed/read-only"].map(|name| site.folder(name));
        site.file("job/closed/read-only/file", "");
        for (folder, mode) in folders.iter().rev().zip([0o500, 0o000, 0o100]) {
            set_mode(folder, mode);
        }
        remove_tree(&folders[0]).unwrap();
        assert!(!folders[0].exists());
    });
}

#[test]
fn a_folder_that_cannot_go_is_named_and_still_emptied() {
    as_ordinary_user(|| {
        let site = Site::new();
        let (parent, job) = (site.folder("parent"), site.folder("parent/job"));
        site.file("parent/job/file", "");
        set_mode(&parent, 0o500);
        let message = remove_tree(&job).unwrap_err().to_string();
        assert!(message.contains("parent/job\": Permission denied"), "{message}");
        assert_eq!(listing(&parent), ["job/"]);
        set_mode(&parent, 0o700);
    });
}

#[test]
fn links_are_removed_and_never_followed() {
    let site = Site::new();
    let (job, outside) = (site.folder("job"), site.folder("outside"));
    site.file("outside/kept", "kept");
    set_mode(&outside, 0o555);
    for link in ["job/link", "link", "slashed"] {
        symlink(&outside, site.path(link)).unwrap();
    }
    for path in [job, site.path("link"), site.path("slashed/")] {
        remove_tree(&path).unwrap();
    }
    assert_eq!(listing(&site.path("")), ["cache/", "outside/", "outside/kept=kept"]);
    assert_eq!(mode(&outside), 0o555);
    set_mode(&outside, 0o755);
}

#[test]
fn a_tree_deeper_than_any_path_is_removed_on_a_small_stack() {
    let site = Site::new();
    let job = site.folder("job");
    let mut folder: OwnedFd = fs::File::open(&job).unwrap().into();
    for _ in 0..3000 {
        for name in ["deeper", "sibling"] {
            rustix::fs::mkdirat(&folder, name, Mode::RWXU).unwrap();
        }
        folder = rustix::fs::openat(&folder, "deeper", OFlags::RDONLY, Mode::empty()).unwrap();
    }
    drop(folder);
    let removal = thread::Builder::new().stack_size(64 * 1024).spawn(move || remove_tree(&job));
    removal.unwrap().join().unwrap().unwrap();
    assert!(!site.path("job").exists());
}

#[test]
fn a_missing_path_is_no_error_but_one_that_ends_in_dots_is() {
    let site = Site::new();
    remove_tree(&site.path("no/such")).unwrap();
    assert!(remove_tree(&site.path("cache/..")).is_err());
    assert!(site.path("cache").exists());
}
