//! The `<queue>` elements, and the defaults that the file gives every queue.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_conf::{Element, Error, Origin, Value};
use ironwool_model::{
    Acl, Capacity, OnDemand, PlanPolicy, Portion, QueueDefinition, QueueOrder, QueuePreemption,
    Resource, SchedulingRules, Templates,
};

use super::amounts;
use super::fields::Fields;
use crate::keys::{capacity, fair as keys};
use crate::kinds::{AccessList, AtLeast, Between, Delay, Flag, Kind, SECONDS};
use crate::queues::{MAXIMUM_DEPTH, MAXIMUM_LEVELS_ON_DEMAND, limit_on_running};
use crate::{Finding, Site};

const QUEUE_ELEMENTS: &[&str] = &["queue", "pool"];
const POLICIES: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies.";
/// Apache has no such limit.
const MAXIMUM_CHILDREN: u32 = 10_000;
/// How often Apache removes the empty queues that no file declares.
const IDLE_LIFETIME: Duration = Duration::from_secs(10);

struct Reader<'a> {
    rules: &'a SchedulingRules,
    /// A queue that states nothing. As in Apache, that goes for parents and the root too.
    plain: QueueDefinition,
    plan: PlanPolicy,
    weighs_by_size: bool,
    lines: BTreeMap<String, Origin>,
    findings: &'a mut Vec<Finding>,
}

/// Gives the root, and the line of each queue.
pub(super) fn read(
    site: &Site,
    file: &mut Fields,
    rules: &SchedulingRules,
    findings: &mut Vec<Finding>,
) -> Result<(QueueDefinition, BTreeMap<String, Origin>), Error> {
    let mut reader = Reader {
        rules,
        plain: plain_queue(file, rules)?,
        plan: plan(file)?,
        weighs_by_size: site.get(&keys::SIZE_BASED_WEIGHT)?,
        lines: BTreeMap::new(),
        findings,
    };
    let (cluster, top) = (reader.plain.clone(), file.all(QUEUE_ELEMENTS));
    let is_root = |element: &&&Element| name_of(element).eq_ignore_ascii_case("root");
    let root = match top.iter().find(is_root) {
        None => reader.queue("root", &[], top, &cluster)?,
        Some(_) if top.len() == 1 => reader.queue("root", &top, Vec::new(), &cluster)?,
        Some(root) => return Err(file.error(root, "no queue can stand beside the queue root")),
    };
    Ok((root, reader.lines))
}

fn plain_queue(file: &mut Fields, rules: &SchedulingRules) -> Result<QueueDefinition, Error> {
    let order = file.value(&["defaultQueueSchedulingPolicy", "defaultQueueSchedulingMode"]);
    let maximum = file.value(&["queueMaxResourcesDefault"]);
    let maximum = maximum.map(|value| amounts::portions(&rules.resource_types, &value));
    let old_timeout = timeout(file, "fairSharePreemptionTimeout")?;
    let threshold = file.value(&["defaultFairSharePreemptionThreshold"]);
    Ok(QueueDefinition {
        maximum_capacity: maximum.unwrap_or(Ok(Capacity::uniform(Portion::OfCluster(1.0))))?,
        order: order.map_or(Ok(QueueOrder::Fair), |value| order_of(&value, true))?,
        user_limit_factor: None,
        masters_share: file
            .value(&["queueMaxAMShareDefault"])
            .map_or(Ok(0.5), |it| masters_share(&it))?,
        maximum_running: file.get("queueMaxAppsDefault", AtLeast(0))?.and_then(limit_on_running),
        preemption: QueuePreemption {
            minimum_timeout: timeout(file, "defaultMinSharePreemptionTimeout")?,
            fair_share_timeout: timeout(file, "defaultFairSharePreemptionTimeout")?.or(old_timeout),
            fair_share_threshold: threshold.map_or(Ok(0.5), |it| it.float())?.clamp(0.0, 1.0),
            ..QueuePreemption::default()
        },
        ..QueueDefinition::leaf("", Capacity::weight(1.0))
    })
}

fn plan(file: &mut Fields) -> Result<PlanPolicy, Error> {
    let spread = file.get("reservation-agent", capacity::RESERVATION_AGENT.kind)?;
    for (name, ours) in [
        ("reservation-policy", ".CapacityOverTimePolicy"),
        ("reservation-planner", ".SimpleCapacityReplanner"),
    ] {
        if let Some(other) = file.last(&[name]).filter(|it| !it.text.trim().ends_with(ours)) {
            file.report(other, format!("not honoured: <{name}> is always {}", &ours[1..]));
        }
    }
    Ok(PlanPolicy { spread: spread.unwrap_or(true), ..PlanPolicy::default() })
}

impl Reader<'_> {
    /// `beside` are the children that stand outside the queue's own elements.
    fn queue<'e>(
        &mut self,
        path: &str,
        elements: &[&'e Element],
        mut beside: Vec<&'e Element>,
        above: &QueueDefinition,
    ) -> Result<QueueDefinition, Error> {
        let mut fields = Fields::of(format!("queue {path}"), elements, &["name", "type"]);
        self.lines.extend(elements.first().map(|first| (path.to_owned(), first.origin.clone())));
        beside.extend(fields.all(QUEUE_ELEMENTS));
        let says_parent =
            |it: &&Element| it.attributes.get("type").is_some_and(|it| it == "parent");
        let is_parent = path == "root" || !beside.is_empty() || elements.iter().any(says_parent);
        let mut queue = self.settings(path, &mut fields, above, is_parent)?;
        let has_odd_type = |it: &&&Element| it.attributes.contains_key("type") && !says_parent(it);
        for element in
            elements.iter().filter(has_odd_type).filter(|it| it.attributes["type"] != "leaf")
        {
            fields.report(element, "ignored: its type is not \"parent\"");
        }
        // What is not taken is reported.
        let of_children = is_parent.then(|| fields.value(&["maxChildResources"])).flatten();
        let of_children = of_children.map(|it| amounts::portions(&self.rules.resource_types, &it));
        let of_children = of_children.transpose()?;
        if is_parent {
            let levels = MAXIMUM_LEVELS_ON_DEMAND;
            queue.on_demand = Some(self.on_demand(&queue, of_children, levels));
        }
        let mut children = Vec::new();
        for (name, elements) in by_name(&fields, path, &beside)? {
            children.push(self.queue(&format!("{path}.{name}"), &elements, Vec::new(), &queue)?);
        }
        fields.finish(self.findings);
        Ok(QueueDefinition { children, ..queue })
    }

    fn settings(
        &mut self,
        path: &str,
        fields: &mut Fields,
        above: &QueueDefinition,
        is_parent: bool,
    ) -> Result<QueueDefinition, Error> {
        let mut queue = self.undeclared(above);
        path.rsplit('.').next().unwrap_or(path).clone_into(&mut queue.name);
        let weight = fields.get("weight", Between(0.0, f64::INFINITY))?;
        queue.capacity = Capacity::weight(weight.unwrap_or(1.0));
        self.read_amounts(fields, &mut queue)?;
        if let Some(value) = fields.value(&["schedulingPolicy", "schedulingMode"]) {
            queue.order = order_of(&value, is_parent)?;
        }
        queue.order = self.final_order(queue.order, is_parent);
        if let Some(limit) = fields.get("maxRunningApps", AtLeast(0))? {
            queue.maximum_running = limit_on_running(limit);
        }
        match fields.value(&["maxAMShare"]) {
            Some(value) if is_parent => return Err(value.error("only a leaf can have it")),
            Some(value) => queue.masters_share = masters_share(&value)?,
            None => {}
        }
        let unstated = || if path == "root" { Acl::everyone() } else { Acl::default() };
        queue.submit_acl = fields.get("aclSubmitApps", AccessList)?.unwrap_or_else(unstated);
        queue.administer_acl =
            fields.get("aclAdministerApps", AccessList)?.unwrap_or_else(unstated);
        read_preemption(fields, &mut queue.preemption)?;
        queue.reservable = self.reservable(fields, is_parent)?;
        Ok(queue)
    }

    /// A child of `above` that the file says nothing about.
    fn undeclared(&self, above: &QueueDefinition) -> QueueDefinition {
        QueueDefinition {
            maximum_allocation: above.maximum_allocation.clone(),
            preemption: above.preemption.clone(),
            ..self.plain.clone()
        }
    }

    fn final_order(&self, order: QueueOrder, is_parent: bool) -> QueueOrder {
        let by_size = self.weighs_by_size && order == QueueOrder::Fair && !is_parent;
        if by_size { QueueOrder::FairBySize } else { order }
    }

    fn read_amounts(
        &mut self,
        fields: &mut Fields,
        queue: &mut QueueDefinition,
    ) -> Result<(), Error> {
        let (types, largest) = (&self.rules.resource_types, &self.rules.maximum_allocation);
        if let Some(value) = fields.value(&["maxResources"]) {
            queue.maximum_capacity = amounts::portions(types, &value)?;
        }
        let no_percentages = "ignored, as by Apache: it cannot be in percent";
        if let Some(value) = fields.value(&["minResources"]) {
            match amounts::absolute(types, &value, &Resource::ZERO)? {
                Some(minimum) => queue.minimum_resources = minimum,
                None => self.findings.push(value.error(no_percentages)),
            }
            let exceeds = |(name, amount)| match queue.maximum_capacity.of(name) {
                Portion::Absolute(most) => amount > most,
                _ => false,
            };
            if queue.minimum_resources.amounts().any(exceeds) {
                self.findings.push(value.error("it is above the queue's maximum, which wins"));
            }
        }
        if let Some(value) = fields.value(&["maxContainerAllocation"]) {
            match amounts::absolute(types, &value, largest)? {
                Some(own) if own.fits_in(largest) => queue.maximum_allocation = Some(own),
                Some(own) => {
                    let least =
                        |all: Resource, (name, most)| all.with(name, own.get(name).min(most));
                    queue.maximum_allocation = Some(largest.amounts().fold(Resource::ZERO, least));
                    self.findings.push(value.error(format!("the cluster's {largest} wins")));
                }
                None => self.findings.push(value.error(no_percentages)),
            }
        }
        Ok(())
    }

    fn reservable(
        &self,
        fields: &mut Fields,
        is_parent: bool,
    ) -> Result<Option<PlanPolicy>, Error> {
        match fields.value(&["reservation"]) {
            Some(value) if is_parent => return Err(value.error("only a leaf can be reservable")),
            Some(_) => {}
            None => return Ok(None),
        }
        let mut acl =
            |name| Ok::<_, Error>(fields.get(name, AccessList)?.unwrap_or(Acl::everyone()));
        Ok(Some(PlanPolicy {
            submit_acl: acl("aclSubmitReservations")?,
            list_acl: acl("aclListReservations")?,
            administer_acl: acl("aclAdministerReservations")?,
            ..self.plan.clone()
        }))
    }

    fn on_demand(
        &self,
        above: &QueueDefinition,
        maximum: Option<Capacity>,
        levels: usize,
    ) -> Arc<OnDemand> {
        let mut child = self.undeclared(above);
        child.maximum_capacity = maximum.unwrap_or(child.maximum_capacity);
        let parent = (levels > 1).then(|| QueueDefinition {
            on_demand: Some(self.on_demand(&child, None, levels - 1)),
            ..child.clone()
        });
        let leaf = QueueDefinition { order: self.final_order(child.order, false), ..child };
        Arc::new(OnDemand {
            templates: Templates { leaf, parent },
            named: BTreeMap::new(),
            maximum_queues: MAXIMUM_CHILDREN,
            refuse_excess: false,
            idle_lifetime: Some(IDLE_LIFETIME),
        })
    }
}

fn name_of(element: &Element) -> &str {
    element.attributes.get("name").map_or("", |name| name.trim())
}

/// The elements of each child, in the order of their first ones.
fn by_name<'e>(
    parent: &Fields,
    path: &str,
    elements: &[&'e Element],
) -> Result<Vec<(&'e str, Vec<&'e Element>)>, Error> {
    let mut children = BTreeMap::new();
    for (place, element) in elements.iter().copied().enumerate() {
        let name = name_of(element);
        let problem = match name {
            "" => "a child has no name".to_owned(),
            _ if name.contains('.') => format!("the name {name:?} holds a dot: nest the queues"),
            _ if path.matches('.').count() >= MAXIMUM_DEPTH => {
                format!("queues may nest {MAXIMUM_DEPTH} deep at most")
            }
            _ => {
                children.entry(name).or_insert((place, Vec::new())).1.push(element);
                continue;
            }
        };
        return Err(parent.error(element, problem));
    }
    let mut children = Vec::from_iter(children);
    children.sort_by_key(|(_, (place, _))| *place);
    Ok(children.into_iter().map(|(name, (_, elements))| (name, elements)).collect())
}

fn order_of(value: &Value, of_queues: bool) -> Result<QueueOrder, Error> {
    let name = value.trimmed().strip_prefix(POLICIES).unwrap_or(value.trimmed());
    match name.to_ascii_lowercase().as_str() {
        "fair" | "fairsharepolicy" => Ok(QueueOrder::Fair),
        "drf" | "dominantresourcefairnesspolicy" => Ok(QueueOrder::Dominant),
        "fifo" | "fifopolicy" if of_queues => Err(value.error("only a leaf can have fifo")),
        "fifo" | "fifopolicy" => Ok(QueueOrder::Fifo),
        _ => Err(value.is_not("fair, drf or fifo")),
    }
}

fn masters_share(value: &Value) -> Result<f64, Error> {
    match value.float() {
        Ok(-1.0) => Ok(f64::INFINITY),
        Ok(share) if share >= 0.0 => Ok(share.min(1.0)),
        _ => Err(value.is_not("a share from 0 to 1, or -1")),
    }
}

/// `own` comes with what the queue inherits.
fn read_preemption(fields: &mut Fields, own: &mut QueuePreemption) -> Result<(), Error> {
    own.by_other_queues &= fields.get("allowPreemptionFrom", Flag)?.unwrap_or(true);
    own.within_queue = own.by_other_queues;
    own.minimum_timeout = timeout(fields, "minSharePreemptionTimeout")?.or(own.minimum_timeout);
    own.fair_share_timeout =
        timeout(fields, "fairSharePreemptionTimeout")?.or(own.fair_share_timeout);
    if let Some(value) = fields.value(&["fairSharePreemptionThreshold"]) {
        own.fair_share_threshold = value.float()?.clamp(0.0, 1.0);
    }
    Ok(())
}

/// To Apache, a time below zero has always passed.
fn timeout(fields: &mut Fields, name: &str) -> Result<Option<Duration>, Error> {
    let read = |value: Value| match value.integer() {
        Ok(..0) => Ok(Duration::ZERO),
        _ => Delay(SECONDS).parse(&value),
    };
    fields.value(&[name]).map(read).transpose()
}
