//! The port that `rmadmin` calls. Each file here holds one group of its calls. A call that is not
//! served is refused by name and audited.

mod availability;
mod marks;

use std::collections::BTreeSet;
use std::sync::Arc;

use ironwool_hadoop_rpc::{Caller, RemoteException};
use ironwool_model::{AttributeChange, LabelChange, NodeLabel, Refusal, RefusalKind};
use ironwool_wire::{AdminService, exception_of};

use crate::audit::Audit;
use crate::desk::{Desk, audited};
use crate::seat::Seat;

type Reply<T> = Result<T, RemoteException>;

pub(super) struct AdminPort(pub(super) Arc<Seat>);

impl AdminService for AdminPort {
    async fn refresh_queues(&self, caller: &Caller, (): ()) -> Reply<()> {
        self.administer(caller, "refreshQueues", crate::queues::refresh).await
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
