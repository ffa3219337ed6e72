//! Jobs whose files are uploaded, so that nodes need not see the client's.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use super::sandbox::*;

const IN_THE_RESOURCE_MANAGER: &str = "-D ironwool.client.staging=resourcemanager";

fn names(folder: &Path) -> Vec<String> {
    let name =
        |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    fs::read_dir(folder).unwrap().map(name).collect()
}

/// Runs a job with a file, a folder and an archive.
fn run_with_everything(sandbox: &Sandbox) {
    sandbox.write("in/a b%.txt", "file\n");
    sandbox.write("in/tree/deep/leaf", "folder\n");
    sandbox.write("in/packed", "archive\n");
    let mut tar = Command::new("tar");
    finish(tar.args(["czf", "a.tgz", "packed"]).current_dir(sandbox.path("in"))).with_code(0);
    let mut command = sandbox.command("run --file in/tree --archive in/a.tgz#a --file");
    // A command this long travels in a file of its own.
    let script = format!("cat 'a b%.txt' tree/deep/leaf a/packed # {}", "x".repeat(100_000));
    command.args(["in/a b%.txt", "--", "sh", "-c", &script]);
    assert_eq!(finish(&mut command).with_code(0).stdout, "file\nfolder\narchive\n");
}

#[test]
fn files_reach_the_nodes_through_the_resource_manager_which_then_has_room_again() {
    let binary_bytes = fs::metadata(env!("CARGO_BIN_EXE_ironwool")).unwrap().len();
    let room = format!("-D ironwool.resourcemanager.staging.max-size={}", binary_bytes + 150_000);
    let sandbox = Sandbox::with_cluster(&format!("{IN_THE_RESOURCE_MANAGER} {room}"));
    // The second fits only if the first one's files are gone and its binary is used again.
    run_with_everything(&sandbox);
    run_with_everything(&sandbox);

    sandbox.write("large", &"x".repeat(150_001));
    finish(&mut sandbox.command("run --file large -- true"))
        .with_code(1)
        .saying("large\" in the ResourceManager: it has 150001 bytes, and only 150000 of");
}

#[test]
fn links_in_a_staged_folder_are_followed_unless_they_lead_nowhere_or_back() {
    let sandbox = Sandbox::with_cluster(IN_THE_RESOURCE_MANAGER);
    sandbox.write("outside", "text\n");
    fs::create_dir_all(sandbox.path("tree/empty")).unwrap();
    symlink("../outside", sandbox.path("tree/link")).unwrap();
    symlink("nowhere", sandbox.path("tree/dangling")).unwrap();
    let mut job = sandbox.script("--file tree", "ls tree/; cat tree/link");
    assert_eq!(finish(&mut job).with_code(0).stdout, "empty\nlink\ntext\n");
    symlink(".", sandbox.path("tree/back")).unwrap();
    finish(&mut job).with_code(1).saying("Too many levels of symbolic links");
}

#[test]
fn a_file_past_the_limit_is_refused_with_the_setting() {
    let limit = "-D ironwool.resourcemanager.staging.max-file-size=3";
    let sandbox = Sandbox::with_cluster(&format!("{IN_THE_RESOURCE_MANAGER} {limit}"));
    sandbox.write("data", "text");
    finish(&mut sandbox.command("run --file data -- true"))
        .with_code(1)
        .saying("it has 4 bytes, and ironwool.resourcemanager.staging.max-file-size allows 3");
}

#[test]
fn a_resource_manager_without_a_staging_area_is_named() {
    let none = "-D ironwool.resourcemanager.staging.max-size=0";
    let sandbox = Sandbox::with_cluster(&format!("{IN_THE_RESOURCE_MANAGER} {none}"));
    finish(&mut sandbox.command("run -- true")).with_code(1).saying("offers no staging area");
}

#[test]
fn a_staging_folder_is_private_and_keeps_only_the_binary() {
    let shared = tempfile::tempdir().unwrap();
    let sandbox =
        Sandbox::with_cluster(&format!("-D ironwool.client.staging={}", shared.path().display()));
    run_with_everything(&sandbox);
    let own = shared.path().join(names(shared.path()).remove(0));
    assert_eq!(own.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(names(&own), ["programs"]);
    let binary = own.join("programs").join(names(&own.join("programs")).remove(0)).join("ironwool");
    let uploaded = binary.metadata().unwrap().modified().unwrap();

    finish(&mut sandbox.command("run -- true")).with_code(0);
    assert_eq!(binary.metadata().unwrap().modified().unwrap(), uploaded);
}
