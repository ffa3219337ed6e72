//! Submits a job: checks it, stages its files, and asks the ResourceManager for its master.

mod cache;
mod checks;
mod environment;
mod master;
mod staging;

use std::sync::Arc;

use ironwool_client::model::{LocalResource, ResourceKind, Submission, Visibility};
use ironwool_hadoop_rpc::Credentials;

pub use cache::Shipment;

use self::cache::Cache;
pub(crate) use self::staging::Staging;
use crate::client::blocking;
use crate::conf::{JAR, MAPS, NAME, QUEUE, REDUCES, STAGING, WORKING_FOLDER};
use crate::files::{Files, as_path, has_scheme, name_of};
use crate::input::Splits;
use crate::{Error, JobClient, JobConf, JobId, Result, credentials};

/// A job that the ResourceManager has accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submitted {
    /// The job.
    pub id: JobId,
    /// How many files it reads.
    pub input_files: usize,
    /// How many maps it has.
    pub splits: usize,
    /// Its web page.
    pub tracking_url: String,
}

/// A job that has passed every check that needs no writing.
pub(crate) struct Plan {
    conf: JobConf,
    splits: Splits,
    cache: Cache,
}

impl JobClient {
    /// Submits a job, and waits until it is in its queue. If that fails, nothing is left behind,
    /// unless the job may have arrived: see [`Error::Unconfirmed`].
    pub async fn submit(&self, conf: JobConf) -> Result<Submitted> {
        let files = Arc::new(Files::new(&conf, self.cluster.user())?);
        let mut credentials = self.credentials.clone();
        credentials::add_shuffle_secret(&mut credentials, &conf)?;
        let for_plan = files.clone();
        let plan = blocking(move || Plan::new(conf, &for_plan)).await?;
        let (input_files, splits) = (plan.splits.file_count(), plan.splits.count());
        self.add_history_token(&mut credentials).await?;

        let (id, conf) = (JobId(self.cluster.new_application().await?.id), plan.conf.clone());
        let for_staging = conf.clone();
        let staging = Arc::new(blocking(move || Staging::create(files, &for_staging, id)).await?);
        let accepted = async {
            let filled = staging.clone();
            let mut submission = blocking(move || plan.stage(&filled, id, &credentials)).await?;
            let used = staging.files().roots();
            credentials::add_hdfs_tokens(&self.cluster, &conf, used, &mut submission.master)
                .await?;
            self.cluster.submit(&submission).await.map_err(|cause| Error::of_submission(id, cause))
        };
        let accepted: Result<_> = accepted.await;
        let has_failed = !matches!(accepted, Ok(_) | Err(Error::Unconfirmed { .. }));
        // The first error is the one to tell. The file systems are also closed on this thread.
        let _ = blocking(move || if has_failed { staging.remove() } else { Ok(()) }).await;
        Ok(Submitted { id, input_files, splits, tracking_url: accepted?.tracking_url })
    }
}

impl Plan {
    pub(crate) fn new(mut conf: JobConf, files: &Files) -> Result<Self> {
        checks::refuse_the_unsupported(&conf)?;
        let api = checks::choose_api(&mut conf)?;
        checks::check_output(&mut conf, files)?;
        let splits = Splits::of(&conf, files, api)?;
        let cache = Cache::survey(&conf, files)?;
        Ok(Self { conf, splits, cache })
    }

    /// Fills the job's folder, and describes its master.
    pub(crate) fn stage(
        mut self,
        staging: &Staging,
        id: JobId,
        credentials: &Credentials,
    ) -> Result<Submission> {
        let mut resources = self.cache.stage(&mut self.conf, staging)?;
        if let Some(jar) = stage_jar(&mut self.conf, staging)? {
            resources.insert("job.jar".to_owned(), jar);
        }
        self.describe(staging)?;
        let (splits, index) = self.splits.to_bytes();
        for (link, bytes) in [
            ("jobSubmitDir/job.split", splits),
            ("jobSubmitDir/job.splitmetainfo", index),
            ("job.xml", self.conf.to_xml()?.into_bytes()),
        ] {
            let url = staging.folder().join(name_of(link));
            staging.write(&url, &mut bytes.as_slice())?;
            let resource = cache::resource(
                staging.files(),
                &url,
                ResourceKind::File,
                Visibility::Application,
            )?;
            resources.insert(link.to_owned(), resource);
        }
        master::submission(&self.conf, staging.files(), id, resources, credentials)
    }

    /// Sets what the master and the tasks expect to find in `job.xml`.
    fn describe(&mut self, staging: &Staging) -> Result<()> {
        let (conf, files) = (&mut self.conf, staging.files());
        // A node's own site files must not change what this client has built on.
        for key in ["fs.defaultFS", STAGING, REDUCES] {
            conf.set(key, conf.text_or(key, "")?);
        }
        conf.set("mapreduce.framework.name", "yarn");
        conf.set("mapreduce.job.user.name", files.user());
        conf.set(
            "mapreduce.job.submithostname",
            rustix::system::uname().nodename().to_string_lossy(),
        );
        conf.set("mapreduce.job.dir", as_path(staging.folder()));
        conf.set(WORKING_FOLDER, as_path(files.working_folder()));
        conf.set(MAPS, self.splits.count());
        conf.set("mapreduce.input.fileinputformat.numinputfiles", self.splits.file_count());
        conf.set(
            "hadoop.http.filter.initializers",
            "org.apache.hadoop.yarn.server.webproxy.amfilter.AmFilterInitializer",
        );
        conf.set(
            &format!("mapred.queue.{}.acl-administer-jobs", conf.text_or(QUEUE, "default")?),
            "*",
        );
        // The key of encrypted spills dies with the master that made it.
        if conf.flag("mapreduce.job.encrypted-intermediate-data", false)? {
            conf.set(master::MAX_ATTEMPTS, 1);
        }
        Ok(())
    }
}

/// A jar without a scheme is on this host. One on another file system is used where it is.
fn stage_jar(conf: &mut JobConf, staging: &Staging) -> Result<Option<LocalResource>> {
    let Some(jar) = conf.text(JAR)? else { return Ok(None) };
    let files = staging.files();
    let mut url = files.locate(&if has_scheme(&jar) { jar } else { format!("file:{jar}") })?;
    if conf.get(NAME)?.is_none() {
        conf.set(NAME, name_of(&url.path));
    }
    if url.is_local() {
        let copy = staging.folder().join("job.jar");
        staging.write(&copy, &mut files.system(&url)?.read(&url.path)?)?;
        url = copy;
    }
    conf.set(JAR, as_path(&url));
    let pattern = conf.text_or("mapreduce.job.jar.unpack.pattern", "(?:classes/|lib/).*")?;
    let resource = cache::resource(files, &url, ResourceKind::Pattern, Visibility::Application)?;
    Ok(Some(LocalResource { pattern: Some(pattern), ..resource }))
}
