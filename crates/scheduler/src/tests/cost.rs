//! What a grant costs, counted in the entries that searches look at.

use std::collections::VecDeque;

use super::rig::*;

const ROUNDS: usize = 500;

/// A full cluster in which every application wants more, in mixed sizes.
struct Load {
    rig: Rig,
    running: VecDeque<Grant>,
}

impl Load {
    fn new(nodes: usize, applications: usize) -> Self {
        let team = |team| {
            let leaves = (0..3).map(|leaf| queue(&format!("q{}", team * 3 + leaf), 1.0 / 3.0));
            capped(0.5, parent(&format!("team{team}"), 0.24, leaves.collect()))
        };
        let mut queues: Vec<_> = (0..4).map(team).collect();
        queues.push(capped(0.01, queue("capped", 0.01)));
        queues.push(QueueDefinition { user_limit_factor: Some(0.1), ..queue("limited", 0.02) });
        queues.push(QueueDefinition { masters_share: 0.0, ..queue("masters", 0.01) });
        let rules = SchedulingRules { maximum_applications: u32::MAX, ..dominant_rules() };
        let mut rig = Rig::with(rules, queues, &vec![16; nodes]);
        for number in 0..applications {
            let app = rig.app_in(&format!("user{}", number % 50), &format!("q{}", number % 12));
            let size = Resource::new([1, 2, 4, 1, 3][number % 5] * GB, [1, 1, 1, 3, 2][number % 5]);
            rig.update_asks(app, &[ResourceRequest::anywhere(size, 1000)]).unwrap();
        }
        Self { rig, running: VecDeque::new() }
    }

    /// Adds applications behind each of the limits.
    fn block(mut self, each: usize) -> Self {
        for _ in 0..each {
            for queue in ["capped", "limited"] {
                let app = self.rig.app_in("alice", queue);
                self.rig.update_asks(app, &[any(1, 1000)]).unwrap();
            }
            let app = self.rig.app_in("alice", "masters");
            self.rig.ask_for_master(app, &[any(1, 1)], &[]).unwrap();
            let app = self.rig.app_in("bob", "q0");
            self.rig.update_asks(app, &[at("absent", 1), strict(any(1, 1))]).unwrap();
        }
        self
    }

    fn settle(&mut self) -> usize {
        let mut grants = Vec::new();
        self.rig.schedule(Timestamp(0), &mut grants);
        while self.rig.next_wake() == Some(Timestamp(0)) {
            self.rig.schedule(Timestamp(0), &mut grants);
        }
        self.running.extend(grants.iter().cloned());
        grants.len()
    }

    /// The cost of a release and the grant that follows it.
    fn steps_per_grant(mut self) -> u64 {
        self.settle();
        let mut granted = 0;
        let steps = work::measure(|| {
            for _ in 0..ROUNDS {
                let oldest = self.running.pop_front().unwrap();
                self.rig.release(oldest.key);
                granted += self.settle();
            }
        });
        assert!(granted > ROUNDS / 2, "only {granted} grants");
        steps / granted as u64
    }
}

#[test]
fn a_grant_costs_no_more_with_thirty_times_the_nodes_and_applications() {
    let small = Load::new(50, 120).steps_per_grant();
    let large = Load::new(1500, 3600).steps_per_grant();
    assert!(2 * large <= 3 * small, "{small} steps, then {large}");
}

#[test]
fn blocked_applications_cost_the_others_nothing() {
    let few = Load::new(100, 120).block(2).steps_per_grant();
    let many = Load::new(100, 120).block(2500).steps_per_grant();
    assert!(10 * many <= 11 * few, "{few} steps, then {many}");
}

#[test]
fn a_pass_with_nothing_to_do_looks_only_at_the_sizes() {
    let mut load = Load::new(100, 1200).block(100);
    load.settle();
    let steps = work::measure(|| assert_eq!(load.settle(), 0));
    assert!(steps <= 1 + load.rig.sizes.all.len() as u64, "{steps} steps");
}
