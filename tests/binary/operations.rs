//! An operator takes real nodes out of a real cluster, and resizes them.

mod cluster;
mod load;

use std::fs;

use cluster::Cluster;

use crate::waiting::wait_until;

#[test]
fn a_draining_node_keeps_its_files_for_the_job_says_so_and_outlasts_a_restart() {
    let mut cluster = Cluster::start(&[]);
    let mut job = cluster.start_job_on_both();
    cluster.write("rm/exclude", &format!("\u{feff}# to be mended\r\n{}\r\n", cluster.hosts[1]));
    let mut tracking =
        cluster.spawn("rm", "rmadmin.log", &["rmadmin", "-refreshNodes", "-g", "-client"]);
    let task = cluster.tasks_on(1).remove(0);
    wait_until("the command's notice", || cluster.read("rmadmin.log").contains(&task));

    cluster.restart_manager();
    cluster.await_state(1, "DECOMMISSIONING");
    cluster.await_report(1, &format!("the end of {task}"));
    cluster.release(1);
    cluster.await_report(1, "It waits for application_");
    let user = fs::read_dir(cluster.path("nm1/local/usercache")).unwrap().next().unwrap().unwrap();
    assert_eq!(fs::read_dir(user.path().join("appcache")).unwrap().count(), 1);
    assert!(cluster.node(1).is_running() && tracking.is_running());

    cluster.release(0);
    assert_eq!([job.exit_code(), tracking.exit_code(), cluster.node(1).exit_code()], [Some(0); 3]);
    assert!(cluster.read("rmadmin.log").contains("Graceful decommissioning completed in "));
    assert_eq!([cluster.tasks_on(0).len(), cluster.tasks_on(1).len()], [1, 1]);
    cluster.restart_manager();
    cluster.await_state(1, "DECOMMISSIONED");
}

#[test]
fn a_timeout_force_or_a_plain_refresh_ends_the_nodes_containers_and_the_job_goes_on_elsewhere() {
    let timed = "<hosts><host><name>HOST</name><timeout>1</timeout></host></hosts>";
    for (list, calls, cause) in [
        (timed, &["-g 600 -server"][..], "its 1 s to finish its work are over"),
        ("HOST", &["-graceful -1 -server", "--forceful"], "an operator cut its drain short"),
        ("HOST:8041", &[""], "the exclude file names it"),
    ] {
        let mut cluster = Cluster::start(&[]);
        let mut job = cluster.start_job_on_both();
        cluster.write("rm/exclude", &list.replace("HOST", &cluster.hosts[1]));
        calls.iter().for_each(|flags| drop(cluster.rmadmin(&format!("-refreshNodes {flags}"))));
        assert_eq!(cluster.node(1).exit_code(), Some(0));
        assert!(cluster.read("nm1.log").contains(cause));
        cluster.release(0);
        assert_eq!((job.exit_code(), cluster.tasks_on(0).len()), (Some(0), 2));
    }
}

#[test]
fn a_recommissioned_node_keeps_its_containers_and_a_faulty_list_changes_nothing() {
    let mut cluster = Cluster::start(&[]);
    let mut job = cluster.start_job_on_both();
    cluster.write("rm/exclude", &cluster.hosts[1]);
    cluster.rmadmin("-refreshNodes -g 600 -server");
    cluster
        .write("rm/exclude", "<hosts>\n<host><name>a</name><timeout>soon</timeout></host></hosts>");
    cluster.refuses("-refreshNodes", "exclude:2");
    fs::remove_file(cluster.path("rm/exclude")).unwrap();
    cluster.refuses("-refreshNodes", "stay as they were");
    assert_eq!(cluster.field(1, "Node-State"), "DECOMMISSIONING");

    cluster.write("rm/exclude", "");
    cluster.rmadmin("-refreshNodes");
    assert_eq!(cluster.field(1, "Node-State"), "RUNNING");
    (0..2).for_each(|node| cluster.release(node));
    assert_eq!((job.exit_code(), cluster.tasks_on(0).len()), (Some(0), 1));
}

#[test]
fn only_included_nodes_join_and_one_that_is_struck_off_is_shut_down_and_forgotten() {
    let forgetting = ("yarn.resourcemanager.node-removal-untracked.timeout-ms", "200");
    let mut cluster = Cluster::start(&[forgetting]);
    cluster.write("rm/include", &cluster.hosts[0]);
    cluster.restart_manager();
    cluster.start_node(0, 128);
    cluster.spawn_node(1, 128);
    assert_eq!(cluster.node(1).exit_code(), Some(1));
    assert!(cluster.read("nm1.log").contains("the include file does not name it"));

    cluster.write("rm/include", &cluster.hosts[1]);
    cluster.rmadmin("-refreshNodes");
    cluster.start_node(1, 128);
    assert_eq!(cluster.node(0).exit_code(), Some(0));
    cluster.await_state(0, "");
}

#[test]
fn a_resized_node_sheds_what_does_not_fit_takes_more_when_it_grows_and_outlasts_a_restart() {
    let mut cluster = Cluster::start(&[]);
    let mut job = cluster.start_job_on_both();
    cluster.refuses("-updateNodeResource absent:1 1024 1", "absent:1 is not registered");
    cluster.refuses(&format!("-updateNodeResource {} gpu=1", cluster.id(0)), "no resource type");
    cluster.rmadmin(&format!("-updateNodeResource {} 0 0 50", cluster.id(1)));
    wait_until("the preemption", || cluster.read("job.log").contains("made its node"));

    cluster.restart_manager();
    wait_until("the size", || cluster.field(1, "Memory-Capacity") == "0MB");
    cluster.await_state(0, "RUNNING");
    cluster.rmadmin(&format!("-updateNodeResource {} memory-mb=384Mi", cluster.id(0)));
    wait_until("the task's next run", || cluster.tasks_on(0).len() == 2);
    cluster.release(0);
    assert_eq!(job.exit_code(), Some(0));
}

#[test]
fn dynamic_resources_size_running_nodes_and_later_ones() {
    let mut cluster = Cluster::start(&[]);
    cluster.start_node(0, 128);
    let (ids, file) =
        ([0, 1].map(|node| cluster.id(node)), cluster.path("rm/dynamic-resources.xml"));
    let refresh = |nodes: &str, memory: &str| {
        let key = |node: usize| format!("yarn.resource.dynamic.{}.memory", ids[node]);
        let pairs =
            [("yarn.resource.dynamic.nodes".into(), nodes), (key(0), memory), (key(1), "512")];
        ironwool_settings::write_site(&file, pairs).unwrap();
    };
    refresh(&ids.join(","), "much");
    cluster.refuses("-refreshNodesResources", "dynamic-resources.xml:");
    refresh(&ids.join(","), "256");
    cluster.rmadmin("-refreshNodesResources");
    cluster.start_node(1, 128);
    let memory = || [0, 1].map(|node| cluster.field(node, "Memory-Capacity"));
    assert_eq!(memory(), ["256MB", "512MB"]);
    refresh(&ids[1], "256");
    cluster.rmadmin("-refreshNodesResources");
    assert_eq!(memory(), ["128MB", "512MB"]);
}

#[test]
fn the_highest_priority_is_read_again_and_groups_are_the_resourcemanagers() {
    let groups = ("hadoop.user.group.static.mapping.overrides", "alice=staff,ops;bob=");
    let mut cluster = Cluster::start(&[groups]);
    assert_eq!(cluster.rmadmin("-getGroups alice bob"), "alice : staff ops\nbob :\n");

    let _job = cluster.spawn("rm", "job.log", &["run", "--", "true"]);
    let application = || cluster.json("application -list -appStates ALL")[0].clone();
    wait_until("the submission", || !application().is_null());
    let id = application()["id"].as_str().unwrap().to_owned();
    cluster.configure(&[("yarn.cluster.max-application-priority", "5")]);
    for expected in [0, 5] {
        cluster.run(&format!("application -appId {id} -updatePriority 9"));
        assert_eq!(cluster.json(&format!("application -status {id}"))["priority"], expected);
        cluster.rmadmin("-refreshClusterMaxPriority");
    }
}

#[test]
fn an_unhealthy_node_loses_its_containers_tells_why_and_comes_back() {
    let mut cluster = Cluster::start(&[
        ("yarn.nodemanager.health-checker.script.path", "/bin/sh"),
        ("yarn.nodemanager.health-checker.script.opts", "-c,cat $YARN_CONF_DIR/verdict; true"),
        ("yarn.nodemanager.health-checker.interval-ms", "50"),
    ]);
    let mut job = cluster.start_job_on_both();
    cluster.write("nm1/verdict", "ERROR: the fan has stopped");
    cluster.await_state(1, "UNHEALTHY");
    cluster.await_report(1, "the fan has stopped");
    cluster.write("nm1/verdict", "");
    wait_until("the task's next run", || cluster.tasks_on(1).len() == 2);
    (0..2).for_each(|node| cluster.release(node));
    assert_eq!(job.exit_code(), Some(0));
}
