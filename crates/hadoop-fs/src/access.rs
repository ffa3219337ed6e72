//! On whose behalf files are touched, and what the site says about its file systems.

use std::collections::BTreeMap;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use crate::FileUrl;

/// What it takes to open a file system.
///
/// Delegation tokens are not here: they come from the file that `HADOOP_TOKEN_FILE_LOCATION`
/// names, so one process acts with one job's tokens.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// The site's `fs.*`, `dfs.*` and `hadoop.*` values, expanded and trimmed.
    pub site: BTreeMap<String, String>,
    /// The name that HDFS is told, unless a token or a ticket names somebody.
    pub user: String,
    /// What a Kerberized HDFS is shown.
    pub proof: Proof,
    /// Whom `https` trusts in place of the system's authorities: an encoded [`ironwool_tls::Trust`].
    pub trusted: Option<String>,
}

/// How a process proves who it is to a Kerberized HDFS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Proof {
    /// A delegation token if it has one, or else the ticket from `kinit`.
    #[default]
    TokenOrTicket,
    /// A delegation token. A daemon's child must not fall back on a ticket that it inherits.
    Token,
    /// A daemon's own keys.
    Keytab {
        /// With its host filled in.
        principal: String,
        /// The file.
        keytab: String,
    },
}

impl Access {
    /// Reads a URL or a path as Hadoop does: nothing in it is percent-encoded, `fs.defaultFS` gives
    /// what it leaves out, and a relative path starts at the user's home folder, or on this host at
    /// the working folder.
    pub fn locate(&self, text: &str) -> io::Result<FileUrl> {
        let mut url = self.complete(FileUrl::split(text));
        if !url.path.starts_with('/') {
            let start = if url.is_local() {
                let folder = std::env::current_dir()?.into_os_string().into_string();
                folder.map_err(|_| io::Error::other("the working folder's name is not UTF-8"))?
            } else {
                let homes = self.value("dfs.user.home.dir.prefix").unwrap_or("/user");
                format!("{}/{}", homes.trim_end_matches('/'), self.user)
            };
            url.path = format!("{start}/{}", url.path);
        }
        url.path = url.normal_path().map_err(io::Error::other)?.to_string_lossy().into_owned();
        Ok(url)
    }

    /// Fills in an empty scheme or authority from `fs.defaultFS`.
    pub fn complete(&self, mut url: FileUrl) -> FileUrl {
        let default = self.value("fs.defaultFS").unwrap_or("file:///");
        // Hadoop still takes the spellings "local" and "host:port".
        let default = match default {
            "local" => FileUrl::local("/"),
            _ if !default.contains('/') => FileUrl::split(&format!("hdfs://{default}")),
            _ => FileUrl::split(default),
        };
        if url.scheme.is_empty() {
            url.scheme.clone_from(&default.scheme);
        }
        if url.authority.is_empty() && url.scheme.eq_ignore_ascii_case(&default.scheme) {
            url.authority = default.authority;
        }
        url
    }

    pub(crate) fn value(&self, key: &str) -> Option<&str> {
        self.site.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// Leaves out the site's values, since some are secret keys.
impl fmt::Debug for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Access").field("user", &self.user).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_file_system_and_the_home_folder_complete_a_url() {
        for (default, text, expected) in [
            ("file:///", "/a", "file:/a"),
            ("local", "/a", "file:/a"),
            ("hdfs://names:8020/", "/a/./b/../c/", "hdfs://names:8020/a/c"),
            ("names:8020", "/a", "hdfs://names:8020/a"),
            ("hdfs://names", "hdfs:///a", "hdfs://names/a"),
            ("hdfs://names", "hdfs://other", "hdfs://other/"),
            ("hdfs://names", "a/b:c", "hdfs://names/user/alice/a/b:c"),
            ("hdfs://names", "file:///a%20b", "file:/a%20b"),
            ("hdfs://names", "s3a://bucket/a", "s3a://bucket/a"),
        ] {
            let site = BTreeMap::from([("fs.defaultFS".to_owned(), default.to_owned())]);
            let access = Access { site, user: "alice".to_owned(), ..Access::default() };
            assert_eq!(access.locate(text).unwrap().to_string(), expected);
        }
    }
}
