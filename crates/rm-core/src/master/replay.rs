//! A master's last response, kept in case it was lost. Most of its containers and ends differ only
//! in their ids and nodes, so each run of such is kept as its first, and a list of those.

use std::mem;

use ironwool_model::{Container, ContainerId, ContainerStatus, NodeId};

use super::Allocation;
use crate::node::Nodes;

#[derive(Clone)]
pub(super) struct Replay {
    /// Without the two below.
    rest: Allocation,
    allocated: Vec<(Container, Vec<(i64, NodeId)>)>,
    completed: Vec<(ContainerStatus, Vec<i64>)>,
}

impl Replay {
    /// The response is left as it was.
    pub(super) fn of(allocation: &mut Allocation) -> Self {
        let allocated = mem::take(&mut allocation.response.allocated);
        let completed = mem::take(&mut allocation.response.completed);
        let place = |container: &Container| (container.id.number, container.node.clone());
        let number = |end: &ContainerStatus| end.id.number;
        let replay = Self {
            rest: allocation.clone(),
            allocated: runs(&allocated, are_granted_alike, place),
            completed: runs(&completed, have_ended_alike, number),
        };
        (allocation.response.allocated, allocation.response.completed) = (allocated, completed);
        replay
    }

    pub(super) fn response_id(&self) -> i32 {
        self.rest.response.response_id
    }

    /// The containers whose ends it tells.
    pub(super) fn ended(&self) -> impl Iterator<Item = ContainerId> {
        self.completed.iter().flat_map(|(first, numbers)| {
            numbers.iter().map(|number| first.id.attempt.container(*number))
        })
    }

    pub(super) fn ends(&self) -> impl Iterator<Item = ContainerStatus> {
        self.completed.iter().flat_map(|(first, numbers)| {
            let ids = numbers.iter().map(|number| first.id.attempt.container(*number));
            ids.map(|id| ContainerStatus { id, ..first.clone() })
        })
    }

    pub(super) fn play(&self, nodes: &Nodes) -> Allocation {
        let mut allocation = self.rest.clone();
        allocation.response.completed = self.ends().collect();
        for (first, places) in &self.allocated {
            allocation.response.allocated.extend(places.iter().map(|(number, node)| Container {
                id: first.id.attempt.container(*number),
                node: node.clone(),
                node_http_address: nodes.http_address(node).to_owned(),
                ..first.clone()
            }));
        }
        allocation
    }
}

fn runs<T: Clone, Own>(
    all: &[T],
    are_alike: impl Fn(&T, &T) -> bool,
    own: impl Fn(&T) -> Own,
) -> Vec<(T, Vec<Own>)> {
    let mut runs: Vec<_> = all
        .chunk_by(are_alike)
        .map(|run| (run[0].clone(), run.iter().map(&own).collect()))
        .collect();
    runs.shrink_to_fit();
    runs
}

fn are_granted_alike(one: &Container, other: &Container) -> bool {
    let Container {
        id,
        node: _,
        node_http_address: _,
        resource,
        priority,
        request_id,
        execution_type,
        version,
        allocation_tags,
        node_label,
        token,
    } = one;
    (id.attempt, priority, request_id, execution_type, version)
        == (
            other.id.attempt,
            &other.priority,
            &other.request_id,
            &other.execution_type,
            &other.version,
        )
        && (resource, allocation_tags, node_label, token)
            == (&other.resource, &other.allocation_tags, &other.node_label, &other.token)
}

fn have_ended_alike(one: &ContainerStatus, other: &ContainerStatus) -> bool {
    let ContainerStatus {
        id,
        state,
        sub_state,
        exit_status,
        diagnostics,
        resource,
        execution_type,
        attributes,
    } = one;
    (id.attempt, state, sub_state, exit_status, execution_type)
        == (
            other.id.attempt,
            &other.state,
            &other.sub_state,
            &other.exit_status,
            &other.execution_type,
        )
        && (diagnostics, resource, attributes)
            == (&other.diagnostics, &other.resource, &other.attributes)
}
