//! What the master tells the client: one line of JSON for each event, on the master's stdout.

use std::fmt::Display;
use std::str::FromStr;

use ironwool_client::model::ContainerId;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The log that holds the journal.
pub(crate) const JOURNAL_FILE: &str = "stdout";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Entry {
    /// The first entry.
    Registered { scheduler_counts_vcores: bool },
    /// The node at this web address knows the container, and serves its logs.
    Started {
        index: u32,
        #[serde(serialize_with = "as_text", deserialize_with = "from_text")]
        container: ContainerId,
        node: String,
    },
    /// A container is over. It may not have started.
    Ended {
        index: u32,
        #[serde(serialize_with = "as_text", deserialize_with = "from_text")]
        container: ContainerId,
        ending: Ending,
        /// Its index runs again.
        again: bool,
    },
    /// The last entry.
    Finished {
        /// Empty if every index succeeded.
        failures: Vec<String>,
        /// The master keeps the application alive until it gets SIGTERM.
        waits_for_reader: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Succeeded,
    /// The command is to blame.
    Failed {
        why: String,
        last_words: String,
    },
    /// The cluster took the container away, or could not start it.
    Lost {
        why: String,
    },
}

/// The page of the master's logs. It is the application's tracking URL, and so tells the client
/// where the journal is, even after the master has gone.
pub(crate) fn page(node_url: &str, master: &str, user: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let user = user.replace(|c| !is_plain(c), "_");
    format!("{node_url}/node/containerlogs/{master}/{user}")
}

/// The node and the container that a [`page`] names.
pub(crate) fn location(page: &str) -> Option<(&str, ContainerId)> {
    let (node, rest) = page.split_once("/node/containerlogs/")?;
    Some((node, rest.split('/').next()?.parse().ok()?))
}

fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

fn from_text<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<T, D::Error> {
    String::deserialize(from)?.parse().map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_masters_page_leads_back_to_its_container_whoever_the_user_is() {
        let master = "container_e02_17_0003_01_000001";
        let page = page("http://worker7:8042", master, "alice/x?y");
        assert!(page.ends_with("/alice_x_y"), "{page}");
        assert_eq!(location(&page), Some(("http://worker7:8042", master.parse().unwrap())));
        assert_eq!(location("http://rm:8088/cluster/app/application_17_0003"), None);
    }
}
