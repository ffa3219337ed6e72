//! Held starts, opportunistic containers and updates.

use ironwool_model::*;

use crate::bench::*;

impl Bench {
    fn guaranteed(&mut self, number: i64, memory_mb: i64) -> &mut Self {
        self.try_start(self.grant(number, memory_mb), command("job")).unwrap();
        self
    }

    fn opportunistic(&mut self, number: i64, memory_mb: i64) -> &mut Self {
        let execution_type = ExecutionType::Opportunistic;
        let grant = ContainerTokenIdentifier { execution_type, ..self.grant(number, memory_mb) };
        self.try_start(grant, command("job")).unwrap();
        self
    }

    /// To a guaranteed container of this size.
    fn update(&mut self, number: i64, version: i32, memory_mb: i64) -> Result<(), Refusal> {
        let grant = ContainerTokenIdentifier { version, ..self.grant(number, memory_mb) };
        self.node.update(&self.caller(number), grant)
    }
}

#[test]
fn a_start_is_held_only_for_memory_that_a_killed_container_still_has() {
    let mut bench = Bench::new();
    bench.guaranteed(1, 800).stop(1).forget_effects();
    assert_eq!(bench.guaranteed(2, 500).guaranteed(3, 200).effects(), ["run 3"]);
    assert_eq!(bench.status(2).sub_state, Some(ContainerSubState::Scheduled));
    assert_eq!(bench.die(1).effects(), ["1 ended -105", "run 2"]);
    assert_eq!(bench.guaranteed(4, 900).effects(), ["run 4"], "nothing is about to come free");
}

#[test]
fn vcores_hold_nothing_up_and_devices_do() {
    let mut bench = Bench::with(|config| config.capacity = Resource::new(1000, 1).with("gpu", 1));
    let start = |bench: &mut Bench, number, gpus| {
        let resource = Resource::new(1, 1).with("gpu", gpus);
        let grant = ContainerTokenIdentifier { resource, ..bench.grant(number, 1) };
        bench.forget_effects().try_start(grant, command("job")).unwrap();
        bench.effects()
    };
    start(&mut bench, 1, 1);
    assert_eq!(start(bench.stop(1), 2, 0), ["run 2"]);
    assert_eq!(start(&mut bench, 3, 1), NOTHING);
}

#[test]
fn a_start_that_is_held_for_thirty_seconds_is_aborted() {
    let mut bench = Bench::new();
    bench.guaranteed(1, 800).stop(1).guaranteed(2, 800).forget_effects();
    assert_eq!(bench.wait(29).effects(), NOTHING);
    assert_eq!(bench.wait(1).effects(), ["2 ended -100"]);
}

#[test]
fn opportunistic_containers_queue_in_order_up_to_the_limit() {
    let mut bench = Bench::new();
    bench.opportunistic(1, 800).opportunistic(2, 800).opportunistic(3, 100).opportunistic(4, 100);
    assert_eq!(bench.wait(100).effects(), ["run 1", "4 ended -108"]);
    let load = bench.node.heartbeat(0).opportunistic.unwrap();
    assert_eq!((load.running, load.memory_mb, load.queued, load.queue_capacity), (1, 800, 2, 2));
    assert_eq!(bench.exit(1, 0).effects(), ["1 ended 0", "run 2", "run 3"]);
}

#[test]
fn with_no_queue_no_opportunistic_container_runs_and_the_setting_is_named() {
    let mut bench = Bench::with(|config| config.opportunistic_queue_length = 0);
    assert_eq!(bench.opportunistic(1, 1).effects(), ["1 ended -108"]);
    assert!(bench.status(1).diagnostics.contains("max-queue-length"));
}

#[test]
fn a_guaranteed_container_evicts_the_newest_opportunistic_ones_and_no_more() {
    let mut bench = Bench::new();
    bench.opportunistic(1, 300).opportunistic(2, 300).opportunistic(3, 300).forget_effects();
    assert_eq!(bench.guaranteed(4, 500).opportunistic(5, 100).effects(), ["stop 3", "stop 2"]);
    assert_eq!(bench.die(3).effects(), ["3 ended -108"]);
    assert_eq!(bench.die(2).effects(), ["2 ended -108", "run 4", "run 5"]);
}

#[test]
fn a_promoted_container_leaves_the_queue_with_a_fresh_deadline() {
    let mut bench = Bench::new();
    bench.opportunistic(1, 800).opportunistic(2, 800).wait(100).forget_effects();
    bench.update(2, 1, 800).unwrap();
    assert_eq!(bench.wait(1).effects(), ["stop 1"]);
    assert_eq!(bench.die(1).effects(), ["1 ended -108", "run 2"]);
    assert_eq!(bench.status(2).execution_type, ExecutionType::Guaranteed);
}

#[test]
fn growth_evicts_and_is_reported_once_and_needs_a_newer_token() {
    let mut bench = Bench::new();
    bench.guaranteed(1, 100).opportunistic(2, 800).forget_effects();
    assert!(bench.update(1, 0, 500).is_err());
    bench.update(1, 1, 500).unwrap();
    assert!(bench.update(1, 1, 500).is_err());
    assert_eq!(bench.effects(), ["1 grew", "resize 1 to 500", "stop 2"]);
    assert_eq!(bench.node.heartbeat(0).increased[0].resource.memory_mb, 500);

    bench.update(1, 2, 200).unwrap();
    assert_eq!(bench.node.heartbeat(1).increased, []);
    assert_eq!(bench.die(2).node.used(), Resource::new(200, 1));
}

#[test]
fn an_opportunistic_container_that_is_larger_than_the_node_ends_and_holds_up_no_other() {
    let mut bench = Bench::new();
    assert_eq!(bench.opportunistic(1, 1001).effects(), ["1 ended -108"]);
    assert!(bench.status(1).diagnostics.contains("larger than"));

    bench.guaranteed(2, 300).opportunistic(3, 800).opportunistic(4, 100).forget_effects();
    let capacity = Some(Resource::new(500, 4));
    bench.order(NodeOrders { capacity, ..NodeOrders::default() });
    assert_eq!(bench.effects(), ["3 ended -108", "run 4"]);
}
