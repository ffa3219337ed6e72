//! A cluster that is kept 95% full. One application after another, chosen at random, asks for up to
//! ten containers of one size, and containers chosen at random end to make up for them.

use std::collections::BTreeMap;

use ironwool_model::*;
use ironwool_scheduler::{AllocationKey, AppKey, Grant, NodeStatus, Scheduler};

const GB: i64 = 1024;
const NODE: Resource = Resource::new(64 * GB, 32);
const FULLNESS: f64 = 0.95;
/// Memory in GB, and vcores.
const SIZES: [(i64, i64); 8] = [(1, 1), (2, 1), (2, 2), (3, 1), (4, 1), (4, 2), (6, 4), (8, 2)];
const LARGEST_ASK: usize = 10;
const USERS_PER_LEAF: usize = 10;
/// A user in every leaf who is over the user limit with a single container.
const OVER_LIMIT: &str = "over-limit";
/// A user who may run one application.
const ONE_AT_A_TIME: &str = "one-at-a-time";
/// A leaf whose maximum is one container.
const TINY: &str = "tiny";

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) nodes: usize,
    /// How many children the root has, each of those, and each of theirs.
    pub(crate) fan_out: [usize; 3],
    pub(crate) applications: usize,
    /// How many more wait for ever, behind the user limit, the masters' share, a limit on running
    /// applications and a queue's maximum.
    pub(crate) blocked: usize,
}

impl Shape {
    pub(crate) fn leaves(&self) -> usize {
        self.fan_out.iter().product()
    }
}

pub(crate) struct Load {
    scheduler: Scheduler,
    applications: Vec<AppKey>,
    blocked: Vec<AppKey>,
    /// The containers that may end, with their memory. Masters do not.
    running: Vec<(AllocationKey, i64)>,
    grants: Vec<Grant>,
    used_mb: i64,
    target_mb: i64,
    submitted: i32,
    /// Asks so far. A hundred come in each millisecond.
    asks: i64,
    random: u64,
}

impl Load {
    pub(crate) fn new(shape: Shape) -> Self {
        let mut load = Self {
            scheduler: Scheduler::new(rules(), tree(&shape.fan_out)),
            applications: Vec::new(),
            blocked: Vec::new(),
            running: Vec::new(),
            grants: Vec::new(),
            used_mb: 0,
            target_mb: (shape.nodes as f64 * NODE.memory_mb as f64 * FULLNESS) as i64,
            submitted: 0,
            asks: 0,
            random: 0x9e37_79b9_7f4a_7c15,
        };
        for number in 0..shape.nodes {
            let id = NodeId { host: format!("host{number}").into(), port: 8041 };
            let node = load.scheduler.add_node(id, &format!("/rack{}", number / 40), &NODE);
            load.scheduler.set_node_status(node, NodeStatus::Ready);
        }
        let leaves = shape.leaves();
        for number in 0..shape.applications {
            let user = format!("user{}", number / leaves % USERS_PER_LEAF);
            let app = load.submit(&user, &format!("leaf{}", number % leaves));
            load.ask_for_master(app);
            load.applications.push(app);
        }
        load.block(&shape);
        // Enough to fill the cluster, and to replace most of what filled it.
        load.run(40 * shape.nodes);
        load
    }

    fn block(&mut self, shape: &Shape) {
        for number in 0..shape.blocked {
            let leaf = format!("leaf{}", number / 4 % shape.leaves());
            let (user, leaf, is_master) = match number % 4 {
                0 => (OVER_LIMIT, leaf.as_str(), false),
                1 => (OVER_LIMIT, leaf.as_str(), true),
                2 => (ONE_AT_A_TIME, leaf.as_str(), true),
                _ => ("user0", TINY, false),
            };
            if number == 2 {
                self.submit(ONE_AT_A_TIME, leaf);
            }
            let app = self.submit(user, leaf);
            if is_master {
                self.ask_for_master(app);
            } else {
                self.ask(app, number / 4 % SIZES.len(), LARGEST_ASK);
            }
            self.blocked.push(app);
        }
        // What they were granted before their limits bound never ends.
        self.running.clear();
    }

    fn submit(&mut self, user: &str, leaf: &str) -> AppKey {
        self.submitted += 1;
        let id = ApplicationId { cluster_timestamp: 1, number: self.submitted };
        let leaf = self.scheduler.find_leaf(leaf).expect("the leaf is in the tree");
        self.scheduler.add_application(id, user, leaf, 0).expect("no limit refuses it")
    }

    fn ask_for_master(&mut self, app: AppKey) {
        let row = ResourceRequest::anywhere(Resource::new(GB, 1), 1);
        self.scheduler.ask_for_master(app, &[row], &[]).expect("the request is valid");
        self.pass();
    }

    fn ask(&mut self, app: AppKey, size: usize, count: usize) -> usize {
        let resource = Resource::new(SIZES[size].0 * GB, SIZES[size].1);
        let row = ResourceRequest {
            priority: size as i32,
            ..ResourceRequest::anywhere(resource, count as i32)
        };
        self.scheduler.update_asks(app, &[row]).expect("the request is valid");
        self.pass()
    }

    /// Goes on until at least so many grants are made, and says how many were.
    pub(crate) fn run(&mut self, grants: usize) -> usize {
        let mut granted = 0;
        while granted < grants {
            self.asks += 1;
            let [app, size, count] =
                [self.applications.len(), SIZES.len(), LARGEST_ASK].map(|bound| self.below(bound));
            granted += self.ask(self.applications[app], size, count + 1);
            while self.used_mb > self.target_mb {
                let ended = self.below(self.running.len());
                let (key, memory_mb) = self.running.swap_remove(ended);
                self.scheduler.release(key);
                self.used_mb -= memory_mb;
            }
            granted += self.pass();
        }
        granted
    }

    /// The ResourceManager runs one after each call.
    fn pass(&mut self) -> usize {
        self.scheduler.schedule(Timestamp(self.asks / 100), &mut self.grants);
        let granted = self.grants.len();
        for grant in self.grants.drain(..) {
            self.scheduler.grants_delivered(grant.app);
            self.used_mb += grant.resource.memory_mb;
            self.running
                .extend((!grant.is_master).then_some((grant.key, grant.resource.memory_mb)));
        }
        granted
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        (self.random % bound as u64) as usize
    }

    /// How many of the applications that are meant to be blocked do wait.
    pub(crate) fn blocked(&self) -> usize {
        self.blocked.iter().filter(|app| self.scheduler.wait_reason(**app).is_some()).count()
    }

    /// The share of the memory that is in use, and by how many containers.
    pub(crate) fn state(&self) -> (f64, i64) {
        let usage = self.scheduler.cluster_usage();
        (usage.allocated.memory_mb as f64 / usage.capacity.memory_mb as f64, usage.containers)
    }
}

fn rules() -> SchedulingRules {
    SchedulingRules {
        accounting: Accounting::Dominant,
        maximum_applications: u32::MAX,
        maximum_running_by_user: BTreeMap::from([(ONE_AT_A_TIME.to_owned(), 1)]),
        ..SchedulingRules::default()
    }
}

fn tree(fan_out: &[usize]) -> QueueDefinition {
    let mut children = level(fan_out, &mut 0);
    children.push(QueueDefinition {
        maximum_capacity: Capacity::absolute(&Resource::new(GB, 1), Portion::Share(1.0)),
        maximum_applications: Some(u32::MAX),
        ..QueueDefinition::leaf(TINY, 0.0)
    });
    QueueDefinition::root(children)
}

/// Siblings have equal shares, and each may take one and a half times its own. A user may take a
/// quarter of its leaf's guarantee, which binds now and then.
fn level(fan_out: &[usize], leaves: &mut usize) -> Vec<QueueDefinition> {
    let Some((&width, below)) = fan_out.split_first() else { return Vec::new() };
    let share = 1.0 / width as f64;
    let queue = |number| {
        let name =
            if below.is_empty() { format!("leaf{leaves}") } else { format!("group{number}") };
        *leaves += usize::from(below.is_empty());
        QueueDefinition {
            maximum_capacity: (1.5 * share).into(),
            user_limit_factor: Some(0.25),
            minimum_user_share: 0.2,
            user_weights: BTreeMap::from([(OVER_LIMIT.to_owned(), 0.0)]),
            masters_share: 0.5,
            children: level(below, leaves),
            ..QueueDefinition::leaf(name, share)
        }
    };
    (0..width).map(queue).collect()
}
