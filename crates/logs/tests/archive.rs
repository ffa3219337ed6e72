//! Uploads to a local folder, and what is read back from it.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ironwool_hadoop_fs::tfile::Compression;
use ironwool_hadoop_fs::{Access, FileSystem, FileUrl};
use ironwool_logs::{Bundle, Layout, Ownership, StoredBundle, Upload, make_root};
use ironwool_model::{ApplicationId, ContainerId, NodeId};
use tempfile::TempDir;

const NOW_MS: i64 = 1_800_000_000_000;

struct Archive {
    _folder: TempDir,
    files: FileSystem,
    layout: Layout,
}

fn application() -> ApplicationId {
    "application_5_12345".parse().unwrap()
}

fn container(number: i64) -> ContainerId {
    application().attempt(1).container(number)
}

impl Archive {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let files = FileSystem::open(&FileUrl::local("/"), &Access::default()).unwrap();
        let (root, suffix) = (folder.path().join("root"), "logs-tfile".to_owned());
        assert_eq!(make_root(&files, &root, None).unwrap(), None);
        let layout = Layout { root, suffix, older_suffixes: vec!["logs".to_owned()] };
        Self { _folder: folder, files, layout }
    }

    fn begin(&self, port: u16) -> io::Result<Upload<'_>> {
        let ownership = Ownership { user: "alice".to_owned(), acls: Vec::new() };
        let node = NodeId::new("my_host", port);
        Upload::begin(&self.files, &self.layout, application(), &node, &ownership, Compression::Gz)
    }

    fn upload(&self, port: u16, dated: bool, logs: &[(i64, &str, u64, &str)]) -> Vec<PathBuf> {
        let mut upload = self.begin(port).unwrap();
        for logs in logs.chunk_by(|left, right| left.0 == right.0) {
            let added = upload.add_container(container(logs[0].0), |record| {
                logs.iter()
                    .try_for_each(|(_, name, size, text)| record.add(name, *size, text.as_bytes()))
            });
            added.unwrap();
        }
        upload.finish(dated, NOW_MS).unwrap()
    }

    fn listing(&self) -> (Vec<String>, Vec<PathBuf>) {
        let folder = self.layout.folder("alice", application());
        let (bundles, others) = StoredBundle::list(&self.files, &folder).unwrap();
        (bundles.iter().map(|bundle| bundle.name.to_string()).collect(), others)
    }
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

#[test]
fn a_file_has_apaches_path_and_modes() {
    let archive = Archive::new();
    let path = archive.upload(8041, false, &[]).remove(0);
    let expected = "alice/bucket-logs-tfile/2345/application_5_12345/my_host_8041";
    assert_eq!(path, archive.layout.root.join(expected));
    let modes = Vec::from_iter(path.ancestors().take(6).map(mode));
    assert_eq!(modes, [0o640, 0o770, 0o770, 0o770, 0o770, 0o1777]);
}

#[test]
fn logs_keep_their_stated_lengths_and_are_read_from_any_offset_in_any_order() {
    let archive = Archive::new();
    let logs = [(1, "grew", 3, "abcdef"), (1, "empty", 0, ""), (2, "shrank 🪵", 4, "xy")];
    let mut bundle = Bundle::open(&archive.files, &archive.upload(1, false, &logs)[0]).unwrap();
    let entries = Vec::from_iter(std::iter::from_fn(|| bundle.next_entry().unwrap()));
    let listed =
        entries.iter().map(|entry| (entry.container.number, &*entry.name, entry.size_bytes));
    assert_eq!(Vec::from_iter(listed), logs.map(|(id, name, size, _)| (id, name, size)));
    for (index, offset, expected) in [(2, 0, "xy\n\n"), (0, 1, "bc"), (1, 0, ""), (0, 9, "")] {
        let mut text = String::new();
        bundle.read(&entries[index], offset).unwrap().read_to_string(&mut text).unwrap();
        assert_eq!(text, expected);
    }
}

#[test]
fn a_nodes_later_file_replaces_none_and_sorts_after_the_earlier() {
    let archive = Archive::new();
    archive.upload(80, false, &[]);
    archive.upload(8041, true, &[]);
    archive.upload(80, false, &[]);
    assert_eq!(archive.upload(80, true, &[]).len(), 3);
    let expected = ["80", "80_1800000000000", "80_1800000000001", "8041_1800000000000"];
    assert_eq!(archive.listing().0, expected.map(|rest| format!("my_host_{rest}")));
}

#[test]
fn an_unfinished_file_is_not_listed_and_a_foreign_one_is_told_apart() {
    let archive = Archive::new();
    drop(archive.begin(1).unwrap());
    let folder = archive.layout.folder("alice", application());
    assert!(folder.join("my_host_1.tmp").exists());
    fs::write(folder.join(".my_host_1.crc"), "").unwrap();
    fs::create_dir(folder.join("application.har")).unwrap();
    assert_eq!(archive.listing(), (Vec::new(), vec![folder.join("application.har")]));
}

#[test]
fn an_application_is_found_in_either_layout_with_or_without_its_owner() {
    let archive = Archive::new();
    let find = |owner| archive.layout.find(&archive.files, owner, application()).unwrap();
    assert!(find(None).is_empty());
    let older = archive.layout.root.join("alice/logs/application_5_12345");
    fs::create_dir_all(&older).unwrap();
    archive.upload(1, false, &[]);
    let both = [older, archive.layout.folder("alice", application())];
    assert_eq!((find(None), find(Some("alice"))), (both.to_vec(), both.to_vec()));
    assert!(find(Some("bob")).is_empty());
}

#[test]
fn a_job_does_not_make_the_root_and_one_with_another_mode_is_reported() {
    let archive = Archive::new();
    let root = &archive.layout.root;
    archive.files.set_mode(root, 0o755).unwrap();
    assert!(make_root(&archive.files, root, None).unwrap().unwrap().contains("755"));
    fs::remove_dir(root).unwrap();
    assert_eq!(archive.begin(1).err().unwrap().kind(), ErrorKind::NotFound);
}
