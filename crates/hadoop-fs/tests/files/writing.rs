//! Changing this host's files through `FileSystem`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::symlink;

use ironwool_hadoop_fs::{Access, Create, FileKind, FileSystem, FileUrl};

use crate::site::*;

const NEW: Create = Create { mode: 0o666, replication: None, overwrite: false };

fn local() -> FileSystem {
    FileSystem::open(&FileUrl::local("/"), &Access::default()).unwrap()
}

#[test]
fn files_and_folders_get_their_exact_modes_and_are_listed_by_name() {
    let (site, files) = (Site::new(), local());
    let folder = site.path("new/folder");
    files.make_folders(&folder, 0o1777).unwrap();
    files.make_folders(&folder, 0o700).unwrap();
    assert_eq!(files.status(&folder).unwrap().mode, 0o1777);
    let mut writer = files.create(folder.join("draft"), NEW).unwrap();
    writer.write_all(b"text").unwrap();
    writer.finish().unwrap();
    files.rename(folder.join("draft"), folder.join("b")).unwrap();
    files.make_folders(folder.join("a"), 0o770).unwrap();
    symlink("nowhere", folder.join("c")).unwrap();

    let listed = files.list(&folder).unwrap();
    let listed =
        listed.iter().map(|(name, status)| (name.to_str().unwrap(), status.kind, status.mode));
    assert_eq!(
        Vec::from_iter(listed),
        [("a", FileKind::Folder, 0o770), ("b", FileKind::File, 0o666)]
    );
    files.remove(&folder).unwrap();
    files.remove(&folder).unwrap();
    assert!(!folder.exists());
}

#[test]
fn a_file_is_replaced_only_on_request_and_never_through_a_link() {
    let (site, files) = (Site::new(), local());
    let (target, link) = (site.file("target", "kept"), site.path("link"));
    symlink(&target, &link).unwrap();
    assert_eq!(files.create(&link, NEW).err().unwrap().kind(), ErrorKind::AlreadyExists);
    files.create(&link, Create { overwrite: true, ..NEW }).unwrap().finish().unwrap();
    assert_eq!([&target, &link].map(|path| fs::read_to_string(path).unwrap()), ["kept", ""]);
}

#[test]
fn an_error_is_one_line_with_the_url_the_user_and_the_cause() {
    let (site, files) = (Site::new(), local());
    let user = files.status(site.file("mine", "")).unwrap().owner;
    let error = files.status(site.path("not\nhere")).unwrap_err();
    let start =
        format!("cannot read file:{}\\nhere as {user}: No such file", site.path("not").display());
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().starts_with(&start), "{error}");
}
