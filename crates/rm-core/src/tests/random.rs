//! Random steps by clients, masters and nodes, under the rig's audit.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use ironwool_model::*;

use super::rig::*;

const HOSTS: [&str; 3] = ["a", "b", "c"];

struct World {
    rig: Rig,
    random: Rng,
    applications: Vec<ApplicationId>,
    /// Every container that a master was given.
    containers: Vec<Container>,
    /// The ends that each attempt was told.
    told: BTreeSet<(AttemptId, ContainerId)>,
}

impl World {
    fn step(&mut self) {
        let host = HOSTS[self.random.usize(..HOSTS.len())];
        let application = self.random.choice(&self.applications).copied();
        let attempt = application.and_then(|id| self.rig.report(id).current_attempt);
        let container = self.random.choice(&self.containers).cloned();
        match (self.random.u8(..21), attempt, container) {
            (0, ..) => {
                let (unmanaged, keep) = (self.random.u8(..4) == 0, self.random.bool());
                self.applications.push(self.rig.submit(|submission| {
                    (submission.unmanaged, submission.keep_containers) = (unmanaged, keep);
                    submission.max_attempts = 4;
                }));
            }
            (1..=3, ..) => self.launch_masters(),
            (4..=5, Some(attempt), _) => drop(self.rig.register_master(attempt)),
            (6..=10, Some(attempt), container) => self.allocate(attempt, container),
            (11..=12, _, Some(container)) => self.rig.start(&container),
            (13..=14, _, Some(container)) => {
                let status = [ExitStatus::SUCCESS, ExitStatus(1), ExitStatus::PREEMPTED];
                self.rig.exit(&container, status[self.random.usize(..3)]);
            }
            (15, Some(attempt), _) => {
                let (choice, id) = (self.random.u8(..4), attempt.application);
                let _may_be_refused = self.rig.call(|cluster| match choice {
                    0 => cluster.kill(&alice(), "here", id, None),
                    1 => cluster.fail_attempt(&alice(), attempt),
                    2 => cluster.move_application(&alice(), id, "other"),
                    _ => cluster.finish_master(attempt, MasterFarewell::default()),
                });
            }
            (16, ..) => self.trouble(host),
            (17 | 20, ..) => drop(self.rig.register(host)),
            (18, ..) if self.random.u8(..4) == 0 => {
                self.rig.restart(config());
                self.rig.launches.clear();
                self.told.clear();
            }
            (18, ..) if self.random.u8(..20) == 0 => self.rig.wait(EXPIRY / 2),
            _ => self.rig.wait(Duration::from_millis(self.random.u64(..3000))),
        }
    }

    fn launch_masters(&mut self) {
        for launch in std::mem::take(&mut self.rig.launches) {
            let result = if self.random.u8(..8) == 0 { Err("no answer".into()) } else { Ok(()) };
            self.rig.call(|cluster| cluster.master_launched(launch.warrant.attempt, result));
            self.rig.start(&launch.container);
            self.containers.push(launch.container);
        }
    }

    fn allocate(&mut self, attempt: AttemptId, container: Option<Container>) {
        let mut request = asking(self.random.i32(0..4));
        let kind = if self.random.bool() { UpdateKind::Increase } else { UpdateKind::Decrease };
        match (self.random.u8(..4), container) {
            (0, Some(container)) => request.releases.push(container.id),
            (1, Some(container)) => request.updates.push(UpdateRequest {
                container: container.id,
                version: self.random.i32(0..2),
                kind,
                resource: Some(gigabytes(self.random.i64(1..4))),
                execution_type: None,
            }),
            _ => {}
        }
        let Ok(allocation) = self.rig.send(attempt, request) else { return };
        for granted in &allocation.response.allocated {
            assert!(
                self.containers.iter().all(|earlier| earlier.id != granted.id),
                "granted twice"
            );
            self.containers.push(granted.clone());
        }
        let may_hear_again = self.rig.report(attempt.application).unmanaged;
        for end in &allocation.response.completed {
            assert!(
                self.containers.iter().any(|given| given.id == end.id),
                "an end without a grant"
            );
            assert!(self.told.insert((attempt, end.id)) || may_hear_again, "an end told twice");
        }
    }

    fn trouble(&mut self, host: &str) {
        match self.random.u8(..5) {
            0 => self.rig.node(host).unhealthy ^= true,
            1 => self.rig.node(host).silent ^= true,
            2 => self.rig.node(host).containers.clear(),
            3 => self.rig.node(host).response_id += 5,
            _ => self.rig.call(|cluster| cluster.unregister_node(&node_id(host))),
        }
    }

    /// With every application killed and every node back, nothing runs and nothing is held.
    fn wind_down(mut self) {
        for id in self.applications {
            self.rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
        }
        for host in HOSTS {
            (self.rig.node(host).silent, self.rig.node(host).unhealthy) = (false, false);
            self.rig.register(host);
        }
        self.rig.wait(EXPIRY + 3 * SECOND);
        assert!(self.rig.nodes.values().all(|node| node.containers.is_empty()));
        assert_eq!(self.rig.call(|cluster| cluster.applications.each_live().count()), 0);
    }
}

#[test]
fn whatever_happens_the_books_balance_and_everything_ends() {
    let mut containers = 0;
    for seed in 0..30 {
        println!("seed {seed}");
        let mut world = World {
            rig: Rig::new(&HOSTS),
            random: Rng::with_seed(seed),
            applications: Vec::new(),
            containers: Vec::new(),
            told: BTreeSet::new(),
        };
        (0..400).for_each(|_| world.step());
        containers += world.containers.len();
        world.wind_down();
    }
    assert!(containers > 300, "only {containers} containers were granted");
}
