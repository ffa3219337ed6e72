//! Reads the parameters of a listing of applications.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ironwool_model::{ApplicationFilter, ApplicationState, FinalStatus, Timestamp};
use ironwool_web::{Query, WebError, parse};
use ironwool_wire::rest::AppInfo;

/// The fields that `deSelects` may name. The first two are never given.
const OPTIONAL_FIELDS: [&str; 5] = [
    "resourceRequests",
    "resourceInfo",
    "timeouts",
    "appNodeLabelExpression",
    "amNodeLabelExpression",
];

/// Which applications a caller wants, and how much of each.
pub(super) struct Listing {
    pub(super) filter: ApplicationFilter,
    pub(super) final_status: Option<FinalStatus>,
    pub(super) limit: usize,
    left_out: BTreeSet<&'static str>,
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
            // The core cannot filter by final status, so then it must not stop early.
            limit: limit.filter(|_| final_status.is_none()),
            ..ApplicationFilter::default()
        };
        let limit = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        Ok(Self { filter, final_status, limit, left_out: left_out(query)? })
    }

    /// Drops the fields that the caller does not want.
    pub(super) fn trim(&self, mut info: AppInfo) -> AppInfo {
        info.timeouts.take_if(|_| self.left_out.contains("timeouts"));
        info.app_node_label_expression
            .take_if(|_| self.left_out.contains("appNodeLabelExpression"));
        info.am_node_label_expression.take_if(|_| self.left_out.contains("amNodeLabelExpression"));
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
