//! The words for a request that a limit of its queue or its user keeps out.

use ironwool_model::{Cause, Escaped, Reason, Resource, SchedulerKind};

use super::{CAPACITY, counted, measured};
use crate::WaitReason;
use crate::limits::UserBound;

impl WaitReason {
    pub(super) fn running_limit(
        &self,
        queue: Option<&str>,
        user: &str,
        running: u32,
        limit: u32,
    ) -> Reason {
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
        let remedy = "the end of one of those, or a higher limit";
        Reason {
            queue: queue.map(str::to_owned),
            user: queue.is_none().then(|| user.to_owned()),
            setting: Some(setting),
            ..counted(Reason::new(Cause::RunningLimit, summary, remedy), running, limit)
        }
    }

    pub(super) fn masters_share(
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
            ..measured(Reason::new(Cause::MastersShare, summary, remedy), used, limit)
        }
    }

    pub(super) fn user_limit(
        &self,
        queue: &str,
        user: &str,
        used: &Resource,
        limit: &Resource,
        bound: UserBound,
    ) -> Reason {
        let (key, remedy) = match bound {
            UserBound::Factor => {
                ("user-limit-factor", "the end of that user's containers, or a higher factor")
            }
            UserBound::Sharing => (
                "minimum-user-limit-percent",
                "the end of that user's containers, fewer other users who wait, or a higher \
                 percentage",
            ),
            UserBound::QueueMaximum => {
                ("maximum-capacity", "the end of that user's containers, or a higher maximum")
            }
        };
        let summary = format!(
            "user {} has {used} in queue {}, with a user limit of {limit}",
            Escaped(user),
            Escaped(queue)
        );
        Reason {
            queue: Some(queue.to_owned()),
            user: Some(user.to_owned()),
            setting: Some(self.setting(queue, key, "maxResources")),
            ..measured(Reason::new(Cause::UserLimit, summary, remedy), used, limit)
        }
    }

    pub(super) fn queue_maximum(&self, queue: &str, used: &Resource, limit: &Resource) -> Reason {
        let summary = format!("queue {} has {used}, and may have {limit}", Escaped(queue));
        let remedy =
            "the end of containers in that queue, a higher maximum, or a move to another queue";
        Reason {
            queue: Some(queue.to_owned()),
            setting: Some(self.setting(queue, "maximum-capacity", "maxResources")),
            ..measured(Reason::new(Cause::QueueFull, summary, remedy), used, limit)
        }
    }

    pub(super) fn queue_saving(&self, queue: &str) -> Reason {
        let summary = format!(
            "queue {} saves its room for a larger container that waited long",
            Escaped(queue)
        );
        let remedy = "the start of that container, or a higher maximum";
        Reason {
            queue: Some(queue.to_owned()),
            setting: Some(self.setting(queue, "maximum-capacity", "maxResources")),
            ..Reason::new(Cause::RoomHeld, summary, remedy)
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
}
