//! Preemption under both schedulers, and the limit on waiting.

use crate::kinds::{Between, Delay, Flag, List, MILLISECONDS, OneOf, OrMinusOne, Period};

pub(crate) const POLICY: &str = "org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.\
                                 ProportionalCapacityPreemptionPolicy";
const ORDERS: &[(&str, bool)] = &[("userlimit_first", false), ("priority_first", true)];

keys! {
    /// The capacity scheduler takes back room for queues that starve.
    const ENABLED: Flag = Flag, "yarn.resourcemanager.scheduler.monitor.enable" => "false";
    /// It does so only if this list has Apache's preemption policy.
    const POLICIES: List = List, "yarn.resourcemanager.scheduler.monitor.policies" => POLICY;
    /// No container is preempted after all.
    const OBSERVE_ONLY: Flag = Flag,
        "yarn.resourcemanager.monitor.capacity.preemption.observe_only" => "false";
    /// The time between rounds, in which starved requests are looked for.
    const INTERVAL: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval" => "3000";
    /// The time between the notice to a master and the kill.
    const NOTICE: Delay = Delay(MILLISECONDS),
        "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill" => "15000";
    /// A round chooses no further containers once they are this share of the cluster.
    const SHARE_PER_ROUND: Between = Between(0.0, f64::INFINITY),
        "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round" => "0.1";
    /// The same for each queue, as a share of what it has above its guarantee.
    const EXCESS_PER_ROUND: Between = Between(0.0, f64::INFINITY),
        "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor" => "0.2";
    /// A queue is left alone while it exceeds its guarantee by no more than this share.
    const TOLERANCE: Between = Between(0.0, f64::INFINITY),
        "yarn.resourcemanager.monitor.capacity.preemption.max_ignored_over_capacity" => "0.1";
    /// Queues take room beyond their guarantees too, up to their part of what is spare.
    const BALANCE: Flag = Flag,
        "yarn.resourcemanager.monitor.capacity.preemption.preemption-to-balance-queue-after-satisfied.enabled"
        => "false";
    /// The time between notice and kill when they do.
    const BALANCE_NOTICE: Delay = Delay(MILLISECONDS),
        "yarn.resourcemanager.monitor.capacity.preemption.preemption-to-balance-queue-after-satisfied.max-wait-before-kill"
        => "300000";
    /// The applications of one queue take room from each other.
    const WITHIN: Flag = Flag,
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled"
        => "false";
    /// They do not while the queue uses less than this share of its guarantee.
    const WITHIN_LEAST_USE: Between = Between(0.0, f64::INFINITY),
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.minimum-threshold"
        => "0.5";
    /// A round chooses no further containers for that once they are this share of the guarantee.
    const WITHIN_PER_ROUND: Between = Between(0.0, f64::INFINITY),
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.max-allowable-limit"
        => "0.2";
    /// Whether a higher priority takes room from a user who has less than its share of the queue.
    const WITHIN_ORDER: OneOf<bool> = OneOf(ORDERS),
        "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.preemption-order-policy"
        => "userlimit_first";

    /// The fair scheduler takes back room, after the timeouts in its file.
    const FAIR_ENABLED: Flag = Flag, "yarn.scheduler.fair.preemption" => "false";
    /// It does so only while more than this share of the cluster is in use.
    const FAIR_UTILIZATION: Between = Between(0.0, f64::INFINITY),
        "yarn.scheduler.fair.preemption.cluster-utilization-threshold" => "0.8";
    /// The time between its notice to a master and the kill.
    const FAIR_NOTICE: Delay = Delay(MILLISECONDS),
        "yarn.scheduler.fair.waitTimeBeforeKill" => "15000";
    /// It takes a master where nothing else will do.
    const FAIR_MASTERS: Flag = Flag, "yarn.scheduler.fair.am.preemption" => "true";
    /// The same for one leaf.
    const FAIR_QUEUE_MASTERS: Flag = Flag,
        "yarn.scheduler.fair.am.preemption.<queue>" => "${yarn.scheduler.fair.am.preemption}";

    /// An application fails when it has waited this long for its master's container, or with no
    /// container but its master's. -1 sets no limit.
    const MAX_WAIT: OrMinusOne<Period> = OrMinusOne(Period(MILLISECONDS)),
        "ironwool.resourcemanager.max-wait-ms" => "-1";
}
