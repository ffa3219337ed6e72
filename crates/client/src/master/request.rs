//! What kind of container a master wants, and the rows that say so to the ResourceManager.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_model::{
    ANY_LOCATION, Constraint, ExecutionType, NODE_SCOPE, PARTITION_TARGET, Resource,
    ResourceRequest, SchedulingRequest, SingleConstraint, Target, TargetKind,
};

use crate::{Error, Result};

/// A kind of container: its size, its priority, and where it should run.
///
/// It is a plain value. Equal requests add up to one ask, and each grant comes with the request
/// that it answers, so a request can be the key to the work that waits for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[must_use]
pub struct ContainerRequest {
    resource: Resource,
    priority: i32,
    /// Each host with its rack.
    hosts: BTreeMap<String, String>,
    racks: BTreeSet<String>,
    strict: bool,
    node_label: Option<String>,
    execution_type: ExecutionType,
    tag: u64,
    allocation_tags: BTreeSet<String>,
    constraint: Option<Box<Constraint>>,
}

impl ContainerRequest {
    /// A guaranteed container of this size, on any node, at priority 0.
    pub fn new(resource: Resource) -> Self {
        Self {
            resource,
            priority: 0,
            hosts: BTreeMap::new(),
            racks: BTreeSet::new(),
            strict: false,
            node_label: None,
            execution_type: ExecutionType::Guaranteed,
            tag: 0,
            allocation_tags: BTreeSet::new(),
            constraint: None,
        }
    }

    /// Among one master's requests, a lower number is served first.
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Adds a host to those that it prefers. The scheduler reaches a host through its rack, which
    /// is in the node's report, and is [`DEFAULT_RACK`](crate::model::DEFAULT_RACK) where the site
    /// has no topology.
    pub fn on_host(mut self, host: impl Into<String>, rack: impl Into<String>) -> Self {
        self.hosts.insert(host.into(), rack.into());
        self
    }

    /// Adds a rack to those that it prefers.
    pub fn on_rack(mut self, rack: impl Into<String>) -> Self {
        self.racks.insert(rack.into());
        self
    }

    /// Only the named hosts and racks will do.
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// The node partition to run in.
    pub fn node_label(self, label: impl Into<String>) -> Self {
        Self { node_label: Some(label.into()), ..self }
    }

    /// Asks for room that a node has to spare, and may take back.
    pub fn opportunistic(self) -> Self {
        Self { execution_type: ExecutionType::Opportunistic, ..self }
    }

    /// A number of your own, which keeps this request apart from otherwise equal ones.
    pub fn tag(self, tag: u64) -> Self {
        Self { tag, ..self }
    }

    /// Adds a tag by which constraints know its containers. The site must have set
    /// `yarn.resourcemanager.placement-constraints.handler`.
    pub fn allocation_tag(mut self, tag: impl Into<String>) -> Self {
        self.allocation_tags.insert(tag.into());
        self
    }

    /// Where its containers may run, such as `"notin,node,zk".parse()?`. It needs that setting too.
    pub fn constraint(self, constraint: Constraint) -> Self {
        Self { constraint: Some(Box::new(constraint)), ..self }
    }

    /// The tags of its containers, in order.
    pub fn allocation_tags(&self) -> impl Iterator<Item = &String> {
        self.allocation_tags.iter()
    }

    pub(super) fn is_constrained(&self) -> bool {
        self.constraint.is_some() || !self.allocation_tags.is_empty()
    }

    /// Apache finds a label only among the targets of a single constraint, so it goes there if it can.
    pub(super) fn scheduling_request(&self, request_id: i64, count: u32) -> SchedulingRequest {
        let mut constraint = self.constraint.as_deref().cloned();
        if let Some(label) = &self.node_label {
            let (key, values) = (PARTITION_TARGET.to_owned(), [label.clone()].into());
            let mut own = SingleConstraint {
                scope: NODE_SCOPE.to_owned(),
                targets: vec![Target { kind: TargetKind::Attribute, key, values }],
                minimum: 1,
                maximum: i32::MAX,
                ..SingleConstraint::default()
            };
            constraint = Some(match constraint {
                None => Constraint::Single(own),
                Some(Constraint::Single(mut single)) => {
                    single.targets.append(&mut own.targets);
                    Constraint::Single(single)
                }
                Some(other) => Constraint::All(vec![other, Constraint::Single(own)]),
            });
        }
        SchedulingRequest {
            priority: self.priority,
            request_id,
            resource: Some(self.resource.clone()),
            count: count.try_into().unwrap_or(i32::MAX),
            execution_type: self.execution_type,
            tags: self.allocation_tags.clone(),
            constraint,
        }
    }

    pub(super) fn check(&self, maximum: &Resource) -> Result<()> {
        let size = &self.resource;
        let mut places = self.hosts.keys().chain(self.hosts.values()).chain(&self.racks);
        let problem = if size.amounts().any(|(_, amount)| amount < 0) {
            format!("a container cannot have the negative size {size}")
        } else if !size.fits_in(maximum) {
            format!("a container of {size} can never be granted: the largest is {maximum}")
        } else if self.strict && self.hosts.is_empty() && self.racks.is_empty() {
            "a strict request must name a host or a rack".to_owned()
        } else if self.is_constrained() && self.hosts.len() + self.racks.len() > 0 {
            "a request with tags or a constraint cannot name hosts or racks".to_owned()
        } else if let Some(place) = places.find(|place| ["", ANY_LOCATION].contains(&&place[..])) {
            format!("{place:?} is not the name of a host or a rack")
        } else {
            return Ok(());
        };
        Err(Error::Invalid(problem))
    }

    /// A host needs a row for its rack and one for the whole cluster. If the request is strict,
    /// those rows only lead the scheduler to the host, and take no container themselves.
    pub(super) fn rows(&self, request_id: i64, count: u32) -> Vec<ResourceRequest> {
        let mut places = BTreeMap::from([(ANY_LOCATION, !self.strict)]);
        places.extend(self.hosts.values().map(|rack| (rack.as_str(), !self.strict)));
        places.extend(self.racks.iter().chain(self.hosts.keys()).map(|place| (&place[..], true)));
        let row = |(location, relax_locality): (&str, bool)| ResourceRequest {
            priority: self.priority,
            request_id,
            location: location.to_owned(),
            resource: self.resource.clone(),
            count: count.try_into().unwrap_or(i32::MAX),
            relax_locality,
            // Apache refuses a label on any other row.
            node_label: self.node_label.clone().filter(|_| location == ANY_LOCATION),
            execution_type: self.execution_type,
            enforce_execution_type: self.execution_type == ExecutionType::Opportunistic,
        };
        places.into_iter().map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn small() -> ContainerRequest {
        ContainerRequest::new(Resource::new(128, 1))
    }

    fn places(request: &ContainerRequest) -> String {
        let rows = request.rows(7, 3).into_iter().map(|row| {
            assert_eq!((row.request_id, row.count), (7, 3));
            row.location + if row.relax_locality { "" } else { "(closed)" }
        });
        Vec::from_iter(rows).join(" ")
    }

    #[test]
    fn a_strict_request_closes_every_level_that_it_did_not_name() {
        let hosts = small().on_host("a", "/r1").on_host("b", "/r1").on_host("c", "/r2");
        assert_eq!(places(&small()), "*");
        assert_eq!(places(&hosts), "* /r1 /r2 a b c");
        assert_eq!(places(&hosts.clone().strict()), "*(closed) /r1(closed) /r2(closed) a b c");
        assert_eq!(places(&hosts.on_rack("/r2").strict()), "*(closed) /r1(closed) /r2 a b c");
    }

    #[test]
    fn a_request_that_can_never_be_granted_is_refused_with_the_cause() {
        for (request, cause) in [
            (
                ContainerRequest::new(Resource::new(9000, 1)),
                "the largest is <memory:8192, vCores:4>",
            ),
            (ContainerRequest::new(Resource::new(-1, 1)), "negative"),
            (small().strict(), "must name a host or a rack"),
            (small().on_rack("/a").allocation_tag("zk"), "cannot name hosts or racks"),
            (small().on_rack("*"), "not the name of a host"),
        ] {
            let error = request.check(&Resource::new(8192, 4)).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
