//! Localization and the caches.

use ironwool_model::Visibility::{Application, Private, Public};
use ironwool_model::*;
use ironwool_nm_core::{FileId, PreparationError};

use crate::bench::*;

#[test]
fn one_download_serves_all_who_wait_and_all_who_come_later() {
    let mut bench = Bench::new();
    bench.start(1, needing(Public, &["a"])).start(101, needing(Public, &["a"]));
    assert_eq!(bench.effects(), ["download /a as 1"]);
    assert_eq!(bench.wait(2).deliver(1, 1).effects(), ["run 1", "run 101"]);
    assert_eq!(bench.last_plan.take().unwrap().counters.to_string(), "1048576,0,1,0,2000");
    assert_eq!(bench.start(201, needing(Public, &["a"])).effects(), ["run 201"]);
    assert_eq!(bench.last_plan.unwrap().counters.to_string(), "0,1048576,0,1,0");
}

#[test]
fn a_copy_is_shared_only_as_far_as_its_visibility_says() {
    for (visibility, copies) in [(Public, 1), (Private, 2), (Application, 3)] {
        let mut bench = Bench::new();
        for (number, user) in [(1, "alice"), (2, "alice"), (101, "alice"), (201, "bob")] {
            let grant =
                ContainerTokenIdentifier { user: user.to_owned(), ..bench.grant(number, 1) };
            bench.try_start(grant, needing(visibility, &["a"])).unwrap();
        }
        assert_eq!(bench.effects().len(), copies, "{visibility}");
    }
}

#[test]
fn a_changed_source_is_another_file() {
    let mut bench = Bench::new();
    let mut changed = needing(Public, &["a"]);
    changed.local_resources.get_mut("a").unwrap().modified = Timestamp(5);
    bench.start(1, needing(Public, &["a"])).start(2, changed);
    assert_eq!(bench.effects(), ["download /a as 1", "download /a as 2"]);
}

#[test]
fn an_application_with_hung_downloads_delays_no_other() {
    let mut bench = Bench::new();
    bench.start(1, needing(Public, &["a", "b", "c", "d"]));
    assert_eq!(bench.effects(), ["download /a as 1", "download /b as 2"]);
    assert_eq!(bench.start(101, needing(Public, &["c"])).effects(), ["download /c as 3"]);
    assert_eq!(bench.deliver(3, 1).effects(), ["run 101"]);
    assert_eq!(bench.deliver(1, 1).effects(), ["download /d as 4"]);
}

#[test]
fn an_application_gets_a_turn_however_many_downloads_of_others_hang() {
    let mut bench = Bench::new();
    for application in 0..32 {
        bench.start(application * 100 + 1, needing(Application, &["a", "b"]));
    }
    assert_eq!(bench.effects().len(), 64);
    bench.start(5001, needing(Application, &["c", "d"]));
    assert_eq!(bench.effects(), ["download /c as 65"]);
    assert_eq!(bench.deliver(65, 1).effects(), ["download /d as 66"]);
}

#[test]
fn an_application_fetches_no_file_that_only_another_still_waits_for() {
    let mut bench = Bench::new();
    bench.start(1, needing(Public, &["a", "b"])).start(2, needing(Public, &["shared"]));
    bench.start(101, needing(Public, &["c", "d"])).start(102, needing(Public, &["shared"]));
    bench.stop(2).forget_effects();
    assert_eq!(bench.deliver(1, 1).effects(), NOTHING);
    assert_eq!(bench.deliver(4, 1).effects(), ["download /shared as 3"]);
}

#[test]
fn a_failure_ends_the_containers_of_the_application_that_tried_and_no_others() {
    let mut bench = Bench::new();
    bench
        .start(1, needing(Public, &["a", "b"]))
        .start(101, needing(Public, &["a"]))
        .forget_effects();
    assert_eq!(bench.fail(1).effects(), ["cancel 2", "1 ended -1000", "download /a as 1"]);
    assert!(bench.status(1).diagnostics.contains("no such file"));
    assert_eq!(bench.deliver(1, 1).effects(), ["run 101"]);
}

#[test]
fn a_failure_is_not_remembered() {
    let mut bench = Bench::new();
    bench.start(1, needing(Public, &["a"])).fail(1).forget_effects();
    assert_eq!(bench.start(2, needing(Public, &["a"])).effects(), ["download /a as 2"]);
}

#[test]
fn a_download_lasts_as_long_as_anybody_waits_for_it() {
    let mut bench = Bench::new();
    bench.start(1, needing(Public, &["a"])).start(2, needing(Public, &["a"])).forget_effects();
    assert_eq!(bench.stop(1).effects(), ["1 ended -105"]);
    assert_eq!(bench.stop(2).effects(), ["cancel 1", "2 ended -105"]);
    assert_eq!(bench.start(3, needing(Public, &["a"])).effects(), ["download /a as 2"]);
    assert_eq!(bench.forget_effects().deliver(1, 1).removals(), ["file 1"], "the cancel came late");
}

#[test]
fn past_the_target_the_longest_unused_files_go_and_never_one_in_use() {
    let mut bench = Bench::with(|config| config.cache_target_bytes = 3 << 20);
    for (number, name) in [(1, "a"), (2, "b"), (3, "c")] {
        bench.start(number, needing(Private, &[name])).deliver(number as u64, 1);
    }
    bench.exit(3, 0).exit(2, 0).start(4, needing(Application, &["own"])).deliver(4, 50);
    assert_eq!(bench.removals(), ["work 3", "work 2"]);
    assert_eq!(bench.start(5, needing(Public, &["d"])).deliver(5, 1).removals(), ["file 3"]);
    assert_eq!(bench.start(6, needing(Public, &["e"])).deliver(6, 9).removals(), ["file 2"]);
    assert_eq!(bench.exit(6, 0).removals(), ["work 6", "file 6"]);
}

#[test]
fn a_copy_that_vanished_is_fetched_again_but_only_once() {
    let mut bench = Bench::new();
    bench.prepares = false;
    let gone = |file| Err(PreparationError::FilesGone(vec![FileId(file)]));
    bench.start(1, needing(Public, &["a"])).deliver(1, 1).forget_effects();
    bench.node.handle_prepared(id(1), gone(1));
    assert_eq!(bench.effects(), ["download /a as 2"]);
    assert_eq!(bench.deliver(2, 1).effects(), ["prepare 1"]);
    assert_eq!(bench.last_plan.as_ref().unwrap().links[0].file, FileId(2));
    bench.node.handle_prepared(id(1), gone(2));
    assert_eq!(bench.effects(), ["1 ended -1000"]);
}

#[test]
fn a_running_container_gets_more_files_and_survives_a_missing_one() {
    let mut bench = Bench::new();
    let states = |bench: &Bench| {
        let statuses = bench.node.localization_statuses(id(1).attempt, id(1)).unwrap();
        statuses.iter().map(|status| status.state.name()).collect::<Vec<_>>()
    };
    let more = needing(Private, &["a", "b"]).local_resources;
    bench.start(1, command("job")).node.localize(id(1).attempt, id(1), &more).unwrap();
    assert_eq!(bench.forget_effects().deliver(1, 1).fail(2).effects(), ["link a"]);
    assert_eq!(states(&bench), ["PENDING", "FAILED"], "until the link exists");
    bench.node.handle_linked(id(1), vec![("a".to_owned(), Ok(()))]);
    assert_eq!(states(&bench), ["COMPLETED", "FAILED"]);

    let escaping = needing(Private, &["../a"]).local_resources;
    assert!(bench.node.localize(id(1).attempt, id(1), &escaping).is_err());
}

#[test]
fn a_name_that_is_taken_keeps_its_file() {
    let mut bench = Bench::with(|config| config.cache_target_bytes = 0);
    bench.start(1, needing(Public, &["a"])).deliver(1, 1).forget_effects();
    let mut other = needing(Public, &["a"]).local_resources;
    other.get_mut("a").unwrap().url = Url::file("/missing");
    bench.node.localize(id(1).attempt, id(1), &other).unwrap();
    bench.forget_effects().fail(2).node.restart(id(1).attempt, id(1)).unwrap();
    assert_eq!(bench.die(1).removals(), NOTHING, "the link in its folder still leads there");
    assert!(bench.status(1).diagnostics.contains("keeps its file:\n\"a\""));
    assert_eq!(bench.last_plan.unwrap().links[0].file, FileId(1));
}
