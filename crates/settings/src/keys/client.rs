//! What the SDK and the commands read.

use crate::address::{Endpoint, Host};
use crate::kinds::{AtLeast, Between, Delay, Flag, List, MILLISECONDS, OrMinusOne, Period, Text};

const HADOOP_JARS: &str = "$HADOOP_CONF_DIR,\
    $HADOOP_COMMON_HOME/share/hadoop/common/*,$HADOOP_COMMON_HOME/share/hadoop/common/lib/*,\
    $HADOOP_HDFS_HOME/share/hadoop/hdfs/*,$HADOOP_HDFS_HOME/share/hadoop/hdfs/lib/*,\
    $HADOOP_YARN_HOME/share/hadoop/yarn/*,$HADOOP_YARN_HOME/share/hadoop/yarn/lib/*";

keys! {
    /// The time between polls of a ResourceManager that offers no watch.
    const POLL_INTERVAL: Period = Period(MILLISECONDS),
        "yarn.client.application-client-protocol.poll-interval-ms" => "200";
    /// The same, while a submission is being stored.
    const SUBMIT_POLL_INTERVAL: Period = Period(MILLISECONDS),
        "yarn.client.app-submission.poll-interval"
        => "${yarn.client.application-client-protocol.poll-interval-ms}";
    /// How long a submit or a kill may take to show. -1 sets no limit.
    const POLL_TIMEOUT: OrMinusOne<Delay> = OrMinusOne(Delay(MILLISECONDS)),
        "yarn.client.application-client-protocol.poll-timeout-ms" => "-1";
    /// How often a call moves on to the next ResourceManager. With -1, `connect.max-wait.ms`
    /// decides.
    const FAILOVER_ATTEMPTS: OrMinusOne<AtLeast<u32>> = OrMinusOne(AtLeast(0)),
        "yarn.client.failover-max-attempts" => "-1";
    /// The first wait between those tries.
    const FAILOVER_SLEEP_BASE: Delay = Delay(MILLISECONDS),
        "yarn.client.failover-sleep-base-ms" => "${yarn.resourcemanager.connect.retry-interval.ms}";
    /// The longest wait between them.
    const FAILOVER_SLEEP_MAX: Delay = Delay(MILLISECONDS),
        "yarn.client.failover-sleep-max-ms" => "${yarn.resourcemanager.connect.retry-interval.ms}";

    /// The timeline server is asked about applications that the ResourceManager has forgotten, if
    /// its version is below 2.
    const TIMELINE: Flag = Flag, "yarn.timeline-service.enabled" => "false";
    /// That version.
    const TIMELINE_VERSION: Between = Between(1.0, f64::INFINITY),
        "yarn.timeline-service.version" => "1.0";
    /// It is asked, whatever the two keys above say.
    const HISTORY: Flag = Flag,
        "yarn.timeline-service.generic-application-history.enabled" => "false";
    /// Its host.
    const _: Host = Host, "yarn.timeline-service.hostname" => "0.0.0.0";
    /// Its RPC address.
    const TIMELINE_ADDRESS: Endpoint = Endpoint(10200),
        "yarn.timeline-service.address" => "${yarn.timeline-service.hostname}:10200";

    /// The class path of Java applications.
    const CLASSPATH: List = List, "yarn.application.classpath" => HADOOP_JARS;
    /// The file system of a path that names none.
    const FILE_SYSTEM: Text = Text, "fs.defaultFS" => "file:///";
}
