//! What the launcher and the usher refuse, when the NodeManager itself asks for it.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use ironwool_launcher::*;
use tempfile::TempDir;

use super::rig::{APPLICATION, PATIENCE, id};
use super::users::{has_root, make_folder};

const NODE: u32 = 54_000;

/// A disk of the node's, and a folder beside it that root must not touch.
struct Ground {
    disk: PathBuf,
    outside: PathBuf,
    charter: Charter,
    _folder: TempDir,
}

impl Ground {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [disk, outside] = ["disk", "outside"].map(|name| folder.path().join(name));
        make_folder(folder.path(), 0o755);
        for path in [&disk, &outside] {
            make_folder(path, 0o755);
            chown(path, Some(NODE), None).unwrap();
        }
        let rules = Rules {
            node_uid: NODE,
            node_gid: NODE,
            local_user: None,
            min_uid: 1000,
            banned: Vec::new(),
            allowed_system: vec!["nobody".into()],
        };
        let (local_disks, log_disks) = (vec![disk.clone()], vec![disk.clone()]);
        let charter = Charter { local_disks, log_disks, rules: Some(rules), ..Default::default() };
        Self { disk, outside, charter, _folder: folder }
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ironwool"));
        self.charter.hand_to(command.arg(subcommand)).unwrap();
        command
    }
}

#[test]
fn the_usher_hands_over_only_a_users_top_folders() {
    if !has_root() {
        return;
    }
    let ground = Ground::new();
    let (usher, mut process) = Usher::spawn(ground.command("usher")).unwrap();
    let run = |principal| usher.run(Errand { helper: Helper::Caretaker, principal }, None);
    let making = |home: PathBuf| Principal::Submitter { user: "nobody".into(), homes: vec![home] };
    let refuses = |principal, expected| {
        let why = run(principal).unwrap_err().to_string();
        assert!(why.contains(expected), "{why}");
    };
    let [users, logs] = ["usercache", &APPLICATION.to_string()].map(|it| ground.disk.join(it));
    refuses(making(ground.outside.join("usercache/nobody")), "not permitted");
    refuses(making(ground.disk.join("nmPrivate")), "not permitted");
    for link in [&users, &logs] {
        symlink(&ground.outside, link).unwrap();
    }
    refuses(making(users.join("nobody")), "Not a directory");
    refuses(making(logs.clone()), "Not a directory");
    refuses(Principal::OwnerOf(logs.clone()), "Not a directory");
    [&users, &logs].into_iter().for_each(|link| fs::remove_file(link).unwrap());

    make_folder(&users, 0o755);
    refuses(making(users.join("nobody")), "not the NodeManager's");
    refuses(Principal::OwnerOf(users.clone()), "it is root");
    make_folder(&logs.join("roots"), 0o755);
    refuses(making(logs), "belongs to the id 0");
    assert_eq!(ground.outside.metadata().unwrap().uid(), NODE);
    assert_eq!(ground.outside.read_dir().unwrap().count(), 0);

    chown(&users, Some(NODE), None).unwrap();
    let (mut stream, leash) = run(making(users.join("nobody"))).unwrap();
    let home = users.join("nobody").metadata().unwrap();
    let nobody = Account::named("nobody").unwrap().uid;
    assert_eq!((home.uid(), home.gid(), home.mode()), (nobody, NODE, 0o42750));
    leash.kill();
    assert_eq!(leash.wait(PATIENCE).unwrap(), Status::Signal(9));
    assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    assert!(stream.write(b"\n").is_err());
    drop(usher);
    assert!(process.wait().unwrap().success());
}

#[test]
fn the_launcher_starts_nothing_off_its_paths_or_as_root() {
    if !has_root() {
        return;
    }
    let ground = Ground::new();
    let (requests, mut events) = spawn(ground.command("launcher")).unwrap();
    let (container, private) = (id(1), ground.disk.join("nmPrivate"));
    let launch = |user: &str| {
        let work = ground.disk.join(format!("usercache/{user}/appcache/{APPLICATION}/{container}"));
        let logs = ground.disk.join(format!("{APPLICATION}/{container}"));
        [&work, &logs].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        fs::write(work.join("script"), "true").unwrap();
        Launch {
            id: container.to_string(),
            user: user.to_owned(),
            script: work.join("script"),
            work_folder: work,
            stdout: logs.join("out"),
            stderr: logs.join("out"),
            exit_record: private.join(format!("{container}.exit")),
            environment: Vec::new(),
            leftover_grace: Duration::ZERO,
            shortcut: None,
            is_lasting: false,
            past: Past::None,
            limits: Default::default(),
        }
    };
    let mut failed_step = |launch| {
        requests.start(launch).unwrap();
        match events.recv().unwrap() {
            Some(Event::FailedToStart { failure, .. }) => failure.step,
            other => panic!("{other:?}"),
        }
    };
    let stdout = ground.outside.join("out");
    assert_eq!(failed_step(Launch { stdout, ..launch("nobody") }), Step::Accept);
    assert_eq!(failed_step(Launch { id: "../x".into(), ..launch("nobody") }), Step::Accept);
    symlink(&ground.outside, &private).unwrap();
    assert_eq!(failed_step(launch("nobody")), Step::WriteExitRecord);
    assert_eq!(ground.outside.read_dir().unwrap().count(), 0);

    fs::remove_file(&private).unwrap();
    make_folder(&private, 0o700);
    chown(&private, Some(NODE), None).unwrap();
    assert_eq!(failed_step(launch("root")), Step::BecomeUser);
    // The log folder is root's, and its files are opened with the user's rights.
    assert_eq!(failed_step(launch("nobody")), Step::OpenOutput);
}
