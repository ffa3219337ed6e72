//! Each obstacle in words, with the setting behind it and what would change it.

use std::fmt;

use ironwool_model::{Cause, Escaped, MEMORY, Quantity, Reason, Resource, SchedulerKind, VCORES};

use crate::{MAX_OPPORTUNISTIC_PER_NODE, Obstacle, UserBound, WaitReason};

const CAPACITY: &str = "yarn.scheduler.capacity";
const NODES_NAMED: usize = 3;

/// The first line of its [`Reason`].
impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason().to_string().lines().next().unwrap_or_default())
    }
}

impl WaitReason {
    /// All but the applications in its way.
    pub(crate) fn reason(&self) -> Reason {
        Reason { request: Some(self.request.clone()), ..self.word(&self.obstacle) }
    }

    fn word(&self, obstacle: &Obstacle) -> Reason {
        match obstacle {
            Obstacle::NoNode { registered: 0 } => Reason::new(
                Cause::NoNode,
                "no NodeManager has registered",
                "a NodeManager that reaches yarn.resourcemanager.resource-tracker.address",
            ),
            Obstacle::NoNode { registered } => Reason::new(
                Cause::NoHealthyNode,
                format!("every registered node ({registered}) is unhealthy or silent"),
                "a heartbeat from a healthy node",
            ),
            Obstacle::NoNodeWithLabel(label) if label.is_empty() => Reason::new(
                Cause::Label,
                "every healthy node has a label",
                "a node without a label, or a request for one of the labels",
            ),
            Obstacle::NoNodeWithLabel(label) => Reason::new(
                Cause::Label,
                format!("no healthy node has the label {}", Escaped(label)),
                "a node with that label (rmadmin -replaceLabelsOnNode)",
            ),
            Obstacle::NoNodeLargeEnough { largest } => self.too_large(largest),
            Obstacle::RunningLimit { queue, user, running, limit } => Reason {
                used: Some(Quantity::Count((*running).into())),
                limit: Some(Quantity::Count((*limit).into())),
                ..self.running_limit(queue.as_deref(), user, *limit)
            },
            Obstacle::MastersShare { queue, user, used, limit } => {
                self.masters_share(queue, user.as_deref(), used, limit)
            }
            Obstacle::UserLimit { queue, user, used, limit, bound } => {
                self.user_limit(queue, user, (used, limit), *bound)
            }
            Obstacle::QueueMaximum { queue, used, limit } => Reason {
                queue: Some(queue.clone()),
                setting: Some(self.setting(queue, "maximum-capacity", "maxResources")),
                ..measured(
                    Cause::QueueFull,
                    format!("queue {} has {used}, and may have {limit}", Escaped(queue)),
                    "the end of containers in that queue, a higher maximum, or a move to another queue",
                    (used, limit),
                )
            },
            Obstacle::QueueSaving(queue) => Reason {
                queue: Some(queue.clone()),
                setting: Some(self.setting(queue, "maximum-capacity", "maxResources")),
                ..Reason::new(
                    Cause::RoomHeld,
                    format!(
                        "queue {} saves its room for a larger container that waited long",
                        Escaped(queue)
                    ),
                    "the start of that container, or a higher maximum",
                )
            },
            Obstacle::ClusterFull { used, capacity } => measured(
                Cause::ClusterFull,
                format!(
                    "no node has that much free; {used} of the {}'s {capacity} is in use",
                    self.whole()
                ),
                "the end of other containers, or more nodes",
                (used, capacity),
            ),
            Obstacle::RoomHeld(node) | Obstacle::RoomClaimed(node) => {
                let whom = match obstacle {
                    Obstacle::RoomHeld(_) => "a larger container that waited long",
                    _ => "a container that others are preempted for",
                };
                let summary = format!("the room on node {node} is held for {whom}");
                let remedy = "the start of that container, or room on another node";
                Reason {
                    nodes: vec![node.clone()],
                    ..Reason::new(Cause::RoomHeld, summary, remedy)
                }
            }
            Obstacle::NodeFull(node) => {
                let summary = format!("it is to grow, and its node {node} has no room");
                let remedy = "the end of other containers on that node";
                Reason {
                    nodes: vec![node.clone()],
                    ..Reason::new(Cause::NodeFull, summary, remedy)
                }
            }
            Obstacle::Blacklist if self.request.is_master => Reason {
                setting: Some(
                    "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled".into(),
                ),
                ..Reason::new(
                    Cause::Blacklist,
                    "every node with room is blacklisted for it, since an earlier master failed there",
                    "room on another node, or the end of the time for which those are avoided",
                )
            },
            Obstacle::Blacklist => Reason::new(
                Cause::Blacklist,
                "every node with room is blacklisted for it",
                "room on another node, or its master taking one off its blacklist",
            ),
            Obstacle::LocalityDelay => Reason {
                setting: Some(format!("{CAPACITY}.node-locality-delay"))
                    .filter(|_| self.kind == SchedulerKind::Capacity),
                ..Reason::new(
                    Cause::Locality,
                    "the hosts or racks that it prefers have no room, and it will soon take others",
                    "room at one of those, or the end of the delay",
                )
            },
            Obstacle::StrictLocality => Reason::new(
                Cause::Locality,
                "it does not relax locality, and no node that it names has room \
                 (a host counts only if its rack is asked for too)",
                "room at one of those, or a request that relaxes locality",
            ),
            Obstacle::Constraint { rule } => Reason::new(
                Cause::Constraint,
                format!("no node with room meets its placement constraint {}", Escaped(rule)),
                "room on a node that meets it, or a change in the containers or attributes that it names",
            ),
            Obstacle::OpportunisticLimit => Reason {
                limit: Some(Quantity::Count(MAX_OPPORTUNISTIC_PER_NODE)),
                ..Reason::new(
                    Cause::OpportunisticLimit,
                    format!(
                        "every node that could take it has {MAX_OPPORTUNISTIC_PER_NODE} opportunistic containers"
                    ),
                    "the end of one of those",
                )
            },
            Obstacle::Preempting { nodes, victims, within } => Reason {
                nodes: nodes.iter().take(NODES_NAMED).cloned().collect(),
                setting: Some(self.notice_setting().to_owned()),
                ..Reason::new(
                    Cause::Preemption,
                    format!(
                        "room is being taken back for it, and {victims} of others' containers are under notice"
                    ),
                    format!("their end, in {} s at the latest", within.as_millis().div_ceil(1000)),
                )
            },
            Obstacle::GangUnasked { asked, size } => Reason {
                used: Some(Quantity::Count((*asked).into())),
                limit: Some(Quantity::Count((*size).into())),
                ..Reason::new(
                    Cause::GangIncomplete,
                    format!("its gang has {size} containers, of which {asked} have been asked for"),
                    "requests for the rest, or a smaller size in the tag ironwool.gang",
                )
            },
            Obstacle::GangWaits { size, gathered, need, behind } => {
                let behind = self.word(behind);
                let summary = format!(
                    "its gang of {size} starts only whole; room is set aside for {gathered}, and \
                     the rest needs {need}, but {}",
                    behind.summary
                );
                Reason { cause: Cause::GangIncomplete, summary, ..behind }
            }
            Obstacle::GangTooLarge { size, limit } => {
                gang_too_large(*size, self.word(limit), self.whole())
            }
            Obstacle::EarlierGang { queue } => Reason::new(
                Cause::GangIncomplete,
                format!("an earlier gang, in queue {}, might not fit beside it", Escaped(queue)),
                "the start or the end of that gang",
            ),
            Obstacle::Turn => {
                Reason::new(Cause::Line, "its turn is about to come", "the scheduler's next pass")
            }
        }
    }

    fn too_large(&self, largest: &Resource) -> Reason {
        let mut types = self.request.size.amounts();
        let short = types.find(|(name, amount)| *amount > largest.get(name));
        let setting = match short.map_or(MEMORY, |(name, _)| name) {
            MEMORY => "yarn.nodemanager.resource.memory-mb".to_owned(),
            VCORES => "yarn.nodemanager.resource.cpu-vcores".to_owned(),
            other => format!("yarn.nodemanager.resource-type.{other}"),
        };
        let summary = format!("no node is large enough; the largest has {largest}");
        Reason {
            limit: Some(Quantity::Resources(largest.clone())),
            setting: Some(setting),
            ..Reason::new(Cause::NoNodeLargeEnough, summary, "a larger node, or a smaller request")
        }
    }

    fn running_limit(&self, queue: Option<&str>, user: &str, limit: u32) -> Reason {
        let name = Escaped(user);
        let (who, setting) = match (queue, self.kind) {
            (Some(queue), _) => (
                format!("queue {}", Escaped(queue)),
                self.setting(queue, "max-parallel-apps", "maxRunningApps"),
            ),
            (None, SchedulerKind::Capacity) => {
                (format!("user {name}"), format!("{CAPACITY}.user.{name}.max-parallel-apps"))
            }
            (None, SchedulerKind::Fair) => (
                format!("user {name}"),
                format!("maxRunningApps of user {name} in fair-scheduler.xml"),
            ),
        };
        let summary = format!("{who} may run {limit} applications at once");
        Reason {
            queue: queue.map(str::to_owned),
            user: queue.is_none().then(|| user.to_owned()),
            setting: Some(setting),
            ..Reason::new(
                Cause::RunningLimit,
                summary,
                "the end of one of those, or a higher limit",
            )
        }
    }

    fn masters_share(
        &self,
        queue: &str,
        user: Option<&str>,
        used: &Resource,
        limit: &Resource,
    ) -> Reason {
        let whose = user.map(|user| format!(" of user {}", Escaped(user))).unwrap_or_default();
        let summary = format!(
            "the masters{whose} in queue {} have {used}, and may have {limit}",
            Escaped(queue)
        );
        let remedy = match user {
            None => "the end of one of those applications, or a higher share",
            Some(_) => {
                "the end of one of those applications, or a higher share, user-limit-factor \
                        or minimum-user-limit-percent"
            }
        };
        Reason {
            queue: Some(queue.to_owned()),
            user: user.map(str::to_owned),
            setting: Some(self.setting(queue, "maximum-am-resource-percent", "maxAMShare")),
            ..measured(Cause::MastersShare, summary, remedy, (used, limit))
        }
    }

    fn user_limit(
        &self,
        queue: &str,
        user: &str,
        amounts: (&Resource, &Resource),
        bound: UserBound,
    ) -> Reason {
        let (key, remedy) = match bound {
            UserBound::Factor => {
                ("user-limit-factor", "the end of that user's containers, or a higher factor")
            }
            UserBound::Sharing => (
                "minimum-user-limit-percent",
                "the end of that user's containers, fewer other users who wait, or a higher percentage",
            ),
            UserBound::QueueMaximum => {
                ("maximum-capacity", "the end of that user's containers, or a higher maximum")
            }
        };
        let (used, limit) = amounts;
        let summary = format!(
            "user {} has {used} in queue {}, with a user limit of {limit}",
            Escaped(user),
            Escaped(queue)
        );
        Reason {
            queue: Some(queue.to_owned()),
            user: Some(user.to_owned()),
            setting: Some(self.setting(queue, key, "maxResources")),
            ..measured(Cause::UserLimit, summary, remedy, amounts)
        }
    }

    /// Where a queue's setting stands in the site's queue file.
    fn setting(&self, queue: &str, key: &str, element: &str) -> String {
        if self.kind == SchedulerKind::Fair {
            return format!("{element} of queue {} in fair-scheduler.xml", Escaped(queue));
        }
        let template = self.template.as_ref().filter(|(leaf, _)| leaf == queue);
        let owner = Escaped(template.map_or(queue, |(_, template)| template));
        match &self.request.label {
            Some(label) if matches!(key, "maximum-capacity" | "maximum-am-resource-percent") => {
                format!("{CAPACITY}.{owner}.accessible-node-labels.{}.{key}", Escaped(label))
            }
            _ => format!("{CAPACITY}.{owner}.{key}"),
        }
    }

    fn notice_setting(&self) -> &'static str {
        match self.kind {
            SchedulerKind::Capacity => {
                "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill"
            }
            SchedulerKind::Fair => "yarn.scheduler.fair.waitTimeBeforeKill",
        }
    }

    fn whole(&self) -> &'static str {
        if self.request.label.is_some() { "partition" } else { "cluster" }
    }
}

fn measured(
    cause: Cause,
    summary: String,
    remedy: &str,
    amounts: (&Resource, &Resource),
) -> Reason {
    let [used, limit] = [amounts.0, amounts.1].map(|it| Some(Quantity::Resources(it.clone())));
    Reason { used, limit, ..Reason::new(cause, summary, remedy) }
}

fn gang_too_large(size: u32, behind: Reason, whole: &str) -> Reason {
    let limit = behind.limit.as_ref().map(ToString::to_string).unwrap_or_default();
    let (bound, remedy) = match (&behind.user, &behind.queue) {
        (Some(user), _) => {
            (format!("user {} may have {limit}", Escaped(user)), "a higher user limit")
        }
        (_, Some(queue)) => {
            (format!("queue {} may have {limit}", Escaped(queue)), "a higher maximum")
        }
        _ => (
            format!("the {whole}'s nodes have {limit}, and too few places of that size"),
            "more nodes",
        ),
    };
    Reason {
        cause: Cause::GangTooLarge,
        summary: format!("its gang of {size} containers can never fit beside its master: {bound}"),
        remedy: format!("{remedy}, or a smaller gang"),
        used: None,
        ..behind
    }
}
