//! Reads the parameters of a listing of applications.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ironwool_model::{ApplicationFilter, ApplicationState, Demand, FinalStatus, Timestamp};
use ironwool_rm_core::{ApplicationView, Cluster};
use ironwool_web::{Query, WebError, parse};
use ironwool_wire::rest::{AppInfo, ResourcesInfo};

pub(super) const DESELECTS: (&str, &str) = ("deSelects", "Optional fields to leave out");

pub(super) const PARAMETERS: &[(&str, &str)] = &[
    ("states", "Only those in these states"),
    ("finalStatus", "Only those with this final status"),
    ("user", "Only this user's"),
    ("queue", "Only those in this queue"),
    ("name", "Only those with this name"),
    ("applicationTypes", "Only those of these types"),
    ("applicationTags", "Only those with one of these tags"),
    ("startedTimeBegin", "Only those started since then, in milliseconds since 1970"),
    ("startedTimeEnd", "Only those started until then"),
    ("finishedTimeBegin", "Only those finished since then"),
    ("finishedTimeEnd", "Only those finished until then"),
    ("limit", "How many to give at most"),
    DESELECTS,
];

const OPTIONAL_FIELDS: [&str; 5] = [
    "resourceRequests",
    "resourceInfo",
    "timeouts",
    "appNodeLabelExpression",
    "amNodeLabelExpression",
];

/// Which of an application's optional fields a caller wants.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    requests: bool,
    partitions: bool,
    timeouts: bool,
    label: bool,
    master_label: bool,
}

/// Which applications a caller wants, and how much of each.
pub(super) struct Listing {
    pub(super) filter: ApplicationFilter,
    pub(super) final_status: Option<FinalStatus>,
    pub(super) limit: usize,
    pub(super) fields: Fields,
}

impl Listing {
    pub(super) fn new(query: &Query, lowercase_tags: bool) -> Result<Self, WebError> {
        let final_status = query.get("finalStatus").map(str::parse).transpose();
        let final_status = final_status.map_err(WebError::illegal_argument)?;
        let limit = query.parsed::<u64>("limit")?;
        if limit == Some(0) {
            return Err(WebError::bad_request("The limit must be above 0"));
        }
        let tag = |tag: &str| if lowercase_tags { tag.to_lowercase() } else { tag.to_owned() };
        let filter = ApplicationFilter {
            types: query.items("applicationTypes").map(str::to_owned).collect(),
            states: states(query.items("state").chain(query.items("states")))?,
            users: query.get("user").map(str::to_owned).into_iter().collect(),
            queues: query.get("queue").map(str::to_owned).into_iter().collect(),
            tags: query.items("applicationTags").map(tag).collect(),
            name: query.get("name").map(str::to_owned),
            started: Some(span(query, "startedTimeBegin", "startedTimeEnd")?),
            finished: Some(span(query, "finishedTimeBegin", "finishedTimeEnd")?),
            ..ApplicationFilter::default()
        };
        let limit = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        Ok(Self { filter, final_status, limit, fields: Fields::new(query)? })
    }
}

impl Fields {
    pub(super) fn new(query: &Query) -> Result<Self, WebError> {
        let left_out = left_out(query)?;
        let [requests, partitions, timeouts, label, master_label] =
            OPTIONAL_FIELDS.map(|field| !left_out.contains(field));
        Ok(Self { requests, partitions, timeouts, label, master_label })
    }

    /// What the application has and asks for, if the caller wants that and may see it.
    pub(super) fn demand(
        self,
        cluster: &Cluster,
        view: &ApplicationView,
        max_requests: usize,
    ) -> Option<Demand> {
        let is_due = view.may_view && (self.requests || self.partitions);
        is_due
            .then(|| cluster.demand(view.report.id, if self.requests { max_requests } else { 0 }))?
    }

    pub(super) fn apply(self, mut info: AppInfo, demand: Option<Demand>) -> AppInfo {
        info.timeouts.take_if(|_| !self.timeouts);
        info.app_node_label_expression.take_if(|_| !self.label);
        info.am_node_label_expression.take_if(|_| !self.master_label);
        if let Some(Demand { requests, partitions }) = demand {
            info.resource_requests = requests.into_iter().map(Into::into).collect();
            info.resource_info =
                self.partitions.then(|| ResourcesInfo::of_application(&partitions));
        }
        info
    }
}

pub(super) fn states<'a>(
    names: impl Iterator<Item = &'a str>,
) -> Result<BTreeSet<ApplicationState>, WebError> {
    names.map(parse).collect()
}

fn span(
    query: &Query,
    begin: &'static str,
    end: &'static str,
) -> Result<RangeInclusive<Timestamp>, WebError> {
    let (from, to) = (query.parsed(begin)?.unwrap_or(0), query.parsed(end)?.unwrap_or(i64::MAX));
    if from < 0 || to < from {
        return Err(WebError::bad_request(format!("{begin} must lie between 0 and {end}")));
    }
    Ok(Timestamp(from)..=Timestamp(to))
}

fn left_out(query: &Query) -> Result<BTreeSet<&'static str>, WebError> {
    let known = |name: &str| {
        OPTIONAL_FIELDS.into_iter().find(|field| field.eq_ignore_ascii_case(name)).ok_or_else(
            || {
                let choices = OPTIONAL_FIELDS.join(", ");
                WebError::bad_request(format!("Bad deSelects: {name:?} is not one of {choices}"))
            },
        )
    };
    query.items("deSelects").map(known).collect()
}
