//! Applications' delegation tokens, and the timeline server.

use crate::address::Endpoint;
use crate::kinds::{AtLeast, Delay, Flag, List, MILLISECONDS, OrMinusOne, Period, Text};

keys! {
    /// The ResourceManager obtains HDFS tokens for applications that have none, or whose own are
    /// near their end. The NameNode must know it as a proxy user.
    const PROXY_USER: Flag = Flag, "yarn.resourcemanager.proxy-user-privileges.enabled" => "false";
    /// A token is near its end when renewals can extend it by no more than this.
    const SUCCESSOR_MARGIN: Delay = Delay(MILLISECONDS),
        "yarn.resourcemanager.system-credentials.valid-time-remaining" => "10800000";
    /// An application's tokens are cancelled at its end even if it asks to keep them.
    const ALWAYS_CANCEL: Flag = Flag,
        "yarn.resourcemanager.delegation-token.always-cancel" => "false";
    /// How long a token's issuer has to answer.
    const RENEWER_TIMEOUT: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.delegation-token-renewer.thread-timeout" => "60s";
    /// The longest pause before it is asked again. Pauses start at one second, and double.
    const RENEWER_PAUSE: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.delegation-token-renewer.thread-retry-interval" => "60s";
    /// How often it is asked again before a new application fails.
    const RENEWER_RETRIES: AtLeast<u32> = AtLeast(0),
        "yarn.resourcemanager.delegation-token-renewer.thread-retry-max-attempts" => "10";
    /// Web servers, as `host:port`, at which tokens are renewed, beside the timeline server, key servers
    /// and NameNodes that the site names. With `*`, a job may name any, which then gets a ticket.
    const WEB_ISSUERS: List = List, "ironwool.resourcemanager.web-token-issuers";
    /// The ResourceManager's delegation tokens authenticate web requests too.
    const TOKENS_ON_HTTP: Flag = Flag,
        "yarn.resourcemanager.webapp.delegation-token-auth-filter.enabled" => "true";
    /// Credentials files of clients, beside those in `HADOOP_TOKEN_FILE_LOCATION`.
    const TOKEN_FILES: List = List, "hadoop.token.files";
    /// A token is filed under its server's IP address, and not under its name.
    const SERVICE_BY_IP: Flag = Flag, "hadoop.security.token.service.use_ip" => "true";
    /// A glob that a NameNode's principal must fit when tokens are obtained, renewed or cancelled.
    const NAMENODE_PATTERN: Text = Text, "dfs.namenode.kerberos.principal.pattern" => "*";
    /// Who MapReduce's history server is.
    const HISTORY_PRINCIPAL: Text = Text, "mapreduce.jobhistory.principal";

    /// The ResourceManager tells the timeline server of applications, if that is enabled.
    const PUBLISH: Flag = Flag, "yarn.system-metrics-publisher.enabled" => "false";
    /// It tells of every container, and not only of masters'.
    const PUBLISH_TASKS: Flag = Flag,
        "yarn.timeline-service.generic-application-history.save-non-am-container-meta-info"
        => "true";
    /// The timeline server's web address.
    const TIMELINE_WEB: Endpoint = Endpoint(8188),
        "yarn.timeline-service.webapp.address" => "${yarn.timeline-service.hostname}:8188";
    /// The same under `HTTPS_ONLY`.
    const TIMELINE_HTTPS: Endpoint = Endpoint(8190),
        "yarn.timeline-service.webapp.https.address" => "${yarn.timeline-service.hostname}:8190";
    /// How often a timeline server that does not answer is tried again. -1 sets no limit.
    const TIMELINE_RETRIES: OrMinusOne<AtLeast<u32>> = OrMinusOne(AtLeast(0)),
        "yarn.timeline-service.client.max-retries" => "30";
    /// The pause between those tries.
    const TIMELINE_PAUSE: Period = Period(MILLISECONDS),
        "yarn.timeline-service.client.retry-interval-ms" => "1000";
    /// A client submits its application even if it gets no timeline token.
    const TIMELINE_BEST_EFFORT: Flag = Flag, "yarn.timeline-service.client.best-effort" => "false";
}
