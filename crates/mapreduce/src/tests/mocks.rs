//! A scripted job, served as a master or as the history server, beside a real ResourceManager.

use std::sync::{Arc, Mutex, MutexGuard};

use ironwool_client::model::{MasterRegistration, Submission};
use ironwool_client::{Config, Events, MasterClient};
use ironwool_hadoop_rpc::{Caller, Protocol, RemoteException, Server};
use ironwool_rm::ResourceManager;
use ironwool_settings::{RmSettings, Site};

use super::Workplace;
use crate::client::HISTORY_ADDRESS;
use crate::protocols::{HistoryService, MasterService};
use crate::{AttemptId, JobClient, JobConf, JobId, pb};

type Reply<T> = Result<T, RemoteException>;

#[derive(Default)]
pub(super) struct Script {
    /// Each call takes one, but for the last, which stays. With none, the job is unknown.
    pub(super) reports: Vec<(pb::JobState, f32)>,
    pub(super) ends: Vec<(AttemptId, pb::Ending)>,
    pub(super) diagnostics: String,
    pub(super) records: i64,
    pub(super) ignores_kills: bool,
    pub(super) refuses: bool,
    /// What it was told to do.
    pub(super) orders: Vec<String>,
}

#[derive(Default)]
pub(super) struct Mock(Mutex<Script>);

impl Mock {
    pub(super) fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap()
    }

    fn order(&self, verb: &str, about: pb::AboutAttempt) -> Reply<pb::Nothing> {
        self.script().orders.push(format!("{verb} {}", AttemptId::from(about.attempt.unwrap())));
        Ok(pb::Nothing {})
    }
}

macro_rules! answer_questions {
    () => {
        async fn report(&self, _: &Caller, _: pb::AboutJob) -> Reply<pb::JobReply> {
            let mut script = self.script();
            if script.refuses {
                return Err(RemoteException::access_control("not yours"));
            }
            let next = script.reports.first().copied();
            if script.reports.len() > 1 {
                script.reports.remove(0);
            }
            let report = next.map(|(state, progress)| pb::JobReport {
                state: Some(state.into()),
                map_progress: Some(progress),
                ..pb::JobReport::default()
            });
            Ok(pb::JobReply { report })
        }

        async fn counters(&self, _: &Caller, _: pb::AboutJob) -> Reply<pb::CountersReply> {
            let counter =
                Some(pb::Counter { display_name: None, value: Some(self.script().records) });
            let counters = vec![pb::CounterEntry { name: Some("records".into()), counter }];
            let group = Some(pb::CounterGroup { display_name: None, counters });
            let groups = vec![pb::GroupEntry { name: Some("group".into()), group }];
            Ok(pb::CountersReply { counters: Some(pb::Counters { groups }) })
        }

        async fn tasks(&self, _: &Caller, _: pb::TasksRequest) -> Reply<pb::TasksReply> {
            Ok(pb::TasksReply::default())
        }

        async fn ends(&self, _: &Caller, request: pb::EndsRequest) -> Reply<pb::EndsReply> {
            let script = self.script();
            let page =
                script.ends.iter().skip(request.from() as usize).take(request.max() as usize);
            let ends = page.map(|&(attempt, ending)| pb::AttemptEnd {
                attempt: Some(attempt.into()),
                ending: Some(ending.into()),
                output_server: None,
            });
            Ok(pb::EndsReply { ends: ends.collect() })
        }

        async fn diagnostics(
            &self,
            _: &Caller,
            _: pb::AboutAttempt,
        ) -> Reply<pb::DiagnosticsReply> {
            Ok(pb::DiagnosticsReply { diagnostics: vec![self.script().diagnostics.clone()] })
        }
    };
}

impl MasterService for Mock {
    answer_questions!();

    async fn kill(&self, caller: &Caller, _: pb::AboutJob) -> Reply<pb::Nothing> {
        let mut script = self.script();
        script.orders.push(format!("kill for {}", caller.user));
        if !script.ignores_kills {
            script.reports = vec![(pb::JobState::Running, 0.0), (pb::JobState::Killed, 0.0)];
        }
        Ok(pb::Nothing {})
    }

    async fn kill_attempt(&self, _: &Caller, about: pb::AboutAttempt) -> Reply<pb::Nothing> {
        self.order("kill", about)
    }

    async fn fail_attempt(&self, _: &Caller, about: pb::AboutAttempt) -> Reply<pb::Nothing> {
        self.order("fail", about)
    }
}

impl HistoryService for Mock {
    answer_questions!();

    async fn token(&self, _: &Caller, request: pb::TokenRequest) -> Reply<pb::TokenReply> {
        let (kind, identifier) = ("MR_DELEGATION_TOKEN".to_owned(), request.renewer.into_bytes());
        Ok(pb::TokenReply { token: Some(pb::Token { kind, identifier, ..pb::Token::default() }) })
    }
}

async fn serve(protocol: Protocol) -> Server {
    Server::builder().allow_simple().protocol(protocol).bind("127.0.0.1:0").await.unwrap()
}

/// A ResourceManager with no nodes, and a history server.
pub(super) struct Cluster {
    pub(super) place: Workplace,
    pub(super) history: Arc<Mock>,
    pub(super) history_server: Server,
    rm: ResourceManager,
}

/// An unmanaged application whose master is a mock.
pub(super) struct Running {
    pub(super) id: JobId,
    pub(super) master: Arc<Mock>,
    pub(super) server: Server,
    pub(super) application: MasterClient,
    _events: Events,
}

impl Cluster {
    pub(super) async fn start() -> Self {
        let mut site = Site::empty().with("yarn.resourcemanager.recovery.enabled", false);
        for port in ["", "scheduler.", "resource-tracker.", "admin.", "webapp."] {
            site.set(&format!("yarn.resourcemanager.{port}address"), "127.0.0.1:0");
        }
        let place = Workplace::new();
        site.set("hadoop.tmp.dir", place.text("tmp"));
        let rm = ResourceManager::start(RmSettings::from_site(&site).unwrap()).await.unwrap();
        let history = Arc::<Mock>::default();
        let history_server = serve(HistoryService::into_protocol(history.clone())).await;
        Self { place, history, history_server, rm }
    }

    pub(super) fn conf(&self, keys: &[(&str, &str)]) -> JobConf {
        let mut conf = self.place.conf(keys);
        conf.set("yarn.resourcemanager.address", &self.rm.addresses().client);
        conf.set("yarn.resourcemanager.scheduler.address", &self.rm.addresses().scheduler);
        conf.set(HISTORY_ADDRESS, self.history_server.local_address());
        conf.set("mapreduce.client.progressmonitor.pollinterval", 10);
        conf
    }

    pub(super) fn client(&self, keys: &[(&str, &str)]) -> JobClient {
        let conf = self.conf(keys);
        JobClient::new(&conf, Config::from_site(conf.site()).unwrap().user("alice")).unwrap()
    }

    pub(super) async fn run_job(&self) -> Running {
        let (cluster, master) = (self.client(&[]).cluster, Arc::<Mock>::default());
        master.script().reports = vec![(pb::JobState::Running, 0.0)];
        let server = serve(MasterService::into_protocol(master.clone())).await;
        let id = cluster.new_application().await.unwrap().id;
        let application_type = Some("MAPREDUCE".to_owned());
        let submission =
            Submission { id: Some(id), application_type, unmanaged: true, ..Submission::default() };
        let token = cluster.submit_unmanaged(&submission).await.unwrap();
        let (host, rpc_port) = ("127.0.0.1".to_owned(), server.local_address().port().into());
        let registration = MasterRegistration { host, rpc_port, ..MasterRegistration::default() };
        let config = Config::from_site(self.conf(&[]).site()).unwrap();
        let (application, _events) =
            MasterClient::register(&config, token, registration).await.unwrap();
        Running { id: JobId(id), master, server, application, _events }
    }
}
