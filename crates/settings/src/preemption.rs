//! The rules of preemption, from the keys of whichever scheduler the site uses.

use std::time::Duration;

use ironwool_hadoop_conf::Error;
use ironwool_model::{PreemptionRules, PreemptionWithinQueues, SchedulerKind};

use crate::keys::preemption as keys;
use crate::{Finding, Site};

/// How often Apache's fair scheduler looks for starvation.
const FAIR_INTERVAL: Duration = Duration::from_millis(500);
/// The other policies that Apache has, whose work is always done here.
const BUILT_IN: [&str; 2] =
    [".QueueManagementDynamicEditPolicy", ".AutoCreatedQueueDeletionPolicy"];

/// `None` if nothing is preempted.
pub(crate) fn read(
    site: &Site,
    kind: SchedulerKind,
    findings: &mut Vec<Finding>,
) -> Result<Option<PreemptionRules>, Error> {
    match kind {
        SchedulerKind::Capacity if site.get(&keys::ENABLED)? => capacity(site, findings),
        SchedulerKind::Fair if site.get(&keys::FAIR_ENABLED)? => fair(site).map(Some),
        SchedulerKind::Capacity | SchedulerKind::Fair => Ok(None),
    }
}

fn capacity(site: &Site, findings: &mut Vec<Finding>) -> Result<Option<PreemptionRules>, Error> {
    let (ours, others): (Vec<_>, Vec<_>) =
        site.get(&keys::POLICIES)?.into_iter().partition(|class| class == keys::POLICY);
    for class in others.iter().filter(|class| !BUILT_IN.iter().any(|it| class.ends_with(it))) {
        findings.push(site.error(&keys::POLICIES, format!("not honoured: {class} does not run")));
    }
    let within_queues = PreemptionWithinQueues {
        least_use: site.get(&keys::WITHIN_LEAST_USE)?,
        share_per_round: site.get(&keys::WITHIN_PER_ROUND)?,
        priority_first: site.get(&keys::WITHIN_ORDER)?,
    };
    let rules = PreemptionRules {
        interval: site.get(&keys::INTERVAL)?,
        notice: site.get(&keys::NOTICE)?,
        share_per_round: site.get(&keys::SHARE_PER_ROUND)?,
        excess_per_round: site.get(&keys::EXCESS_PER_ROUND)?,
        tolerance: site.get(&keys::TOLERANCE)?,
        balancing_notice: site.get(&keys::BALANCE)?.then_some(site.get(&keys::BALANCE_NOTICE)?),
        within_queues: site.get(&keys::WITHIN)?.then_some(within_queues),
        ..PreemptionRules::default()
    };
    Ok((!ours.is_empty() && !site.get(&keys::OBSERVE_ONLY)?).then_some(rules))
}

/// The fair scheduler has no tolerance, and takes at once all that is due.
fn fair(site: &Site) -> Result<PreemptionRules, Error> {
    let by_queue = &keys::FAIR_QUEUE_MASTERS;
    let queues = site.instances(by_queue);
    let takes_masters = |queue: &str| Ok((queue.to_owned(), site.get(&by_queue.of(queue))?));
    Ok(PreemptionRules {
        interval: FAIR_INTERVAL,
        notice: site.get(&keys::FAIR_NOTICE)?,
        least_utilization: site.get(&keys::FAIR_UTILIZATION)?,
        share_per_round: 1.0,
        excess_per_round: 1.0,
        tolerance: 0.0,
        balancing_notice: None,
        takes_masters: site.get(&keys::FAIR_MASTERS)?,
        takes_masters_by_queue: queues.map(takes_masters).collect::<Result<_, Error>>()?,
        within_queues: Some(PreemptionWithinQueues {
            least_use: 0.0,
            share_per_round: 1.0,
            priority_first: false,
        }),
    })
}
