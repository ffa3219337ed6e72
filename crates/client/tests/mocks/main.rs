//! The SDK against small stand-ins for the daemons, which fail in ways that real ones do rarely.

mod cluster;
mod logs;
mod master;
mod mock_node;
mod mock_rm;
mod mock_scheduler;
mod nodes;

use std::time::{Duration, Instant};

use ironwool_client::Site;
use ironwool_hadoop_rpc::{RemoteException, Server};
use ironwool_model::RefusalKind;

const DEADLINE: Duration = Duration::from_secs(60);

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < DEADLINE, "still waiting for {what}");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

async fn in_time<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, future).await.expect("an answer before the deadline")
}

fn refuse<T>(kind: RefusalKind, message: &str) -> Result<T, RemoteException> {
    Err(ironwool_wire::exception_of(kind.because(message)))
}

/// A site whose ResourceManagers are these servers, and whose pauses are short.
fn site_of(servers: &[&Server]) -> Site {
    let ids = Vec::from_iter((0..servers.len()).map(|index| format!("rm{index}")));
    let mut site = Site::empty()
        .with("yarn.resourcemanager.connect.retry-interval.ms", 5)
        .with("yarn.client.application-client-protocol.poll-interval-ms", 5);
    if servers.len() > 1 {
        site.set("yarn.resourcemanager.ha.enabled", true);
        site.set("yarn.resourcemanager.ha.rm-ids", ids.join(","));
    }
    for (id, server) in ids.iter().zip(servers) {
        let suffix = if servers.len() > 1 { format!(".{id}") } else { String::new() };
        site.set(&format!("yarn.resourcemanager.hostname{suffix}"), "127.0.0.1");
        for key in ["yarn.resourcemanager.address", "yarn.resourcemanager.scheduler.address"] {
            site.set(&format!("{key}{suffix}"), server.local_address());
        }
    }
    site
}

/// Declares the methods of a service that no test calls.
macro_rules! unserved {
    ($($method:ident($request:ty) -> $reply:ty;)*) => {$(
        async fn $method(&self, _: &Caller, _: $request) -> Result<$reply, RemoteException> {
            $crate::refuse(RefusalKind::General, concat!("the mock lacks ", stringify!($method)))
        }
    )*};
}
use unserved;
