//! A ResourceManager whose state is in ZooKeeper: a standby, then active for a term, and so on.

use std::sync::Arc;
use std::time::Duration;

use ironwool_access::Refresh;
use ironwool_model::Escaped;
use ironwool_settings::{Address, RmSettings, ZooKeeperSettings};
use ironwool_store::{ArchiveRules, Opened, Standby, ZooKeeperError, ZooKeeperStore};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::daemon::log_warnings;
use crate::ports::ServicePorts;
use crate::seat::Seat;
use crate::term::Term;

pub(crate) struct Succession {
    pub(crate) seat: Arc<Seat>,
    pub(crate) zookeeper: ZooKeeperSettings,
    pub(crate) archive: ArchiveRules,
    pub(crate) web: Address,
    pub(crate) stop: CancellationToken,
}

/// What a term starts from.
struct Victory {
    settings: Arc<RmSettings>,
    opened: Opened<ZooKeeperStore>,
}

impl Succession {
    /// Ends when it is stopped, or with what only an operator can mend.
    pub(crate) async fn run(self) -> Result<(), String> {
        let mut head_start = Duration::ZERO;
        loop {
            let candidacy = async {
                let outcome = self.stand_by(head_start).await;
                if let Err(ZooKeeperError::Passing(why)) = &outcome {
                    self.note_outage(why).await;
                }
                outcome
            };
            match self.stop.run_until_cancelled(candidacy).await {
                Some(Ok(victory)) => head_start = self.lead(victory).await,
                Some(Err(ZooKeeperError::Passing(_))) => {}
                Some(Err(ZooKeeperError::Lasting(why))) => {
                    return Err(format!("ZooKeeper at {}: {why}", self.zookeeper.servers));
                }
                None => return Ok(()),
            }
        }
    }

    /// Follows the state until it wins the election, in which the others get a head start.
    async fn stand_by(&self, head_start: Duration) -> Result<Victory, ZooKeeperError> {
        let mut standby = self.connect().await?;
        let mut should_lead = self.seat.should_lead.subscribe();
        let mut not_before = Instant::now() + head_start;
        loop {
            let rival = standby.follow().await?;
            self.note_rival(rival.as_deref());
            let is_willing = *should_lead.borrow_and_update() || self.seat.is_automatic();
            if rival.is_some() {
                not_before = Instant::now();
                self.review_obstacle();
            } else if is_willing && Instant::now() >= not_before {
                match self.current_settings() {
                    Ok(settings) if standby.try_to_win().await? => {
                        tracing::info!(target: "failover", "won the election");
                        return Ok(Victory { settings, opened: standby.lead(self.archive).await? });
                    }
                    Ok(_) => {}
                    Err(why) => {
                        self.note_obstacle(why);
                        not_before = Instant::now() + self.zookeeper.retry_interval;
                    }
                }
            }
            tokio::select! {
                () = standby.rest() => {}
                _ = should_lead.changed() => {}
            }
        }
    }

    async fn connect(&self) -> Result<Standby, ZooKeeperError> {
        let mut retries_left = self.zookeeper.retries;
        loop {
            match Standby::connect(&self.zookeeper, self.seat.settings.failover.as_ref()).await {
                Err(ZooKeeperError::Passing(why)) if retries_left == 0 => {
                    return Err(ZooKeeperError::Lasting(format!(
                        "{why}; see hadoop.zk.num-retries"
                    )));
                }
                Err(ZooKeeperError::Passing(why)) => self.note_outage(&why).await,
                outcome => {
                    let is_reached = outcome.is_ok();
                    self.seat.view.send_modify(|view| view.reaches_zookeeper = is_reached);
                    return outcome;
                }
            }
            retries_left -= 1;
        }
    }

    /// The last leader's queues may have been refreshed since this one started. With older ones, it
    /// would kill the applications of the queues that it lacks.
    fn current_settings(&self) -> Result<Arc<RmSettings>, String> {
        self.seat.settings.with_fresh_queues().map(Arc::new).map_err(|why| why.to_string())
    }

    /// Serves for one term, and gives the head start that the others get in the next election.
    async fn lead(&self, Victory { settings, opened }: Victory) -> Duration {
        log_warnings(&opened.warnings);
        // The last leader's lists may have been refreshed, too.
        Refresh::ALL.into_iter().for_each(|part| self.seat.gate.refresh(part, &settings.access));
        let store = Arc::new(opened.store);
        let started = ServicePorts::bind(&settings).await.and_then(|ports| {
            Term::start(settings, &self.seat, (store.clone(), opened.snapshot), ports, &self.web)
        });
        let head_start = match started {
            Ok(term) => self.serve(term, &store).await,
            Err(why) => {
                self.note_obstacle(why.to_string());
                self.zookeeper.session_timeout
            }
        };
        store.resign().await;
        self.seat.leave();
        head_start
    }

    async fn serve(&self, term: Term, store: &ZooKeeperStore) -> Duration {
        let seat = &self.seat;
        if seat.is_automatic() {
            seat.should_lead.send_replace(true);
        }
        let mut should_lead = seat.should_lead.subscribe();
        seat.take(&term.desk);
        tracing::info!(target: "failover", "is active");
        let failure = tokio::select! {
            biased;
            Some(why) = store.deposed() => Some(why),
            why = term.halted() => Some(why),
            () = self.stop.cancelled() => None,
            _ = should_lead.wait_for(|should| !should) => None,
        };
        term.end().await;
        match failure {
            Some(why) => {
                tracing::error!(target: "failover", "steps down: {}", Escaped(&why));
                // An operator may have made another one active meanwhile.
                seat.should_lead.send_replace(false);
                self.zookeeper.retry_interval
            }
            None => {
                tracing::info!(target: "failover", "steps down, as it was told to");
                if seat.is_automatic() { self.zookeeper.session_timeout } else { Duration::ZERO }
            }
        }
    }

    fn note_rival(&self, rival: Option<&str>) {
        if self.seat.view.borrow().rival.as_deref() == rival {
            return;
        }
        self.seat.view.send_modify(|view| view.rival = rival.map(str::to_owned));
        if let Some(rival) = rival {
            let name = if rival.is_empty() { "another session" } else { rival };
            tracing::info!(target: "failover", "is a standby: {} holds the lock", Escaped(name));
        }
    }

    fn note_obstacle(&self, why: String) {
        if self.seat.view.borrow().obstacle.as_ref() != Some(&why) {
            tracing::error!(target: "failover", "cannot become active: {}", Escaped(&why));
            self.seat.view.send_modify(|view| view.obstacle = Some(why));
        }
    }

    /// While another leads, there is no next try that would show an obstacle to be gone.
    fn review_obstacle(&self) {
        let has_one = self.seat.view.borrow().obstacle.is_some();
        if has_one && self.current_settings().is_ok() {
            self.seat.view.send_modify(|view| view.obstacle = None);
        }
    }

    /// Also waits until the next try is due.
    async fn note_outage(&self, why: &str) {
        tracing::warn!(target: "failover", "ZooKeeper at {}: {}", self.zookeeper.servers, Escaped(why));
        self.seat.view.send_modify(|view| (view.reaches_zookeeper, view.rival) = (false, None));
        sleep(self.zookeeper.retry_interval).await;
    }
}
