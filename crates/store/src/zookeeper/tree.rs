//! What the log needs of ZooKeeper.

use super::Result;

pub(super) struct Znode {
    pub(super) data: Vec<u8>,
    /// Grows with each change of the data.
    pub(super) version: i32,
    /// Differs between znodes that have had the same path.
    pub(super) identity: i64,
    pub(super) children: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Create(String, Vec<u8>),
    Delete(String),
}

/// The change to the head with which every transaction starts.
pub(super) struct Fence<'a> {
    pub(super) path: &'a str,
    pub(super) expected_version: i32,
    pub(super) data: &'a [u8],
}

/// What became of a transaction.
pub(super) enum Verdict {
    /// With the head's new version.
    Applied(i32),
    /// The head had another version, and nothing was changed.
    Outdated,
    /// The connection broke.
    Unknown,
}

pub(super) trait Tree {
    async fn read(&self, path: &str) -> Result<Option<Znode>>;

    async fn children(&self, path: &str) -> Result<Vec<String>>;

    /// Makes all of the changes, or none.
    async fn apply(&self, fence: Fence<'_>, steps: &[Step]) -> Result<Verdict>;
}

impl Step {
    /// About what it adds to a request, but for the ACL of a new znode.
    pub(super) fn bytes(&self) -> usize {
        const FRAMING_BYTES: usize = 64;
        match self {
            Self::Create(path, data) => FRAMING_BYTES + path.len() + data.len(),
            Self::Delete(path) => FRAMING_BYTES + path.len(),
        }
    }
}
