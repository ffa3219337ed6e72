//! Uses the SDK against a real cluster, Ironwool's or Apache's, and panics at the first surprise.
//! `HADOOP_CONF_DIR` names the cluster, whose nodes must be on this machine.

mod containers;
mod control;
mod recovery;

use std::panic::Location;
use std::time::Duration;

use futures_util::FutureExt;
use ironwool_client::model::{
    Container, ContainerStatus, MasterRegistration, Resource, Submission,
};
use ironwool_client::{
    ClusterClient, Config, ContainerRequest, Event, Events, LogClient, LogStream, MasterClient,
    Result,
};
use tokio::time::timeout;

const DEADLINE: Duration = Duration::from_secs(200);
const STEP_DEADLINE: Duration = Duration::from_secs(90);

#[tokio::main]
async fn main() {
    let words = Vec::from_iter(std::env::args().skip(1));
    let config = Config::from_env().unwrap();
    let probe = async {
        match Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["tour"] => {
                tokio::try_join!(containers::tour(&config), control::tour(&config)).map(drop)
            }
            ["history", id] => recovery::history(&config, id.parse().unwrap()).await,
            ["failover"] => recovery::failover(&config).await,
            ["first-grant", count] => recovery::first_grant(&config, count.parse().unwrap()).await,
            _ => {
                panic!("usage: sdk_probe tour | history APPLICATION | failover | first-grant COUNT")
            }
        }
    };
    timeout(DEADLINE, probe).await.expect("the probe is stuck").unwrap();
}

/// An application whose master is this process.
struct Application {
    cluster: ClusterClient,
    master: MasterClient,
    events: Events,
    logs: LogClient,
}

impl Application {
    async fn start(config: &Config) -> Result<Self> {
        let cluster = ClusterClient::new(config);
        let id = Some(cluster.new_application().await?.id);
        let submission = Submission { id, keep_containers: true, ..Default::default() };
        let token = cluster.submit_unmanaged(&submission).await?;
        let (master, events) =
            MasterClient::register(config, token, MasterRegistration::default()).await?;
        Ok(Self { cluster, master, events, logs: LogClient::new(config)? })
    }

    #[track_caller]
    fn next(&mut self) -> impl Future<Output = Event> {
        in_time(async {
            loop {
                match self.events.next().await.expect("another event") {
                    Event::NodesUpdated(_) => {}
                    event => return event,
                }
            }
        })
    }

    #[track_caller]
    fn allocated(&mut self) -> impl Future<Output = (Container, ContainerRequest)> {
        self.next().map(|event| match event {
            Event::Allocated { container, request, .. } => (container, request),
            other => panic!("expected a grant, not {other:?}"),
        })
    }

    #[track_caller]
    fn completed(&mut self) -> impl Future<Output = ContainerStatus> {
        self.next().map(|event| match event {
            Event::Completed(status) => status,
            other => panic!("expected a container's end, not {other:?}"),
        })
    }

    async fn container(&mut self) -> Result<Container> {
        self.master.request(&of(128), 1)?;
        Ok(self.allocated().await.0)
    }

    fn stdout(&self, container: &Container) -> LogStream {
        self.logs.follow(&container.node_http_address, container.id, "stdout", 0)
    }
}

fn of(memory_mb: i64) -> ContainerRequest {
    ContainerRequest::new(Resource::new(memory_mb, 1))
}

async fn all_of(mut log: LogStream) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = log.chunk().await? {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

#[track_caller]
fn until(mut holds: impl AsyncFnMut() -> Result<bool>) -> impl Future<Output = Result<()>> {
    in_time(async move {
        while !holds().await? {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    })
}

/// Names the caller's line if the wait never ends.
#[track_caller]
fn in_time<T>(wait: impl Future<Output = T>) -> impl Future<Output = T> {
    let place = Location::caller();
    async move { timeout(STEP_DEADLINE, wait).await.unwrap_or_else(|_| panic!("stuck at {place}")) }
}
