//! After a restart, the scheduler is told what already runs. No limit can refuse that.

use std::collections::BTreeSet;

use ironwool_model::{ApplicationId, ExecutionType, Resource};

use crate::allocations::{Allocation, Filing};
use crate::applications::Application;
use crate::masters::Master;
use crate::{AllocationKey, AppKey, NodeKey, QueueKey, Scheduler};

impl Scheduler {
    /// Adds an application that was accepted before, even to a leaf that is stopped or full.
    /// `leaf` comes from [`Self::find_leaf`].
    pub fn restore_application(
        &mut self,
        id: ApplicationId,
        user: &str,
        leaf: QueueKey,
        priority: i32,
    ) -> AppKey {
        let user = self.check_in(leaf, user);
        let app = self.applications.insert(Application {
            id,
            queue: leaf,
            user,
            priority,
            ..Default::default()
        });
        self.reorder(app);
        self.arrive(app);
        app
    }

    /// Books a container that already runs, as delivered, even if there is no room for it. A master
    /// replaces any other that the application has or asks for, and counts against the masters'
    /// share. `None` if the application or the node is gone.
    #[expect(clippy::too_many_arguments, reason = "they are the fields of a node's report")]
    pub fn adopt(
        &mut self,
        app: AppKey,
        node: NodeKey,
        resource: &Resource,
        priority: i32,
        request_id: i64,
        execution_type: ExecutionType,
        is_master: bool,
    ) -> Option<AllocationKey> {
        if !self.applications.contains_key(app) || !self.cluster.nodes.contains_key(node) {
            return None;
        }
        let (size, partition) = (self.measure.amount(resource), self.cluster.nodes[node].partition);
        self.let_run(app);
        // A node's report does not tell. It is borrowed if its queue could not have asked for it.
        let leaf = self.applications[app].queue;
        let borrowed = self.cluster.partitions[partition].shared
            && !is_master
            && (!self.may_access(leaf, partition)
                || self.maximum(leaf, partition.line()).memory() == 0);
        if is_master {
            self.dismiss_master(app);
            self.applications[app].master = Some(Master {
                size,
                partition,
                request_id,
                avoided: BTreeSet::new(),
                admitted: true,
            });
            self.charge_master(app, true);
        }
        let origin = None;
        Some(self.record(Allocation {
            serial: self.last_serial,
            app,
            node,
            size,
            priority,
            request_id,
            execution_type,
            is_master,
            borrowed,
            origin,
            filing: Filing::default(),
        }))
    }
}
