//! Runs the core's errands to the issuers of applications' tokens.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use ironwool_delegation::{Issuers, Kind, hdfs_authority};
use ironwool_hadoop_rpc::Credentials;
use ironwool_model::{ApplicationId, Escaped, Submission, Token};
use ironwool_rm_core::{Chore, Errand, ErrandOutcome, JobToken, RenewalRules};
use ironwool_settings::{RenewerSettings, RmSettings};
use ironwool_wire::{from_rpc_token, to_rpc_token};
use tokio::sync::Semaphore;

use crate::event_loop::CoreHandle;
use crate::launch::credentials;
use crate::own_tokens;

/// Jobs name the servers that are called. So each user has lanes of its own, and one that hangs
/// takes up few of them.
const CALLS_PER_USER: usize = 64;
const CALLS_PER_SERVICE: usize = 8;
/// Waiting for a lane and trying several servers may take this many of the site's timeouts.
const TIMEOUTS_PER_ERRAND: u32 = 3;
const MAX_TOKENS_PER_APPLICATION: usize = 256;
const MAX_SERVICE_BYTES: usize = 4096;

type Lane = (String, Option<String>);

pub(crate) struct Renewer {
    core: CoreHandle,
    issuers: Issuers,
    /// Who we are to the issuers, and so the renewer of the tokens that we obtain.
    principal: String,
    default_hdfs: Option<String>,
    patience: Duration,
    lanes: Mutex<HashMap<Lane, Weak<Semaphore>>>,
}

/// As in Apache, tokens are looked after only under Kerberos.
pub(crate) fn rules(settings: &RmSettings) -> Option<RenewalRules> {
    let renewer = &settings.renewer;
    settings.security.kerberos.then(|| RenewalRules {
        read: |context| {
            let credentials = credentials(context).unwrap_or_default();
            credentials.tokens().filter_map(|(_, token)| job_token(token)).collect()
        },
        successor_margin: renewer.successor_margin,
        supplies_missing: default_hdfs(renewer).is_some(),
        always_cancel: renewer.always_cancel,
        retry_interval: renewer.retry_interval,
        max_retries: renewer.max_retries,
    })
}

/// Refuses a master's credentials if they cannot be read, or would cost too much to look after.
pub(crate) fn check(submission: &Submission) -> Result<(), String> {
    let credentials = credentials(&submission.master)?;
    let known = || credentials.tokens().filter(|(_, token)| Kind::of(token).is_some());
    if known().count() > MAX_TOKENS_PER_APPLICATION {
        return Err(format!("A master may bring {MAX_TOKENS_PER_APPLICATION} delegation tokens"));
    } else if known().any(|(_, token)| token.service.len() > MAX_SERVICE_BYTES) {
        return Err(format!("A delegation token's service may have {MAX_SERVICE_BYTES} bytes"));
    }
    report_unrenewed(submission.id.unwrap_or_default(), &credentials);
    Ok(())
}

/// Names the kinds of token in an application that nobody will renew.
fn report_unrenewed(id: ApplicationId, credentials: &Credentials) {
    let others = credentials.tokens().filter(|(_, token)| job_token(token).is_none());
    let kinds = others.map(|(_, token)| format!("{:.64}", token.kind));
    let kinds = Vec::from_iter(kinds.take(8)).join(", ");
    if !kinds.is_empty() {
        tracing::info!(target: "tokens", "{id} has tokens that are not renewed: {}", Escaped(&kinds));
    }
}

fn job_token(token: &ironwool_hadoop_rpc::Token) -> Option<JobToken> {
    let kind = Kind::of(token)?;
    let terms = kind.terms(&token.identifier)?;
    Some(JobToken {
        token: from_rpc_token(token),
        is_hdfs: kind == Kind::Hdfs,
        is_renewable: !terms.renewer.is_empty(),
        maximum_expiry: terms.maximum_expiry,
    })
}

fn default_hdfs(settings: &RenewerSettings) -> Option<String> {
    hdfs_authority("/", &settings.issuers.default_file_system)
}

impl Renewer {
    pub(crate) fn new(
        core: CoreHandle,
        settings: &RenewerSettings,
        issuers: Issuers,
        principal: String,
    ) -> Arc<Self> {
        Arc::new(Self {
            core,
            issuers,
            principal,
            default_hdfs: default_hdfs(settings),
            patience: settings.timeout.saturating_mul(TIMEOUTS_PER_ERRAND),
            lanes: Mutex::default(),
        })
    }

    pub(crate) async fn run(self: Arc<Self>, errand: Errand) {
        let service = match &errand.chore {
            Chore::Renew(token) | Chore::Cancel(token) => token.service.clone(),
            Chore::Obtain(service) => service.clone().unwrap_or_default(),
        };
        let in_turn = async {
            let of_service = self.lane(&errand.user, Some(service.clone()), CALLS_PER_SERVICE);
            let of_user = self.lane(&errand.user, None, CALLS_PER_USER);
            let _turn = (of_service.acquire().await, of_user.acquire().await);
            self.call(&errand).await.unwrap_or_else(|error| match error.is_refusal() {
                true => ErrandOutcome::Refused(error.to_string()),
                false => ErrandOutcome::Failed(error.to_string()),
            })
        };
        let outcome = tokio::time::timeout(self.patience, in_turn).await.unwrap_or_else(|_| {
            let service = Escaped(&service);
            ErrandOutcome::Failed(format!("{service} gave no answer in {:?}", self.patience))
        });
        log(&errand, &outcome);
        let ticket = errand.ticket;
        let _unless_stopping = self.core.ask(move |it| it.errand_done(ticket, outcome)).await;
    }

    async fn call(&self, errand: &Errand) -> Result<ErrandOutcome, ironwool_delegation::Error> {
        if let Some(outcome) = self.call_ourselves(&errand.chore).await {
            return Ok(outcome);
        }
        let issuers = self.issuers.with_tokens_conf(&errand.submission.master.tokens_conf)?;
        Ok(match &errand.chore {
            Chore::Renew(token) => {
                ErrandOutcome::Renewed(issuers.renew(&to_rpc_token(token)).await?)
            }
            Chore::Cancel(token) => {
                issuers.cancel(&to_rpc_token(token)).await?;
                ErrandOutcome::Cancelled
            }
            Chore::Obtain(service) => {
                let service = match service {
                    Some(service) => service.clone(),
                    None => {
                        issuers.hdfs_service(self.default_hdfs.as_deref().unwrap_or("")).await?
                    }
                };
                let token =
                    issuers.acting_for(&errand.user).hdfs_token(&service, &self.principal).await?;
                let none = || ErrandOutcome::Refused(format!("{service} issues no tokens"));
                token.as_ref().and_then(job_token).map_or_else(none, ErrandOutcome::Obtained)
            }
        })
    }

    /// `None` unless the token is one of our own. As in Apache, any renewer that it names will do.
    async fn call_ourselves(&self, chore: &Chore) -> Option<ErrandOutcome> {
        let (Chore::Renew(token) | Chore::Cancel(token)) = chore else { return None };
        if token.kind != Kind::ResourceManager.name() {
            return None;
        }
        let refused = |why| ErrandOutcome::Refused(format!("its {} is refused: {why}", token.kind));
        let identifier = match own_tokens::genuine(&self.core, token).await {
            Ok(identifier) => identifier,
            // One that names a service may be another cluster's.
            Err(why) => return token.service.is_empty().then(|| refused(why)),
        };
        let (renewer, is_renewal) = (identifier.renewer.clone(), matches!(chore, Chore::Renew(_)));
        let done = self.core.call(move |cluster| match is_renewal {
            true => {
                cluster.renew_delegation_token(&renewer, identifier).map(ErrandOutcome::Renewed)
            }
            false => {
                cluster.cancel_delegation_token(&renewer, &identifier)?;
                Ok(ErrandOutcome::Cancelled)
            }
        });
        Some(done.await.unwrap_or_else(refused))
    }

    fn lane(&self, user: &str, service: Option<String>, width: usize) -> Arc<Semaphore> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (user.to_owned(), service);
        lanes.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            lanes.retain(|_, lane| lane.strong_count() > 0);
            let lane = Arc::new(Semaphore::new(width));
            lanes.insert(key, Arc::downgrade(&lane));
            lane
        })
    }
}

fn log(Errand { application, chore, .. }: &Errand, outcome: &ErrandOutcome) {
    let done = |verb: &str, Token { kind, service, .. }: &Token| {
        tracing::info!(target: "tokens", "{verb} the {kind} of {application} for {}", Escaped(service));
    };
    match (chore, outcome) {
        (_, ErrandOutcome::Failed(why) | ErrandOutcome::Refused(why)) => {
            tracing::warn!(target: "tokens", "for {application}: {}", Escaped(why));
        }
        (_, ErrandOutcome::Obtained(job)) => done("obtained", &job.token),
        (Chore::Renew(token), _) => done("renewed", token),
        (Chore::Cancel(token), _) => done("cancelled", token),
        (Chore::Obtain(_), _) => {}
    }
}
