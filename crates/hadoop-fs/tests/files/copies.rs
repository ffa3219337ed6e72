//! Files and folders that are copied, and the checks that every source must pass.

use std::fs;
use std::os::unix::fs::symlink;

use ironwool_hadoop_fs::{
    Access, Fetch, Fetched, FileSystem, FileUrl, Limits, Treatment, fetch, temporary_folder,
};
use rustix::fs::{CWD, Mode};

use crate::site::{Site, listing, mode, set_mode};

#[test]
fn a_file_keeps_its_name_and_is_not_opened_whatever_its_suffix() {
    let site = Site::new();
    let fetched = fetch(&site.request(&site.file("a b%20.zip", "plain"), Treatment::File)).unwrap();
    assert_eq!(fetched, Fetched { path: site.path("cache/10/a b%20.zip"), bytes: 5 });
    assert_eq!(listing(&site.path("cache")), ["10/", "10/a b%20.zip=plain"]);
}

#[test]
fn a_folder_is_copied_whole_with_its_links_followed() {
    let site = Site::new();
    let tree = site.folder("tree.zip");
    site.folder("tree.zip/empty");
    site.folder("tree.zip/lib");
    site.file("tree.zip/lib/data", "data");
    symlink("lib", tree.join("again")).unwrap();
    symlink("nowhere", tree.join("dangling")).unwrap();
    let fetched = fetch(&site.request(&tree, Treatment::Archive)).unwrap();
    assert_eq!(
        listing(&fetched.path),
        ["again/", "again/data=data", "empty/", "lib/", "lib/data=data"]
    );
    assert_eq!(fetched.bytes, 8);
}

#[test]
fn modes_follow_the_visibility() {
    let site = Site::new();
    let tree = site.folder("tree");
    site.folder("tree/lib");
    site.file("tree/lib/data", "");
    for (public, expected) in [(true, [0o755, 0o755, 0o555]), (false, [0o700, 0o700, 0o500])] {
        let copy = fetch(&Fetch { public, ..site.request(&tree, Treatment::File) }).unwrap().path;
        assert_eq!(["", "lib", "lib/data"].map(|name| mode(&copy.join(name))), expected);
    }
}

#[test]
fn a_source_must_have_its_time_to_the_millisecond() {
    let site = Site::new();
    let mut request = site.request(&site.file("file", ""), Treatment::File);
    request.modified_ms -= 1;
    site.assert_refused(&request, "it has changed");
}

#[test]
fn a_public_source_must_be_open_to_others_above_and_below() {
    let site = Site::new();
    site.folder("above");
    let tree = site.folder("above/tree");
    site.folder("above/tree/lib");
    site.file("above/tree/lib/data", "");
    let request = Fetch { public: true, ..site.request(&tree, Treatment::File) };
    for (name, closed) in [
        ("above", 0o754),
        ("above/tree", 0o751),
        ("above/tree/lib", 0o754),
        ("above/tree/lib/data", 0o640),
    ] {
        set_mode(&site.path(name), closed);
        site.assert_refused(&request, &format!("{name}\" has mode {closed:04o}"));
        set_mode(&site.path(name), 0o755);
    }
    set_mode(&site.path("above"), 0o711);
    fetch(&request).unwrap();
    set_mode(&site.path("above"), 0o700);
    fetch(&Fetch { public: false, ..request }).unwrap();
}

#[test]
fn a_url_that_names_no_local_file_is_refused_with_the_cause() {
    let site = Site::new();
    let missing = site.request(&site.path("not\nhere"), Treatment::File);
    site.assert_refused(&missing, "No such file");
    for (scheme, authority, path, reason) in [
        ("gs", "bucket", "/a", "the scheme \"gs\" is not supported"),
        ("hdfs", "", "/a", "names no host"),
        ("file", "other", "/a", "cannot name a host"),
        ("", "", "/a", "no scheme"),
        ("file", "", "a", "not absolute"),
        ("file", "", "/a/..", "names no file"),
    ] {
        let url = FileUrl { scheme: scheme.into(), authority: authority.into(), path: path.into() };
        site.assert_refused(&Fetch { url, ..missing.clone() }, reason);
    }
}

#[test]
fn a_fifo_or_device_is_refused_and_not_read() {
    let site = Site::new();
    let (tree, fifo) = (site.folder("tree"), site.path("tree/fifo.tar"));
    rustix::fs::mkfifoat(CWD, &fifo, Mode::RWXU).unwrap();
    for source in [&*tree, &fifo, "/dev/zero".as_ref()] {
        site.assert_refused(
            &site.request(source, Treatment::Archive),
            "neither a file nor a folder",
        );
    }
    assert!(
        FileSystem::open(&FileUrl::local("/"), &Access::default()).unwrap().read(&fifo).is_err()
    );
}

#[test]
fn a_folder_that_contains_itself_is_refused() {
    let site = Site::new();
    let tree = site.folder("tree");
    symlink("..", site.folder("tree/inner").join("up")).unwrap();
    site.assert_refused(&site.request(&tree, Treatment::File), "contains itself");
}

#[test]
fn a_folder_that_contains_its_own_copy_is_refused() {
    let site = Site::new();
    let mut request = site.request(&site.path(""), Treatment::File);
    request.limits = Limits { bytes: u64::MAX, entries: u64::MAX };
    site.assert_refused(&request, "contains itself");
}

#[test]
fn what_an_earlier_fetch_left_is_replaced() {
    let site = Site::new();
    let request = site.request(&site.file("new", "new"), Treatment::File);
    for folder in [temporary_folder(&request.destination), request.destination.clone()] {
        fs::create_dir_all(folder.join("old")).unwrap();
    }
    fetch(&request).unwrap();
    assert_eq!(listing(&site.path("cache")), ["10/", "10/new=new"]);
}
