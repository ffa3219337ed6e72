//! The first steps of the daemon, which are all that it takes as root.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use ironwool_launcher::{Account, Charter, Events, Requests, Rules, Usher};
use ironwool_settings::{ExecutorSettings, NmSettings};
use regex_lite::Regex;
use tokio_util::sync::CancellationToken;

use super::{PATTERN_KEY, Separation, Users};
use crate::Error;
use crate::health::all_at_once;
use crate::layout::make_folder_if_absent;

const CLASS_KEY: &str = "yarn.nodemanager.container-executor.class";
const USER_KEY: &str = "ironwool.nodemanager.user";
const GROUP_KEY: &str = "yarn.nodemanager.linux-container-executor.group";
const LOCAL_USER_KEY: &str = "yarn.nodemanager.linux-container-executor.nonsecure-mode.local-user";
const RULES_KEY: &str = "ironwool.nodemanager.container-executor.rules-file";

/// Runs `launcher`. Where users are kept apart it also starts the usher, and then gives up root
/// for every thread of this process.
pub(crate) fn take_office(
    program: &Path,
    settings: &NmSettings,
    mut launcher: Command,
) -> Result<(Users, (Requests, Events)), Error> {
    let mut charter = Charter {
        local_disks: settings.local_dirs.clone(),
        log_disks: settings.log_dirs.clone(),
        ..Charter::default()
    };
    let failed = |step: &str, cause: io::Error| refusal(CLASS_KEY, format!("{step}: {cause}"));
    let launch = move |charter: &Charter| {
        charter.hand_to(&mut launcher).map_err(|cause| failed("cannot name the folders", cause))?;
        Ok::<_, Error>(ironwool_launcher::spawn(launcher)?)
    };
    let Some(executor) = &settings.executor else {
        return Ok((Users::default(), launch(&charter)?));
    };
    let (own, rules) = read_rules(executor)?;
    let pattern = executor.user_pattern.as_ref().map(|it| Regex::new(&format!("^(?:{it})$")));
    let pattern = pattern.transpose().map_err(|cause| refusal(PATTERN_KEY, cause.to_string()))?;
    provide_folders(settings, &own, executor)?;
    charter.rules = Some(rules.clone());
    charter.environment = listed_variables(settings);

    let launcher = launch(&charter)?;
    let mut command = Command::new(program);
    command.arg("usher");
    let (usher, mut process) = (charter.hand_to(&mut command))
        .and_then(|()| Usher::spawn(command))
        .map_err(|cause| failed("cannot start the usher", cause))?;
    own.assume().map_err(|cause| failed("cannot give up root", cause))?;

    let usher_end = CancellationToken::new();
    let end = usher_end.clone().drop_guard();
    let watch = move || drop((process.wait(), end));
    thread::Builder::new().name("usher-end".to_owned()).spawn(watch).map_err(Error::thread)?;
    let whom = rules.local_user.as_deref().unwrap_or("their submitters");
    tracing::info!("the NodeManager runs as {}, and containers as {whom}", executor.node_user);
    Ok((Users(Some(Separation { usher, rules, pattern, usher_end })), launcher))
}

/// The daemon's account, and the rules for all others.
fn read_rules(executor: &ExecutorSettings) -> Result<(Account, Rules), Error> {
    let ExecutorSettings { node_user, group, rules_file, .. } = executor;
    if !rustix::process::geteuid().is_root() {
        let why = format!(
            "LinuxContainerExecutor needs a NodeManager that is started as root, and then becomes \
             {USER_KEY}. This one was started as {}",
            ironwool_accounts::own_user_name()
        );
        return Err(refusal(CLASS_KEY, why));
    }
    if !fs::metadata(rules_file).is_ok_and(|file| file.uid() == 0 && file.mode() & 0o022 == 0) {
        let why = format!("{rules_file:?} must belong to root, and be writable by nobody else");
        return Err(refusal(RULES_KEY, why));
    }
    let mut own = match Account::named(node_user) {
        Some(account) if account.uid != 0 => account,
        Some(_) => return Err(refusal(USER_KEY, format!("{node_user:?} is root"))),
        None => return Err(refusal(USER_KEY, format!("there is no account {node_user:?}"))),
    };
    let unknown = |name| refusal(GROUP_KEY, format!("there is no group {name:?}"));
    let named = group.as_ref().map(|name| Account::group_named(name).ok_or_else(|| unknown(name)));
    let node_gid = named.transpose()?.unwrap_or(own.gid);
    if node_gid == 0 {
        return Err(refusal(GROUP_KEY, "the NodeManager's group must not be root's".to_owned()));
    }
    own.groups.push(node_gid);
    let rules = Rules {
        node_uid: own.uid,
        node_gid,
        local_user: executor.local_user.clone(),
        min_uid: executor.min_uid,
        banned: executor.banned_users.clone(),
        allowed_system: executor.allowed_system_users.clone(),
    };
    if let Some(user) = &rules.local_user {
        rules.admit(user).map_err(|why| refusal(LOCAL_USER_KEY, why))?;
    }
    Ok((own, rules))
}

/// Makes the missing folders for the daemon's account, which may not be able to. One that fails is
/// left to the check of the disks.
fn provide_folders(
    settings: &NmSettings,
    own: &Account,
    executor: &ExecutorSettings,
) -> Result<(), Error> {
    let patience = settings.health.disks.map_or(Duration::MAX, |checks| checks.timeout);
    let state = Vec::from_iter(settings.recovery.iter().map(|it| it.folder.clone()));
    let lists: [(_, &[PathBuf], _); 3] = [
        ("yarn.nodemanager.local-dirs", &settings.local_dirs, 0o755),
        ("yarn.nodemanager.log-dirs", &settings.log_dirs, 0o755),
        ("yarn.nodemanager.recovery.dir", &state, 0o700),
    ];
    for (key, folders, mode) in lists {
        let (uid, gid) = (own.uid, own.gid);
        let provide = move |path: &Path| {
            if let Ok(Some(folder)) = make_folder_if_absent(path, &[mode]) {
                let _ = fchown(folder, Some(uid), Some(gid));
            }
            path.metadata().ok()
        };
        let found = all_at_once(folders, patience, provide);
        let found = Vec::from_iter(found.into_iter().map(Option::flatten));
        // So looks the mount point of a disk that has been taken out, which is only left out.
        let is_shut = |status: &Metadata| status.uid() == 0 && status.mode() & 0o022 == 0;
        let has_others = !found.iter().all(|status| status.as_ref().is_some_and(is_shut));
        for (path, status) in folders.iter().zip(found) {
            if let Some(status) = status.filter(|status| !(has_others && is_shut(status))) {
                check_ownership(&status, uid, &executor.node_user).map_err(|cause| {
                    Error::Folder { key, path: path.clone(), cause: cause.into() }
                })?;
            }
        }
    }
    Ok(())
}

impl Users {
    /// Holds a folder that comes back, perhaps on a new disk, to the rule of the start.
    pub(crate) fn check_folder(&self, path: &Path) -> io::Result<()> {
        let Some(Separation { rules, .. }) = &self.0 else { return Ok(()) };
        check_ownership(&path.metadata()?, rules.node_uid, "the NodeManager's account")
    }
}

/// In any other local or log folder, users could put their own in the place of the node's.
fn check_ownership(folder: &Metadata, uid: u32, name: &str) -> io::Result<()> {
    if folder.uid() == uid && folder.mode() & 0o002 == 0 {
        return Ok(());
    }
    Err(io::Error::other(format!("it must belong to {name}, and not be writable by everybody")))
}

/// A helper's user can read its environment, so it has no more than a container's.
fn listed_variables(settings: &NmSettings) -> Vec<(String, String)> {
    let value = |name: &String| Some((name.clone(), std::env::var(name).ok()?));
    settings.env_whitelist.iter().filter_map(value).collect()
}

fn refusal(key: &'static str, why: String) -> Error {
    Error::Setting { key, why }
}
