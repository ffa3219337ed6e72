//! Users' groups, as the system knows them.
//!
//! A look-up may wait on a directory server, so it runs on a blocking thread and is remembered.

mod sockets;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ironwool_model::User;

pub use self::sockets::check_own_user;

const FRESH_FOR: Duration = Duration::from_secs(300);
/// Without Kerberos a caller may claim any name, so the cache needs a bound.
const MAX_CACHED: usize = 10_000;
const MAX_CACHED_NAME_BYTES: usize = 256;

/// Finds and remembers the groups of users. Clones share their memory.
#[derive(Clone, Debug)]
pub struct Accounts {
    stated: Arc<BTreeMap<String, Vec<String>>>,
    fresh_for: Duration,
    cache: Arc<Mutex<Cache>>,
}

type Cache = HashMap<String, (Instant, Arc<User>)>;

impl Accounts {
    /// `stated` gives the groups of users for whom the system is not asked.
    pub fn new(stated: BTreeMap<String, Vec<String>>) -> Self {
        Self { stated: Arc::new(stated), fresh_for: FRESH_FOR, cache: Arc::default() }
    }

    /// Sets how long an answer is used, and so how long a change of group takes to show.
    #[must_use]
    pub fn fresh_for(self, fresh_for: Duration) -> Self {
        Self { fresh_for, ..self }
    }

    /// The user with this name. One that the system does not know is in no group.
    pub async fn user(&self, name: &str) -> Arc<User> {
        if let Some((_, user)) =
            self.cache().get(name).filter(|(at, _)| at.elapsed() < self.fresh_for)
        {
            return user.clone();
        }
        if name.len() > MAX_CACHED_NAME_BYTES {
            return Arc::new(User::named(name));
        }
        let groups = match self.stated.get(name) {
            Some(groups) => groups.clone(),
            None => {
                let name = name.to_owned();
                tokio::task::spawn_blocking(move || system_groups(&name)).await.unwrap_or_default()
            }
        };
        let user = Arc::new(User { name: name.to_owned(), groups });
        let mut cache = self.cache();
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        cache.insert(name.to_owned(), (Instant::now(), user.clone()));
        user
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The name of the user that this process runs as, or its number if it has no name.
pub fn own_user_name() -> String {
    match uzers::get_effective_username() {
        Some(name) => name.to_string_lossy().into_owned(),
        None => uzers::get_effective_uid().to_string(),
    }
}

fn system_groups(name: &str) -> Vec<String> {
    let groups = uzers::get_user_by_name(name).and_then(|user| user.groups()).unwrap_or_default();
    groups.iter().map(|group| group.name().to_string_lossy().into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn groups_are_those_that_id_prints() {
        for name in ["root", "nobody"] {
            let id = std::process::Command::new("id").args(["-Gn", name]).output().unwrap();
            let printed = String::from_utf8(id.stdout).unwrap();
            let mut expected = Vec::from_iter(printed.split_whitespace());
            let mut found = Accounts::new(BTreeMap::new()).user(name).await.groups.clone();
            expected.sort_unstable();
            found.sort_unstable();
            assert_eq!(found, expected);
        }
    }

    #[tokio::test]
    async fn stated_groups_win_and_an_unknown_user_has_none() {
        let accounts = Accounts::new([("root".to_owned(), vec!["ops".to_owned()])].into());
        assert_eq!(accounts.user("root").await.groups, ["ops"]);
        assert!(accounts.user("no such\0user").await.groups.is_empty());
    }
}
