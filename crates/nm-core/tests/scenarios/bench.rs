//! A node with a stand-in for its driver, which writes down each effect in a few words.

use std::path::Path;
use std::time::Duration;

use ironwool_model::*;
use ironwool_nm_core::*;

pub(crate) const RM: i64 = 17;
pub(crate) const NOTHING: [&str; 0] = [];

/// Container 203 is the third of application 2.
pub(crate) fn id(number: i64) -> ContainerId {
    application((number / 100) as i32).attempt(1).container(number)
}

pub(crate) fn application(number: i32) -> ApplicationId {
    ApplicationId { cluster_timestamp: RM, number }
}

pub(crate) fn key(id: i32) -> Option<MasterKey> {
    Some(MasterKey { id, secret: Secret(vec![id as u8].into()) })
}

pub(crate) fn command(text: &str) -> LaunchContext {
    LaunchContext { commands: vec![text.to_owned()], ..LaunchContext::default() }
}

/// A command that needs the files at `/NAME`, under those names.
pub(crate) fn needing(visibility: Visibility, names: &[&str]) -> LaunchContext {
    let resource = |name: &&str| {
        let url = Url::file(format!("/{name}"));
        (name.to_string(), LocalResource { url, visibility, ..LocalResource::default() })
    };
    LaunchContext { local_resources: names.iter().map(resource).collect(), ..command("job") }
}

pub(crate) fn kind<T: std::fmt::Debug>(outcome: Result<T, Refusal>) -> RefusalKind {
    outcome.unwrap_err().kind
}

pub(crate) struct Bench {
    pub(crate) node: Node,
    pub(crate) now: Now,
    /// Whether preparations succeed at once, or are left for the test to answer.
    pub(crate) prepares: bool,
    pub(crate) last_plan: Option<LaunchPlan>,
    pub(crate) last_upload_tokens: Secret,
    config: Config,
    stored: Snapshot,
    log: Vec<String>,
}

impl Bench {
    /// A registered node of 1000 MB and 4 vcores.
    pub(crate) fn new() -> Self {
        Self::with(|_| {})
    }

    pub(crate) fn with(change: impl FnOnce(&mut Config)) -> Self {
        let mut bench = Self::unregistered(change);
        bench.welcome(RM);
        bench
    }

    pub(crate) fn unregistered(change: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config {
            id: NodeId::new("node", 1),
            http_port: 2,
            capacity: Resource::new(1000, 4),
            opportunistic_queue_length: 2,
            cache_target_bytes: 1 << 30,
            downloads_per_application: 2,
            diagnostics_limit_bytes: 1000,
            gpus: None,
            sigkill_delay: Duration::ZERO,
            retry_minimum_interval: Duration::from_secs(1),
            delete_delay: Some(Duration::ZERO),
            log_retention: Duration::from_secs(3600),
            aggregation: None,
            aux_services: Vec::new(),
            recovers: true,
        };
        change(&mut config);
        let now = Now { wall: Timestamp(1_000_000), steady: Timestamp(0) };
        let (last_plan, last_upload_tokens, stored, log) = Default::default();
        let node = Node::new(config.clone(), now);
        Self { node, now, prepares: true, last_plan, last_upload_tokens, config, stored, log }
    }

    /// Puts a new node on what this one has stored, and forgets the effects so far.
    pub(crate) fn restart(&mut self) -> &mut Self {
        self.restart_with(Continuity::Whole, |_| {})
    }

    pub(crate) fn restart_with(
        &mut self,
        continuity: Continuity,
        change: fn(&mut Config),
    ) -> &mut Self {
        self.forget_effects();
        change(&mut self.config);
        self.restore(continuity);
        self.settle()
    }

    pub(crate) fn restore(&mut self, continuity: Continuity) {
        self.now.steady = Timestamp(0);
        self.node = Node::restore(self.config.clone(), self.stored.clone(), continuity, self.now);
    }

    /// Registers, and has a heartbeat answered.
    pub(crate) fn rejoin(&mut self) -> &mut Self {
        self.welcome(RM);
        self.order(NodeOrders::default())
    }

    /// Keeps the records, and checks that with the earlier ones they come to the node's whole state.
    pub(crate) fn take_effects(&mut self) -> Vec<Effect> {
        let mut effects = self.node.take_effects();
        if let Some(Effect::Store(records)) = effects.first_mut() {
            records.drain(..).for_each(|record| self.stored.apply(record));
            effects.remove(0);
        }
        let mut whole = Snapshot::default();
        self.node.records().filter(|_| self.config.recovers).for_each(|record| whole.apply(record));
        assert_eq!(self.stored, whole);
        effects
    }

    pub(crate) fn welcome(&mut self, rm_identifier: i64) {
        let (container_key, node_key) = (key(1), key(1));
        let welcome = NodeWelcome { container_key, node_key, rm_identifier, ..Default::default() };
        self.node.handle_welcome(welcome);
    }

    pub(crate) fn caller(&self, number: i64) -> NodeTokenIdentifier {
        let (attempt, node) = (id(number).attempt, NodeId::new("node", 1));
        NodeTokenIdentifier { attempt, node, user: "alice".to_owned(), key_id: 1 }
    }

    pub(crate) fn grant(&self, number: i64, memory_mb: i64) -> ContainerTokenIdentifier {
        ContainerTokenIdentifier {
            container: id(number),
            node: NodeId::new("node", 1),
            user: "alice".to_owned(),
            resource: Resource::new(memory_mb, 1),
            expires: self.now.wall + Duration::from_secs(600),
            rm_identifier: RM,
            ..Default::default()
        }
    }

    pub(crate) fn try_start(
        &mut self,
        grant: ContainerTokenIdentifier,
        launch: LaunchContext,
    ) -> Result<(), Refusal> {
        let caller = NodeTokenIdentifier { attempt: grant.container.attempt, ..self.caller(0) };
        let started = self.node.start(&caller, grant, launch);
        self.settle();
        started
    }

    pub(crate) fn start(&mut self, number: i64, launch: LaunchContext) -> &mut Self {
        self.try_start(self.grant(number, 100), launch).unwrap();
        self
    }

    pub(crate) fn stop(&mut self, number: i64) -> &mut Self {
        self.node.stop(id(number).attempt, id(number)).unwrap();
        self.settle()
    }

    pub(crate) fn end(&mut self, number: i64, code: i32, cause: ProcessEndCause) -> &mut Self {
        self.node.handle_exit(id(number), &ProcessEnd::new(code, cause));
        self.settle()
    }

    pub(crate) fn exit(&mut self, number: i64, code: i32) -> &mut Self {
        self.end(number, code, ProcessEndCause::Finished)
    }

    /// The container's processes have given way to a stop.
    pub(crate) fn die(&mut self, number: i64) -> &mut Self {
        self.end(number, 143, ProcessEndCause::Stopped)
    }

    pub(crate) fn deliver(&mut self, file: u64, megabytes: u64) -> &mut Self {
        let copy = Downloaded { path: Path::new("/cache").into(), bytes: megabytes << 20 };
        self.node.handle_downloaded(FileId(file), Ok(copy));
        self.settle()
    }

    pub(crate) fn fail(&mut self, file: u64) -> &mut Self {
        self.node.handle_downloaded(FileId(file), Err("no such file".to_owned()));
        self.settle()
    }

    pub(crate) fn wait(&mut self, seconds: u64) -> &mut Self {
        self.now = self.now + Duration::from_secs(seconds);
        self.node.advance(self.now);
        self.settle()
    }

    /// One heartbeat, answered with `orders`.
    pub(crate) fn order(&mut self, orders: NodeOrders) -> &mut Self {
        self.node.heartbeat(0);
        self.node.handle_orders(orders);
        self.settle()
    }

    pub(crate) fn finish_application(&mut self, number: i32) -> &mut Self {
        let finished_applications = vec![application(number)];
        self.order(NodeOrders { finished_applications, ..Default::default() })
    }

    pub(crate) fn status(&self, number: i64) -> ContainerStatus {
        self.node.status(id(number).attempt, id(number)).unwrap()
    }

    /// The effects since the last look, but for deletions.
    pub(crate) fn effects(&mut self) -> Vec<String> {
        self.settle().log.extract_if(.., |effect| !effect.starts_with("remove")).collect()
    }

    /// The deletions since the last look.
    pub(crate) fn removals(&mut self) -> Vec<String> {
        let removals = self.settle().log.extract_if(.., |effect| effect.starts_with("remove"));
        removals.map(|removal| removal.replace("remove ", "")).collect()
    }

    pub(crate) fn forget_effects(&mut self) -> &mut Self {
        self.settle().log.clear();
        self
    }

    fn settle(&mut self) -> &mut Self {
        while let effects = self.take_effects()
            && !effects.is_empty()
        {
            effects.into_iter().for_each(|effect| self.carry_out(effect));
        }
        self
    }

    fn carry_out(&mut self, effect: Effect) {
        self.log.push(match effect {
            Effect::Prepare(plan) => {
                let id = plan.container;
                self.last_plan = Some(plan);
                if self.prepares {
                    return self.node.handle_prepared(id, Ok(()));
                }
                format!("prepare {}", id.number)
            }
            Effect::Download(download) => {
                format!("download {} as {}", download.source.url.path, download.file.0)
            }
            Effect::CancelDownload(file) => format!("cancel {}", file.0),
            Effect::Run { container, share, .. } if !share.gpus.is_empty() => {
                format!("run {} on {:?}", container.number, share.gpus)
            }
            Effect::Run { container, .. } => format!("run {}", container.number),
            Effect::Resize(id, share) => {
                format!("resize {} to {}", id.number, share.resource.memory_mb)
            }
            Effect::Adopt { container, may_start, .. } => {
                format!("adopt {}{}", if may_start { "or run " } else { "" }, container.number)
            }
            Effect::Store(_) => panic!("records must come before all other effects"),
            Effect::Link { links, .. } => format!("link {}", links[0].name),
            Effect::Stop(id) => format!("stop {}", id.number),
            Effect::Signal(id, signal) => format!("{signal} {}", id.number),
            Effect::Ended(id, status) => format!("{} ended {status}", id.number),
            Effect::Announce(notice) => match notice {
                Notice::ServiceData { service, .. } => format!("data for {service}"),
                Notice::ContainerStarted(facts) => format!("announce {}", facts.id.number),
                Notice::ContainerEnded(id) => format!("announce end of {}", id.number),
                Notice::ApplicationEnded(id) => format!("announce end of app {}", id.number),
            },
            Effect::NoteLogs(_) => "logs: note".to_owned(),
            Effect::Upload(Upload { containers, is_last, bookmark, tokens, .. }) => {
                self.last_upload_tokens = tokens;
                let word = |(id, has_ended): &(ContainerId, bool)| {
                    format!("{}{}", id.number, if *has_ended { " ended" } else { "" })
                };
                let containers = Vec::from_iter(containers.iter().map(word)).join(", ");
                let kind = if is_last { "last" } else { "roll" };
                format!("logs: {kind} [{containers}] {bookmark}").trim_end().to_owned()
            }
            Effect::UploadReported(report) => {
                format!("logs: {} {}", report.status, report.diagnostics).trim_end().to_owned()
            }
            Effect::Increased(id) => format!("{} grew", id.number),
            Effect::Remove(Removal::Work(_, id)) => format!("remove work {}", id.number),
            Effect::Remove(Removal::Application(_, id)) => format!("remove app {}", id.number),
            Effect::Remove(Removal::Logs(id)) => format!("remove logs {}", id.number),
            Effect::Remove(Removal::ContainerLogs(ids)) => {
                format!("remove logs of {:?}", Vec::from_iter(ids.iter().map(|id| id.number)))
            }
            Effect::Remove(Removal::File(_, file)) => format!("remove file {}", file.0),
        });
    }
}
