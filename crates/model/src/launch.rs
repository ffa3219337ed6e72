//! What a node needs to start a container.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use bytes::Bytes;

use crate::names::named_enum;
use crate::{ApplicationAccess, Secret, Timestamp};

/// The command, environment and files of one container.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct LaunchContext {
    /// Files to fetch first, by the name that each gets in the container's folder.
    pub local_resources: BTreeMap<String, LocalResource>,
    /// A credentials file for the container. May be empty.
    pub tokens: Secret,
    /// Data for the node's auxiliary services, by service name.
    pub service_data: BTreeMap<String, Secret>,
    /// Variables. Their values pass through the node's text replacement and one shell.
    pub environment: BTreeMap<String, String>,
    /// Words that are joined with spaces, and pass through text replacement and two shells.
    pub commands: Vec<String>,
    /// Who besides the owner may view or change the application, in Hadoop's ACL spelling.
    pub acls: BTreeMap<ApplicationAccess, String>,
    /// Whether the node restarts the command when it fails.
    pub retry: Option<RetryContext>,
    /// Settings that the ResourceManager needs to renew `tokens`. May be empty.
    pub tokens_conf: Bytes,
}

impl LaunchContext {
    /// The most [`Self::bytes`] that a daemon takes.
    pub const MAX_BYTES: usize = 32 << 20;

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        const PER_ENTRY: usize = 32;
        let files =
            self.local_resources.iter().map(|(name, LocalResource { url, pattern, .. })| {
                let texts = [name, &url.scheme, &url.user_info, &url.host, &url.path];
                let texts = texts.into_iter().chain(pattern).map(String::len);
                size_of::<LocalResource>() + texts.sum::<usize>()
            });
        let data = self.service_data.iter().map(|(name, data)| name.len() + data.0.len());
        let variables = self.environment.iter().map(|(name, value)| name.len() + value.len());
        let words = self.commands.iter().chain(self.acls.values()).map(String::len);
        let codes = self.retry.as_ref().map_or(0, |retry| retry.error_codes.len() * PER_ENTRY);
        let entries =
            files.chain(data).chain(variables).chain(words).map(|bytes| PER_ENTRY + bytes);
        entries.sum::<usize>() + codes + self.tokens.0.len() + self.tokens_conf.len()
    }
}

/// Leaves out commands and the values of variables and settings, where people put passwords.
impl fmt::Debug for LaunchContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaunchContext")
            .field("local_resources", &self.local_resources)
            .field("tokens", &self.tokens)
            .field("service_data", &self.service_data)
            .field("environment", &self.environment.keys())
            .field("acls", &self.acls)
            .field("retry", &self.retry)
            .finish_non_exhaustive()
    }
}

/// A file that a node fetches for a container.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalResource {
    /// Where it is.
    pub url: Url,
    /// Its size in bytes, or -1 if unknown.
    pub size: i64,
    /// When it was last changed. The fetch fails if the source says otherwise.
    pub modified: Timestamp,
    /// Whether it is unpacked.
    pub kind: ResourceKind,
    /// Who shares the node's copy.
    pub visibility: Visibility,
    /// For [`ResourceKind::Pattern`], a regular expression for the entries to unpack.
    pub pattern: Option<String>,
    /// Asks the node to upload it to a shared cache, where the cluster has one.
    pub upload_to_shared_cache: bool,
}

named_enum! {
    /// What a node does with a fetched file.
    #[derive(Default)]
    ResourceKind {
        /// Leaves it as it is.
        #[default]
        File = "FILE",
        /// Unpacks it, going by its suffix.
        Archive = "ARCHIVE",
        /// Keeps the jar, and unpacks the entries that match a pattern beside it.
        Pattern = "PATTERN",
    }
}

named_enum! {
    /// Who shares a node's copy of a file.
    #[derive(Default)]
    Visibility {
        /// Every user. The source must be readable by everyone.
        Public = "PUBLIC",
        /// All applications of one user.
        Private = "PRIVATE",
        /// The containers of one application.
        #[default]
        Application = "APPLICATION",
    }
}

/// Where a file is. The parts are plain text, not percent-encoded.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Url {
    /// Such as `file` or `hdfs`. Empty for the site's default file system.
    pub scheme: String,
    /// What stands before an `@`. May be empty.
    pub user_info: String,
    /// May be empty.
    pub host: String,
    /// The port, if one is named.
    pub port: Option<u16>,
    /// The path.
    pub path: String,
}

impl Url {
    /// An absolute path on each node's own file system.
    pub fn file(path: impl Into<String>) -> Self {
        Self { scheme: "file".to_owned(), path: path.into(), ..Self::default() }
    }
}

/// Leaves out `user_info`, which may hold a password.
impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.scheme.is_empty() {
            write!(f, "{}://{}", self.scheme, self.host)?;
        }
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        f.write_str(&self.path)
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Url").field(&self.to_string()).finish()
    }
}

/// When and how often a node restarts a container's failed command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RetryContext {
    /// Which failures count.
    pub policy: RetryPolicy,
    /// The exit codes for [`RetryPolicy::OnListedCodes`].
    pub error_codes: BTreeSet<i32>,
    /// How many restarts there may be. -1 sets no limit.
    pub max_retries: i32,
    /// The pause before each restart.
    pub interval_ms: i32,
    /// If positive, failures older than this are forgotten.
    pub failures_validity_ms: i64,
}

named_enum! {
    /// Which failures of a container's command lead to a restart.
    #[derive(Default)]
    RetryPolicy {
        /// None.
        #[default]
        Never = "NEVER_RETRY",
        /// All.
        OnAllErrors = "RETRY_ON_ALL_ERRORS",
        /// Those with a listed exit code.
        OnListedCodes = "RETRY_ON_SPECIFIC_ERROR_CODES",
    }
}

#[cfg(test)]
mod secrecy {
    use super::*;

    #[test]
    fn debug_output_shows_nothing_that_may_be_a_password() {
        let url = Url { user_info: "key:hidden".into(), ..Url::file("/shown") };
        let context = LaunchContext {
            local_resources: [("a".into(), LocalResource { url, ..Default::default() })].into(),
            tokens: Secret("hidden".into()),
            service_data: [("b".into(), Secret("hidden".into()))].into(),
            environment: [("PASSWORD".into(), "hidden".into())].into(),
            commands: vec!["login hidden".into()],
            tokens_conf: "hidden".into(),
            ..LaunchContext::default()
        };
        let shown = format!("{context:?}");
        assert!(shown.contains("/shown") && !shown.contains("hidden"), "{shown}");
    }
}
