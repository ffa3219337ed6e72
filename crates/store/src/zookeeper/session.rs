//! One session with a real ZooKeeper. It ends, and its locks with it, when its last clone is dropped.

use std::sync::Arc;
use std::time::Duration;

use ironwool_settings::{ZooKeeperAcl, ZooKeeperSettings};
use zookeeper_client::{
    Acl, Acls, AuthId, Client, CreateMode, Error, MultiWriteError, MultiWriteResult,
    OneshotWatcher, Permission, StateWatcher,
};

use super::tree::{Fence, Step, Tree, Verdict, Znode};
use super::{MAX_TRIES, Result, ZooKeeperError};

#[derive(Clone)]
pub(super) struct Session {
    client: Client,
    acl: Arc<[Acl]>,
}

/// A lock that somebody holds.
pub(super) struct Lock {
    pub(super) data: Vec<u8>,
    pub(super) is_ours: bool,
    /// Fires when the lock changes, or this session ends.
    pub(super) watcher: OneshotWatcher,
}

impl Session {
    pub(super) async fn open(settings: &ZooKeeperSettings) -> Result<Self> {
        let mut connector = Client::connector().with_session_timeout(settings.session_timeout);
        for (scheme, secret) in &settings.auth {
            connector = connector.with_auth(scheme, &secret.0);
        }
        let client = connector.connect(&settings.servers).await;
        let client = client.map_err(|why| failure("cannot connect", "", why))?;
        Ok(Self { client, acl: settings.acl.iter().map(acl_of).collect() })
    }

    pub(super) fn id(&self) -> i64 {
        self.client.session_id().0
    }

    /// As the server granted it, which may differ from the site's wish.
    pub(super) fn timeout(&self) -> Duration {
        self.client.session_timeout()
    }

    pub(super) fn states(&self) -> StateWatcher {
        self.client.state_watcher()
    }

    /// Makes a znode and its ancestors, as far as they are missing.
    pub(super) async fn ensure(&self, path: &str, data: &[u8]) -> Result<()> {
        if self.exists(path).await? {
            return Ok(());
        }
        let options = CreateMode::Persistent.with_acls(Acls::new(&self.acl));
        let create = || again(|| self.client.create(path, data, &options));
        let mut made = create().await;
        // ZooKeeper checks the right to create a znode before it looks whether that exists.
        let parent = path.rsplit_once('/').map(|it| it.0).filter(|parent| !parent.is_empty());
        if let (Err(Error::NoNode), Some(parent)) = (&made, parent) {
            let made_parent = again(|| self.client.mkdir(parent, &options)).await;
            made_parent.map_err(|why| failure("cannot create", parent, why))?;
            made = create().await;
        }
        match made {
            Ok(_) | Err(Error::NodeExists) => Ok(()),
            Err(why) => Err(failure("cannot create", path, why)),
        }
    }

    pub(super) async fn exists(&self, path: &str) -> Result<bool> {
        let stat = again(|| self.client.check_stat(path)).await;
        Ok(stat.map_err(|why| failure("cannot read", path, why))?.is_some())
    }

    pub(super) async fn watch_lock(&self, path: &str) -> Result<Option<Lock>> {
        match again(|| self.client.get_and_watch_data(path)).await {
            Ok((data, stat, watcher)) => {
                Ok(Some(Lock { data, is_ours: stat.ephemeral_owner == self.id(), watcher }))
            }
            Err(Error::NoNode) => Ok(None),
            Err(why) => Err(failure("cannot read", path, why)),
        }
    }

    /// Takes all of the locks or none, and says whether this session has them.
    pub(super) async fn try_locks(&self, paths: &[String], data: &[u8]) -> Result<bool> {
        let Some(first) = paths.first() else { return Ok(true) };
        let options = CreateMode::Ephemeral.with_acls(Acls::new(&self.acl));
        let create = || async {
            let mut transaction = self.client.new_multi_writer();
            paths.iter().try_for_each(|path| transaction.add_create(path, data, &options))?;
            Ok(transaction.commit().await?)
        };
        match again(create).await {
            Ok(_) => Ok(true),
            // A try whose answer was lost may have made them.
            Err(Error::NodeExists) => {
                Ok(self.watch_lock(first).await?.is_some_and(|lock| lock.is_ours))
            }
            Err(why) => Err(failure("cannot create", first, why)),
        }
    }
}

impl Tree for Session {
    async fn read(&self, path: &str) -> Result<Option<Znode>> {
        match again(|| self.client.get_data(path)).await {
            Ok((data, stat)) => Ok(Some(Znode {
                data,
                version: stat.version,
                identity: stat.czxid,
                children: stat.num_children.try_into().unwrap_or(0),
            })),
            Err(Error::NoNode) => Ok(None),
            Err(why) => Err(failure("cannot read", path, why)),
        }
    }

    async fn children(&self, path: &str) -> Result<Vec<String>> {
        let listed = again(|| self.client.list_children(path)).await;
        listed.map_err(|why| failure("cannot list", path, why))
    }

    async fn apply(&self, fence: Fence<'_>, steps: &[Step]) -> Result<Verdict> {
        let failed = |why| failure("cannot write to", fence.path, why);
        let options = CreateMode::Persistent.with_acls(Acls::new(&self.acl));
        let mut transaction = self.client.new_multi_writer();
        let version = Some(fence.expected_version);
        transaction.add_set_data(fence.path, fence.data, version).map_err(failed)?;
        for step in steps {
            let added = match step {
                Step::Create(path, data) => transaction.add_create(path, data, &options),
                Step::Delete(path) => transaction.add_delete(path, None),
            };
            added.map_err(failed)?;
        }
        match transaction.commit().await {
            Ok(results) => Ok(match results.first() {
                Some(MultiWriteResult::SetData { stat }) => Verdict::Applied(stat.version),
                _ => Verdict::Unknown,
            }),
            Err(MultiWriteError::OperationFailed { index: 0, source: Error::BadVersion }) => {
                Ok(Verdict::Outdated)
            }
            Err(MultiWriteError::RequestFailed { source }) if is_interruption(&source) => {
                Ok(Verdict::Unknown)
            }
            Err(why) => Err(failed(why.into())),
        }
    }
}

/// The library connects again by itself, and holds requests back until it has.
async fn again<T, F>(request: impl Fn() -> F) -> std::result::Result<T, Error>
where
    F: Future<Output = std::result::Result<T, Error>>,
{
    for _ in 1..MAX_TRIES {
        match request().await {
            Err(why) if is_interruption(&why) => {}
            answer => return answer,
        }
    }
    request().await
}

/// The library reports the errors of a socket as `Custom`.
fn is_interruption(error: &Error) -> bool {
    matches!(error, Error::ConnectionLoss | Error::Custom(_) | Error::Throttled)
}

fn failure(what: &str, path: &str, why: Error) -> ZooKeeperError {
    let what = format!("{what} {path}");
    let text = format!("{}: {why}", what.trim_end());
    match why {
        Error::NoAuth | Error::AuthFailed | Error::InvalidAcl => {
            ZooKeeperError::Lasting(format!("{text}; see hadoop.zk.acl and hadoop.zk.auth"))
        }
        Error::BadArguments(_) | Error::Unimplemented => ZooKeeperError::Lasting(text),
        _ => ZooKeeperError::Passing(text),
    }
}

fn acl_of(rule: &ZooKeeperAcl) -> Acl {
    let letters = [
        ('r', Permission::READ),
        ('w', Permission::WRITE),
        ('c', Permission::CREATE),
        ('d', Permission::DELETE),
        ('a', Permission::ADMIN),
    ];
    let granted = letters.into_iter().filter(|(letter, _)| rule.permissions.contains(*letter));
    let permission = granted.fold(Permission::NONE, |all, (_, one)| all | one);
    Acl::new(permission, AuthId::new(&rule.scheme, &rule.id))
}
