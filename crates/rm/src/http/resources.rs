//! Apache's resources for the cluster, its nodes and its applications, each with its description.

use ironwool_model::Rule::{Administer, Modify, Read, Submit, View};
use ironwool_web::{About, Document, Table};
use ironwool_wire::rest::{
    AppInfo, AttemptDetails, AttemptInfo, ClusterInfo, ContainerInfo, ContainersInfo,
    ExplanationInfo, MetricsInfo, NewApplicationInfo, NewTimeout, NodeInfo, NodeSizeBody,
    PriorityChange, QueueAccessInfo, QueueChange, ResourceInfo, SchedulerInfo, SchedulerOverview,
    StateChange, StatisticsItem, SubmissionBody, TimeoutInfo, TimeoutsInfo, UserInfo,
};

use super::{applications, attempts, changes, cluster, filter, listing};
use crate::desk::Desk;

const ACCESS: &[(&str, &str)] =
    &[("user", "Whose access"), ("queue-acl-type", "SUBMIT_APPLICATIONS or ADMINISTER_QUEUE")];

pub(super) fn routes() -> Table<Desk> {
    whole_cluster().merge(scheduler()).merge(reports()).merge(its_attempts()).merge(controls())
}

fn whole_cluster() -> Table<Desk> {
    let info = About::new("What this ResourceManager is")
        .gives(Document::rooted::<ClusterInfo>("clusterInfo"));
    Table::new()
        .get("/", Read, cluster::info)
        .about(info)
        .get("/info", Read, cluster::info)
        .about(info)
        .get("/userinfo", Read, cluster::user)
        .about(
            About::new("Who the caller is taken for")
                .gives(Document::bare::<UserInfo>("clusterUserInfo")),
        )
        .get("/metrics", Read, cluster::metrics)
        .about(
            About::new("The totals of applications, resources and nodes")
                .gives(Document::rooted::<MetricsInfo>("clusterMetrics")),
        )
        .get("/nodes", Read, cluster::nodes)
        .about(
            About::new("The nodes")
                .query(&[("states", "Only those in these states")])
                .gives(Document::listed::<NodeInfo>("nodes", "node")),
        )
        .get("/nodes/{node}", Read, cluster::node)
        .about(About::new("One node").gives(Document::rooted::<NodeInfo>("node")))
        .post("/nodes/{node}/resource", Administer, cluster::resize)
        .about(
            About::new("Changes what a node offers")
                .takes(Document::bare::<NodeSizeBody>("resourceOption"))
                .gives(Document::rooted::<ResourceInfo>("resourceInfo")),
        )
}

fn scheduler() -> Table<Desk> {
    let refused =
        About::new("Refused: /ironwool/v1/waiting says why applications wait").status(501);
    Table::new()
        .get("/scheduler", Read, cluster::scheduler)
        .about(
            About::new("The tree of queues")
                .gives(Document::nested::<SchedulerInfo>("scheduler", "schedulerInfo")),
        )
        .get("/scheduler-overview", Read, cluster::overview)
        .about(
            About::new("The scheduler's own limits")
                .gives(Document::bare::<SchedulerOverview>("scheduler")),
        )
        .get("/queues/{queue}/access", Read, cluster::queue_access)
        .about(About::new("Whether a user may use a queue").query(ACCESS).gives(Document::bare::<
            QueueAccessInfo,
        >(
            "rmQueueAclInfo"
        )))
        .get("/scheduler/activities", Read, cluster::no_activities)
        .about(refused)
        .get("/scheduler/bulk-activities", Read, cluster::no_activities)
        .about(refused)
        .get("/scheduler/app-activities/{id}", Read, cluster::no_activities)
        .about(refused)
        .post("/scheduler/logs", Administer, cluster::no_activities)
        .about(refused)
}

fn reports() -> Table<Desk> {
    Table::new()
        .get("/appstatistics", Read, applications::statistics)
        .about(
            About::new("How many applications are in each state")
                .query(&[("states", "The states to count"), ("applicationTypes", "One type")])
                .gives(Document::listed::<StatisticsItem>("appStatInfo", "statItem")),
        )
        .get("/apps", Read, listing::list)
        .about(
            About::new("The applications, by id")
                .query(filter::PARAMETERS)
                .gives(Document::listed::<AppInfo>("apps", "app")),
        )
        .get("/apps/{id}", Read, applications::one)
        .about(
            About::new("One application")
                .query(&[filter::DESELECTS])
                .gives(Document::rooted::<AppInfo>("app")),
        )
        .get("/apps/{id}/why", View, applications::why)
        .about(
            About::new("What an application waits for, or how it ended")
                .gives(Document::rooted::<ExplanationInfo>("why")),
        )
        .get("/apps/{id}/timeouts", Read, applications::timeouts)
        .about(
            About::new("When an application expires")
                .gives(Document::rooted::<TimeoutsInfo>("timeouts")),
        )
        .get("/apps/{id}/timeouts/{type}", Read, applications::timeout)
        .about(
            About::new("Its one timeout, LIFETIME")
                .gives(Document::rooted::<TimeoutInfo>("timeout")),
        )
}

fn its_attempts() -> Table<Desk> {
    let attempts = Table::new()
        .get("/", View, attempts::list)
        .about(
            About::new("An application's attempts")
                .gives(Document::listed::<AttemptInfo>("appAttempts", "appAttempt")),
        )
        .get("/{attempt}", View, attempts::one)
        .about(About::new("One attempt").gives(Document::bare::<AttemptDetails>("appAttempt")))
        .get("/{attempt}/containers", View, attempts::containers)
        .about(
            About::new("An attempt's live containers")
                .gives(Document::bare::<ContainersInfo>("containers")),
        )
        .get("/{attempt}/containers/{container}", View, attempts::container)
        .about(
            About::new("One live container").gives(Document::bare::<ContainerInfo>("container")),
        );
    Table::new().nest("/apps/{id}/appattempts", attempts)
}

fn controls() -> Table<Desk> {
    let state = Document::field::<String>("appstate", "state");
    let queue = Document::field::<String>("appqueue", "queue");
    let priority = Document::field::<i32>("applicationpriority", "priority");
    Table::new()
        .post("/apps/new-application", Submit, changes::new_application)
        .about(
            About::new("Gives an id to submit with")
                .gives(Document::bare::<NewApplicationInfo>("NewApplication")),
        )
        .post("/apps", Submit, changes::submit)
        .about(
            About::new("Submits an application")
                .takes(Document::bare::<SubmissionBody>("application-submission-context"))
                .status(202),
        )
        .get("/apps/{id}/state", Read, applications::state)
        .about(About::new("An application's state").gives(state))
        .put("/apps/{id}/state", Modify, changes::state)
        .about(
            About::new("Kills an application, with the state KILLED")
                .takes(Document::bare::<StateChange>("appstate"))
                .gives(state),
        )
        .get("/apps/{id}/queue", Read, applications::queue)
        .about(About::new("An application's queue").gives(queue))
        .put("/apps/{id}/queue", Modify, changes::queue)
        .about(
            About::new("Moves an application")
                .takes(Document::bare::<QueueChange>("appqueue"))
                .gives(queue),
        )
        .get("/apps/{id}/priority", Read, applications::priority)
        .about(About::new("An application's priority").gives(priority))
        .put("/apps/{id}/priority", Modify, changes::priority)
        .about(
            About::new("Changes an application's priority")
                .takes(Document::bare::<PriorityChange>("applicationpriority"))
                .gives(priority),
        )
        .put("/apps/{id}/timeout", Modify, changes::timeout)
        .about(
            About::new("Changes when an application expires")
                .takes(Document::rooted::<NewTimeout>("timeout"))
                .gives(Document::rooted::<TimeoutInfo>("timeout")),
        )
        .post("/containers/{id}/signal/{signal}", Modify, changes::signal)
        .about(About::new("Signals a container"))
}
