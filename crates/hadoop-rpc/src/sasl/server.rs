//! The server's side of the negotiation.

use std::mem;

use futures_util::future::BoxFuture;

use super::digest::{Challenge, REALM};
use super::{SIMPLE_METHOD, SaslError, TOKEN_MECHANISM, TOKEN_METHOD};
use crate::exception::quoted;
use crate::headers::{SaslMessage, SaslOffer, SaslState};
use crate::{RemoteException, TokenOwner, TokenVerifier};

/// A [`TokenVerifier`] behind a pointer.
pub(crate) trait AnyVerifier: Send + Sync {
    fn verify_boxed<'a>(
        &'a self,
        identifier: &'a [u8],
    ) -> BoxFuture<'a, Result<TokenOwner, RemoteException>>;
}

impl<T: TokenVerifier> AnyVerifier for T {
    fn verify_boxed<'a>(
        &'a self,
        identifier: &'a [u8],
    ) -> BoxFuture<'a, Result<TokenOwner, RemoteException>> {
        Box::pin(self.verify(identifier))
    }
}

/// The ways to authenticate that a port allows.
#[derive(Default)]
pub(crate) struct Methods {
    pub(crate) tokens: Option<Box<dyn AnyVerifier>>,
    pub(crate) simple: bool,
}

impl Methods {
    pub(crate) fn names(&self) -> Vec<&'static str> {
        let tokens = self.tokens.is_some().then_some(TOKEN_METHOD);
        tokens.into_iter().chain(self.simple.then_some(SIMPLE_METHOD)).collect()
    }

    /// The identity of a client that skips SASL.
    pub(crate) fn simple_identity(&self) -> Result<Identity, RemoteException> {
        if self.simple { Ok(Identity::Unproven) } else { Err(self.not_enabled(SIMPLE_METHOD)) }
    }

    /// Operators know this refusal by Apache's words.
    fn not_enabled(&self, method: &str) -> RemoteException {
        let available = self.names().join(", ");
        RemoteException::access_control(format!(
            "{method} authentication is not enabled.  Available:[{available}]"
        ))
    }
}

/// What authentication established.
pub(crate) enum Identity {
    /// The connection context will state a name.
    Unproven,
    Token {
        identifier: Vec<u8>,
        user: String,
        real_user: Option<String>,
    },
}

pub(crate) enum Step {
    /// Send this, and wait for the client.
    Continue(SaslMessage),
    /// Send the message, if there is one. The connection context comes next.
    Done(Identity, Option<SaslMessage>),
}

/// What the server waits for. Each step moves on, so a negotiation has three at most.
#[derive(Default)]
enum Awaiting {
    #[default]
    Opening,
    /// The offers went out, with a challenge that saves a token's holder one round trip.
    Choice(Challenge),
    Response(Challenge),
}

pub(crate) struct Negotiation<'a> {
    methods: &'a Methods,
    awaiting: Awaiting,
}

impl<'a> Negotiation<'a> {
    pub(crate) fn new(methods: &'a Methods) -> Self {
        Self { methods, awaiting: Awaiting::Opening }
    }

    pub(crate) async fn step(&mut self, message: SaslMessage) -> Result<Step, RemoteException> {
        let payload = message.token.as_deref().unwrap_or_default();
        match (mem::take(&mut self.awaiting), SaslState::try_from(message.state)) {
            (Awaiting::Opening, Ok(SaslState::Negotiate)) => self.offer(),
            (Awaiting::Opening, Ok(SaslState::Initiate)) => {
                self.initiate(&message.offers, None, payload).await
            }
            (Awaiting::Choice(challenge), Ok(SaslState::Initiate)) => {
                self.initiate(&message.offers, Some(challenge), payload).await
            }
            (Awaiting::Response(challenge), Ok(SaslState::Response)) => {
                self.check_token(challenge, payload).await
            }
            _ => Err(SaslError::new(format!(
                "the client sent the SASL state {} out of turn",
                message.state
            ))
            .into()),
        }
    }

    fn offer(&mut self) -> Result<Step, RemoteException> {
        if self.methods.tokens.is_none() {
            return Ok(Step::Done(
                self.methods.simple_identity()?,
                Some(SaslMessage::new(SaslState::Success, None)),
            ));
        }
        let challenge = Challenge::new()?;
        let mut offers = vec![SaslOffer {
            method: TOKEN_METHOD.to_owned(),
            mechanism: TOKEN_MECHANISM.to_owned(),
            protocol: Some(String::new()),
            server_id: Some(REALM.to_owned()),
            challenge: Some(challenge.to_bytes()),
        }];
        if self.methods.simple {
            offers.push(SaslOffer { method: SIMPLE_METHOD.to_owned(), ..SaslOffer::default() });
        }
        self.awaiting = Awaiting::Choice(challenge);
        Ok(Step::Continue(SaslMessage { offers, ..SaslMessage::new(SaslState::Negotiate, None) }))
    }

    async fn initiate(
        &mut self,
        choices: &[SaslOffer],
        sent: Option<Challenge>,
        payload: &[u8],
    ) -> Result<Step, RemoteException> {
        let [choice] = choices else {
            return Err(SaslError::new("the client must choose one method").into());
        };
        let is_token = choice.method == TOKEN_METHOD && choice.mechanism == TOKEN_MECHANISM;
        match sent {
            _ if choice.method == SIMPLE_METHOD && self.methods.simple => {
                Ok(Step::Done(Identity::Unproven, None))
            }
            Some(challenge) if is_token && !payload.is_empty() => {
                self.check_token(challenge, payload).await
            }
            _ if is_token && self.methods.tokens.is_some() => {
                let challenge = Challenge::new()?;
                let message = SaslMessage::new(SaslState::Challenge, Some(challenge.to_bytes()));
                self.awaiting = Awaiting::Response(challenge);
                Ok(Step::Continue(message))
            }
            // The client guessed without asking, so it is told what there is.
            None => self.offer(),
            Some(_) => Err(self.methods.not_enabled(&quoted(&choice.method))),
        }
    }

    async fn check_token(
        &self,
        challenge: Challenge,
        response: &[u8],
    ) -> Result<Step, RemoteException> {
        let verifier =
            self.methods.tokens.as_ref().ok_or_else(|| self.methods.not_enabled(TOKEN_METHOD))?;
        let claim = challenge.read_response(response)?;
        let TokenOwner { password, user, real_user } =
            verifier.verify_boxed(&claim.identifier).await?;
        let success = SaslMessage::new(SaslState::Success, Some(claim.check(&password)?));
        Ok(Step::Done(
            Identity::Token { identifier: claim.identifier, user, real_user },
            Some(success),
        ))
    }
}
