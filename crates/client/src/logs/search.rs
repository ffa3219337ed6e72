//! Finds which nodes hold the logs of an application's containers, ended ones too.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use ironwool_model::{ApplicationId, AttemptReport, ContainerId};
use serde_json::Value;

use super::{LogClient, items};
use crate::Error;

const REQUESTS_AT_ONCE: usize = 8;
/// Containers that never started leave gaps in the numbering. This many in a row end the search.
const LONGEST_GAP: i64 = 64;
const MAX_NUMBERS_TRIED: i64 = 1_000_000;

/// Where an application's logs are. Made by [`LogClient::find`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FoundLogs {
    /// Each container that has logs, with its node as it was named to `find`.
    pub containers: BTreeMap<ContainerId, String>,
    /// An error for each node that could not be searched.
    pub failures: Vec<Error>,
}

/// What a node says about an application.
enum Listing {
    /// Ironwool's node lists every container that has logs.
    All(Vec<ContainerId>),
    /// Apache's lists only those that have not ended.
    Unfinished(Vec<ContainerId>),
}

impl LogClient {
    /// Searches these nodes for the logs of these attempts of one application.
    ///
    /// Apache's nodes list no ended containers, so there it tries the containers' numbers in turn.
    /// It misses those that follow 64 unused numbers in a row, and may miss those that were granted
    /// after a restart of the ResourceManager.
    pub async fn find(&self, nodes: &[String], attempts: &[AttemptReport]) -> FoundLogs {
        let mut found = FoundLogs::default();
        let Some(application) = attempts.first().map(|attempt| attempt.id.application) else {
            return found;
        };
        let mut unlisted = Vec::new();
        let asked = Vec::from_iter(nodes.iter().map(|node| self.listing(node, application)));
        let listings: Vec<_> = stream::iter(asked).buffered(REQUESTS_AT_ONCE).collect().await;
        for (node, listing) in nodes.iter().zip(listings) {
            let containers = match listing {
                Ok(Listing::All(containers)) => containers,
                Ok(Listing::Unfinished(containers)) => {
                    unlisted.push(node.as_str());
                    containers
                }
                Err(error) => {
                    found.failures.push(error);
                    continue;
                }
            };
            let is_wanted = |id: &ContainerId| attempts.iter().any(|one| one.id == id.attempt);
            let wanted = containers.into_iter().filter(is_wanted);
            found.containers.extend(wanted.map(|id| (id, node.clone())));
        }
        // Numbers start again with each attempt, and with each restart of the ResourceManager.
        let firsts = attempts.iter().map(|one| one.master_container.unwrap_or(one.id.container(1)));
        let known = firsts.chain(found.containers.keys().copied());
        let series = known.map(|id| id.attempt.container(id.number - id.counter()));
        for base in BTreeSet::from_iter(series) {
            self.try_numbers(base, &mut unlisted, &mut found).await;
        }
        found
    }

    async fn listing(&self, node: &str, application: ApplicationId) -> Result<Listing, Error> {
        let (node, id) = (self.node(node), application.to_string());
        if let Some(own) = node.json(&["ironwool", "v1", "applications", &id, "containers"]).await?
        {
            return Ok(Listing::All(ids(&own["containers"])));
        }
        Ok(match node.json(&["ws", "v1", "node", "apps", &id]).await? {
            Some(known) => Listing::Unfinished(ids(&known["app"]["containerids"])),
            None => Listing::All(Vec::new()),
        })
    }

    /// Drops from `nodes` those that fail.
    async fn try_numbers(&self, base: ContainerId, nodes: &mut Vec<&str>, found: &mut FoundLogs) {
        let id = |counter: i64| base.attempt.container(base.number | counter);
        let mut tried = 0;
        while !nodes.is_empty() && tried < MAX_NUMBERS_TRIED {
            let highest = found.containers.range(id(0)..id(MAX_NUMBERS_TRIED)).next_back();
            if tried >= highest.map_or(0, |(id, _)| id.counter()) + LONGEST_GAP {
                return;
            }
            tried += 1;
            if found.containers.contains_key(&id(tried)) {
                continue;
            }
            let asked = Vec::from_iter(nodes.iter().map(|node| self.files(node, id(tried))));
            let answers: Vec<_> = stream::iter(asked).buffered(REQUESTS_AT_ONCE).collect().await;
            for (node, answer) in std::mem::take(nodes).into_iter().zip(answers) {
                match answer {
                    Ok(files) => {
                        nodes.push(node);
                        if !files.is_empty() {
                            found.containers.insert(id(tried), node.to_owned());
                        }
                    }
                    Err(error) => found.failures.push(error),
                }
            }
        }
    }
}

fn ids(list: &Value) -> Vec<ContainerId> {
    items(list).iter().filter_map(|id| id.as_str()?.parse().ok()).collect()
}
