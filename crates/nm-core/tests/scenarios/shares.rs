//! GPUs, broken limits and measurements.

use std::time::Duration;

use ironwool_model::*;
use ironwool_nm_core::{ProcessEnd, ProcessEndCause, Usage};

use crate::bench::*;

fn with_gpus() -> Bench {
    Bench::with(|config| {
        config.capacity = Resource::new(1000, 8).with(GPU, 3);
        config.gpus = Some(vec![0, 4, 7]);
    })
}

fn start(bench: &mut Bench, number: i64, memory_mb: i64, gpus: i64) -> Vec<String> {
    let resource = Resource::new(memory_mb, 1).with(GPU, gpus);
    let grant = ContainerTokenIdentifier { resource, ..bench.grant(number, 1) };
    bench.forget_effects().try_start(grant, command("job")).unwrap();
    bench.effects()
}

#[test]
fn a_gpu_passes_on_only_when_its_container_has_ended() {
    let mut bench = with_gpus();
    assert_eq!(start(&mut bench, 1, 1, 2), ["run 1 on [0, 4]"]);
    assert_eq!(start(&mut bench, 2, 1, 1), ["run 2 on [7]"]);
    assert_eq!(start(&mut bench, 3, 1, 1), NOTHING, "the kill may be on its way");
    assert_eq!(bench.stop(1).effects(), ["stop 1"]);
    assert_eq!(bench.die(1).effects(), ["1 ended -105", "run 3 on [0]"]);
}

#[test]
fn a_container_that_needs_more_gpus_than_exist_fails_at_once() {
    let mut bench = with_gpus();
    assert_eq!(start(&mut bench, 1, 1, 4), ["1 ended -1"]);
    assert!(bench.status(1).diagnostics.contains("needs 4 of the node's 3 GPUs"));
    assert_eq!(start(&mut bench, 2, 1, 3), ["run 2 on [0, 4, 7]"]);
}

#[test]
fn a_start_is_held_for_the_grace_of_a_kill_and_thirty_seconds() {
    let mut bench = Bench::with(|config| config.sigkill_delay = Duration::from_secs(100));
    start(&mut bench, 1, 800, 0);
    start(bench.stop(1), 2, 800, 0);
    assert_eq!(bench.wait(129).effects(), NOTHING);
    assert_eq!(bench.wait(1).effects(), ["2 ended -100"]);
}

#[test]
fn a_broken_limit_is_not_retried_and_outranks_a_stop_that_came_later() {
    let mut bench = Bench::new();
    let retry =
        RetryContext { policy: RetryPolicy::OnAllErrors, max_retries: -1, ..Default::default() };
    bench
        .try_start(bench.grant(1, 1), LaunchContext { retry: Some(retry), ..command("job") })
        .unwrap();
    start(&mut bench, 2, 1, 0);
    bench.stop(2).forget_effects();
    bench.end(1, 1, ProcessEndCause::OutOfMemory).end(2, 137, ProcessEndCause::OutOfVirtualMemory);
    assert_eq!(bench.effects(), ["1 ended -104", "2 ended -103"]);
}

#[test]
fn long_logs_give_way_to_the_reason_for_a_kill_and_to_the_account() {
    let mut bench = Bench::with(|config| config.diagnostics_limit_bytes = 300);
    start(&mut bench, 1, 1, 0);
    let (account, details) = ("Peak memory.".to_owned(), "noise ".repeat(500) + "last words");
    let end = ProcessEnd { account, details, ..ProcessEnd::new(143, ProcessEndCause::Stopped) };
    bench.stop(1).node.handle_exit(id(1), &end);
    let said = bench.status(1).diagnostics;
    let start = "The container was stopped by its master.\nThe command ended with exit code 143.\nPeak memory.\n";
    assert!(said.starts_with(start) && said.ends_with("last words") && said.len() <= 300, "{said}");
}

#[test]
fn measurements_add_up_while_containers_run_and_leave_a_peak() {
    let mut bench = Bench::new();
    let usage = Usage {
        memory_bytes: 3 << 20,
        peak_memory_bytes: 5 << 20,
        virtual_bytes: 9 << 20,
        millicores: 250,
    };
    for number in [1, 2] {
        start(&mut bench, number, 1, 0);
        bench.node.handle_usage(id(number), usage);
    }
    let both = Utilization { physical_memory_mb: 6, virtual_memory_mb: 18, cores: 0.5 };
    assert_eq!(bench.node.heartbeat(1).containers_utilization, Some(both));
    assert_eq!(bench.exit(1, 0).node.utilization().physical_memory_mb, 3);
    assert_eq!(Vec::from_iter(bench.status(1).attributes.iter()), [("MEMORY_PEAK_MB", "5")]);
}
