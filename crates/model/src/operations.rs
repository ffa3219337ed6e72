//! What an operator says about nodes: which may be in the cluster, and how large they are.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use crate::{NodeId, Resource};

/// How nodes leave that the lists no longer admit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decommission {
    /// The lists are read, and those nodes leave at once.
    #[default]
    Normal,
    /// The lists are read, and those nodes first finish their work.
    Graceful,
    /// No list is read. The nodes that are finishing their work leave at once.
    Forceful,
}

/// An operator's call to act on the lists of nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeRefresh {
    /// How nodes leave.
    pub decommission: Decommission,
    /// How long they may take to leave gracefully. Negative for ever, and `None` as the site says.
    pub timeout_seconds: Option<i32>,
}

/// What a node is to offer, whatever it says itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSize {
    /// Its new capacity.
    pub capacity: Resource,
    /// When containers that no longer fit are preempted. Negative for never.
    pub overcommit_timeout_ms: i32,
}

/// How long a node may take to finish its work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DrainLimit {
    /// For as long as there is work.
    #[default]
    Unlimited,
    /// At most so many seconds.
    Seconds(u32),
}

impl DrainLimit {
    /// The limit in Hadoop's notation, where a negative number is none.
    pub fn from_seconds(seconds: i32) -> Self {
        seconds.try_into().map_or(Self::Unlimited, Self::Seconds)
    }

    /// The limit in Hadoop's notation.
    pub fn seconds(self) -> i32 {
        match self {
            Self::Unlimited => -1,
            Self::Seconds(seconds) => seconds.try_into().unwrap_or(i32::MAX),
        }
    }

    /// `None` if there is no limit.
    pub fn duration(self) -> Option<Duration> {
        match self {
            Self::Unlimited => None,
            Self::Seconds(seconds) => Some(Duration::from_secs(seconds.into())),
        }
    }
}

/// A host's name or address in a list of nodes, perhaps with the port of one node on it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListedNode {
    host: String,
    port: Option<u16>,
}

impl ListedNode {
    /// Reads `host`, `host:port`, an address or `[address]:port`. Any other word matches no node.
    pub fn new(word: &str) -> Self {
        let with_port = word.rsplit_once(':').filter(|_| word.parse::<IpAddr>().is_err());
        match with_port.and_then(|(host, port)| Some((host, port.parse().ok()?))) {
            Some((host, port)) => Self { host: plain(host), port: Some(port) },
            None => Self { host: plain(word), port: None },
        }
    }

    /// The host, in lower case and without a final dot.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The node that it stands for, with port 0 if it names none.
    pub fn id(&self) -> NodeId {
        NodeId::new(self.host.as_str(), self.port.unwrap_or(0))
    }

    /// Every entry that would stand for this node, the most exact first.
    pub fn all_for(id: &NodeId, addresses: &[IpAddr]) -> Vec<Self> {
        let addresses = addresses.iter().map(|address| address.to_canonical().to_string());
        let hosts = Vec::from_iter([plain(&id.host)].into_iter().chain(addresses));
        let with = |port| hosts.iter().map(move |host| Self { host: host.clone(), port });
        with(Some(id.port)).chain(with(None)).collect()
    }
}

/// One spelling for all that name the same host.
fn plain(host: &str) -> String {
    match host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
        Ok(address) => address.to_canonical().to_string(),
        Err(_) => host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase(),
    }
}

/// The site's include and exclude files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeLists {
    /// If there are any, no other node is admitted.
    pub included: BTreeSet<ListedNode>,
    /// These are not admitted. Each may have a limit of its own.
    pub excluded: BTreeMap<ListedNode, Option<DrainLimit>>,
}

/// What the lists say of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It may be in the cluster.
    Admitted,
    /// The exclude file names it, perhaps with a limit.
    Excluded(Option<DrainLimit>),
    /// The include file names others only.
    NotIncluded,
}

impl NodeLists {
    /// The verdict on a node whose host has these addresses.
    pub fn admission(&self, id: &NodeId, addresses: &[IpAddr]) -> Admission {
        if self.included.is_empty() && self.excluded.is_empty() {
            return Admission::Admitted;
        }
        let entries = ListedNode::all_for(id, addresses);
        if let Some(limit) = entries.iter().find_map(|entry| self.excluded.get(entry)) {
            Admission::Excluded(*limit)
        } else if self.included.is_empty() || entries.iter().any(|it| self.included.contains(it)) {
            Admission::Admitted
        } else {
            Admission::NotIncluded
        }
    }

    /// Whether a verdict needs the addresses of a node's host.
    pub fn has_addresses(&self) -> bool {
        let mut entries = self.included.iter().chain(self.excluded.keys());
        entries.any(|entry| entry.host.parse::<IpAddr>().is_ok())
    }
}

/// The site's rules on which nodes are in the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MembershipRules {
    /// Which nodes are admitted.
    pub lists: NodeLists,
    /// For a graceful decommission where neither the call nor the exclude file has a limit.
    pub drain_limit: DrainLimit,
    /// For how long a node that is gone, and in neither list, is still reported.
    pub untracked_expiry: Duration,
    /// That holds also where there is no include list. Otherwise such a node stays in the reports.
    pub forgets_without_list: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_matches_a_name_in_any_spelling_an_address_or_one_port() {
        let (node, addresses) = (NodeId::new("One.Example", 8041), [[10, 0, 0, 7].into()]);
        let is_excluded_by = |word: &str| {
            let excluded = [(ListedNode::new(word), None)].into();
            let lists = NodeLists { excluded, ..NodeLists::default() };
            lists.admission(&node, &addresses) != Admission::Admitted
        };
        for word in ["one.example", "ONE.example.", "one.example:8041", "10.0.0.7", "::ffff:a00:7"]
        {
            assert!(is_excluded_by(word), "{word}");
        }
        for word in ["one", "one.example:8042", "10.0.0.70", "*.example", "[::1]:8041", ":"] {
            assert!(!is_excluded_by(word), "{word}");
        }
    }

    #[test]
    fn exclusion_wins_and_the_most_exact_entry_gives_the_limit() {
        let limit = |seconds| Some(DrainLimit::Seconds(seconds));
        let lists = NodeLists {
            included: ["a", "b"].map(ListedNode::new).into(),
            excluded: [(ListedNode::new("b"), limit(1)), (ListedNode::new("b:2"), limit(2))].into(),
        };
        let verdict = |host, port| lists.admission(&NodeId::new(host, port), &[]);
        assert_eq!(
            [verdict("a", 1), verdict("c", 1)],
            [Admission::Admitted, Admission::NotIncluded]
        );
        assert_eq!(
            [verdict("b", 1), verdict("b", 2)],
            [1, 2].map(|it| Admission::Excluded(limit(it)))
        );
    }
}
