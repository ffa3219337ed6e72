//! Auxiliary services: MapReduce's shuffle, and those that are written in Java.

use crate::kinds::{AtLeast, Flag, List, MILLISECONDS, Period, SECONDS, Text};

keys! {
    /// The auxiliary services that a node runs. MapReduce and Tez need `mapreduce_shuffle`.
    const NAMES: List = List, "yarn.nodemanager.aux-services";
    /// A service's Java class. `org.apache.hadoop.mapred.ShuffleHandler`, which is the default
    /// for `mapreduce_shuffle`, selects Ironwool's own shuffle service.
    const CLASS: Text = Text, "yarn.nodemanager.aux-services.<name>.class";
    /// Jars that only this service sees, with `:` between them.
    const CLASSPATH: Text = Text, "yarn.nodemanager.aux-services.<name>.classpath";
    /// The classes that such a service takes from Hadoop's jars all the same. Unset, Hadoop's list.
    const SYSTEM_CLASSES: List = List, "yarn.nodemanager.aux-services.<name>.system-classes";
    /// Not supported: a node refuses to start if a Java service has it.
    const REMOTE_CLASSPATH: Text = Text, "yarn.nodemanager.aux-services.<name>.remote-classpath";
    /// With `false`, Apache's `ShuffleHandler` runs in the JVM, in place of Ironwool's service.
    const NATIVE_SHUFFLE: Flag = Flag, "ironwool.nodemanager.native-shuffle" => "true";
    /// Hadoop's jars, for the JVM of the Java services. Unset, those under `HADOOP_HOME`.
    const JVM_CLASSPATH: Text = Text, "ironwool.nodemanager.service-jvm.classpath";
    /// That JVM's options, with spaces between them.
    const JVM_OPTIONS: Text = Text, "ironwool.nodemanager.service-jvm.options" => "-Xmx1g";
    /// How long that JVM may take to start its services.
    const JVM_START_TIMEOUT: Period = Period(MILLISECONDS),
        "ironwool.nodemanager.service-jvm.start-timeout-ms" => "120000";
    /// How long it may take over an answer before it is killed and started again.
    const JVM_ANSWER_TIMEOUT: Period = Period(MILLISECONDS),
        "ironwool.nodemanager.service-jvm.answer-timeout-ms" => "30000";
    /// How long a container with data for a Java service waits for that JVM before it starts.
    const JVM_LAUNCH_WAIT: Period = Period(MILLISECONDS),
        "ironwool.nodemanager.service-jvm.launch-wait-ms" => "30000";
    /// The shuffle service's port, on the host that the node's RPC port is bound to.
    const SHUFFLE_PORT: AtLeast<u16> = AtLeast(0), "mapreduce.shuffle.port" => "13562";
    /// How many shuffle connections may wait to be accepted.
    const BACKLOG: AtLeast<i32> = AtLeast(1), "mapreduce.shuffle.listen.queue.size" => "128";
    /// Shuffle connections past this many are told to come back. 0 means 4096.
    const MAX_CONNECTIONS: AtLeast<usize> = AtLeast(0), "mapreduce.shuffle.max.connections" => "0";
    /// How many threads send map outputs, up to 256. 0 means two for each processor, up to 32.
    const THREADS: AtLeast<usize> = AtLeast(0), "mapreduce.shuffle.max.threads" => "0";
    /// Whether every shuffle connection stays open for another request.
    const KEEP_ALIVE: Flag = Flag, "mapreduce.shuffle.connection-keep-alive.enable" => "false";
    /// How long such a connection waits for one.
    const KEEP_ALIVE_TIMEOUT: Period = Period(SECONDS),
        "mapreduce.shuffle.connection-keep-alive.timeout" => "5";
    /// How long a reducer may take over its request, or take nothing of the reply.
    const STALL_TIMEOUT: Period = Period(MILLISECONDS),
        "ironwool.nodemanager.shuffle.stall-timeout-ms" => "180000";
    /// The MiB of map outputs' index files that stay in memory.
    const INDEX_CACHE: AtLeast<usize> = AtLeast(0), "mapreduce.reduce.shuffle.indexcache.mb" => "10";
    /// Map outputs travel over TLS, with the stores in `ssl-server.xml`.
    const ENCRYPTED: Flag = Flag, "mapreduce.shuffle.ssl.enabled" => "false";
}
