//! The master, node and log clients.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use ironwool_client::model::*;
use ironwool_client::{Config, Event, Launch, Result, local_resource};

use crate::{Application, all_of, of, until};

pub(crate) async fn tour(config: &Config) -> Result<()> {
    let mut app = Application::start(config).await?;
    words_arrive_exactly(&mut app).await?;
    a_growing_log_is_followed_exactly(&mut app).await?;
    a_container_that_never_ran_has_an_empty_log(&mut app).await?;
    requests_are_told_apart(&mut app).await?;
    a_running_container_is_changed_and_stopped(&mut app).await?;
    a_signal_reaches_the_process(&mut app).await?;

    let id = app.master.attempt().application;
    app.master.set_progress(0.25);
    app.cluster.wait_until(id, |report| report.progress == 0.25).await?;
    assert!(app.master.headroom().memory_mb > 0 && app.master.cluster_nodes() > 0);
    app.master.finish(FinalStatus::Succeeded, "the tour is over").await?;
    let report = app.cluster.wait_for_end(id).await?;
    assert_eq!(
        (report.state, report.final_status),
        (ApplicationState::Finished, FinalStatus::Succeeded)
    );
    Ok(())
}

async fn words_arrive_exactly(app: &mut Application) -> Result<()> {
    let every_byte = Vec::from_iter(1..=255_u8);
    let traps = "{{HOME}} }} <LOG_DIR> <CPS> <ADD_OPENS> `id` $(id) $USER \\\\ \\ ' \" !! * é\n";
    let words = [b"".as_slice(), &every_byte, traps.as_bytes()].map(OsStr::from_bytes);
    let script = r#"printf '%s\0' "$@" "$BYTES" "$TRAPS" "$HOME"; cat 'a file' lib/pack/inside"#;

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("inside"), "data").unwrap();
    let packed =
        Command::new("tar").args(["cf", "pack.tar", "inside"]).current_dir(&folder).status();
    assert!(packed.unwrap().success());
    let launch = Launch::new("bash")
        .args(["-c", script, "name"])
        .args(words)
        .env("BYTES", words[1])
        .env("TRAPS", traps)
        .env("HOME", traps)
        .file("a file", folder.path().join("inside"))
        .archive("lib/pack", folder.path().join("pack.tar"));

    let container = app.container().await?;
    app.master.nodes().start(&container, launch.build()?).await?;
    let printed = all_of(app.stdout(&container)).await?;
    let status = app.completed().await;
    assert!(status.exit_status.is_success(), "{status:?}");
    let expected = [0, 1, 2, 1, 2, 2].map(|index| words[index].as_bytes()).join(&0);
    assert_eq!(
        OsStr::from_bytes(&printed),
        OsStr::from_bytes(&[&expected[..], b"\0datadata"].concat())
    );
    Ok(())
}

async fn a_growing_log_is_followed_exactly(app: &mut Application) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let script = r"seq 30000; until [[ -e $1/go ]]; do sleep 0.05; done
        for _ in $(seq 20); do printf '\377\0'; seq 30000; sleep 0.02; done";
    let launch = Launch::new("bash").args(["-c", script, "name"]).arg(folder.path());
    let container = app.container().await?;
    app.master.nodes().start(&container, launch.build()?).await?;

    let mut log = app.stdout(&container);
    let mut printed = log.chunk().await?.expect("bytes while the container runs").to_vec();
    fs::write(folder.path().join("go"), "").unwrap();
    printed.extend(all_of(log).await?);
    let numbers = String::from_iter((1..=30_000).map(|number| format!("{number}\n")));
    let expected = [numbers.as_bytes(); 21].join(b"\xff\0".as_slice());
    assert!(printed == expected, "{} bytes of {}", printed.len(), expected.len());
    assert!(app.completed().await.exit_status.is_success());

    let (node, id) = (&container.node_http_address, container.id);
    assert!(all_of(app.logs.read(node, id, "stdout", 1234)).await? == expected[1234..]);
    assert!(all_of(app.logs.read(node, id, "nothing", 0)).await.unwrap_err().is_not_found());
    let files = app.logs.files(node, id).await?;
    let size = expected.len() as u64;
    assert!(files.iter().any(|file| file.name == "stdout" && file.size_bytes == size), "{files:?}");
    Ok(())
}

async fn a_container_that_never_ran_has_an_empty_log(app: &mut Application) -> Result<()> {
    let missing = LocalResource { url: Url::file("/no/such/file"), ..Default::default() };
    let container = app.container().await?;
    app.master
        .nodes()
        .start(&container, Launch::new("date").resource("x", missing).build()?)
        .await?;
    assert_eq!(all_of(app.stdout(&container)).await?, b"");
    assert_eq!(app.completed().await.exit_status, ExitStatus::INVALID);
    Ok(())
}

async fn requests_are_told_apart(app: &mut Application) -> Result<()> {
    let node = app.cluster.nodes(&[NodeState::Running]).await?.remove(0);
    let here = of(256).on_host(&*node.id.host, &node.rack).strict();
    let nowhere = of(128).priority(5).on_host("no-such-host", &node.rack).strict();
    assert!(app.master.request(&of(1 << 30), 1).is_err());
    app.master.request(&of(128).node_label("no-such-label"), 1)?;
    assert!(matches!(app.next().await, Event::RequestRefused { count: 1, .. }));

    for (request, count) in [(&nowhere, 1), (&here, 2), (&of(384), 1)] {
        app.master.request(request, count)?;
    }
    let mut granted = Vec::new();
    for _ in 0..3 {
        let (container, request) = app.allocated().await;
        assert_eq!(container.resource.memory_mb, if request == here { 256 } else { 384 });
        granted.push(container.id);
    }
    granted.iter().for_each(|id| app.master.release(*id));
    for _ in 0..3 {
        assert_eq!(app.completed().await.exit_status, ExitStatus::ABORTED);
    }
    assert_eq!([&nowhere, &here].map(|request| app.master.outstanding(request)), [1, 0]);
    app.master.cancel(&nowhere, 1);
    Ok(())
}

async fn a_running_container_is_changed_and_stopped(app: &mut Application) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("notes");
    let noting = |word: &str| {
        let script = r#"printf $0 >>"$1"; exec sleep 200"#;
        Launch::new("bash").args(["-c", script, word]).arg(&notes).build()
    };
    let noted = async |words: &str| {
        until(async || Ok(fs::read(&notes).is_ok_and(|read| read == words.as_bytes()))).await
    };
    let (container, nodes) = (app.container().await?, app.master.nodes());
    nodes.start(&container, noting("a")?).await?;
    noted("a").await?;
    assert_eq!(nodes.status(&container).await?.state, ContainerState::Running);
    assert!(nodes.start(&container, noting("a")?).await.is_err());

    let extra = local_resource("/bin/sh", ResourceKind::File, Visibility::Application)?;
    let is_running =
        async || Ok(nodes.status(&container).await?.sub_state == Some(ContainerSubState::Running));
    until(is_running).await?;
    nodes.localize(&container, [("extra".to_owned(), extra)].into()).await?;
    until(async || {
        let files = nodes.localization_status(&container).await?;
        Ok(files
            .iter()
            .any(|file| file.name == "extra" && file.state == LocalizationState::Completed))
    })
    .await?;

    // Apache's ResourceManager resizes only what a node has reported as running.
    until(async || Ok(app.cluster.container(container.id).await?.state == ContainerState::Running))
        .await?;
    app.master.resize(container.id, Resource::new(512, 1))?;
    let Event::Updated(updated) = app.next().await else { panic!("the resize was not granted") };
    nodes.update(&updated.container).await?;
    until(async || {
        Ok(nodes.status(&container).await?.resource.is_some_and(|size| size.memory_mb == 512))
    })
    .await?;

    nodes.reinitialize(&container, noting("b")?, false).await?;
    noted("ab").await?;
    until(is_running).await?;
    nodes.rollback(&container).await?;
    noted("aba").await?;
    until(is_running).await?;
    assert!(nodes.commit(&container).await.is_err(), "there is nothing to commit");
    nodes.restart(&container).await?;
    noted("abaa").await?;
    until(is_running).await?;
    nodes.stop(&container).await?;
    assert_eq!(app.completed().await.exit_status, ExitStatus::KILLED_BY_MASTER);
    Ok(())
}

async fn a_signal_reaches_the_process(app: &mut Application) -> Result<()> {
    let (container, nodes) = (app.container().await?, app.master.nodes());
    nodes
        .start(&container, Launch::new("bash").args(["-c", "echo up; exec sleep 200"]).build()?)
        .await?;
    app.stdout(&container).chunk().await?;
    nodes.signal(&container, Signal::ForcefulShutdown).await?;
    assert_eq!(app.completed().await.exit_status, ExitStatus(137));
    Ok(())
}
