//! What a user wants run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use ironwool_client::model::{Resource, RetryContext, Submission};
use serde::{Deserialize, Serialize};

/// One command, to be run in `count` containers. Each gets its number from 0 as `IRONWOOL_INDEX`,
/// and `count` as `IRONWOOL_COUNT`.
#[derive(Clone, Debug)]
pub struct Job {
    /// The application's name, queue and the like. Its id and its master are filled in.
    pub application: Submission,
    /// The binary that serves as the master. It is staged like an attachment.
    pub master_program: PathBuf,
    /// The size of the master's container.
    pub master_size: Resource,
    /// The command.
    pub work: Work,
    /// What each container finds in its folder, by name.
    pub attachments: BTreeMap<String, Attachment>,
    /// How many containers must run it.
    pub count: u32,
    /// The size of each.
    pub size: Resource,
    /// How they are asked for.
    pub placement: Placement,
    /// Groups of containers with their tags and constraints, in Apache's syntax. Their numbers
    /// must add up to `count`.
    pub placement_spec: Option<String>,
    /// How often an index whose command fails is run again, in a new container.
    pub retries: u32,
    /// Whether the node restarts a failed command inside its container.
    pub restarts: Option<RetryContext>,
}

/// A command with its variables.
#[derive(Clone, Debug)]
pub enum Work {
    /// Everything reaches the program exactly as it is here.
    Exact {
        /// A name on the container's `PATH`, or a path.
        program: OsString,
        /// Its arguments.
        arguments: Vec<OsString>,
        /// Its variables.
        variables: BTreeMap<String, OsString>,
    },
    /// As in Apache's DistributedShell, everything passes through the node's text replacement and
    /// its shells, and each container gets its number from 1 as `YARN_SHELL_ID`.
    Shell {
        /// The command line.
        line: String,
        /// Its variables.
        variables: BTreeMap<String, String>,
    },
}

/// Something on this host for the containers. `ironwool.client.staging` says how it reaches them.
#[derive(Clone, Debug)]
pub enum Attachment {
    /// A file or folder.
    File(PathBuf),
    /// An archive, which is unpacked.
    Archive(PathBuf),
}

/// How containers are asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    /// The priority of the requests.
    pub priority: i32,
    /// They take room that a node has to spare.
    pub opportunistic: bool,
    /// Once started, an opportunistic container is promoted to a guaranteed one.
    pub promote: bool,
    /// All are granted together, or none.
    pub gang: bool,
}
