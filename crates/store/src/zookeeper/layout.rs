//! Where things lie in ZooKeeper, and in what form.
//!
//! | Znode, under `<parent-path>/IronwoolRMStateRoot` | Holds |
//! |---|---|
//! | `lock` | an [`Occupant`]. It lasts as long as the leader's session |
//! | `log` | one byte of layout version, and a [`Head`] |
//! | `log/N` | the first part of the [`Entry`] with the number `N` |
//! | `log/N/1`, `log/N/2`, … | its further parts |

use futures_util::future::try_join_all;
use prost::Message;

use super::tree::{Step, Tree};
use super::{Result, ZooKeeperError};

const VERSION: u8 = 1;

pub(super) const ROOT: &str = "IronwoolRMStateRoot";
pub(super) const APACHE_ROOT: &str = "ZKRMStateRoot";
/// Under the cluster's election path. Apache's ResourceManagers take the same one.
pub(super) const ELECTION_LOCK: &str = "ActiveStandbyElectorLock";

/// Who holds a lock. Apache's ResourceManagers read and write this too.
#[derive(Clone, Message)]
pub(super) struct Occupant {
    #[prost(string, tag = "1")]
    pub(super) cluster: String,
    #[prost(string, tag = "2")]
    pub(super) id: String,
}

/// Which entries count, and who may add to them.
#[derive(Clone, Message)]
pub(super) struct Head {
    #[prost(uint64, tag = "1")]
    pub(super) first: u64,
    #[prost(uint64, tag = "2")]
    pub(super) next: u64,
    /// The writer's.
    #[prost(int64, tag = "3")]
    pub(super) session: i64,
    /// Empty until a ResourceManager with a cluster id has led.
    #[prost(string, tag = "4")]
    pub(super) cluster: String,
}

/// A head, as it was read or written last.
#[derive(Clone)]
pub(super) struct KnownHead {
    pub(super) head: Head,
    pub(super) version: i32,
    pub(super) identity: i64,
}

/// One commit. No key comes twice in it.
#[derive(Message)]
pub(super) struct Entry {
    #[prost(message, repeated, tag = "1")]
    pub(super) edits: Vec<Edit>,
}

#[derive(Message)]
pub(super) struct Edit {
    #[prost(string, tag = "1")]
    pub(super) key: String,
    /// `None` removes the key.
    #[prost(bytes, optional, tag = "2")]
    pub(super) value: Option<Vec<u8>>,
    /// Only an application in the archive has it: when it ended.
    #[prost(int64, optional, tag = "3")]
    pub(super) ended: Option<i64>,
}

/// What lies under an entry's number.
pub(super) struct Found {
    pub(super) number: u64,
    /// Or why it cannot be read.
    pub(super) entry: std::result::Result<Entry, String>,
    /// How many znodes it takes.
    pub(super) parts: usize,
}

/// The path of a log.
#[derive(Clone)]
pub(super) struct Log(pub(super) String);

pub(super) fn archive_key(application: impl std::fmt::Display) -> String {
    format!("archive/{application}")
}

impl Head {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        [vec![VERSION], self.encode_to_vec()].concat()
    }

    fn from_bytes(bytes: &[u8]) -> std::result::Result<Self, String> {
        match bytes.split_first() {
            Some((&VERSION, head)) => Self::decode(head)
                .ok()
                .filter(|head| head.first <= head.next && head.next < u64::MAX / 2)
                .ok_or_else(|| "is damaged".to_owned()),
            Some((&newer, _)) if newer > VERSION => Err(format!(
                "has layout {newer}, from a newer release of Ironwool, and this one reads up to {VERSION}"
            )),
            _ => Err("has no layout version".to_owned()),
        }
    }
}

impl Log {
    pub(super) async fn head(&self, tree: &impl Tree) -> Result<KnownHead> {
        let Self(path) = self;
        let gone = || ZooKeeperError::Passing(format!("{path} has been deleted"));
        let znode = tree.read(path).await?.ok_or_else(gone)?;
        let head = Head::from_bytes(&znode.data)
            .map_err(|why| ZooKeeperError::Lasting(format!("{path} {why}")))?;
        Ok(KnownHead { head, version: znode.version, identity: znode.identity })
    }

    /// Asks for all of them at once.
    pub(super) async fn entries(
        &self,
        tree: &impl Tree,
        numbers: std::ops::Range<u64>,
    ) -> Result<Vec<Found>> {
        try_join_all(numbers.map(|number| self.entry(tree, number))).await
    }

    pub(super) async fn entry(&self, tree: &impl Tree, number: u64) -> Result<Found> {
        let missing = |parts| Found { number, entry: Err("it is missing".to_owned()), parts };
        let Some(first) = tree.read(&self.part(number, 0)).await? else { return Ok(missing(0)) };
        let (mut bytes, parts) = (first.data, 1 + first.children);
        for part in 1..parts {
            match tree.read(&self.part(number, part)).await? {
                Some(znode) => bytes.extend(znode.data),
                None => return Ok(missing(parts)),
            }
        }
        let entry = Entry::decode(bytes.as_slice()).map_err(|why| why.to_string());
        Ok(Found { number, entry, parts })
    }

    pub(super) fn creation(&self, number: u64, entry: &Entry, part_bytes: usize) -> Vec<Step> {
        let bytes = entry.encode_to_vec();
        let parts = bytes.chunks(part_bytes).chain(bytes.is_empty().then_some(&[][..]));
        let create =
            |(part, data): (usize, &[u8])| Step::Create(self.part(number, part), data.into());
        parts.enumerate().map(create).collect()
    }

    /// Lists the parts, since a deletion or a creation that was cut short may have left any of them.
    pub(super) async fn deletion(&self, tree: &impl Tree, number: u64) -> Result<Vec<Step>> {
        let path = self.part(number, 0);
        let parts = tree.children(&path).await?.into_iter().map(|name| format!("{path}/{name}"));
        Ok(parts.chain([path.clone()]).map(Step::Delete).collect())
    }

    pub(super) fn part(&self, number: u64, part: usize) -> String {
        match part {
            0 => format!("{}/{number}", self.0),
            _ => format!("{}/{number}/{part}", self.0),
        }
    }
}
