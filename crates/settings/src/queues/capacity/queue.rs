//! The settings of one queue, declared or made from a template, and what it inherits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ironwool_hadoop_conf::Error;
use ironwool_model::{
    ANY_LABEL, Capacity, MEMORY, PlanPolicy, QueueDefinition, QueueOrder, QueuePreemption,
    QueueState, Resource, SchedulingRules, VCORES,
};

use super::scope::Scope;
use super::{Reader, portions, priorities};
use crate::keys::{Key, capacity as keys};
use crate::kinds::Kind;
use crate::queues::limit_on_running;
use crate::resources;

/// How a queue comes to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Declared {
        is_parent: bool,
    },
    /// From `leaf-queue-template`.
    Managed,
    /// From `auto-queue-creation-v2`.
    Flexible {
        is_parent: bool,
    },
}

/// A queue without its children, and what it hands down to them.
pub(super) struct Ancestor {
    pub(super) queue: QueueDefinition,
    pub(super) depth: usize,
    maximum_allocation: Resource,
    /// Only a default that some queue states: one that stands in for the maximum is not handed on.
    default_lifetime: Option<Duration>,
}

impl Ancestor {
    /// What the root inherits from.
    pub(super) fn cluster(rules: &SchedulingRules) -> Self {
        let maximum_allocation = rules.maximum_allocation.clone();
        let queue = QueueDefinition::leaf("", 1.0);
        Self { queue, depth: 0, maximum_allocation, default_lifetime: None }
    }
}

impl Reader<'_> {
    pub(super) fn queue(
        &mut self,
        scope: &Scope,
        parent: &Ancestor,
        role: Role,
    ) -> Result<Ancestor, Error> {
        let above = &parent.queue;
        let is_flexible = matches!(role, Role::Flexible { .. });
        let unstated = if is_flexible { Capacity::weight(1.0) } else { Capacity::share(0.0) };
        let (capacity, maximum_capacity) = self.capacities(scope, unstated, above)?;
        let maximum_allocation = self.maximum_allocation(scope, &parent.maximum_allocation)?;
        let (default_lifetime, maximum_lifetime) = lifetimes(scope, parent)?;
        let accessible_labels = accessible_labels(scope, above)?;
        let minimum_user_share = scope.get(&keys::MINIMUM_USER_SHARE)? / 100.0;
        let name = scope.path.rsplit('.').next().unwrap_or_default();
        let mut queue = QueueDefinition {
            maximum_capacity,
            label_capacities: portions::of_labels(self, scope)?,
            default_label: default_label(scope, &accessible_labels, above)?,
            accessible_labels,
            order: self.order(scope, above, role)?,
            priority: scope.get(&keys::PRIORITY)?,
            state: state(scope, above)?,
            submit_acl: scope.get(&keys::SUBMIT_ACL)?,
            administer_acl: scope.get(&keys::ADMINISTER_ACL)?,
            priority_acls: priorities::acls(scope)?,
            user_limit_factor: scope.get(&keys::USER_LIMIT_FACTOR)?,
            minimum_user_share,
            user_weights: user_weights(scope, above)?,
            masters_share: scope.get(&keys::MASTERS_SHARE)?,
            maximum_applications: self.maximum_applications(scope)?,
            maximum_running: limit_on_running(scope.get(&keys::RUNNING)?),
            maximum_allocation: Some(maximum_allocation.clone())
                .filter(|maximum| *maximum != self.rules.maximum_allocation),
            default_priority: scope.get(&keys::DEFAULT_PRIORITY)?,
            default_lifetime: default_lifetime.or(maximum_lifetime),
            maximum_lifetime,
            preemption: preemption(scope, &above.preemption)?,
            rationed: role == Role::Managed,
            ..QueueDefinition::leaf(name, capacity)
        };
        if role == (Role::Declared { is_parent: false }) {
            queue.reservable = self.plan(scope)?;
        } else if is_flexible {
            // A weight's guarantee shrinks with each new sibling, so these do not hang on it.
            queue.user_limit_factor = scope.stated(&keys::USER_LIMIT_FACTOR)?.flatten();
            queue.masters_share = scope.stated(&keys::MASTERS_SHARE)?.unwrap_or(1.0);
        }
        if !role.is_parent() {
            check_leaf(scope, &queue)?;
        }
        if let Role::Declared { is_parent } = role {
            self.report_idle_settings(scope, &queue, above, is_parent)?;
        }
        Ok(Ancestor { queue, depth: parent.depth + 1, maximum_allocation, default_lifetime })
    }

    /// What Apache accepts too, although it cannot do what its author has meant.
    fn report_idle_settings(
        &mut self,
        scope: &Scope,
        queue: &QueueDefinition,
        above: &QueueDefinition,
        is_parent: bool,
    ) -> Result<(), Error> {
        if is_parent {
            let not_inherited = "ignored: it holds only on a leaf, and none inherits it";
            self.findings.extend(scope.finding(&keys::USER_LIMIT_FACTOR, not_inherited));
            self.findings.extend(scope.finding(&keys::MINIMUM_USER_SHARE, not_inherited));
            self.findings.extend(scope.finding(&keys::MASTERS_SHARE, not_inherited));
            self.findings.extend(scope.finding(&keys::DEFAULT_PRIORITY, not_inherited));
        }
        if scope.is_root() {
            let stated = scope.stated(&keys::MAXIMUM_CAPACITY)?.flatten();
            let cuts = stated.is_some_and(|value| value.float() != Ok(100.0));
            let whole = "ignored: the root has the whole cluster";
            self.findings.extend(scope.finding(&keys::MAXIMUM_CAPACITY, whole).filter(|_| cuts));
            return Ok(());
        }
        let below_root = !scope.path.strip_prefix("root.").is_some_and(|rest| rest.contains('.'));
        let shares = queue.capacity.as_share().zip(queue.maximum_capacity.as_share());
        if below_root && shares.is_some_and(|(capacity, maximum)| capacity > maximum) {
            let problem = "it is below the queue's capacity, and wins";
            self.findings.extend(scope.finding(&keys::MAXIMUM_CAPACITY, problem));
        }
        for label in queue.label_capacities.keys() {
            if !below_root && !above.label_capacities.contains_key(label) {
                let own = scope.within(&format!("accessible-node-labels.{label}"));
                let problem = format!("ignored: its parent has no capacity for label {label}");
                self.findings.extend(own.finding(&keys::CAPACITY, &problem));
            }
        }
        Ok(())
    }

    fn order(
        &mut self,
        scope: &Scope,
        above: &QueueDefinition,
        role: Role,
    ) -> Result<QueueOrder, Error> {
        let by_size = scope.get(&keys::SIZE_BASED_WEIGHT)?;
        let unstated = if role.is_parent() { above.order } else { QueueOrder::Fifo };
        Ok(match scope.stated(&keys::ORDER)? {
            Some((of_queues, QueueOrder::Fair)) if by_size && of_queues == role.is_parent() => {
                QueueOrder::FairBySize
            }
            Some((of_queues, order)) if of_queues == role.is_parent() => order,
            // One template may serve both leaves and parents.
            Some(_) if matches!(role, Role::Declared { .. }) => {
                let problem = "ignored: a leaf takes fifo or fair, and a parent takes utilization \
                               or priority-utilization";
                self.findings.push(scope.error(&keys::ORDER, problem));
                unstated
            }
            Some(_) | None => unstated,
        })
    }

    fn maximum_applications(&self, scope: &Scope) -> Result<Option<u32>, Error> {
        let for_all = self.stated.site.get(&keys::APPLICATIONS_PER_QUEUE)?;
        let for_all = for_all.filter(|limit| *limit > 0);
        let for_all = for_all.map(|limit| limit.min(self.rules.maximum_applications));
        Ok(scope.get(&keys::QUEUE_APPLICATIONS)?.or(for_all))
    }

    fn maximum_allocation(&self, scope: &Scope, parents: &Resource) -> Result<Resource, Error> {
        let all_types = scope.stated(&keys::QUEUE_MAXIMUM)?;
        if let Some(value) = all_types.filter(|value| !value.trimmed().is_empty()) {
            // As in Apache, a queue that lists types gets none of the site's own that it omits.
            let mut maximum = Resource::new(parents.memory_mb, parents.vcores);
            for (name, amount) in portions::by_type(&self.rules.resource_types, &value)? {
                let amount = resources::amount(name, &amount)?;
                self.check_amount(scope, &keys::QUEUE_MAXIMUM, name, amount)?;
                maximum.set(name, amount);
            }
            return Ok(maximum);
        }
        let mut maximum = parents.clone();
        for (name, key) in
            [(MEMORY, keys::QUEUE_MAXIMUM_MEMORY), (VCORES, keys::QUEUE_MAXIMUM_VCORES)]
        {
            if let Some(amount) = scope.get(&key)? {
                self.check_amount(scope, &key, name, amount)?;
                maximum.set(name, amount);
            }
        }
        Ok(maximum)
    }

    fn check_amount(
        &self,
        scope: &Scope,
        key: &Key<impl Kind + Copy>,
        name: &str,
        amount: i64,
    ) -> Result<(), Error> {
        let limit = self.rules.maximum_allocation.get(name);
        if amount <= limit {
            return Ok(());
        }
        Err(scope
            .error(key, format!("its maximum of {amount} {name} is above the cluster's {limit}")))
    }

    fn plan(&self, scope: &Scope) -> Result<Option<PlanPolicy>, Error> {
        if !scope.get(&keys::RESERVABLE)? {
            return Ok(None);
        }
        let agent = scope.stated(&keys::RESERVATION_AGENT)?;
        Ok(Some(PlanPolicy {
            instantaneous_limit: scope.get(&keys::INSTANTANEOUS_LIMIT)? / 100.0,
            average_limit: scope.get(&keys::AVERAGE_LIMIT)? / 100.0,
            window: scope.get(&keys::RESERVATION_WINDOW)?,
            spread: agent.unwrap_or(true),
            move_on_expiry: scope.get(&keys::MOVE_ON_EXPIRY)?,
            shown_as_queues: scope.get(&keys::SHOW_RESERVATIONS)?,
            enforcement_window: scope.get(&keys::ENFORCEMENT_WINDOW)?,
            submit_acl: scope.get(&keys::RESERVE_ACL)?,
            list_acl: scope.get(&keys::LIST_RESERVATIONS_ACL)?,
            administer_acl: scope.get(&keys::ADMINISTER_RESERVATIONS_ACL)?,
        }))
    }
}

impl Role {
    fn is_parent(self) -> bool {
        matches!(self, Self::Declared { is_parent: true } | Self::Flexible { is_parent: true })
    }
}

fn state(scope: &Scope, above: &QueueDefinition) -> Result<QueueState, Error> {
    match scope.stated(&keys::STATE)?.unwrap_or(above.state) {
        QueueState::Running if above.state != QueueState::Running => {
            Err(scope.error(&keys::STATE, "it cannot run under a stopped parent"))
        }
        state => Ok(state),
    }
}

/// The default and the maximum.
fn lifetimes(
    scope: &Scope,
    parent: &Ancestor,
) -> Result<(Option<Duration>, Option<Duration>), Error> {
    let limited = |lifetime: &Duration| !lifetime.is_zero();
    let maximum = scope.get(&keys::MAXIMUM_LIFETIME)?.or(parent.queue.maximum_lifetime);
    let maximum = maximum.filter(limited);
    let capped = |lifetime| maximum.map_or(lifetime, |maximum| maximum.min(lifetime));
    let default = scope.get(&keys::DEFAULT_LIFETIME)?;
    if default.is_some_and(|lifetime| capped(lifetime) < lifetime) {
        let problem = "its default lifetime is above its maximum lifetime";
        return Err(scope.error(&keys::DEFAULT_LIFETIME, problem));
    }
    Ok((default.or(parent.default_lifetime).filter(limited).map(capped), maximum))
}

fn accessible_labels(scope: &Scope, above: &QueueDefinition) -> Result<BTreeSet<String>, Error> {
    let Some(labels) = scope.stated(&keys::LABELS)?.filter(|_| !scope.is_root()) else {
        return Ok(above.accessible_labels.clone());
    };
    if let Some(label) = labels.iter().find(|label| !above.may_access(label)) {
        return Err(scope.error(&keys::LABELS, format!("its parent has no access to {label}")));
    }
    let has_all = labels.iter().any(|label| label == ANY_LABEL);
    Ok(labels.into_iter().filter(|label| !has_all || label == ANY_LABEL).collect())
}

/// A queue that has fewer labels than its parent does not inherit the default.
fn default_label(
    scope: &Scope,
    accessible: &BTreeSet<String>,
    above: &QueueDefinition,
) -> Result<Option<String>, Error> {
    Ok(match scope.stated(&keys::DEFAULT_LABEL)? {
        Some(label) => Some(label.trimmed().to_owned()).filter(|label| !label.is_empty()),
        None if accessible.is_superset(&above.accessible_labels) => above.default_label.clone(),
        None => None,
    })
}

fn user_weights(scope: &Scope, above: &QueueDefinition) -> Result<BTreeMap<String, f64>, Error> {
    let mut weights = above.user_weights.clone();
    for user in scope.rests("user-settings").iter().filter_map(|rest| rest.strip_suffix(".weight"))
    {
        let weight = scope.within(&format!("user-settings.{user}")).stated(&keys::USER_WEIGHT)?;
        weights.extend(weight.map(|weight| (user.to_owned(), weight)));
    }
    Ok(weights)
}

fn preemption(scope: &Scope, above: &QueuePreemption) -> Result<QueuePreemption, Error> {
    let allows = |key, inherited: bool| {
        scope.stated(key).map(|off: Option<bool>| off.map_or(inherited, |off| !off))
    };
    Ok(QueuePreemption {
        by_other_queues: allows(&keys::PROTECTED, above.by_other_queues)?,
        within_queue: allows(&keys::PROTECTED_WITHIN, above.within_queue)?,
        ..above.clone()
    })
}

fn check_leaf(scope: &Scope, leaf: &QueueDefinition) -> Result<(), Error> {
    if let Some(label) = leaf.default_label.as_ref().filter(|label| !leaf.may_access(label)) {
        let problem = format!("it has no access to its default label, {label}");
        return Err(scope.error(&keys::DEFAULT_LABEL, problem));
    }
    let heaviest = 1.0 / leaf.minimum_user_share;
    let Some((user, weight)) =
        leaf.user_weights.iter().find(|(_, weight)| **weight > heaviest + 1e-6)
    else {
        return Ok(());
    };
    let problem = format!(
        "the weight of user {user}, {weight}, times its minimum-user-limit-percent is above 100"
    );
    let own = scope.within(&format!("user-settings.{user}"));
    Err(match own.stated(&keys::USER_WEIGHT)? {
        Some(_) => own.error(&keys::USER_WEIGHT, problem),
        None => scope.error(&keys::CAPACITY, problem),
    })
}
