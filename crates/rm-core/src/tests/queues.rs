//! Queues that are made on demand, and new versions of the queue file.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironwool_model::*;

use super::rig::{Rig, SECOND, alice, config};
use crate::Config;

fn weighted(name: &str, weight: f64) -> QueueDefinition {
    let leaf = QueueDefinition::leaf(name, Capacity::weight(weight));
    QueueDefinition { masters_share: 1.0, user_limit_factor: None, ..leaf }
}

/// Two levels of queues are made below `root.users`, and last for a minute.
fn with_users(leaf: QueueDefinition) -> Config {
    let on_demand = |parent| {
        Some(Arc::new(OnDemand {
            templates: Templates { leaf: leaf.clone(), parent },
            named: BTreeMap::new(),
            maximum_queues: 2,
            refuse_excess: false,
            idle_lifetime: Some(60 * SECOND),
        }))
    };
    let parent = QueueDefinition { on_demand: on_demand(None), ..weighted("", 1.0) };
    let users = QueueDefinition { on_demand: on_demand(Some(parent)), ..weighted("users", 1.0) };
    Config { queues: QueueDefinition::root(vec![weighted("default", 1.0), users]), ..config() }
}

impl Rig {
    fn submit_to(&mut self, queue: &str) -> ApplicationId {
        self.submit(|submission| {
            (submission.queue, submission.unmanaged) = (Some(queue.into()), true)
        })
    }

    fn queue(&mut self, name: &str) -> Option<QueueInfo> {
        let query = QueueQuery { queue: name.into(), ..QueueQuery::default() };
        self.call(|cluster| cluster.queue_info(&query))
    }

    fn kill_application(&mut self, id: ApplicationId) {
        self.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
    }

    fn refresh(&mut self, config: Config) -> Result<(), String> {
        let refreshed =
            self.call(|cluster| cluster.refresh_queues(config.scheduling, config.queues));
        refreshed.map_err(|why| why.queue().unwrap().to_owned())
    }
}

#[test]
fn a_made_queue_stays_while_it_is_used_and_goes_with_its_parent_when_idle() {
    let mut rig = Rig::with(with_users(weighted("", 1.0)), &["a"]);
    let id = rig.submit_to("users.team.job");
    assert_eq!(rig.report(id).queue, "root.users.team.job");
    rig.wait(200 * SECOND);
    rig.kill_application(id);
    rig.wait(58 * SECOND);
    assert!(rig.queue("job").is_some());
    rig.wait(4 * SECOND);
    assert_eq!(rig.queue("job"), None);
    rig.wait(62 * SECOND);
    assert_eq!((rig.queue("team"), rig.queue("users").is_some()), (None, true));
}

#[test]
fn a_refused_submission_leaves_no_queue() {
    let mut rig = Rig::with(with_users(weighted("", 1.0)), &["a"]);
    let (queue, master_resource) = (Some("users.team.job".into()), Some(Resource::new(1 << 30, 1)));
    let submission = Submission { queue, master_resource, ..rig.submission() };
    rig.call(|cluster| cluster.submit(&alice(), submission)).unwrap_err();
    assert_eq!(rig.queue("team"), None);
}

#[test]
fn a_made_queue_cannot_take_the_name_of_a_declared_one() {
    let mut rig = Rig::with(with_users(weighted("", 1.0)), &["a"]);
    let ids = ["users.default", "default"].map(|queue| rig.submit_to(queue));
    assert_eq!(ids.map(|id| rig.report(id).queue), ["root.users.default", "root.default"]);
}

#[test]
fn a_queue_that_cannot_be_made_fails_its_application_and_leaves_nothing() {
    let mut rig = Rig::with(with_users(weighted("", 1.0)), &["a"]);
    let long = format!("root.users.{}", "x".repeat(256));
    for (queue, cause) in [
        ("root.users.a.b.c", "none is made so deep"),
        ("root.users..b", "cannot name a queue"),
        ("root.users.a\nb", "cannot name a queue"),
        (&long, "cannot name a queue"),
        ("root.default.a", "unknown queue"),
    ] {
        let id = rig.submit_to(queue);
        let report = rig.report(id);
        assert_eq!(report.state, ApplicationState::Failed);
        assert!(report.diagnostics.contains(cause), "{}", report.diagnostics);
    }
    let states = ["one", "two", "three"].map(|name| {
        let id = rig.submit_to(&format!("root.users.{name}"));
        rig.report(id).state
    });
    assert_eq!(
        states,
        [ApplicationState::Accepted, ApplicationState::Accepted, ApplicationState::Failed]
    );
}

#[test]
fn no_queue_is_made_for_a_user_whom_its_template_would_refuse() {
    let mut config =
        with_users(QueueDefinition { submit_acl: Acl::parse("alice"), ..weighted("", 1.0) });
    (config.queues.submit_acl, config.queues.administer_acl) = Default::default();
    let mut rig = Rig::with(Config { administrators: Some(Acl::default()), ..config }, &["a"]);
    let submission = Submission { queue: Some("root.users.x".into()), ..rig.submission() };
    let refusal = rig.call(|cluster| cluster.submit(&User::named("bob"), submission)).unwrap_err();
    assert_eq!((refusal.kind, rig.queue("x")), (RefusalKind::AccessDenied, None));
    rig.submit_to("root.users.x");
    assert!(rig.queue("x").is_some());
}

#[test]
fn a_restart_makes_the_queues_of_live_applications_again() {
    let config = with_users(weighted("", 1.0));
    let mut rig = Rig::with(config.clone(), &["a"]);
    let [live, ended] =
        ["root.users.team.live", "root.users.ended"].map(|queue| rig.submit_to(queue));
    rig.kill_application(ended);
    rig.restart(config);
    assert_eq!(rig.report(live).state, ApplicationState::Accepted);
    assert_eq!((rig.queue("live").is_some(), rig.queue("ended")), (true, None));
}

#[test]
fn a_refresh_gives_made_queues_their_new_template() {
    let mut rig = Rig::with(with_users(weighted("", 1.0)), &["a"]);
    rig.submit_to("root.users.team.job");
    rig.refresh(with_users(weighted("", 7.0))).unwrap();
    assert_eq!(rig.queue("job").map(|queue| queue.weight), Some(7.0));
}

#[test]
fn a_refused_refresh_changes_nothing_and_a_stopped_queue_drains() {
    let tree = |queues| Config { queues: QueueDefinition::root(queues), ..config() };
    let mut rig = Rig::with(tree(vec![weighted("old", 1.0)]), &["a"]);
    let id = rig.submit_to("old");
    assert_eq!(rig.refresh(tree(vec![weighted("new", 1.0)])), Err("root.old".into()));
    assert_eq!(rig.queue("new"), None);

    let stopped = QueueDefinition { state: QueueState::Stopped, ..weighted("old", 1.0) };
    rig.refresh(tree(vec![stopped, weighted("new", 1.0)])).unwrap();
    assert_eq!(rig.queue("old").map(|queue| queue.state), Some(QueueState::Draining));
    rig.call(|cluster| cluster.move_application(&alice(), id, "new")).unwrap();
    assert_eq!(rig.queue("old").map(|queue| queue.state), Some(QueueState::Stopped));
    rig.refresh(tree(vec![weighted("new", 1.0)])).unwrap();
    assert_eq!((rig.queue("old"), rig.report(id).queue), (None, "root.new".into()));
}

#[test]
fn queues_count_an_application_through_a_move_and_until_its_end() {
    let queues = QueueDefinition::root(vec![weighted("old", 1.0), weighted("new", 1.0)]);
    let mut rig = Rig::with(Config { queues, ..config() }, &["a"]);
    let counts = |rig: &mut Rig| {
        let each = ["root", "old", "new"].map(|name| rig.queue(name).unwrap().statistics);
        each.map(|it| (it.pending, it.running))
    };
    let pending = rig.submit_to("old");
    let running = rig.submit(|submission| submission.queue = Some("old".into()));
    assert_eq!(counts(&mut rig), [(1, 1), (1, 1), (0, 0)]);
    rig.call(|cluster| cluster.move_application(&alice(), running, "new")).unwrap();
    assert_eq!(counts(&mut rig), [(1, 1), (1, 0), (0, 1)]);
    rig.kill_application(pending);
    assert_eq!(counts(&mut rig), [(0, 1), (0, 0), (0, 1)]);
}

#[test]
fn a_mapping_never_takes_a_users_text_for_a_variable() {
    let action = MappingAction::Place { queue: "root.users.%application".into(), create: true };
    let matches = MappingMatch::Application("%application".into());
    let rules = vec![MappingRule { matches, action, fallback: MappingFallback::Reject }];
    let mut config = with_users(weighted("", 1.0));
    config.scheduling.mapping = QueueMapping::Mappings { rules, overriding: false };
    let mut rig = Rig::with(config, &["a"]);
    let id = rig.submit(|submission| submission.name = Some("%user".into()));
    assert_eq!(rig.report(id).queue, "root.users.%user");
}

#[test]
fn priority_acls_also_bound_a_later_change() {
    let acl = PriorityAcl { acl: Acl::parse("alice"), maximum: 4, default: Some(2) };
    let queue = QueueDefinition { priority_acls: vec![acl], ..weighted("default", 1.0) };
    let (queues, administrators) = (QueueDefinition::root(vec![queue]), Some(Acl::default()));
    let mut rig = Rig::with(Config { queues, administrators, max_priority: 9, ..config() }, &["a"]);
    let id = rig.submit_to("default");
    assert_eq!(rig.report(id).priority, Some(2));
    let set = [4, 5].map(|to| rig.call(|cluster| cluster.set_priority(&alice(), id, to)));
    assert_eq!(
        set.map(|it| it.map_err(|refusal| refusal.kind)),
        [Ok(4), Err(RefusalKind::AccessDenied)]
    );
}
