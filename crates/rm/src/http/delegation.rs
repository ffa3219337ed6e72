//! Delegation tokens over REST: the requests that get, renew and cancel them, and their check.

use std::fmt;
use std::pin::Pin;
use std::sync::{PoisonError, RwLock};

use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use ironwool_model::{RefusalKind, Rule, Token};
use ironwool_web::{
    About, Authentication, Caller, DelegationTokens, Document, JsonBody, JsonReply, Table, WebError,
};
use ironwool_wire::{from_rpc_token, to_rpc_token};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::State;
use crate::desk::Desk;
use crate::event_loop::CoreHandle;
use crate::own_tokens::{Petitioner, genuine};

const ROOT: &str = "delegation-token";
const HEADER: &str = "Hadoop-YARN-RM-Delegation-Token";

/// A request for a token.
#[derive(Deserialize, JsonSchema)]
struct TokenRequest {
    /// Who may renew it.
    renewer: Option<String>,
}

/// A new token. A renewal gives only its expiry.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct TokenInfo {
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    renewer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    expiration_time: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_validity: Option<i64>,
}

pub(super) fn routes() -> Table<Desk> {
    let info = || Document::bare::<TokenInfo>(ROOT);
    Table::new()
        .post("/delegation-token", Rule::Submit, issue)
        .about(
            About::new("Issues a token").takes(Document::bare::<TokenRequest>(ROOT)).gives(info()),
        )
        .post("/delegation-token/expiration", Rule::Modify, renew)
        .about(About::new("Renews the token in Hadoop-YARN-RM-Delegation-Token").gives(info()))
        .delete("/delegation-token", Rule::Modify, cancel)
        .about(About::new("Cancels the token in Hadoop-YARN-RM-Delegation-Token"))
}

async fn issue(
    desk: State,
    caller: Caller,
    body: Result<JsonBody<TokenRequest>, WebError>,
) -> Result<Response, WebError> {
    let (caller, renewer) = (petitioner(caller)?, body?.value.renewer);
    let (token, terms) = desk.issue_token(caller, renewer.as_deref().unwrap_or_default()).await?;
    let expiry = terms.maximum_expiry.min(terms.issued + desk.settings.delegation.renew_interval);
    let info = TokenInfo {
        token: Some(to_rpc_token(&token).to_url_string()),
        renewer,
        owner: Some(terms.owner),
        kind: Some(token.kind),
        expiration_time: expiry.0,
        max_validity: Some(terms.maximum_expiry.0),
    };
    Ok(JsonReply(info).in_xml(ROOT))
}

async fn renew(desk: State, caller: Caller, headers: HeaderMap) -> Result<Response, WebError> {
    let expiry = desk.renew_token(petitioner(caller)?, &token_in(&headers)?).await?;
    Ok(JsonReply(TokenInfo { expiration_time: expiry.0, ..TokenInfo::default() }).in_xml(ROOT))
}

async fn cancel(desk: State, caller: Caller, headers: HeaderMap) -> Result<(), WebError> {
    Ok(desk.cancel_token(petitioner(caller)?, &token_in(&headers)?).await?)
}

/// As in Apache, these requests need a ticket even where the cluster has no Kerberos.
fn petitioner(caller: Caller) -> Result<Petitioner, WebError> {
    if !matches!(caller.authentication, Authentication::Kerberos { .. }) {
        return Err(WebError::forbidden(
            "Delegation tokens are handled only for a Kerberos ticket",
        ));
    }
    let Caller { user, real_user, address, .. } = caller;
    Ok(Petitioner { user, real_user, address: address.ip(), has_ticket: true })
}

fn token_in(headers: &HeaderMap) -> Result<Token, WebError> {
    let text = headers.get(HEADER).and_then(|value| value.to_str().ok());
    let missing = || WebError::bad_request(format!("The header {HEADER} must hold the token"));
    decode(text.ok_or_else(missing)?).map_err(WebError::bad_request)
}

fn decode(text: &str) -> Result<Token, String> {
    let token = ironwool_hadoop_rpc::Token::from_url_string(text);
    Ok(from_rpc_token(&token.map_err(|why| format!("Not a delegation token: {why}"))?))
}

/// Checks the tokens that authenticate requests, while this ResourceManager is active.
#[derive(Default)]
pub(super) struct Verifier(RwLock<Option<CoreHandle>>);

impl Verifier {
    pub(super) fn ask(&self, core: Option<CoreHandle>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = core;
    }
}

impl DelegationTokens for Verifier {
    fn owner<'a>(
        &'a self,
        token: &'a str,
    ) -> Pin<Box<dyn Future<Output = Result<String, WebError>> + Send + 'a>> {
        let core = self.0.read().unwrap_or_else(PoisonError::into_inner).clone();
        Box::pin(async move {
            let standby = "This ResourceManager is a standby, and cannot check a delegation token";
            let core =
                core.ok_or(WebError::with_status(StatusCode::SERVICE_UNAVAILABLE, standby))?;
            match genuine(&core, &decode(token).map_err(WebError::forbidden)?).await {
                Ok(terms) => Ok(terms.owner),
                Err(why) if why.kind == RefusalKind::InvalidToken => Err(WebError::forbidden(why)),
                Err(why) => Err(why.into()),
            }
        })
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Verifier")
    }
}
