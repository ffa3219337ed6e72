//! Which kind of container to ask for. A placement spec makes several, and a container that is
//! replaced is replaced by one of its own kind.

use std::collections::BTreeMap;

use ironwool_client::ContainerRequest;
use ironwool_client::model::{Container, ContainerId};

#[derive(Debug)]
pub(super) struct Groups {
    groups: Vec<Group>,
    members: BTreeMap<ContainerId, usize>,
}

#[derive(Debug)]
struct Group {
    request: ContainerRequest,
    /// Containers that it lacks, among them those that are asked for.
    lacking: u32,
    asked: u32,
}

impl Groups {
    pub(super) fn new(requests: Vec<(ContainerRequest, u32)>) -> Self {
        let group = |(request, lacking)| Group { request, lacking, asked: 0 };
        Self { groups: requests.into_iter().map(group).collect(), members: BTreeMap::new() }
    }

    /// Containers that are asked for, and whose grants have not been handled.
    pub(super) fn asked(&self) -> u32 {
        self.groups.iter().map(|group| group.asked).sum()
    }

    /// What to ask for, up to `limit` containers.
    pub(super) fn ask(&mut self, mut limit: u32) -> Vec<(ContainerRequest, u32)> {
        let each = self.groups.iter_mut().filter_map(|group| {
            let more = group.lacking.saturating_sub(group.asked).min(limit);
            (group.asked, limit) = (group.asked + more, limit - more);
            (more > 0).then(|| (group.request.clone(), more))
        });
        each.collect()
    }

    /// What is asked for, and no longer needed.
    pub(super) fn surplus(&mut self) -> Vec<(ContainerRequest, u32)> {
        let each = self.groups.iter_mut().filter_map(|group| {
            let fewer = group.asked.saturating_sub(group.lacking);
            group.asked -= fewer;
            (fewer > 0).then(|| (group.request.clone(), fewer))
        });
        each.collect()
    }

    /// Takes a granted container in, unless its group is full.
    pub(super) fn granted(&mut self, id: ContainerId, request: &ContainerRequest) -> bool {
        let at = self.groups.iter().position(|group| group.request == *request);
        at.is_some_and(|at| {
            self.groups[at].asked = self.groups[at].asked.saturating_sub(1);
            self.join(id, at)
        })
    }

    /// The same for a container of an earlier attempt, which is known by its tags.
    pub(super) fn inherited(&mut self, container: &Container) -> bool {
        let suits = |group: &Group| {
            group.lacking > 0 && group.request.allocation_tags().eq(&container.allocation_tags)
        };
        self.groups.iter().position(suits).is_some_and(|at| self.join(container.id, at))
    }

    pub(super) fn ended(&mut self, id: ContainerId, again: bool) {
        if let Some(at) = self.members.remove(&id) {
            self.groups[at].lacking += u32::from(again);
        }
    }

    fn join(&mut self, id: ContainerId, at: usize) -> bool {
        let Some(lacking) = self.groups[at].lacking.checked_sub(1) else { return false };
        self.groups[at].lacking = lacking;
        self.members.insert(id, at);
        true
    }
}

#[cfg(test)]
mod tests {
    use ironwool_client::model::Resource;

    use super::*;

    #[test]
    fn a_container_is_replaced_by_one_of_its_own_group() {
        let [zk, db] =
            ["zk", "db"].map(|tag| ContainerRequest::new(Resource::new(1, 1)).allocation_tag(tag));
        let id = |number| ContainerId { number, ..ContainerId::default() };
        let mut groups = Groups::new(vec![(zk.clone(), 2), (db.clone(), 2)]);
        assert_eq!(groups.ask(3), [(zk.clone(), 2), (db.clone(), 1)]);
        assert!(groups.granted(id(1), &db));
        let earlier =
            Container { id: id(2), allocation_tags: vec!["zk".into()], ..Default::default() };
        assert!(groups.inherited(&earlier));
        assert_eq!(groups.surplus(), [(zk.clone(), 1)]);

        groups.ended(id(1), true);
        groups.ended(id(2), false);
        assert_eq!(groups.ask(9), [(db, 2)]);
        assert_eq!([3, 4].map(|number| groups.granted(id(number), &zk)), [true, false]);
    }
}
