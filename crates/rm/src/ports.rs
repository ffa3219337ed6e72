//! The ResourceManager's listening sockets, from their binding to their servers.

use std::io;

use ironwool_hadoop_rpc::{Server, ServerBuilder};
use ironwool_settings::{Address, Listener, RmSettings};
use tokio::net::TcpListener;

use crate::Error;
use crate::seat::Seat;

/// A bound port, with what an error about it must say.
pub(crate) struct Port {
    socket: TcpListener,
    pub(crate) advertised: Address,
    key: &'static str,
}

/// The ports for clients, masters and nodes.
pub(crate) struct ServicePorts(pub(crate) [Port; 3]);

impl Port {
    pub(crate) async fn bind(listener: &Listener, key: &'static str) -> Result<Self, Error> {
        let failed = |cause| Error::Listen { address: listener.bind.clone(), key, cause };
        let socket = TcpListener::bind(listener.bind.to_string()).await.map_err(failed)?;
        let advertised = listener.advertised(socket.local_addr().map_err(failed)?.port());
        Ok(Self { socket, advertised, key })
    }

    /// `name` labels the port's metrics.
    pub(crate) fn serve_rpc(
        self,
        name: &'static str,
        server: ServerBuilder,
        seat: &Seat,
    ) -> Result<Server, Error> {
        let observer = seat.timings.monitor.rpc_observer(name, self.advertised.port);
        self.serve(|socket| seat.account.protect(server).observe(observer).serve(socket))
    }

    pub(crate) fn serve<T>(
        self,
        serve: impl FnOnce(TcpListener) -> io::Result<T>,
    ) -> Result<T, Error> {
        let Self { socket, advertised: address, key } = self;
        serve(socket).map_err(|cause| Error::Listen { address, key, cause })
    }
}

impl ServicePorts {
    pub(crate) async fn bind(settings: &RmSettings) -> Result<Self, Error> {
        Ok(Self([
            Port::bind(&settings.client, "yarn.resourcemanager.address").await?,
            Port::bind(&settings.scheduler, "yarn.resourcemanager.scheduler.address").await?,
            Port::bind(&settings.tracker, "yarn.resourcemanager.resource-tracker.address").await?,
        ]))
    }
}
