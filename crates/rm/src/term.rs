//! One term of office: a core on a store, and the ports that only an active ResourceManager opens.

use std::sync::Arc;

use ironwool_hadoop_rpc::Server;
use ironwool_rm_core::Snapshot;
use ironwool_settings::{Address, RmSettings};
use ironwool_store::Store;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::config::core_config;
use crate::desk::Desk;
use crate::event_loop::EventLoop;
use crate::ports::ServicePorts;
use crate::seat::Seat;
use crate::{Error, rpc};

/// It ends when it is dropped.
pub(crate) struct Term {
    pub(crate) desk: Desk,
    servers: [Server; 3],
    halt: watch::Receiver<Option<String>>,
    stop: DropGuard,
}

impl Term {
    pub(crate) fn start(
        settings: Arc<RmSettings>,
        seat: &Seat,
        (store, stored): (Arc<dyn Store>, Snapshot),
        ServicePorts([client, scheduler, tracker]): ServicePorts,
        web: &Address,
    ) -> Result<Self, Error> {
        let scheme = settings.http.scheme();
        let settings = crate::queues::restored(settings, &stored).map_err(Error::Halted)?;
        let stop = CancellationToken::new();
        let (desk, halt) = start_core(settings, seat, (store, stored), web, stop.clone());
        let (stop, address) = (stop.drop_guard(), client.advertised.clone());
        let servers = [
            client.serve_rpc("client", rpc::client_server(&desk, &seat.account), seat)?,
            scheduler.serve_rpc("scheduler", rpc::scheduler_server(&desk), seat)?,
            tracker.serve_rpc("tracker", rpc::tracker_server(&desk, &seat.account), seat)?,
        ];
        tracing::info!(target: "resourcemanager", "serving clients on {address}, and {scheme}://{web}");
        Ok(Self { desk, servers, halt, stop })
    }

    /// Ends when the core can no longer serve, and says why.
    pub(crate) async fn halted(&self) -> String {
        reason_in(self.halt.clone()).await
    }

    /// Closes its ports and connections, and then its store. Containers are their nodes' to end.
    pub(crate) async fn end(self) {
        for server in &self.servers {
            server.shutdown().await;
        }
        drop(self.stop);
        reason_in(self.halt).await;
    }
}

/// Waits until there is a reason for an end.
pub(crate) async fn reason_in(mut halt: watch::Receiver<Option<String>>) -> String {
    let why = halt.wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
    why.unwrap_or_else(|| "its runtime is gone".to_owned())
}

/// Frees the store however the event loop ends, be it with the whole runtime.
struct CloseOnDrop(Arc<dyn Store>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Runs the event loop until `stop`. The receiver hears why it has ended.
fn start_core(
    settings: Arc<RmSettings>,
    seat: &Seat,
    (store, stored): (Arc<dyn Store>, Snapshot),
    web: &Address,
    stop: CancellationToken,
) -> (Desk, watch::Receiver<Option<String>>) {
    let (gate, timings) = (seat.gate.clone(), seat.timings.clone());
    let config = core_config(&settings, &gate, web);
    let (event_loop, core) = EventLoop::new(config, store.clone(), stored, timings);
    let dispatch = crate::dispatch::dispatcher(&core, &settings, &seat.account, stop.clone());
    let running = tokio::spawn(stop.clone().run_until_cancelled_owned(event_loop.run(dispatch)));
    let (halted, halt) = watch::channel(None);
    let closing = CloseOnDrop(store.clone());
    tokio::spawn(async move {
        let ended = running.await;
        drop(closing);
        halted.send_replace(Some(match ended {
            Ok(Some(Err(halt))) => halt.to_string(),
            Ok(_) => "it was shut down".to_owned(),
            Err(bug) => bug.to_string(),
        }));
    });
    let desk = Desk::new(core, store, settings, gate);
    crate::queues::watch(&desk, stop);
    (desk, halt)
}
