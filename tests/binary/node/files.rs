//! Localization, and what is on the disks when.

use std::fs;
use std::path::Path;

use ironwool_model::*;
use ironwool_wire::LocalizeRequest;

use super::rig::*;

fn with_file(text: &str, source: &Path, visibility: Visibility) -> LaunchContext {
    let local_resources = [("data".to_owned(), resource(source, visibility))].into();
    LaunchContext { local_resources, ..script(text) }
}

#[tokio::test]
async fn a_missing_source_fails_its_container_and_is_named() {
    let rig = Rig::new(&[]).await;
    let source = rig.path("absent");
    let end = rig.run(1, with_file("true", &source, Visibility::Private)).await;
    assert_eq!(end.exit_status, ExitStatus::INVALID);
    assert!(end.diagnostics.contains(source.to_str().unwrap()), "{}", end.diagnostics);
}

#[tokio::test]
async fn a_copy_is_shared_and_is_fetched_again_if_it_vanishes() {
    let rig = Rig::new(&[]).await;
    let source = rig.path("source");
    fs::write(&source, "text\n").unwrap();
    let run = async |number| {
        rig.run(number, with_file("readlink data; cat data", &source, Visibility::Private)).await;
        rig.lines(number, 2).await
    };
    let first = run(1).await;
    assert_eq!(run(2).await, first);
    let folder = Path::new(&first[0]).parent().unwrap();
    fs::rename(folder, folder.with_extension("gone")).unwrap();
    let third = run(3).await;
    assert_ne!(third[0], first[0]);
    assert_eq!(third[1], "text");
}

#[tokio::test]
async fn an_unused_copy_is_evicted_once_the_cache_is_over_its_target() {
    let rig = Rig::new(&[("localizer.cache.target-size-mb", "1")]).await;
    let source = rig.path("source");
    fs::write(&source, vec![0; 2 << 20]).unwrap();
    let end = rig.run(1, with_file("readlink -e data", &source, Visibility::Private)).await;
    assert_eq!(end.exit_status, ExitStatus::SUCCESS);
    let copy = rig.lines(1, 1).await.remove(0);
    eventually("the copy is deleted", async || !Path::new(&copy).exists()).await;
}

#[tokio::test]
async fn a_file_for_a_running_container_is_in_place_when_its_status_says_so() {
    let rig = Rig::new(&[]).await;
    rig.start(1, script("echo; exec sleep 600")).await;
    rig.lines(1, 1).await;
    fs::write(rig.path("source"), "text").unwrap();
    let source = resource(&rig.path("source"), Visibility::Application);
    let resources = [("deep/data".to_owned(), source)].into();
    rig.master.localize(LocalizeRequest { container: id(1), resources }).await.unwrap();
    eventually("the file is localized", async || {
        let statuses = rig.master.localizations(vec![id(1)]).await.unwrap().succeeded;
        statuses[0].1[0].state == LocalizationState::Completed
    })
    .await;
    let link = rig.application_folder().join(format!("{}/deep/data", id(1)));
    assert_eq!(fs::read_to_string(link).unwrap(), "text");
}

#[tokio::test]
async fn folders_are_made_on_every_disk_and_go_in_their_turn() {
    let disks = [("local-dirs", "@/local,@/local2"), ("log-dirs", "@/logs,@/logs2")];
    let rig = Rig::new(&[disks[0], disks[1], ("log.retain-seconds", "0")]).await;
    let check = r#"IFS=,; set -e; for d in $LOCAL_DIRS; do test -d $d/$CONTAINER_ID; done
                   for d in $LOG_DIRS; do echo $PWD >$d/work; done; mkdir -m 0 closed"#;
    let mut work_folders = Vec::new();
    for number in [1, 2] {
        assert_eq!(rig.run(number, script(check)).await.exit_status, ExitStatus::SUCCESS);
        let note = rig.path(&format!("logs2/{APPLICATION}/{}/work", id(number)));
        let work = fs::read_to_string(note).unwrap();
        eventually("the work folder goes", async || !Path::new(work.trim()).exists()).await;
        work_folders.push(Path::new(work.trim()).parent().unwrap().to_owned());
    }
    assert_ne!(work_folders[0], work_folders[1], "containers take turns on the disks");
    assert!(work_folders.iter().all(|folder| folder.exists()));

    rig.rm.order(NodeOrders { finished_applications: vec![APPLICATION], ..Default::default() });
    work_folders.extend(["logs", "logs2"].map(|disk| rig.path(&format!("{disk}/{APPLICATION}"))));
    eventually("all goes", async || !work_folders.iter().any(|folder| folder.exists())).await;
}
