//! Turns a job into the launch context of its master.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ironwool_client::model::{LaunchContext, LocalResource, ResourceKind, Visibility};
use ironwool_client::{Launch, Site, local_resource};
use tempfile::TempDir;

use super::staging::Staging;
use crate::plan::{PLAN_FILE, PLAN_VARIABLE, Plan, Template, logs_are_fleeting};
use crate::{Attachment, Error, Job, MASTER_WORD, PIPES_WORD, Work};

/// Linux takes no argument or variable over 128 KiB, and a node makes one of a whole command line.
const MAX_INLINE_BYTES: usize = 96 << 10;
/// The most bytes that quoting makes of one.
const QUOTED_BYTES_PER_BYTE: usize = 5;
const BINARY: &str = ".ironwool";
const COMMAND_FILE: &str = ".ironwool-command";
/// Runs the words in the file `$1`, each of which ends with a NUL byte.
const RUN_COMMAND_FILE: &str =
    r#"mapfile -d '' ironwool_words <"$1" && exec -- "${ironwool_words[@]}""#;

/// Files for what is too long to travel in a launch context. Removed when dropped.
#[derive(Debug, Default)]
struct Scratch(Option<TempDir>);

impl Scratch {
    fn store(&mut self, name: &str, bytes: &[u8]) -> Result<PathBuf, Error> {
        let mut store = || {
            let folder = match self.0.take() {
                Some(folder) => folder,
                None => tempfile::Builder::new()
                    .prefix("ironwool-job-")
                    .permissions(Permissions::from_mode(0o700))
                    .tempdir()?,
            };
            let path = self.0.insert(folder).path().join(name);
            fs::write(&path, bytes).map(|()| path)
        };
        store().map_err(Error::system("write a long command to a temporary file"))
    }
}

/// A job whose files have been found on this host. It must outlive the job.
pub(super) struct Package {
    launch: LaunchContext,
    binary: LocalResource,
    scratch: Scratch,
}

impl Package {
    pub(super) fn of(job: &Job) -> Result<Self, Error> {
        let mut scratch = Scratch::default();
        let launch = container_launch(job, &mut scratch)?;
        let binary = local_resource(&job.master_program, ResourceKind::File, Visibility::Private)?;
        Ok(Self { launch, binary, scratch })
    }

    /// Stages every file, and gives the master's launch context.
    pub(super) async fn publish(
        &mut self,
        job: &Job,
        site: &Site,
        staging: &Staging,
    ) -> Result<LaunchContext, Error> {
        let mut launch = self.launch.clone();
        for resource in launch.local_resources.values_mut() {
            staging.publish(resource).await?;
        }
        let mut binary = self.binary.clone();
        staging.publish(&mut binary).await?;
        if matches!(job.work, Work::Exact { .. }) {
            launch.local_resources.insert(BINARY.to_owned(), binary.clone());
        }
        let master = own_binary(MASTER_WORD);
        let master = match plan(job, site, launch).encode()? {
            text if text.len() <= MAX_INLINE_BYTES => master.env(PLAN_VARIABLE, text),
            text => master.file(PLAN_FILE, self.scratch.store(PLAN_FILE, text.as_bytes())?),
        };
        let mut master = master.build()?;
        for resource in master.local_resources.values_mut() {
            staging.publish(resource).await?;
        }
        master.local_resources.insert(BINARY.to_owned(), binary);
        Ok(master)
    }
}

fn plan(job: &Job, site: &Site, launch: LaunchContext) -> Plan {
    Plan {
        count: job.count,
        size: job.size.amounts().map(|(name, amount)| (name.to_owned(), amount)).collect(),
        placement: job.placement,
        placement_spec: job.placement_spec.clone(),
        node_label: job.application.node_label.clone(),
        retries: job.retries,
        launch: Template::of(launch),
        program: match &job.work {
            Work::Exact { program, .. } => Some(program.to_string_lossy().into_owned()),
            Work::Shell { .. } => None,
        },
        conf_dir: site.folder().filter(|folder| folder.to_str().is_some()).map(Path::to_owned),
        fleeting_logs: logs_are_fleeting(site),
    }
}

fn container_launch(job: &Job, scratch: &mut Scratch) -> Result<LaunchContext, Error> {
    let attach = |launch: Launch| {
        job.attachments.iter().fold(launch, |launch, (name, attachment)| match attachment {
            Attachment::File(path) => launch.file(name, path),
            Attachment::Archive(path) => launch.archive(name, path),
        })
    };
    let context = match &job.work {
        Work::Exact { program, arguments, variables } => {
            let launch = exact_launch(program, arguments, scratch)?;
            attach(variables.iter().fold(launch, |launch, (name, value)| launch.env(name, value)))
                .build()?
        }
        Work::Shell { line, variables } => LaunchContext {
            // Apache's master redirects only the last command of the line. This catches them all,
            // and appends, so that a restart inside the container does not move what was read.
            commands: vec![format!("exec 1>>'<LOG_DIR>/stdout' 2>>'<LOG_DIR>/stderr'; {line}")],
            environment: variables.clone(),
            local_resources: attach(Launch::new("bash")).build()?.local_resources,
            ..LaunchContext::default()
        },
    };
    Ok(LaunchContext { retry: job.restarts.clone(), ..context })
}

fn own_binary(word: &str) -> Launch {
    Launch::new(format!("./{BINARY}")).arg(word)
}

fn exact_launch(
    program: &OsString,
    arguments: &[OsString],
    scratch: &mut Scratch,
) -> Result<Launch, Error> {
    let words = [program].into_iter().chain(arguments);
    let bytes = Vec::from_iter(words.flat_map(|word| word.as_bytes().iter().copied().chain([0])));
    let piped = own_binary(PIPES_WORD).arg("--");
    if bytes.len() <= MAX_INLINE_BYTES / QUOTED_BYTES_PER_BYTE {
        return Ok(piped.arg(program).args(arguments));
    }
    let file = scratch.store("command", &bytes)?;
    let words = ["/bin/bash", "-c", RUN_COMMAND_FILE, "bash", COMMAND_FILE];
    Ok(piped.args(words).file(COMMAND_FILE, file))
}
