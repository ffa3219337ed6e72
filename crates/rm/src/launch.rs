//! Starts masters, through the same call to their nodes that a master uses for its containers.

use std::sync::Arc;
use std::time::Duration;

use ironwool_access::Account;
use ironwool_hadoop_rpc::{CallError, Client, Credentials, RetryPolicy};
use ironwool_model::{LaunchContext, RefusalKind, Secret, StartRequest};
use ironwool_rm_core::{MasterLaunch, Topic};
use ironwool_settings::RmSettings;
use ironwool_wire::{ContainerClient, MASTER_TOKEN_KIND, refusal_of, to_rpc_token};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::event_loop::CoreHandle;
use crate::signing;

/// Each launch holds a connection.
const MAX_CONCURRENT_LAUNCHES: usize = 512;
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// Between the calls to a node that is restarting.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct MasterLauncher {
    core: CoreHandle,
    settings: Arc<RmSettings>,
    permits: Arc<Semaphore>,
}

impl MasterLauncher {
    pub(crate) fn new(core: CoreHandle, settings: Arc<RmSettings>) -> Self {
        Self { core, settings, permits: Arc::new(Semaphore::new(MAX_CONCURRENT_LAUNCHES)) }
    }

    /// Tries until the node answers, the site's patience ends, or the attempt has no more use for it.
    pub(crate) async fn launch(self, launch: MasterLaunch) {
        let attempt = launch.warrant.attempt;
        let pointless = async {
            let topic = Topic::Application(attempt.application);
            let is_over = move |cluster: &ironwool_rm_core::Cluster| !cluster.is_open(attempt);
            while let Ok(false) = self.core.wait_for(topic.clone(), Duration::MAX, is_over).await {}
        };
        tokio::select! {
            () = pointless => {}
            result = self.start(launch) => {
                let _unless_stopping = self.core.ask(move |cluster| cluster.master_launched(attempt, result)).await;
            }
        }
    }

    async fn start(&self, launch: MasterLaunch) -> Result<(), String> {
        let _permit = self.permits.acquire().await;
        let (node, warrant) = (&launch.container.node, &launch.warrant);
        let request = StartRequest {
            token: signing::container_token(&launch.container, warrant),
            launch: master_context(&launch)?,
        };
        let patience = &self.settings.node_connect;
        let total = patience.max_wait.unwrap_or(self.settings.master_expiry);
        let client = Client::builder([node.to_string()], warrant.attempt.to_string())
            .token(to_rpc_token(&signing::node_token(node, warrant).token))
            .security(Account::without_login(&self.settings.security).client_security())
            .connect_timeout(self.settings.rpc_client.connect_timeout)
            .call_timeout(self.settings.rpc_client.call_timeout.unwrap_or(CALL_TIMEOUT))
            .retry(RetryPolicy { total, interval: patience.interval })
            .build();
        let (client, began) = (ContainerClient::new(client), Instant::now());
        // A node starts a container only once, so a call whose reply is lost can be repeated.
        let mut may_have_started = false;
        let mut started = loop {
            let error = match client.start(vec![request.clone()]).await {
                Ok(started) => break started,
                Err(error) => error,
            };
            let is_lost = matches!(error, CallError::OutcomeUnknown { .. });
            let kind = error.remote().map(|exception| refusal_of(exception).kind);
            if !(is_lost || kind == Some(RefusalKind::NodeNotReady)) || began.elapsed() >= total {
                return Err(error.to_string());
            }
            may_have_started |= is_lost;
            sleep(PAUSE).await;
        };
        let Some((id, refusal)) = started.outcomes.failed.pop() else { return Ok(()) };
        if may_have_started
            && client.statuses(vec![id]).await.is_ok_and(|known| known.failed.is_empty())
        {
            return Ok(());
        }
        Err(format!("{node} refused it: {refusal}"))
    }
}

/// The submitted context, with the variables and the token that every master counts on.
fn master_context(launch: &MasterLaunch) -> Result<LaunchContext, String> {
    let attempt = launch.warrant.attempt;
    let mut context = launch.submission.master.clone();
    let mut tokens = credentials(&context)?;
    tokens.retain_tokens(|_, token| token.kind != MASTER_TOKEN_KIND);
    let token = to_rpc_token(&signing::master_token(attempt, &launch.master_key));
    tokens.add_token(token.service.clone(), token);
    context.tokens = Secret(tokens.to_bytes().into());
    context.environment.extend([
        ("APPLICATION_WEB_PROXY_BASE".to_owned(), format!("/proxy/{}", attempt.application)),
        ("APP_SUBMIT_TIME_ENV".to_owned(), launch.submitted.0.to_string()),
    ]);
    Ok(context)
}

/// The credentials that came with a launch context.
pub(crate) fn credentials(context: &LaunchContext) -> Result<Credentials, String> {
    Credentials::from_optional_bytes(&context.tokens.0)
        .map_err(|why| format!("The master's tokens are not a credentials file: {why}"))
}
