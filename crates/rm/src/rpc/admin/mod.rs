//! The port that `rmadmin` calls. Each file here holds one group of its calls. A call that is not
//! served is refused by name and audited.

mod availability;
mod marks;
mod policy;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_access::Refresh;
use ironwool_hadoop_rpc::{Caller, RemoteException};
use ironwool_model::{
    AttributeChange, LabelChange, NodeId, NodeLabel, NodeRefresh, NodeSize, Refusal, RefusalKind,
};
use ironwool_wire::{AdminService, exception_of};

use super::Reply;
use crate::audit::Audit;
use crate::desk::{Desk, audited};
use crate::operations;
use crate::seat::Seat;

pub(super) struct AdminPort(pub(super) Arc<Seat>);

impl AdminService for AdminPort {
    async fn refresh_queues(&self, caller: &Caller, (): ()) -> Reply<()> {
        self.administer(caller, "refreshQueues", crate::queues::refresh).await
    }

    async fn refresh_max_priority(&self, caller: &Caller, (): ()) -> Reply<()> {
        self.administer(caller, "refreshClusterMaxPriority", operations::refresh_max_priority).await
    }

    async fn refresh_nodes(&self, caller: &Caller, refresh: NodeRefresh) -> Reply<()> {
        self.administer(caller, "refreshNodes", |desk| operations::refresh_nodes(desk, refresh))
            .await
    }

    /// A client that waits asks often, and changes nothing, so this is not audited.
    async fn decommissioning_nodes(&self, _: &Caller, (): ()) -> Reply<BTreeSet<NodeId>> {
        let desk = self.0.desk().map_err(exception_of)?;
        desk.core.ask(|cluster| cluster.decommissioning_nodes()).await.map_err(exception_of)
    }

    async fn resize_nodes(&self, caller: &Caller, sizes: BTreeMap<NodeId, NodeSize>) -> Reply<()> {
        let resize = |desk: Desk| async move { desk.core.call(|it| it.resize_nodes(sizes)).await };
        self.administer(caller, "updateNodeResource", resize).await
    }

    async fn refresh_node_sizes(&self, caller: &Caller, (): ()) -> Reply<()> {
        self.administer(caller, "refreshNodesResources", operations::refresh_node_sizes).await
    }

    async fn refresh_admin_acls(&self, caller: &Caller, (): ()) -> Reply<()> {
        self.refresh_policy(caller, "refreshAdminAcls", Refresh::Administrators).await
    }

    async fn refresh_service_acls(&self, caller: &Caller, (): ()) -> Reply<()> {
        self.refresh_policy(caller, "refreshServiceAcls", Refresh::Services).await
    }

    async fn refresh_groups(&self, caller: &Caller, (): ()) -> Reply<()> {
        self.refresh_policy(caller, "refreshUserToGroupsMappings", Refresh::Groups).await
    }

    async fn refresh_proxy_users(&self, caller: &Caller, (): ()) -> Reply<()> {
        self.refresh_policy(caller, "refreshSuperUserGroupsConfiguration", Refresh::ProxyUsers)
            .await
    }

    async fn groups(&self, _: &Caller, user: String) -> Reply<Vec<String>> {
        let desk = self.0.desk().map_err(exception_of)?;
        Ok(desk.gate.user(&user).await.groups.clone())
    }

    async fn add_labels(&self, caller: &Caller, labels: Vec<NodeLabel>) -> Reply<()> {
        self.administer(caller, "addToClusterNodeLabels", |desk| marks::add_labels(desk, labels))
            .await
    }

    async fn remove_labels(&self, caller: &Caller, labels: BTreeSet<String>) -> Reply<()> {
        self.administer(caller, "removeFromClusterNodeLabels", |desk| {
            marks::remove_labels(desk, labels)
        })
        .await
    }

    async fn replace_labels(&self, caller: &Caller, change: LabelChange) -> Reply<()> {
        self.administer(caller, "replaceLabelsOnNode", |desk| marks::replace_labels(desk, change))
            .await
    }

    async fn change_attributes(&self, caller: &Caller, change: AttributeChange) -> Reply<()> {
        self.administer(caller, "mapAttributesToNodes", |desk| {
            marks::change_attributes(desk, change)
        })
        .await
    }

    fn undeclared_method(&self, caller: &Caller, method: &str) -> RemoteException {
        refuse(caller, method)
    }
}

impl AdminPort {
    async fn refresh_policy(&self, caller: &Caller, operation: &str, part: Refresh) -> Reply<()> {
        self.administer(caller, operation, |desk| policy::refresh(desk, part)).await
    }

    /// Makes a change if this ResourceManager is active, and audits it under Apache's name for it.
    async fn administer<T, F>(
        &self,
        caller: &Caller,
        operation: &str,
        change: impl FnOnce(Desk) -> F,
    ) -> Reply<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Refusal>> + Send + 'static,
    {
        let audit = audit(caller, operation);
        match self.0.desk() {
            Ok(desk) => audited(audit, change(desk)).await,
            Err(refusal) => audit.log(Err(refusal)),
        }
        .map_err(exception_of)
    }
}

fn audit(caller: &Caller, operation: &str) -> Audit {
    Audit::new(&caller.user, Some(caller.address.ip()), operation).target("AdminService")
}

fn refuse(caller: &Caller, method: &str) -> RemoteException {
    let why = format!("Ironwool's ResourceManager does not support {method:?}");
    audit(caller, method).log_failure("The call was refused", &why);
    exception_of(RefusalKind::General.because(why))
}
