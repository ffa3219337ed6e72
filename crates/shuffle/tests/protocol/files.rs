//! What tasks may leave in their output folders.

use std::fs;
use std::os::unix::fs::{chown, symlink};

use rustix::fs::{CWD, Mode, mkfifoat};

use crate::rig::*;

#[test]
fn one_missing_output_fails_the_request_before_any_data_is_sent() {
    let rig = Rig::new();
    rig.fetch("m,absent", 0).assert_refused(500, "output/absent/file.out.index of application_17");
    rig.write("half", &[b"data"]);
    fs::remove_file(rig.path(0, "half", "file.out")).unwrap();
    rig.fetch("m,half", 0).assert_refused(500, "output/half/file.out of application_17");
}

#[test]
fn a_disk_that_is_out_is_not_searched_and_new_threads_serve_the_same_jobs_on_the_same_port() {
    let rig = Rig::new();
    let disks =
        [0, 1].map(|disk| rig.path(disk, "m", "file").ancestors().nth(7).unwrap().to_owned());
    rig.shuffle.set_disks(disks[1..].to_vec());
    rig.fetch("m", 0).assert_refused(500, "no local folder has it");
    rig.shuffle.set_disks(disks.to_vec());
    rig.shuffle.renew_threads().unwrap();
    assert_eq!(rig.fetch("m", 0).parts(), [("m", 8, 0, &b"data"[..])]);
}

#[test]
fn an_index_is_not_believed() {
    let rig = Rig::new();
    let path = rig.path(1, "m", "file.out.index");
    let mut flipped = index(&[[0, 4, 4]]);
    flipped[23] ^= 7;
    for (content, cause) in [
        (flipped, "checksum"),
        (vec![], "no index has 0 bytes"),
        (index(&[]), "no partition 0"),
        (index(&[[0, 4, -4]]), "negative"),
        (index(&[[1, 4, 4]]), "shorter than its index says"),
        (index(&[[i64::MAX; 3]]), "shorter than its index says"),
    ] {
        fs::write(&path, content).unwrap();
        rig.fetch("m", 0).assert_refused(500, cause);
    }
    fs::File::create(&path).unwrap().set_len((24 << 30) + 8).unwrap();
    rig.fetch("m", 0).assert_refused(500, "over 1000000 partitions");
}

#[test]
fn an_index_is_cached_until_its_job_ends() {
    let rig = Rig::with(|config| config.index_cache_bytes = 1 << 20);
    assert_eq!(rig.fetch("m", 0).status, 200);
    fs::remove_file(rig.path(1, "m", "file.out.index")).unwrap();
    assert_eq!(rig.fetch("m", 0).parts(), [("m", 8, 0, &b"data"[..])]);
    rig.shuffle.remove_job(APPLICATION);
    rig.shuffle.add_job(job(), &service_data(SECRET)).unwrap();
    rig.fetch("m", 0).assert_refused(500, "no local folder has it");
}

#[test]
fn no_link_is_followed_from_the_users_folder_down() {
    for (disk, name) in [(0, "file.out"), (1, "file.out.index")] {
        for height in 0..6 {
            let rig = Rig::new();
            let file = rig.path(disk, "m", name);
            let linked = file.ancestors().nth(height).unwrap();
            fs::rename(linked, linked.with_file_name("moved")).unwrap();
            symlink("moved", linked).unwrap();
            assert!(file.is_file());
            rig.fetch("m", 0).assert_refused(500, "has a link");
        }
    }
}

#[test]
fn a_named_pipe_is_refused_without_a_wait() {
    let rig = Rig::new();
    let path = rig.path(0, "m", "file.out");
    fs::remove_file(&path).unwrap();
    mkfifoat(CWD, &path, Mode::RUSR).unwrap();
    rig.fetch("m", 0).assert_refused(500, "not a regular file");
}

#[test]
fn a_file_of_another_account_is_not_served() {
    let rig = Rig::new();
    if chown(rig.path(0, "m", "file.out"), Some(54_321), None).is_err() {
        return eprintln!("left out: only root can give a file away");
    }
    rig.fetch("m", 0).assert_refused(500, "its owner is");
}
