//! Calls, orders, answers and restarts in seeded random order, with the driver's promises checked throughout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use ironwool_model::*;
use ironwool_nm_core::*;

use crate::bench::{Bench, application, id, needing};

/// Work that the driver owes an answer for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Owed {
    Download(FileId),
    Preparation(ContainerId),
    Exit(ContainerId),
}

struct World {
    bench: Bench,
    seed: u64,
    owed: BTreeSet<Owed>,
    live: BTreeSet<ContainerId>,
    /// The files that each container's folder links to.
    linked: BTreeMap<ContainerId, Vec<FileId>>,
    /// The public and private files that are on the disk.
    on_disk: BTreeSet<FileId>,
    shared: BTreeSet<FileId>,
    /// Files that something else has deleted from the disk.
    vanished: BTreeSet<FileId>,
}

impl World {
    fn roll(&mut self, sides: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.seed >> 33) as usize % sides
    }

    fn launch(&mut self) -> LaunchContext {
        let names = [&[][..], &["a"], &["a", "b"], &["b", "c", "d"]][self.roll(4)];
        let (policy, max_retries) = (RetryPolicy::ALL[self.roll(2)], 1);
        let retry = Some(RetryContext { policy, max_retries, ..RetryContext::default() });
        LaunchContext { retry, ..needing(Visibility::ALL[self.roll(3)], names) }
    }

    /// Most calls are refused, which is part of the test.
    fn call(&mut self) {
        let number = (self.roll(3) * 100 + self.roll(6)) as i64;
        let (container, caller, launch) = (id(number), self.bench.caller(number), self.launch());
        let (execution_type, version) = (ExecutionType::ALL[self.roll(5) / 4], self.roll(3) as i32);
        let grant = self.bench.grant(number, 300);
        let grant = ContainerTokenIdentifier { execution_type, version, ..grant };
        let (choice, master) = (self.roll(40), caller.attempt);
        let node = &mut self.bench.node;
        let _ = match choice {
            0..8 => {
                node.start(&caller, grant, launch).map(|()| assert!(self.live.insert(container)))
            }
            8..10 => node.stop(master, container),
            10..12 => node.update(&caller, grant),
            12..20 => node.localize(master, container, &launch.local_resources),
            20..28 => node.reinitialize(master, container, launch, version == 0),
            28..32 => node.restart(master, container),
            32..36 => node.roll_back(master, container),
            36..39 => node.commit(master, container),
            _ => {
                let finished_applications = vec![application(1)];
                node.handle_orders(NodeOrders { finished_applications, ..NodeOrders::default() });
                Ok(())
            }
        };
    }

    fn answer(&mut self) {
        let (place, luck) = (self.roll(self.owed.len().max(1)), self.roll(8));
        let Some(&owed) = self.owed.iter().nth(place) else { return };
        self.owed.remove(&owed);
        let node = &mut self.bench.node;
        match owed {
            Owed::Download(file) if luck == 0 => node.handle_downloaded(file, Err(String::new())),
            Owed::Download(file) => {
                self.on_disk.extend(self.shared.get(&file));
                node.handle_downloaded(
                    file,
                    Ok(Downloaded { path: Path::new("/").into(), bytes: 1 }),
                );
            }
            Owed::Preparation(id) => {
                let outcome = match (luck, self.linked[&id].first().copied()) {
                    (0, _) => Err(PreparationError::Failed(String::new())),
                    (1, Some(file)) => {
                        self.vanished.insert(file);
                        Err(PreparationError::FilesGone(vec![file]))
                    }
                    _ => Ok(()),
                };
                self.linked.retain(|other, _| *other != id || outcome.is_ok());
                node.handle_prepared(id, outcome);
            }
            Owed::Exit(id) => {
                self.linked.remove(&id);
                let (code, cause) = (luck as i32, ProcessEndCause::Finished);
                node.handle_exit(id, &ProcessEnd::new(code, cause));
            }
        }
    }

    /// Only processes outlive the node, and the next must ask for just those.
    fn restart(&mut self) {
        let was_running = |owed: &Owed| matches!(owed, Owed::Exit(_));
        let running =
            BTreeSet::from_iter(std::mem::take(&mut self.owed).into_iter().filter(was_running));
        self.linked.retain(|id, _| running.contains(&Owed::Exit(*id)));
        // A container holds the copy that has replaced such a file from now on.
        self.linked.values_mut().for_each(|files| files.retain(|it| !self.vanished.contains(it)));
        // The numbers of unfinished downloads are given out again.
        self.shared.retain(|file| self.on_disk.contains(file));
        self.bench.restore(Continuity::Whole);
        self.check_effects();
        assert_eq!(BTreeSet::from_iter(self.owed.iter().copied().filter(was_running)), running);
        self.bench.welcome(crate::bench::RM);
        self.bench.node.handle_orders(NodeOrders::default());
    }

    fn is_busy(&self, id: ContainerId) -> bool {
        self.owed.contains(&Owed::Preparation(id)) || self.owed.contains(&Owed::Exit(id))
    }

    fn check_effects(&mut self) {
        for effect in self.bench.take_effects() {
            match effect {
                Effect::Download(download) => {
                    assert!(
                        self.owed.insert(Owed::Download(download.file)),
                        "downloaded twice at once"
                    );
                    if !matches!(download.scope, FileScope::Application(..)) {
                        self.shared.insert(download.file);
                    }
                }
                Effect::Prepare(plan) => {
                    assert!(!self.is_busy(plan.container), "prepared while busy");
                    self.owed.insert(Owed::Preparation(plan.container));
                    self.linked
                        .insert(plan.container, plan.links.iter().map(|link| link.file).collect());
                }
                Effect::Run { container, .. } | Effect::Adopt { container, .. } => {
                    assert!(!self.is_busy(container), "run while busy");
                    self.owed.insert(Owed::Exit(container));
                }
                Effect::Ended(id, _) => {
                    assert!(!self.is_busy(id) && self.live.remove(&id), "ended early or twice");
                    self.linked.remove(&id);
                }
                Effect::Remove(Removal::File(_, file)) => {
                    assert!(
                        !self.linked.values().flatten().any(|used| *used == file),
                        "evicted in use"
                    );
                    self.on_disk.remove(&file);
                }
                Effect::Remove(Removal::Application(_, id)) => {
                    assert!(self.live.iter().all(|live| live.application() != id), "cleaned early");
                }
                _ => {}
            }
        }
    }
}

#[test]
fn in_any_order_of_events_each_container_ends_once_and_nothing_is_left() {
    for seed in 0..300 {
        let bench = Bench::with(|config| config.cache_target_bytes = 100_000);
        let (owed, live, linked, on_disk, shared, vanished) = Default::default();
        let mut world = World { bench, seed, owed, live, linked, on_disk, shared, vanished };
        for _ in 0..400 {
            match world.roll(20) {
                0 => {
                    world.bench.now = world.bench.now + Duration::from_secs(8);
                    world.bench.node.advance(world.bench.now);
                }
                1..6 => world.answer(),
                6 if seed % 2 == 1 => world.restart(),
                _ => world.call(),
            }
            world.check_effects();
        }
        world.bench.node.shut_down();
        world.check_effects();
        while !world.owed.is_empty() {
            world.answer();
            world.check_effects();
        }
        let node = &world.bench.node;
        assert!(node.has_shut_down() && node.applications().is_empty(), "seed {seed}");
        assert_eq!(
            (node.used(), world.live.len(), world.on_disk.len()),
            (Resource::ZERO, 0, 0),
            "seed {seed}"
        );
    }
}
