//! Log aggregation.

use crate::kinds::{AtLeast, Delay, Flag, List, MILLISECONDS, OneOf, Period, SECONDS, Text};

keys! {
    /// Nodes upload an application's logs when it ends. The ResourceManager needs it too, to
    /// report how far they are.
    const ENABLED: Flag = Flag,
        "yarn.log-aggregation-enable" => "false";
    /// Where they go: a URL, or a path on `fs.defaultFS`.
    const ROOT: Text = Text,
        "yarn.nodemanager.remote-app-log-dir" => "/tmp/logs";
    /// Names the folder below each user's.
    const SUFFIX: Text = Text,
        "yarn.nodemanager.remote-app-log-dir-suffix" => "logs";
    /// The group of the root, if a node makes it. Unset, it is the first group of the node's user.
    const GROUP: Text = Text,
        "yarn.nodemanager.remote-app-log-dir.groupname";
    /// Logs are also looked for where Hadoop put them before 3.3.
    const INCLUDE_OLDER: Flag = Flag,
        "yarn.nodemanager.remote-app-log-dir-include-older" => "true";
    /// The formats that are read, of which the first is written. A node refuses to start unless
    /// that is TFile, and no other is read.
    const FORMATS: List = List,
        "yarn.log-aggregation.file-formats" => "TFile";
    /// The class that says what a format is, unless its name is `TFile`.
    const FORMAT_CLASS: Text = Text,
        "yarn.log-aggregation.file-controller.<format>.class";
    /// The root for one format.
    const FORMAT_ROOT: Text = Text,
        "yarn.log-aggregation.<format>.remote-app-log-dir";
    /// The whole suffix for one format.
    const FORMAT_SUFFIX: Text = Text,
        "yarn.log-aggregation.<format>.remote-app-log-dir-suffix";
    /// How the files are compressed.
    const COMPRESSION: OneOf<bool> = OneOf(&[("none", false), ("gz", true)]),
        "yarn.nodemanager.log-aggregation.compression-type" => "none";
    /// Which of Apache's classes chooses the containers, unless the application does. Unset, all
    /// are chosen.
    const POLICY: Text = Text,
        "yarn.nodemanager.log-aggregation.policy.class";
    /// That class's parameters.
    const POLICY_PARAMETERS: Text = Text,
        "yarn.nodemanager.log-aggregation.policy.parameters";
    /// The seconds between uploads for a running application that asks for them. With 0 or less
    /// there are none.
    const ROLL_INTERVAL: AtLeast<i32> = AtLeast(i32::MIN),
        "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds" => "-1";
    /// A shorter interval is raised to this.
    const MINIMUM_ROLL_INTERVAL: Delay = Delay(SECONDS),
        "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds.min" => "3600";
    /// No interval is raised.
    const ANY_ROLL_INTERVAL: Flag = Flag,
        "yarn.nodemanager.log-aggregation.debug-enabled" => "false";
    /// How many files a node keeps of an application that rolls its logs. Older ones are deleted.
    const FILES_PER_APPLICATION: AtLeast<usize> = AtLeast(1),
        "yarn.nodemanager.log-aggregation.num-log-files-per-app" => "30";
    /// Logs leave the node once they are uploaded. Otherwise they stay for
    /// `yarn.nodemanager.log.retain-seconds`.
    const LOCAL_CLEANUP: Flag = Flag,
        "yarn.log-aggregation.enable-local-cleanup" => "true";
    /// How many applications' logs a node uploads at once.
    const UPLOADS_AT_ONCE: AtLeast<usize> = AtLeast(1),
        "yarn.nodemanager.logaggregation.threadpool-size-max" => "100";
    /// How long an upload may make no progress.
    const STALL_TIMEOUT: Period = Period(MILLISECONDS),
        "ironwool.nodemanager.log-aggregation.timeout-ms" => "300000";
    /// How often an application's last upload is tried again. The pauses double from one second.
    const RETRIES: AtLeast<u32> = AtLeast(0),
        "ironwool.nodemanager.log-aggregation.retries" => "8";
    /// How long after an application's end its status becomes `TIME_OUT`, if a node has not
    /// reported.
    const STATUS_TIMEOUT: Period = Period(MILLISECONDS),
        "yarn.log-aggregation-status.time-out.ms" => "600000";
    /// Where a node's log pages lead once the logs have left it.
    const SERVER_PAGES: Text = Text,
        "yarn.log.server.url";
    /// Where its log routes lead then.
    const SERVER_ROUTES: Text = Text,
        "yarn.log.server.web-service.url";
}
