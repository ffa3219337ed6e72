use ironwool_model::*;

use super::rig::*;
use crate::Config;

#[test]
fn a_field_that_cannot_be_honoured_is_refused_by_name_and_leaves_nothing() {
    type Change = fn(&mut Submission);
    let cases: [(Change, &str); 6] = [
        (|s| s.node_label = Some("gpu".into()), "label \"gpu\""),
        (|s| s.scheduling_properties = [("policy".into(), "x".into())].into(), "\"policy\""),
        (|s| s.lifetime_seconds = Some(0), "lifetime"),
        (|s| s.name = Some("x".repeat(70_000)), "name is longer"),
        (|s| s.tags = ["zoë".into()].into(), "ASCII"),
        (|s| s.master_resource = Some(gigabytes(9)), "<memory:8192"),
    ];
    let mut rig = Rig::new(&[]);
    for (change, named) in cases {
        let mut submission = rig.submission();
        change(&mut submission);
        let id = submission.id.unwrap();
        let refusal = rig.call(|cluster| cluster.submit(&alice(), submission)).unwrap_err();
        assert!(refusal.message.contains(named), "{refusal}");
        assert!(rig.call(|cluster| cluster.application_view(&alice(), id)).is_err());
    }
}

#[test]
fn an_unknown_queue_fails_the_application_and_is_named() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|submission| submission.queue = Some("nowhere".into()));
    let report = rig.report(id);
    assert_eq!(report.state, ApplicationState::Failed);
    assert!(report.diagnostics.contains("unknown queue: nowhere"), "{}", report.diagnostics);
}

#[test]
fn a_waiting_application_says_why_until_it_runs() {
    let mut rig = Rig::new(&[]);
    let id = rig.submit(|_| {});
    let why = rig.report(id).diagnostics;
    assert!(why.contains("no NodeManager has registered"), "{why}");
    rig.register("a");
    rig.beat("a");
    assert!(rig.report(id).diagnostics.contains("its master is being started on a:8041"));
    rig.run_master();
    assert_eq!(rig.report(id).diagnostics, "");
}

#[test]
fn a_lifetime_kills_on_time_even_if_the_calendar_jumps() {
    let mut rig = Rig::new(&[]);
    let id = rig.submit(|submission| submission.lifetime_seconds = Some(60));
    rig.now.wall = rig.now.wall + 100 * EXPIRY;
    rig.wait(59 * SECOND);
    assert_eq!(rig.report(id).state, ApplicationState::Accepted);
    rig.wait(SECOND);
    assert_eq!(rig.report(id).state, ApplicationState::Killed);
}

#[test]
fn the_longest_lifetime_overflows_nothing() {
    let mut rig = Rig::new(&[]);
    let id = rig.submit(|submission| submission.lifetime_seconds = Some(i64::MAX));
    rig.wait(SECOND);
    assert!(rig.report(id).lifetime.unwrap().expiry.starts_with("9999-"));
}

#[test]
fn only_the_latest_ended_applications_are_kept() {
    let mut rig = Rig::with(Config { max_completed_applications: 2, ..config() }, &[]);
    let ids = [(); 4].map(|()| rig.submit(|_| {}));
    for id in [ids[2], ids[0], ids[1]] {
        rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
    }
    let known = ids.map(|id| rig.call(|cluster| cluster.application_view(&alice(), id)).is_ok());
    assert_eq!(known, [true, true, false, true]);
}

#[test]
fn a_listing_in_pages_gives_each_application_once() {
    let mut rig = Rig::new(&[]);
    let submitted = Vec::from_iter((0..512).map(|_| rig.submit(|_| {})));
    let (mut listed, mut after) = (Vec::new(), None);
    loop {
        let page = rig
            .call(|cluster| cluster.applications(&alice(), &ApplicationFilter::default(), after));
        assert!(page.applications.len() < submitted.len());
        listed.extend(page.applications.iter().map(|view| view.report.id));
        after = page.resume_after;
        if after.is_none() {
            break;
        }
    }
    assert_eq!(listed, submitted);
}

#[test]
fn resource_seconds_add_up_and_stop_at_the_end() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let containers = rig.ask(attempt, 2);
    rig.wait(10 * SECOND);
    rig.exit(&containers[0], ExitStatus::SUCCESS);
    rig.wait(5 * SECOND);
    rig.call(|cluster| cluster.finish_master(attempt, MasterFarewell::default())).unwrap();
    rig.wait(5 * SECOND);
    let seconds = rig.report(attempt.application).usage.unwrap().resource_seconds;
    assert_eq!((seconds[MEMORY], seconds[VCORES]), (25 * 1024, 25));
}

#[test]
fn a_search_through_long_names_takes_more_turns_and_misses_none() {
    let mut rig = Rig::with(super::rig::config(), &["a"]);
    let name = "x".repeat(60_000) + "needle";
    let ids = [(); 12].map(|()| rig.submit(|submission| submission.name = Some(name.clone())));
    let search = crate::Search { words: vec!["needle".into()], ..Default::default() };
    let (mut found, mut after) = (Vec::new(), None);
    loop {
        let part = rig.call(|cluster| cluster.search(&alice(), &search, after));
        assert!(part.scanned <= 5, "{} in one turn", part.scanned);
        found.extend(part.hits.iter().map(|hit| hit.id));
        after = part.resume_after;
        if after.is_none() {
            break;
        }
    }
    assert_eq!(found, ids);
}
