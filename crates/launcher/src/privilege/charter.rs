//! What the launcher and the usher may do. They get it when they are started, and no request
//! changes it.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, io};

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::Rules;
use crate::{Failure, Launch, Place, Step, pinned};

const VARIABLE: &str = "IRONWOOL_CHARTER";
const MAX_NAME_BYTES: usize = 255;

static INHERITED: OnceLock<Charter> = OnceLock::new();

/// The bounds of all requests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charter {
    /// Where containers work.
    pub local_disks: Vec<PathBuf>,
    /// Where they log.
    pub log_disks: Vec<PathBuf>,
    /// Without these, containers run as the launcher's own user.
    pub rules: Option<Rules>,
    /// The whole environment of the usher's helpers.
    pub environment: Vec<(String, String)>,
}

impl Charter {
    /// Binds the launcher or the usher that `command` starts. A launcher without a charter takes any
    /// path, and changes no user.
    pub fn hand_to(&self, command: &mut Command) -> io::Result<()> {
        command.env(VARIABLE, serde_json::to_string(self)?);
        Ok(())
    }

    pub(crate) fn inherit() -> io::Result<()> {
        if let Some(text) = env::var_os(VARIABLE) {
            let charter = serde_json::from_slice(text.as_encoded_bytes())?;
            INHERITED.get_or_init(|| charter);
        }
        Ok(())
    }

    pub(crate) fn current() -> Option<&'static Self> {
        INHERITED.get()
    }

    pub(crate) fn place(&self, path: &Path) -> Option<Place> {
        Place::find(self.local_disks.iter().chain(&self.log_disks), path)
    }

    /// Accepts only the very paths that the container's id and user lead to.
    pub(crate) fn check(&self, launch: &Launch) -> Result<(), Failure> {
        let Launch { id, user, work_folder, script, stdout, stderr, exit_record, .. } = launch;
        let refusal = |path: &Path| Failure::new(Step::Accept, path, Errno::PERM);
        let application = application_of(id).filter(|_| is_name(user));
        let application = application.ok_or_else(|| refusal(work_folder))?;
        let work = format!("usercache/{user}/appcache/{application}/{id}");
        let logs = format!("{application}/{id}");
        let holds_file = |disks: &[PathBuf], folder: &str, file: &Path| {
            file.file_name().is_some() && file.parent().is_some_and(|it| is_on(disks, folder, it))
        };
        let verdicts = [
            (work_folder, is_on(&self.local_disks, &work, work_folder)),
            (script, holds_file(&self.local_disks, &work, script)),
            (stdout, holds_file(&self.log_disks, &logs, stdout)),
            (stderr, holds_file(&self.log_disks, &logs, stderr)),
            (exit_record, self.owner_of_record(exit_record) == Some(id)),
        ];
        verdicts
            .into_iter()
            .try_for_each(|(path, ok)| ok.then_some(()).ok_or_else(|| refusal(path)))
    }

    /// Whether root may make this folder and give it to the account of `user`.
    pub(super) fn is_home(&self, user: &str, path: &Path) -> bool {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let is_application = name.strip_prefix("application_").is_some_and(|it| has_numbers(it, 2));
        (is_name(user) && is_on(&self.local_disks, &format!("usercache/{user}"), path))
            || (is_application && is_on(&self.log_disks, name, path))
    }

    fn owner_of_record<'a>(&self, record: &'a Path) -> Option<&'a str> {
        let id = record.file_name()?.to_str()?.strip_suffix(".exit")?;
        application_of(id)?;
        is_on(&self.local_disks, "nmPrivate", record.parent()?).then_some(id)
    }

    /// Opens the folder above `path`, which must be the NodeManager's own. Root writes in no other.
    pub(super) fn open_parent(&self, path: &Path) -> io::Result<OwnedFd> {
        let place = self.place(path).ok_or(Errno::PERM)?;
        let (folder, _) = place.open_parent()?;
        let owner = rustix::fs::fstat(&folder)?.st_uid;
        match &self.rules {
            Some(rules) if rules.node_uid != owner => {
                Err(io::Error::other("the folder above it is not the NodeManager's"))
            }
            _ => Ok(folder),
        }
    }

    /// A path to an exit record that no later link can divert, and what must stay open for it.
    pub(crate) fn pin_record(&self, record: &Path) -> io::Result<(PathBuf, OwnedFd)> {
        let name = self.owner_of_record(record).and(record.file_name()).ok_or(Errno::PERM)?;
        let folder = self.open_parent(record)?;
        Ok((pinned(&folder).join(name), folder))
    }
}

fn is_on(disks: &[PathBuf], below: &str, path: &Path) -> bool {
    disks.iter().any(|disk| disk.join(below) == path)
}

fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.len() <= MAX_NAME_BYTES && !name.contains(['/', '\0'])
}

fn is_number(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    (1..=20).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_numbers(text: &str, count: usize) -> bool {
    text.split('_').count() == count && text.split('_').all(is_number)
}

/// `None` for all that is not `container_[eEPOCH_]CLUSTER_APPLICATION_ATTEMPT_NUMBER`.
fn application_of(container: &str) -> Option<String> {
    let mut numbers = container.strip_prefix("container_")?;
    if let Some(rest) = numbers.strip_prefix('e') {
        numbers = rest.split_once('_').filter(|(epoch, _)| is_number(epoch))?.1;
    }
    let mut parts = numbers.split('_').filter(|_| has_numbers(numbers, 4));
    Some(format!("application_{}_{}", parts.next()?, parts.next()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Past;

    const ID: &str = "container_e02_5_0001_01_000002";

    fn charter() -> Charter {
        let (local_disks, log_disks) = (vec!["/local".into()], vec!["/logs".into()]);
        Charter { local_disks, log_disks, ..Charter::default() }
    }

    fn launch(id: &str, user: &str) -> Launch {
        let work = format!("/local/usercache/{user}/appcache/application_5_0001/{id}");
        let logs = PathBuf::from(format!("/logs/application_5_0001/{id}"));
        Launch {
            id: id.to_owned(),
            user: user.to_owned(),
            script: Path::new(&work).join("script"),
            work_folder: work.into(),
            stdout: logs.join("out"),
            stderr: logs.join("err"),
            exit_record: format!("/local/nmPrivate/{id}.exit").into(),
            environment: Vec::new(),
            leftover_grace: Default::default(),
            shortcut: None,
            is_lasting: false,
            past: Past::None,
            limits: Default::default(),
        }
    }

    #[test]
    fn a_start_may_name_only_its_own_paths() {
        let good = || launch(ID, "alice");
        assert_eq!(charter().check(&good()), Ok(()));
        let other = launch("container_5_0001_01_000003", "bob");
        for bad in [
            launch("../x", "alice"),
            launch("container_5_0001_01_000002/..", "alice"),
            launch(ID, ".."),
            launch(ID, "alice/../bob"),
            Launch { user: "bob".into(), ..good() },
            Launch { work_folder: other.work_folder.clone(), ..good() },
            Launch { script: good().work_folder.join("../script"), ..good() },
            Launch { stdout: other.stdout.clone(), ..good() },
            Launch { stderr: good().stderr.with_file_name(".."), ..good() },
            Launch { exit_record: other.exit_record.clone(), ..good() },
            Launch { exit_record: format!("/logs/nmPrivate/{ID}.exit").into(), ..good() },
        ] {
            assert_eq!(charter().check(&bad).map_err(|it| it.step), Err(Step::Accept), "{bad:?}");
        }
    }

    #[test]
    fn root_makes_only_a_users_folder_and_an_applications_log_folder() {
        let is_home = |path: &str| charter().is_home("alice", path.as_ref());
        assert_eq!(["/local/usercache/alice", "/logs/application_5_0001"].map(is_home), [true; 2]);
        let others = ["/local/usercache/bob", "/local/nmPrivate", "/logs/x", "/application_5_0001"];
        assert_eq!(others.map(is_home), [false; 4]);
    }
}
