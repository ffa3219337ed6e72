//! Makes a container's folder ready to run. All of it blocks on the disk.

mod environment;
mod script;
mod variables;
mod work_folder;

use std::io::{self, ErrorKind};
use std::sync::Arc;

use ironwool_hadoop_rpc::Credentials;
use ironwool_model::ContainerId;
use ironwool_nm_core::{LaunchPlan, Link, PreparationError, SCRIPT_FILE, TOKENS_FILE};

pub(crate) use environment::NodeEnvironment;
use work_folder::{Existing, WorkFolder};

use crate::layout::{Layout, at};

#[derive(Debug)]
pub(crate) struct Preparer {
    pub(crate) layout: Arc<Layout>,
    pub(crate) environment: NodeEnvironment,
}

impl Preparer {
    /// Safe to repeat in a folder that an earlier run of the container has had its way with.
    pub(crate) fn prepare(&self, plan: &LaunchPlan) -> Result<(), PreparationError> {
        let is_gone = |link: &&Link| {
            link.target.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        let gone: Vec<_> = plan.links.iter().filter(is_gone).map(|link| link.file).collect();
        if !gone.is_empty() {
            return Err(PreparationError::FilesGone(gone));
        }
        self.fill_folder(plan).map_err(|error| PreparationError::Failed(error.to_string()))
    }

    /// Adds links to a running container's folder, and gives the outcome for each name.
    pub(crate) fn add_links(
        &self,
        user: &str,
        container: ContainerId,
        links: Vec<Link>,
    ) -> Vec<(String, Result<(), String>)> {
        let folder = WorkFolder::open(self.layout.work_folder(user, container));
        let add = |link: Link| {
            let outcome = folder.as_ref().map_err(ToString::to_string).and_then(|folder| {
                folder.link(&link, Existing::Keep).map_err(|error| error.to_string())
            });
            (link.name, outcome)
        };
        links.into_iter().map(add).collect()
    }

    fn fill_folder(&self, plan: &LaunchPlan) -> io::Result<()> {
        let path = self.layout.work_folder(&plan.user, plan.container);
        let existing =
            if path.exists() { Existing::ReplaceUnlessFolder } else { Existing::Replace };
        self.layout.make_container_folders(&plan.user, plan.container)?;
        let folder = WorkFolder::open(path)?;
        for link in &plan.links {
            folder.link(link, existing)?;
        }
        folder.make_temporary_folder()?;
        if plan.tokens.0.is_empty() {
            // Hadoop's clients fail on a token file of no bytes.
            folder.write(TOKENS_FILE, 0o600, &Credentials::default().to_bytes())?;
        } else {
            folder.write(TOKENS_FILE, 0o600, &plan.tokens.0)?;
        }
        let script = script::write(plan, &self.layout, &self.environment);
        folder.write(SCRIPT_FILE, 0o700, script.as_bytes())?;
        let record = self.layout.exit_record(plan.container);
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
        let layout = Layout::new(disks.clone(), disks, 0o700);
        let link =
            |name: &&str| Link { name: name.to_string(), file: FileId(1), target: disk.into() };
        let plan = LaunchPlan {
            container: ContainerId::default(),
            user: "alice".into(),
            launch: Arc::default(),
            tokens: Default::default(),
            links: names.iter().map(link).collect(),
            counters: Default::default(),
        };
        let work = layout.work_folder(&plan.user, plan.container);
        let preparer = Preparer { layout: layout.into(), environment: Default::default() };
        (preparer.prepare(&plan), work)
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
