//! A job's counters, in the order in which Apache's client prints them. The wire has no order.

use crate::pb;

const FILE_SYSTEM: &str = "org.apache.hadoop.mapreduce.FileSystemCounter";
const JOB: &str = "org.apache.hadoop.mapreduce.JobCounter";
const TASK: &str = "org.apache.hadoop.mapreduce.TaskCounter";

/// Each follows the name of a scheme, as in `HDFS_BYTES_READ`.
const FILE_SYSTEM_ORDER: &str = "\
    BYTES_READ BYTES_WRITTEN READ_OPS LARGE_READ_OPS WRITE_OPS BYTES_READ_EC";
const JOB_ORDER: &str = "\
    NUM_FAILED_MAPS NUM_FAILED_REDUCES NUM_KILLED_MAPS NUM_KILLED_REDUCES \
    TOTAL_LAUNCHED_MAPS TOTAL_LAUNCHED_REDUCES OTHER_LOCAL_MAPS DATA_LOCAL_MAPS \
    RACK_LOCAL_MAPS SLOTS_MILLIS_MAPS SLOTS_MILLIS_REDUCES FALLOW_SLOTS_MILLIS_MAPS \
    FALLOW_SLOTS_MILLIS_REDUCES TOTAL_LAUNCHED_UBERTASKS NUM_UBER_SUBMAPS \
    NUM_UBER_SUBREDUCES NUM_FAILED_UBERTASKS TASKS_REQ_PREEMPT CHECKPOINTS CHECKPOINT_BYTES \
    CHECKPOINT_TIME MILLIS_MAPS MILLIS_REDUCES VCORES_MILLIS_MAPS VCORES_MILLIS_REDUCES \
    MB_MILLIS_MAPS MB_MILLIS_REDUCES";
const TASK_ORDER: &str = "\
    MAP_INPUT_RECORDS MAP_OUTPUT_RECORDS MAP_SKIPPED_RECORDS MAP_OUTPUT_BYTES \
    MAP_OUTPUT_MATERIALIZED_BYTES SPLIT_RAW_BYTES COMBINE_INPUT_RECORDS \
    COMBINE_OUTPUT_RECORDS REDUCE_INPUT_GROUPS REDUCE_SHUFFLE_BYTES REDUCE_INPUT_RECORDS \
    REDUCE_OUTPUT_RECORDS REDUCE_SKIPPED_GROUPS REDUCE_SKIPPED_RECORDS SPILLED_RECORDS \
    SHUFFLED_MAPS FAILED_SHUFFLE MERGED_MAP_OUTPUTS GC_TIME_MILLIS CPU_MILLISECONDS \
    PHYSICAL_MEMORY_BYTES VIRTUAL_MEMORY_BYTES COMMITTED_HEAP_BYTES \
    MAP_PHYSICAL_MEMORY_BYTES_MAX MAP_VIRTUAL_MEMORY_BYTES_MAX \
    REDUCE_PHYSICAL_MEMORY_BYTES_MAX REDUCE_VIRTUAL_MEMORY_BYTES_MAX";

/// MapReduce's own groups, which come first: the name, Hadoop 1's name, and the counters' order.
const FRAMEWORK: [(&str, &str, &str); 3] = [
    (FILE_SYSTEM, "FileSystemCounters", FILE_SYSTEM_ORDER),
    (JOB, "org.apache.hadoop.mapred.JobInProgress$Counter", JOB_ORDER),
    (TASK, "org.apache.hadoop.mapred.Task$Counter", TASK_ORDER),
];

/// All that a job has counted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// MapReduce's own groups, then the others by name.
    pub groups: Vec<CounterGroup>,
}

/// Counters that belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CounterGroup {
    /// What programs call it.
    pub name: String,
    /// What people are shown.
    pub display_name: String,
    /// Its counters.
    pub counters: Vec<Counter>,
}

/// One number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    /// What programs call it.
    pub name: String,
    /// What people are shown.
    pub display_name: String,
    /// The sum over the job's tasks.
    pub value: i64,
}

impl Counters {
    /// The value of a counter, if the job has ever touched it.
    pub fn value(&self, group: &str, name: &str) -> Option<i64> {
        let renamed = FRAMEWORK.iter().find(|(_, old, _)| *old == group);
        let wanted = renamed.map_or(group, |(current, ..)| current);
        let group = self.groups.iter().find(|group| group.name == wanted)?;
        group.counters.iter().find(|counter| counter.name == name).map(|counter| counter.value)
    }
}

impl From<pb::Counters> for Counters {
    fn from(counters: pb::Counters) -> Self {
        let mut groups = Vec::from_iter(counters.groups.into_iter().map(CounterGroup::from));
        groups.sort_by_cached_key(|group| (order_of(&group.name).is_none(), group.name.clone()));
        Self { groups }
    }
}

impl From<pb::GroupEntry> for CounterGroup {
    fn from(entry: pb::GroupEntry) -> Self {
        let (name, group) = (entry.name.unwrap_or_default(), entry.group.unwrap_or_default());
        let mut counters = Vec::from_iter(group.counters.into_iter().map(|entry| {
            let (name, counter) =
                (entry.name.unwrap_or_default(), entry.counter.unwrap_or_default());
            let value = counter.value();
            Counter {
                display_name: counter.display_name.unwrap_or_else(|| name.clone()),
                name,
                value,
            }
        }));
        counters.sort_by_cached_key(|counter| {
            let with_scheme = counter.name.split_once('_').filter(|_| name == FILE_SYSTEM);
            let (scheme, own) = with_scheme.unwrap_or(("", &counter.name));
            let rank =
                order_of(&name).and_then(|order| order.split(' ').position(|one| one == own));
            (scheme.to_owned(), rank.unwrap_or(usize::MAX), own.to_owned())
        });
        Self { display_name: group.display_name.unwrap_or_else(|| name.clone()), name, counters }
    }
}

fn order_of(group: &str) -> Option<&'static str> {
    FRAMEWORK.iter().find(|(name, ..)| *name == group).map(|(.., order)| *order)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counters(groups: &[(&str, &[&str])]) -> Counters {
        let counter = |(value, name): (i64, &&str)| pb::CounterEntry {
            name: Some((*name).to_owned()),
            counter: Some(pb::Counter { display_name: None, value: Some(value) }),
        };
        let groups = groups.iter().map(|(name, names)| pb::GroupEntry {
            name: Some((*name).to_owned()),
            group: Some(pb::CounterGroup {
                display_name: None,
                counters: (1..).zip(*names).map(counter).collect(),
            }),
        });
        pb::Counters { groups: groups.collect() }.into()
    }

    #[test]
    fn mapreduces_own_counters_come_first_and_in_their_own_order() {
        let counters = counters(&[
            ("Mine", &["b", "a"]),
            (TASK, &["NEW_KIND", "CPU_MILLISECONDS", "MAP_INPUT_RECORDS"]),
            (FILE_SYSTEM, &["HDFS_BYTES_READ", "FILE_LARGE_READ_OPS", "FILE_READ_OPS"]),
        ]);
        let all = counters.groups.iter().flat_map(|group| &group.counters);
        assert_eq!(
            Vec::from_iter(all.map(|counter| counter.name.as_str())).join(" "),
            "FILE_READ_OPS FILE_LARGE_READ_OPS HDFS_BYTES_READ \
             MAP_INPUT_RECORDS CPU_MILLISECONDS NEW_KIND a b"
        );
    }

    #[test]
    fn a_group_is_also_found_by_its_name_in_hadoop_1() {
        let counters = counters(&[(TASK, &["A", "B"])]);
        assert_eq!(counters.value("org.apache.hadoop.mapred.Task$Counter", "B"), Some(2));
        assert_eq!(counters.value(TASK, "C"), None);
    }
}
