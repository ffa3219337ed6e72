//! Which accounts may run containers, and how a process becomes one.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

/// The kernel's limit.
const MAX_GROUPS: usize = 65_536;
/// The group that owns nothing.
const NO_GROUP: u32 = 65_534;

/// The site's rules on whom containers run as.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// The NodeManager's account.
    pub node_uid: u32,
    /// The group through which the NodeManager reads users' folders.
    pub node_gid: u32,
    /// Whom all containers run as. Otherwise each runs as its submitter.
    pub local_user: Option<String>,
    /// `min.user.id`.
    pub min_uid: u32,
    /// `banned.users`.
    pub banned: Vec<String>,
    /// `allowed.system.users`: those whose ids may be under the minimum.
    pub allowed_system: Vec<String>,
}

/// An account of this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    /// Its number.
    pub uid: u32,
    /// Its primary group.
    pub gid: u32,
    /// All its groups.
    pub groups: Vec<u32>,
}

impl Rules {
    /// The account for a submitter's work, or why there is none. It may wait on a directory server.
    pub fn admit(&self, submitter: &str) -> Result<Account, String> {
        let name = self.local_user.as_deref().unwrap_or(submitter);
        let user = uzers::get_user_by_name(name)
            .ok_or_else(|| format!("the user {name:?} has no account on this node"))?;
        self.judge(name, &user)
    }

    /// The account with which to delete the folders of `uid`, whose user may have left since.
    pub(super) fn admit_owner(&self, uid: u32) -> Result<Account, String> {
        match uzers::get_user_by_uid(uid) {
            Some(user) => self.judge(&user.name().to_string_lossy(), &user),
            None if uid >= self.min_uid.max(1) && uid != self.node_uid => {
                Ok(Account { uid, gid: NO_GROUP, groups: Vec::new() })
            }
            None => Err(format!("the id {uid} may not run containers")),
        }
    }

    fn judge(&self, name: &str, user: &uzers::User) -> Result<Account, String> {
        let (uid, gid, min_uid) = (user.uid(), user.primary_group_id(), self.min_uid);
        // A directory may know an account under several spellings.
        let is_among = |list: &[String]| list.iter().any(|it| it == name || user.name() == &**it);
        let why = if uid == 0 {
            "it is root".to_owned()
        } else if uid == u32::MAX || gid == u32::MAX {
            "its ids are not valid".to_owned()
        } else if uid == self.node_uid {
            "it is the NodeManager's own account".to_owned()
        } else if is_among(&self.banned) {
            "it is among the banned.users of container-executor.cfg".to_owned()
        } else if uid < min_uid && !is_among(&self.allowed_system) {
            format!(
                "its id {uid} is under the min.user.id of container-executor.cfg, {min_uid}, and \
                 it is not among the allowed.system.users"
            )
        } else if gid == self.node_gid {
            "its primary group is the NodeManager's, which can read every user's folders".to_owned()
        } else {
            let mut account = Account::of(user);
            account.groups.retain(|group| *group != self.node_gid);
            return Ok(account);
        };
        Err(format!("the user {name:?} may not run containers: {why}"))
    }
}

impl Account {
    /// The account of this name, whatever the rules say of it.
    pub fn named(name: &str) -> Option<Self> {
        uzers::get_user_by_name(name).as_ref().map(Self::of)
    }

    /// The number of the group of this name.
    pub fn group_named(name: &str) -> Option<u32> {
        uzers::get_group_by_name(name).map(|group| group.gid())
    }

    fn of(user: &uzers::User) -> Self {
        let gid = user.primary_group_id();
        let name = CString::new(user.name().as_bytes()).unwrap_or_default();
        let list = |room: usize| {
            let (mut groups, mut count) = (vec![gid; room], room as libc::c_int);
            // SAFETY: the name ends in a NUL, and the list has room for `count` groups.
            let found =
                unsafe { libc::getgrouplist(name.as_ptr(), gid, groups.as_mut_ptr(), &mut count) };
            groups.truncate(usize::try_from(found).ok()?);
            Some(groups)
        };
        let groups = [64, MAX_GROUPS].into_iter().find_map(list).unwrap_or_else(|| vec![gid]);
        Self { uid: user.uid(), gid, groups }
    }

    /// Makes every thread of this process this account, with no way back to root. It may be called
    /// between fork and exec.
    pub fn assume(&self) -> io::Result<()> {
        let Self { uid, gid, ref groups } = *self;
        // SAFETY: the list holds as many groups as is said, and the other calls take numbers.
        unsafe {
            check(libc::setgroups(groups.len(), groups.as_ptr()))?;
            check(libc::setresgid(gid, gid, gid))?;
            check(libc::setresuid(uid, uid, uid))?;
            // A service manager can have capabilities outlast the change.
            if libc::setuid(0) == 0 {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
        }
        Ok(())
    }

    /// Does `work` with this account's rights to files, and is root again afterwards.
    pub(crate) fn visit<T>(&self, work: impl FnOnce() -> T) -> io::Result<T> {
        // SAFETY: as in `assume`.
        unsafe {
            check(libc::setgroups(self.groups.len(), self.groups.as_ptr()))?;
            check(libc::setegid(self.gid))?;
            check(libc::seteuid(self.uid))?;
        }
        let outcome = work();
        // SAFETY: likewise.
        unsafe {
            check(libc::seteuid(libc::getuid()))?;
            check(libc::setegid(libc::getgid()))?;
            check(libc::setgroups(0, std::ptr::null()))?;
        }
        Ok(outcome)
    }
}

fn check(result: libc::c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_refuses_by_name() {
        let rules = Rules {
            node_uid: 1500,
            node_gid: 1600,
            local_user: None,
            min_uid: 1000,
            banned: vec!["hdfs".into()],
            allowed_system: vec!["hive".into(), "toor".into()],
        };
        let judge = |asked, name, uid, gid| rules.judge(asked, &uzers::User::new(uid, name, gid));
        for (asked, name, uid, gid, expected) in [
            ("toor", "toor", 0, 7, "it is root"),
            ("node", "node", 1500, 7, "own account"),
            ("hdfs", "hdfs", 2000, 7, "banned.users"),
            ("HDFS", "hdfs", 2000, 7, "banned.users"),
            ("mail", "mail", 999, 7, "min.user.id"),
            ("peer", "peer", 2000, 1600, "primary group"),
            ("none", "none", u32::MAX, 7, "not valid"),
        ] {
            let why = judge(asked, name, uid, gid).unwrap_err();
            assert!(why.contains(expected), "{why}");
        }
        assert_eq!(judge("hive", "hive", 999, 7).unwrap().uid, 999);
        assert_eq!(judge("alice", "alice", 1000, 7).unwrap().uid, 1000);
        assert!(rules.admit("no such\0user").unwrap_err().contains("no account"));
    }
}
