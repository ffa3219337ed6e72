//! The capacity scheduler's keys to a checked tree of queues.

use std::collections::BTreeSet;
use std::time::Duration;

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::{MEMORY, QueueDefinition, QueueState, Resource, SchedulingRules, VCORES};

use crate::keys::{self as table, Key, scheduler as keys, unhonoured};
use crate::kinds::{Between, Kind, spell_number};
use crate::{Finding, Site, resources};

const MAXIMUM_DEPTH: usize = 32;
/// How far from 1 the shares of a queue's children may add up, as in Apache.
const TOLERANCE: f64 = 0.0005;

/// A capacity. The spellings of Apache's other modes are well-formed, and are refused in use.
#[derive(Clone, Copy)]
pub(crate) struct Percent;

pub(crate) enum Capacity {
    Share(f64),
    Unsupported(Error),
}

impl Kind for Percent {
    type Output = Capacity;

    fn parse(&self, value: &Value) -> Result<Capacity, Error> {
        let unsupported = |mode| {
            let expected = format!("a percentage: {mode} are not supported as capacities");
            Ok(Capacity::Unsupported(value.is_not(&expected)))
        };
        match value.trimmed() {
            text if text.starts_with('[') => unsupported("absolute resources"),
            text if text.ends_with('w') => unsupported("weights"),
            _ => Ok(Capacity::Share(Between(0.0, 100.0).parse(value)? / 100.0)),
        }
    }

    fn describe(&self) -> String {
        "a percentage".into()
    }

    fn spell(&self, value: &Value) -> String {
        spell_number(value)
    }
}

impl Capacity {
    fn share(self) -> Result<f64, Error> {
        match self {
            Self::Share(share) => Ok(share),
            Self::Unsupported(error) => Err(error),
        }
    }
}

/// What a queue hands down to its children.
struct Inherited {
    depth: usize,
    state: QueueState,
    maximum_allocation: Resource,
    maximum_lifetime: Option<Duration>,
    /// Only a default that some queue states: one that stands in for the maximum is not handed on.
    default_lifetime: Option<Duration>,
}

struct Reader<'a> {
    site: &'a Site,
    rules: &'a SchedulingRules,
    paths: BTreeSet<String>,
}

pub(crate) fn read(
    site: &Site,
    rules: &SchedulingRules,
    findings: &mut Vec<Finding>,
) -> Result<QueueDefinition, Error> {
    let mut reader = Reader { site, rules, paths: BTreeSet::from(["root".to_owned()]) };
    let cluster = Inherited {
        depth: 0,
        state: QueueState::Running,
        maximum_allocation: rules.maximum_allocation.clone(),
        maximum_lifetime: None,
        default_lifetime: None,
    };
    let root = reader.queue("root", &cluster)?;
    findings.extend(reader.keys_of_absent_queues());
    Ok(root)
}

impl Reader<'_> {
    fn queue(&mut self, path: &str, parent: &Inherited) -> Result<QueueDefinition, Error> {
        let site = self.site;
        let own = self.inherit(path, parent)?;
        let (capacity, maximum_capacity) = self.capacities(path)?;
        let queue = QueueDefinition {
            maximum_capacity: maximum_capacity.into(),
            state: own.state,
            submit_acl: site.get(&keys::SUBMIT_ACL.of(path))?,
            administer_acl: site.get(&keys::ADMINISTER_ACL.of(path))?,
            user_limit_factor: site.get(&keys::USER_LIMIT_FACTOR.of(path))?,
            minimum_user_share: site.get(&keys::MINIMUM_USER_SHARE.of(path))? / 100.0,
            masters_share: site.get(&keys::MASTERS_SHARE.of(path))?,
            maximum_applications: self.maximum_applications(path)?,
            maximum_allocation: Some(own.maximum_allocation.clone())
                .filter(|maximum| *maximum != self.rules.maximum_allocation),
            default_priority: site.get(&keys::DEFAULT_PRIORITY.of(path))?,
            default_lifetime: own.default_lifetime.or(own.maximum_lifetime),
            maximum_lifetime: own.maximum_lifetime,
            children: self.children(path, &own)?,
            ..QueueDefinition::leaf(path.rsplit('.').next().unwrap_or(path), capacity)
        };
        self.check_sum(path, &queue)?;
        Ok(queue)
    }

    fn children(&mut self, path: &str, own: &Inherited) -> Result<Vec<QueueDefinition>, Error> {
        let (site, key) = (self.site, keys::QUEUES.of(path));
        let refusal = |problem: String| Err(queue_error(site, &key, path, &problem));
        let names = site.optional(&key)?.unwrap_or_default();
        if names.is_empty() && path == "root" {
            return refusal("it needs at least one child".into());
        }
        let mut children = Vec::new();
        for name in names {
            let child = format!("{path}.{name}");
            if name.contains(|character: char| character == '.' || character.is_whitespace()) {
                return refusal(format!("the name {name:?} holds a dot or a space"));
            } else if name == "root" {
                return refusal("only the top queue may be named root".into());
            } else if !self.paths.insert(child.clone()) {
                return refusal(format!("it lists {name} twice"));
            } else if own.depth > MAXIMUM_DEPTH {
                return refusal(format!("queues may nest {MAXIMUM_DEPTH} deep at most"));
            }
            children.push(self.queue(&child, own)?);
        }
        Ok(children)
    }

    fn capacities(&self, path: &str) -> Result<(f64, f64), Error> {
        if path == "root" {
            return Ok((1.0, 1.0));
        }
        let capacity = self.site.get(&keys::CAPACITY.of(path))?.share()?;
        let maximum = self.site.get(&keys::MAXIMUM_CAPACITY.of(path))?;
        Ok((capacity, maximum.map_or(Ok(1.0), Capacity::share)?))
    }

    fn check_sum(&self, path: &str, queue: &QueueDefinition) -> Result<(), Error> {
        let capacity = |queue: &QueueDefinition| queue.capacity.as_share().unwrap_or(0.0);
        let sum: f64 = queue.children.iter().map(capacity).sum();
        let expected = if capacity(queue) > 0.0 { 1.0 } else { 0.0 };
        let is_near = |target: f64| (sum - target).abs() <= TOLERANCE;
        if queue.children.is_empty()
            || is_near(expected)
            || (is_near(1.0 - expected) && self.site.get(&keys::ALLOW_ZERO_SUM.of(path))?)
        {
            return Ok(());
        }
        let share =
            |child: &QueueDefinition| format!("{} {}", child.name, percent(capacity(child)));
        let problem = format!(
            "the capacities of its children ({}) add up to {}, not {}",
            Vec::from_iter(queue.children.iter().map(share)).join(", "),
            percent(sum),
            percent(expected),
        );
        let listing = keys::QUEUES.of(path);
        Err(match self.site.stated(&listing)? {
            Some(_) => queue_error(self.site, &listing, path, &problem),
            None => queue_error(self.site, &keys::CAPACITY.of("root.default"), path, &problem),
        })
    }

    fn maximum_applications(&self, path: &str) -> Result<Option<u32>, Error> {
        let for_all = self.site.get(&keys::APPLICATIONS_PER_QUEUE)?.filter(|limit| *limit > 0);
        let for_all = for_all.map(|limit| limit.min(self.rules.maximum_applications));
        Ok(self.site.get(&keys::QUEUE_APPLICATIONS.of(path))?.or(for_all))
    }

    fn inherit(&self, path: &str, parent: &Inherited) -> Result<Inherited, Error> {
        let site = self.site;
        let (state_key, default_key) = (keys::STATE.of(path), keys::DEFAULT_LIFETIME.of(path));
        let state = site.get(&state_key)?;
        if state == QueueState::Running && parent.state != QueueState::Running {
            return Err(queue_error(
                site,
                &state_key,
                path,
                "it cannot run under a stopped parent",
            ));
        }
        let limited = |lifetime: &Duration| !lifetime.is_zero();
        let maximum_lifetime =
            site.get(&keys::MAXIMUM_LIFETIME.of(path))?.or(parent.maximum_lifetime).filter(limited);
        let capped = |lifetime| maximum_lifetime.map_or(lifetime, |maximum| maximum.min(lifetime));
        let default_lifetime = site.get(&default_key)?;
        if default_lifetime.is_some_and(|lifetime| capped(lifetime) < lifetime) {
            let problem = "its default lifetime is above its maximum lifetime";
            return Err(queue_error(site, &default_key, path, problem));
        }
        Ok(Inherited {
            depth: parent.depth + 1,
            state,
            maximum_allocation: self.maximum_allocation(path, &parent.maximum_allocation)?,
            maximum_lifetime,
            default_lifetime: default_lifetime
                .or(parent.default_lifetime)
                .filter(limited)
                .map(capped),
        })
    }

    fn maximum_allocation(&self, path: &str, parents: &Resource) -> Result<Resource, Error> {
        let all_types = self.site.optional(&keys::QUEUE_MAXIMUM.of(path))?;
        if let Some(value) = all_types.filter(|value| !value.trimmed().is_empty()) {
            // As in Apache, a queue that lists types gets none of the site's own that it omits.
            let mut maximum = Resource::new(parents.memory_mb, parents.vcores);
            for item in value.with_text(value.trimmed().trim_matches(['[', ']'])).list() {
                let malformed = || value.with_text(item).is_not("of the form type=amount");
                let (name, amount) = item.split_once('=').ok_or_else(malformed)?;
                let name = resources::known_type(&self.rules.resource_types, name.trim(), &value)?;
                let amount = resources::amount(name, &value.with_text(amount))?;
                self.check_amount(&keys::QUEUE_MAXIMUM.of(path), path, name, amount)?;
                maximum.set(name, amount);
            }
            return Ok(maximum);
        }
        let mut maximum = parents.clone();
        for (name, key) in
            [(MEMORY, keys::QUEUE_MAXIMUM_MEMORY), (VCORES, keys::QUEUE_MAXIMUM_VCORES)]
        {
            if let Some(amount) = self.site.get(&key.of(path))? {
                self.check_amount(&key.of(path), path, name, amount)?;
                maximum.set(name, amount);
            }
        }
        Ok(maximum)
    }

    fn check_amount(
        &self,
        key: &Key<impl Kind>,
        path: &str,
        name: &str,
        amount: i64,
    ) -> Result<(), Error> {
        let limit = self.rules.maximum_allocation.get(name);
        if amount <= limit {
            return Ok(());
        }
        let problem = format!("its maximum of {amount} {name} is above the cluster's {limit}");
        Err(queue_error(self.site, key, path, &problem))
    }

    fn keys_of_absent_queues(&self) -> impl Iterator<Item = Finding> {
        let is_reported_elsewhere =
            |key: &str| unhonoured::find(key).is_some() || unhonoured::is_without_effect(key);
        self.site.stated_keys().filter_map(move |(key, value)| {
            let row = table::find(key).filter(|row| row.name.contains("<queue>"))?;
            let path = table::instance(row.name, key)?;
            (!self.paths.contains(path) && !is_reported_elsewhere(key))
                .then(|| value.error(format!("ignored: there is no queue {path}")))
        })
    }
}

fn queue_error(site: &Site, key: &Key<impl Kind>, path: &str, problem: &str) -> Error {
    site.error(key, format!("queue {path}: {problem}"))
}

fn percent(share: f64) -> f64 {
    (share * 1e6).round() / 1e4
}
