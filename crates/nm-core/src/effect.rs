//! What a node asks its driver to do, and what the driver answers.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{
    ApplicationId, ContainerId, ExitStatus, LaunchContext, LocalResource, LogAggregationReport,
    Secret, Signal,
};

use crate::{LogOwner, Notice, Record, Share, Upload};

/// Work for the driver.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Keep all of these or none, before any later effect and before answering the call that led to
    /// them. They must outlast the process, and need no sync.
    Store(Vec<Record>),
    /// Fetch a file. Answered by [`handle_downloaded`](crate::Node::handle_downloaded).
    Download(Download),
    /// Give up a download, which must still be answered.
    CancelDownload(FileId),
    /// Make a container's folders, links and script, and forget how its last run ended. Answered by
    /// [`handle_prepared`](crate::Node::handle_prepared).
    Prepare(LaunchPlan),
    /// Run the prepared script. Answered by [`handle_exit`](crate::Node::handle_exit).
    Run {
        /// The container.
        container: ContainerId,
        /// Its owner.
        user: Arc<str>,
        /// What it is held to.
        share: Share,
    },
    /// Watch the run that followed the container's last preparation, before the node restarted. It
    /// may have ended, or never begun. Answered by [`handle_exit`](crate::Node::handle_exit).
    Adopt {
        /// The container.
        container: ContainerId,
        /// Its owner.
        user: Arc<str>,
        /// Whether a run that never began begins now. Otherwise it is lost.
        may_start: bool,
        /// What it is held to.
        share: Share,
    },
    /// Hold a running container to another size.
    Resize(ContainerId, Share),
    /// Add links to a running container's folder, leaving alone any name that is taken. Answered
    /// by [`handle_linked`](crate::Node::handle_linked).
    Link {
        /// The container.
        container: ContainerId,
        /// Its owner.
        user: Arc<str>,
        /// The links.
        links: Vec<Link>,
    },
    /// End all of a container's processes.
    Stop(ContainerId),
    /// Signal a container's command.
    Signal(ContainerId, Signal),
    /// Tell the auxiliary services.
    Announce(Notice),
    /// Write down whose logs an application's are, in case the daemon does not live to upload them.
    NoteLogs(Arc<LogOwner>),
    /// Upload logs. Answered by [`handle_uploaded`](crate::Node::handle_uploaded).
    Upload(Upload),
    /// An upload has ended. The ResourceManager should hear of it at once.
    UploadReported(LogAggregationReport),
    /// Delete files that nothing needs any more.
    Remove(Removal),
    /// A container has ended for good. The ResourceManager should hear of it at once.
    Ended(ContainerId, ExitStatus),
    /// A container has grown. The ResourceManager should hear of it at once.
    Increased(ContainerId),
}

/// One copy of a file on this node. The number names its folder in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u64);

/// Which cache a file is in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileScope {
    /// Everybody's.
    Public,
    /// This user's.
    User(Arc<str>),
    /// That of one application of this user.
    Application(Arc<str>, ApplicationId),
}

/// A file to fetch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Download {
    /// The copy to make.
    pub file: FileId,
    /// Where it goes.
    pub scope: FileScope,
    /// Where it comes from, and how it is unpacked.
    pub source: LocalResource,
    /// The owner of a container that waits for it.
    pub user: Arc<str>,
    /// That container's credentials.
    pub tokens: Secret,
    /// Those that the ResourceManager has obtained for its application. They go before the others.
    pub fresh_tokens: Secret,
}

/// A fetched file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Downloaded {
    /// What links point to.
    pub path: Arc<Path>,
    /// Its size on disk.
    pub bytes: u64,
}

/// All that goes into a container's folder.
#[derive(Clone, Debug, PartialEq)]
pub struct LaunchPlan {
    /// The container.
    pub container: ContainerId,
    /// Its owner, whose name is safe as the name of a folder.
    pub user: Arc<str>,
    /// Its commands and environment. The variables' names are valid in a shell.
    pub launch: Arc<LaunchContext>,
    /// The credentials that it was started with, which outlast a re-initialization.
    pub tokens: Secret,
    /// Its files.
    pub links: Vec<Link>,
    /// What fetching them took.
    pub counters: LocalizationCounters,
    /// The numbers of its GPUs.
    pub gpus: Vec<u32>,
}

/// A name in a container's folder for a cached file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// A relative path without `..`.
    pub name: String,
    /// The copy.
    pub file: FileId,
    /// Where that is.
    pub target: Arc<Path>,
}

/// How much of a container's files the caches already had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LocalizationCounters {
    pub(crate) missed_bytes: u64,
    pub(crate) cached_bytes: u64,
    pub(crate) missed_files: u64,
    pub(crate) cached_files: u64,
    pub(crate) took: Duration,
}

/// The value of `LOCALIZATION_COUNTERS`, which MapReduce parses.
impl fmt::Display for LocalizationCounters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { missed_bytes, cached_bytes, missed_files, cached_files, took } = self;
        let took_ms = took.as_millis();
        write!(f, "{missed_bytes},{cached_bytes},{missed_files},{cached_files},{took_ms}")
    }
}

/// Why a container's folder could not be made ready.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PreparationError {
    /// Something has deleted these files from the cache.
    FilesGone(Vec<FileId>),
    /// Anything else, in words.
    Failed(String),
}

/// The end of the last of a container's processes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessEnd {
    /// The command's exit code, or 128 plus the signal that killed it.
    pub code: i32,
    /// What began the end.
    pub cause: ProcessEndCause,
    /// A few lines on why it ended and what it used.
    pub account: String,
    /// The tails of its error files.
    pub details: String,
    /// The most memory that it is known to have had.
    pub peak_memory_bytes: u64,
}

impl ProcessEnd {
    /// An end of which nothing more is known.
    pub fn new(code: i32, cause: ProcessEndCause) -> Self {
        Self { code, cause, account: String::new(), details: String::new(), peak_memory_bytes: 0 }
    }
}

/// What began the end of a container's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessEndCause {
    /// The command ended before any stop reached it.
    Finished,
    /// An [`Effect::Stop`].
    Stopped,
    /// They needed more physical memory than the container has.
    OutOfMemory,
    /// They had more virtual memory than goes with that.
    OutOfVirtualMemory,
    /// The node lost its hold on them.
    Lost,
    /// The command never ran.
    NotStarted,
}

/// Files to delete.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Removal {
    /// The work folders of this user's container.
    Work(Arc<str>, ContainerId),
    /// The folders of this user's application, with its cache.
    Application(Arc<str>, ApplicationId),
    /// An application's logs.
    Logs(ApplicationId),
    /// The logs of these containers of one application. Another node may share their disks.
    ContainerLogs(Vec<ContainerId>),
    /// A cached file.
    File(FileScope, FileId),
}
