//! Turns a configuration into RPC clients with their timeouts and retries.

use std::time::Duration;

use ironwool_hadoop_rpc::{CallError, Client, ClientBuilder, RetryPolicy, ServerPrincipal, class};
use ironwool_model::{AttemptId, NodeId, Token};
use ironwool_settings::{Address, Retry, RmAddresses};
use ironwool_wire::to_rpc_token;

use crate::{Config, Error};

/// How much longer than a long poll's own timeout we wait for its answer.
pub(crate) const LONG_POLL_GRACE: Duration = Duration::from_secs(30);
/// Where the site sets no limit. A call is then sent again, or fails.
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// However short the patience, a busy daemon gets this long to connect, and to answer.
const SHORTEST_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const SHORTEST_CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn to_resource_manager(config: &Config) -> Client {
    let builder = to_active(config, &config.user, |addresses| &addresses.client);
    match &config.delegation_token {
        Some(token) => builder.token(to_rpc_token(token)).build(),
        None => builder.build(),
    }
}

pub(crate) fn to_scheduler(config: &Config, token: &Token) -> Client {
    let mut config = config.clone();
    config.settings.rpc = config.settings.rpc.for_heartbeats();
    let builder = to_active(&config, &config.user, |addresses| &addresses.scheduler);
    builder.token(to_rpc_token(token)).build()
}

pub(crate) fn to_admin_port(config: &Config) -> Client {
    to_active(config, &config.user, |addresses| &addresses.admin).build()
}

/// Only one try: the history server is a second source, and often not running.
pub(crate) fn to_history_server(config: &Config) -> Option<Client> {
    let address = config.settings.history_server.as_ref()?.to_string();
    let principal = ServerPrincipal {
        setting: Some("yarn.timeline-service.principal".to_owned()),
        name: config.settings.security.timeline_server.clone(),
        pattern: None,
    };
    Some(builder(config, [address], &config.user).server_principal(principal).build())
}

/// To one ResourceManager. It neither tries again nor fails over.
pub(crate) fn only_once(config: &Config, address: &Address) -> Client {
    builder(config, [address.to_string()], &config.user)
        .server_principal(resource_manager(config))
        .build()
}

pub(crate) fn to_node(config: &Config, node: &NodeId, attempt: AttemptId, token: &Token) -> Client {
    let builder = builder(config, [node.to_string()], &attempt.to_string());
    builder.token(to_rpc_token(token)).retry(node_retry(config)).build()
}

pub(crate) fn node_retry(config: &Config) -> RetryPolicy {
    policy(&config.settings.node_connect, config.patience)
}

/// With service authorization on, Apache turns down a protocol that its policy does not list.
pub(crate) fn peer_lacks_protocol(error: &CallError) -> bool {
    [class::NO_SUCH_PROTOCOL, class::NO_SUCH_METHOD, class::AUTHORIZATION]
        .iter()
        .any(|one| error.is(one))
}

fn to_active(config: &Config, user: &str, port: fn(&RmAddresses) -> &Address) -> ClientBuilder {
    let settings = &config.settings;
    let addresses =
        Vec::from_iter(settings.resource_managers.iter().map(|rm| port(rm).to_string()));
    let mut retry = settings.connect.clone();
    if let Ok(count @ 2..) = u32::try_from(addresses.len()) {
        retry.interval = settings.failover.sleep_base.min(settings.failover.sleep_max);
        if let Some(attempts) = settings.failover.max_attempts {
            // One pause follows each round of all the addresses.
            retry.max_wait = Some(retry.interval.saturating_mul(attempts / count));
            retry.stated = true;
        }
    }
    let builder = builder(config, addresses, user).server_principal(resource_manager(config));
    builder.retry(policy(&retry, config.patience))
}

fn resource_manager(config: &Config) -> ServerPrincipal {
    let security = &config.settings.security;
    ServerPrincipal {
        setting: Some("yarn.resourcemanager.principal".to_owned()),
        name: security.resource_manager.principal.clone(),
        pattern: security.resource_manager_pattern.clone(),
    }
}

fn policy(retry: &Retry, patience: Option<Duration>) -> RetryPolicy {
    match patience.filter(|_| !retry.stated) {
        Some(total) => RetryPolicy { total, interval: retry.interval.min(total / 4) },
        None => {
            RetryPolicy { total: retry.max_wait.unwrap_or(Duration::MAX), interval: retry.interval }
        }
    }
}

pub(crate) fn builder(
    config: &Config,
    addresses: impl IntoIterator<Item = String>,
    user: &str,
) -> ClientBuilder {
    let rpc = &config.settings.rpc;
    let patience = config.patience.unwrap_or(Duration::MAX);
    let call_timeout = CALL_TIMEOUT.min(patience.max(SHORTEST_CALL_TIMEOUT));
    let builder = Client::builder(addresses, user)
        .security(config.identity.security(&config.settings.security))
        .connect_timeout(rpc.connect_timeout.min(patience.max(SHORTEST_CONNECT_TIMEOUT)))
        .call_timeout(rpc.call_timeout.unwrap_or(call_timeout))
        .idle_timeout(rpc.idle_timeout);
    let builder = config.real_user().into_iter().fold(builder, ClientBuilder::real_user);
    match config.on_retry.clone() {
        Some(notify) => {
            builder.on_retry(move |retry| notify(&Error::of_call(retry.error.clone()), retry.delay))
        }
        None => builder,
    }
}
