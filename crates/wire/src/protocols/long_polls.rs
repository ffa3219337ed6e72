//! Ironwool's own protocols, which spare their callers from polling.
//!
//! They share the ports of Apache's and carry no state. A peer that answers
//! `RpcNoSuchProtocolException` lacks them, and is polled instead.

use std::time::Duration;

use ironwool_model::ApplicationReport;

use crate::{AwaitOrdersRequest, WatchRequest, pb};

ironwool_hadoop_rpc::protocol! {
    /// Lets a client wait for an application, on the ResourceManager's client port.
    pub protocol("ironwool.ApplicationWatch", version = 1) {
        client WatchClient;
        service WatchService;

        /// Reports the application once its state or attempt has changed, or at the timeout.
        watch = "watchApplication"(WatchRequest as pb::WatchApplicationRequest)
            -> ApplicationReport as pb::ApplicationReply, idempotent;
    }
}

ironwool_hadoop_rpc::protocol! {
    /// Lets a master wait for news, on the ResourceManager's scheduler port.
    pub protocol("ironwool.MasterNews", version = 1) {
        client NewsClient;
        service NewsService;

        /// Gives true once `allocate` has something to deliver, or false after this long.
        await_news = "awaitNews"(Duration as pb::AwaitNewsRequest)
            -> bool as pb::AwaitReply, idempotent;
    }
}

ironwool_hadoop_rpc::protocol! {
    /// Lets a node wait for orders, on the ResourceManager's tracker port.
    pub protocol("ironwool.NodeOrders", version = 1) {
        client OrdersClient;
        service OrdersService;

        /// Gives true once a heartbeat's reply would carry orders, or false at the timeout.
        await_orders = "awaitOrders"(AwaitOrdersRequest as pb::AwaitOrdersRequest)
            -> bool as pb::AwaitReply, idempotent;
    }
}
