//! Makes a container's folder ready to run. All of it blocks on the disk.

mod environment;
mod placing;
mod preparation;
mod script;
mod shortcut;
mod variables;
mod work_folder;

use std::collections::HashSet;
use std::sync::Arc;
use std::{io, iter};

use ironwool_hadoop_rpc::Credentials;
use ironwool_launcher::Principal;
use ironwool_model::ContainerId;
use ironwool_nm_core::{LaunchPlan, Link, PreparationError};

pub(crate) use environment::NodeEnvironment;
use preparation::Prepared;
pub(crate) use preparation::{Linking, Preparation};
pub(crate) use shortcut::Shortcut;

use crate::layout::{Layout, PRIVATE_MODE, at, make_folder};

#[derive(Debug)]
pub(crate) struct Preparer {
    pub(crate) layout: Arc<Layout>,
    pub(crate) environment: NodeEnvironment,
}

impl Preparer {
    /// Safe to repeat in a folder that an earlier run of the container has had its way with.
    pub(crate) fn prepare(&self, plan: &LaunchPlan) -> Result<Option<Shortcut>, PreparationError> {
        let failed = |error: io::Error| PreparationError::Failed(error.to_string());
        let script = script::write(plan, &self.layout, &self.environment);
        match self.fill_folders(plan, script.text).map_err(failed)? {
            Prepared::Ready => {
                self.reset_record(plan.container).map(|()| script.shortcut).map_err(failed)
            }
            Prepared::Failed(why) => Err(PreparationError::Failed(why)),
            Prepared::FilesGone(numbers) => {
                // Its user can make a caretaker say anything, and can speak only for these files.
                let gone = HashSet::<u64>::from_iter(numbers);
                let files = plan.links.iter().map(|link| link.file);
                Err(PreparationError::FilesGone(files.filter(|it| gone.contains(&it.0)).collect()))
            }
        }
    }

    /// Adds links to a running container's folder, and gives the outcome for each name.
    pub(crate) fn add_links(
        &self,
        user: &str,
        container: ContainerId,
        links: Vec<Link>,
    ) -> Vec<(String, Result<(), String>)> {
        let layout = &self.layout;
        let outcomes = layout.place(&layout.work_folder(user, container)).and_then(|work| {
            let principal = Principal::Submitter { user: user.to_owned(), homes: Vec::new() };
            let links = links.iter().map(Into::into).collect();
            layout.users.have_done(principal, Linking { work, links })
        });
        let (outcomes, why) = match outcomes {
            Ok(outcomes) => (outcomes, "the caretaker has left it out".to_owned()),
            Err(error) => (Vec::new(), error.to_string()),
        };
        let outcomes = outcomes.into_iter().chain(iter::repeat(Err(why)));
        links.into_iter().map(|link| link.name).zip(outcomes).collect()
    }

    fn fill_folders(&self, plan: &LaunchPlan, script: String) -> io::Result<Prepared> {
        let layout = &self.layout;
        let (principal, folders) = layout.container_folders(&plan.user, plan.container)?;
        let preparation = Preparation {
            folders,
            work: layout.place(&layout.work_folder(&plan.user, plan.container))?,
            links: plan.links.iter().map(Into::into).collect(),
            tokens: match plan.tokens.0.is_empty() {
                // Hadoop's clients fail on a token file of no bytes.
                true => Credentials::default().to_bytes().to_vec(),
                false => plan.tokens.0.to_vec(),
            },
            script,
        };
        layout.users.have_done(principal, preparation)
    }

    fn reset_record(&self, id: ContainerId) -> io::Result<()> {
        let record = self.layout.exit_record(id);
        record.parent().map_or(Ok(()), |folder| make_folder(folder, &[PRIVATE_MODE]))?;
        ironwool_launcher::reset_exit_record(&record).map_err(|cause| at(&record, "create", &cause))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    use ironwool_nm_core::FileId;

    use super::*;

    /// Prepares one container, whose `names` all stand for the folder `disk`.
    fn prepare(disk: &Path, names: &[&str]) -> (Result<(), PreparationError>, PathBuf) {
        let disks = vec![disk.to_owned()];
        let layout = Layout::new(&disks, &disks, 0o700);
        let link =
            |name: &&str| Link { name: name.to_string(), file: FileId(1), target: disk.into() };
        let plan = LaunchPlan {
            container: ContainerId::default(),
            user: "alice".into(),
            launch: Arc::default(),
            tokens: Default::default(),
            links: names.iter().map(link).collect(),
            counters: Default::default(),
            gpus: Vec::new(),
        };
        let work = layout.work_folder(&plan.user, plan.container);
        let preparer = Preparer { layout: layout.into(), environment: Default::default() };
        (preparer.prepare(&plan).map(drop), work)
    }

    #[test]
    fn a_command_that_has_put_a_folder_in_place_of_a_link_can_run_again() {
        let disk = tempfile::tempdir().unwrap();
        let conf = prepare(disk.path(), &["conf"]).1.join("conf");
        fs::remove_file(&conf).unwrap();
        fs::create_dir(&conf).unwrap();
        fs::write(conf.join("edited"), "kept").unwrap();
        assert_eq!(prepare(disk.path(), &["conf"]).0, Ok(()));
        assert_eq!(fs::read_to_string(conf.join("edited")).unwrap(), "kept");
    }

    #[test]
    fn a_name_beneath_another_fails_in_either_order() {
        for names in [["./a/b", "a"], ["a", "a/b"]] {
            assert!(prepare(tempfile::tempdir().unwrap().path(), &names).0.is_err());
        }
    }
}
