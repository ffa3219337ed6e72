//! Hadoop's generic options as a job takes them, and the clients that they describe.

use std::path::{Path, PathBuf};

use ironwool_client::Config;
use ironwool_mapreduce::{JobClient, JobConf, Shipment};
use ironwool_settings::{ClientSettings, Site};

use crate::yarn::session::{Options, patience, retry_notices};

#[derive(clap::Args)]
pub(super) struct JobOptions {
    /// Files or folders for every task's working folder
    #[arg(long, value_name = "PATH[#NAME],..", value_delimiter = ',')]
    files: Vec<String>,

    /// Archives to unpack in every task's working folder
    #[arg(long, value_name = "PATH[#NAME],..", value_delimiter = ',')]
    archives: Vec<String>,

    /// Jars for every task's class path
    #[arg(long, value_name = "PATH,..", value_delimiter = ',')]
    libjars: Vec<String>,

    #[command(flatten)]
    general: Options,
}

impl JobOptions {
    pub(super) fn is_json(&self) -> bool {
        self.general.json
    }

    /// The first flag that makes sense only for a new job.
    pub(super) fn shipping_flag(&self) -> Option<&'static str> {
        self.shipments().into_iter().find(|(.., paths)| !paths.is_empty()).map(|(flag, ..)| flag)
    }

    /// The site, then the files of `-conf`, then the job's file, then the keys of the command line.
    pub(super) fn conf(
        &self,
        conf_dir: Option<&Path>,
        job_file: Option<&PathBuf>,
    ) -> anyhow::Result<JobConf> {
        let mut conf = JobConf::new(Site::locate(conf_dir)?)?;
        for file in self.general.conf_file.iter().chain(job_file) {
            conf.add_file(file)?;
        }
        self.general.keys().for_each(|(key, value)| conf.set(key, value));
        crate::token_files::unite(conf.site(), self.general.token_cache_file.as_deref())?;
        for (_, how, paths) in self.shipments() {
            paths.iter().try_for_each(|path| conf.ship(how, path))?;
        }
        Ok(conf)
    }

    fn shipments(&self) -> [(&'static str, Shipment, &[String]); 3] {
        [
            ("files", Shipment::File, &self.files),
            ("archives", Shipment::Archive, &self.archives),
            ("libjars", Shipment::Library, &self.libjars),
        ]
    }
}

/// It does not wait for a ResourceManager that is down.
pub(super) fn prompt_client(conf: &JobConf) -> anyhow::Result<JobClient> {
    let patience = patience(&ClientSettings::from_site(conf.site())?);
    Ok(JobClient::new(conf, config(conf)?.patience(patience))?)
}

/// It waits for a ResourceManager to restart, as the job's master does.
pub(super) fn patient_client(conf: &JobConf) -> anyhow::Result<JobClient> {
    Ok(JobClient::new(conf, config(conf)?)?)
}

fn config(conf: &JobConf) -> anyhow::Result<Config> {
    Ok(Config::from_site(conf.site())?.on_retry(retry_notices()))
}
