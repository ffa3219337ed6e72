//! The masters of one application after another, which ask for containers at a steady rate.

use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{
    AllocateRequest, ContainerId, FinalStatus, MasterFarewell, MasterRegistration, ResourceRequest,
    Submission,
};
use ironwool_wire::{MasterClient, to_rpc_token};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::{Error, World};

const APPLICATION_TYPE: &str = "IRONWOOL-LOAD";
/// What is not granted within so many intervals is given up, so a backlog has a bound.
const INTERVALS_OF_BACKLOG: f64 = 2.0;
const FINISH_TRIES: usize = 100;
const FINISH_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Master {
    world: Arc<World>,
    number: u32,
    rm: MasterClient,
    response_id: i32,
    /// Containers that are wanted and not granted. It passes from one application to the next.
    wanted: f64,
    /// Grants on nodes that an earlier load has left behind.
    unusable: Vec<ContainerId>,
}

impl Master {
    pub(crate) async fn begin(world: Arc<World>, number: u32) -> Result<Self, Error> {
        let rm = register(&world, number).await?;
        Ok(Self {
            world,
            number,
            rm,
            response_id: 0,
            wanted: fastrand::f64(),
            unusable: Vec::new(),
        })
    }

    pub(crate) async fn run(mut self, leave: CancellationToken) -> Result<(), Error> {
        let world = self.world.clone();
        let (interval, life) = (world.plan.master_interval, world.plan.application_life);
        let rate = world.plan.containers_per_second / f64::from(world.plan.applications);
        let most = rate * interval.as_secs_f64() * INTERVALS_OF_BACKLOG + 1.0;
        let mut last = Instant::now();
        let (mut due, mut life_left) = (last + part_of(interval), part_of(life));
        while !leave.is_cancelled() {
            sleep_until(due).await;
            let now = Instant::now();
            if world.meter.is_open() {
                self.wanted = most.min(self.wanted + rate * (now - last).as_secs_f64());
                life_left = life_left.saturating_sub(now - last);
            }
            last = now;
            if life_left.is_zero() {
                Box::pin(self.give_way()).await?;
                life_left = life;
            }
            self.allocate().await?;
            due = (due + interval).max(Instant::now());
        }
        Box::pin(self.finish()).await
    }

    async fn allocate(&mut self) -> Result<(), Error> {
        let World { plan, nodes, meter, .. } = &*self.world;
        let request = AllocateRequest {
            response_id: self.response_id,
            asks: vec![ResourceRequest::anywhere(plan.container_size.clone(), self.wanted as i32)],
            releases: std::mem::take(&mut self.unusable),
            ..AllocateRequest::default()
        };
        let began = Instant::now();
        let response = self.rm.allocate(request).await?;
        let took = began.elapsed();
        self.response_id = response.response_id;
        response.master_token.inspect(|token| self.rm.rpc().set_token(to_rpc_token(token)));
        let ends = began + took + plan.container_life;
        let unusable = response.allocated.iter().filter(|container| !nodes.start(container, ends));
        self.unusable.extend(unusable.map(|container| container.id));
        self.wanted = (self.wanted - response.allocated.len() as f64).max(0.0);
        let mut tally = meter.tally();
        tally.allocate.add(took);
        tally.allocations += response.allocated.len() as u64;
        tally.completions += response.completed.len() as u64;
        Ok(())
    }

    async fn give_way(&mut self) -> Result<(), Error> {
        self.finish().await?;
        self.world.meter.tally().applications_finished += 1;
        (self.rm, self.response_id) = (register(&self.world, self.number).await?, 0);
        self.unusable.clear();
        Ok(())
    }

    /// The first call decides the outcome. The others only wait for it to be stored.
    async fn finish(&self) -> Result<(), Error> {
        let farewell = MasterFarewell { status: FinalStatus::Succeeded, ..Default::default() };
        for _ in 0..FINISH_TRIES {
            if self.rm.finish(farewell.clone()).await? {
                break;
            }
            sleep(FINISH_PAUSE).await;
        }
        Ok(())
    }
}

/// A random part of the time, which spreads the masters over it.
fn part_of(time: Duration) -> Duration {
    time.mul_f64(fastrand::f64())
}

async fn register(world: &World, number: u32) -> Result<MasterClient, Error> {
    let queues = &world.plan.queues;
    let submission = Submission {
        id: Some(world.cluster.new_application().await?.id),
        name: Some(format!("load {number}")),
        application_type: Some(APPLICATION_TYPE.to_owned()),
        queue: queues.get(number as usize % queues.len().max(1)).cloned(),
        ..Submission::default()
    };
    let token = to_rpc_token(&world.cluster.submit_unmanaged(&submission).await?);
    let rm = MasterClient::new(world.connection(&world.plan.schedulers).token(token).build());
    let host = "localhost".to_owned();
    rm.register(MasterRegistration { host, rpc_port: -1, ..Default::default() }).await?;
    Ok(rm)
}
