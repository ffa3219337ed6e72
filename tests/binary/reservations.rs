//! Jobs in and around the windows of reservations, on a node of eight slots of 128 MiB.

use std::time::{Duration, SystemTime};

use ironwool_client::model::*;

use crate::jobs::sandbox::{Running, Sandbox, finish};

const HOUR: Duration = Duration::from_secs(3600);

/// One gang of slots, for an hour from `arrival`.
pub(crate) fn an_hour(slots: i32, arrival: SystemTime) -> ReservationDefinition {
    let arrival = Timestamp::from(arrival);
    ReservationDefinition {
        arrival,
        deadline: arrival + 2 * HOUR,
        requests: vec![ReservationRequest::gang(Resource::new(128, 1), slots, HOUR)],
        ..ReservationDefinition::default()
    }
}

#[test]
fn a_job_gets_its_reserved_room_from_one_that_filled_the_queue() {
    let settings = [
        "nodemanager.resource.memory-mb=1024",
        "scheduler.capacity.root.default.reservable=true",
        "resourcemanager.reservation-system.enable=true",
        "resourcemanager.scheduler.monitor.enable=true",
        "resourcemanager.monitor.capacity.preemption.monitoring_interval=50",
        "resourcemanager.monitor.capacity.preemption.max_wait_before_kill=100",
    ];
    let sandbox = Sandbox::with_cluster(&settings.map(|it| format!("-D yarn.{it}")).join(" "));
    let script = "echo up; await go";
    let mut filler = Running::start(&mut sandbox.script("-n 7 --memory 128", script));
    (0..7).for_each(|_| assert_eq!(filler.line(), "up"));

    let tomorrow = an_hour(4, SystemTime::now() + 24 * HOUR);
    let id = sandbox.ask(async |cluster| cluster.reserve("default", tomorrow).await);
    let job = || sandbox.script(&format!("--reservation {id} -n 3 --memory 128"), script);
    finish(&mut job()).with_code(1).saying("does not open until");

    let today = an_hour(4, SystemTime::now());
    sandbox.ask(async |cluster| cluster.update_reservation(id, today).await);
    let mut reserved = Running::start(&mut job());
    (0..3).for_each(|_| assert_eq!(reserved.line(), "up"));

    // It outlives its reservation.
    sandbox.ask(async |cluster| cluster.delete_reservation(id).await);
    sandbox.write("go", "");
    reserved.finish().with_code(0);
    filler.finish().with_code(0).saying("preempted");
}
