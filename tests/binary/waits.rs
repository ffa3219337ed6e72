//! Jobs that compete for one small node: why they wait, what is taken back for them, and gangs.

mod gangs;
mod preemption;
mod why;

use ironwool_client::Site;
use ironwool_client::model::{ApplicationFilter, ApplicationId, Cause, Explanation};
use serde_json::Value;

use crate::jobs::sandbox::Sandbox;
use crate::waiting::wait_until;

/// A node of eight slots of 128 MiB, which is also the size of a master.
fn cluster(settings: &[impl AsRef<str>]) -> Sandbox {
    let flags = String::from_iter(settings.iter().map(|it| format!(" -D {}", it.as_ref())));
    Sandbox::with_cluster(&format!("-D yarn.nodemanager.resource.memory-mb=1024{flags}"))
}

impl Sandbox {
    /// Waits until an application of this name has been submitted.
    fn id_of(&self, name: &str) -> ApplicationId {
        let filter = ApplicationFilter { name: Some(name.into()), ..ApplicationFilter::default() };
        let find = || self.ask(async |cluster| cluster.applications(&filter).await).pop();
        wait_until("the submission", || find().is_some());
        find().unwrap().id
    }

    /// Waits until this is the first reason why the application waits.
    fn await_cause(&self, id: ApplicationId, cause: Cause) -> Explanation {
        let mut last = Explanation::default();
        wait_until(cause.name(), || {
            last = self.ask(async |cluster| cluster.why(id).await);
            assert!(!last.state.is_final(), "{last:?}");
            last.reasons.first().is_some_and(|reason| reason.cause == cause)
        });
        last
    }

    fn rest(&self, path: &str) -> Value {
        let site = Site::load(self.conf_dir()).unwrap();
        let web = site.effective("yarn.resourcemanager.webapp.address").unwrap().unwrap();
        let url = format!("http://{}/ws/v1/cluster/{path}", web.trimmed());
        self.ask(async |_| {
            let http = reqwest::Client::builder().no_proxy().build().unwrap();
            Ok(http.get(url).send().await.unwrap().json().await.unwrap())
        })
    }
}
