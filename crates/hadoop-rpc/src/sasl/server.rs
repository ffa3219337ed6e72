//! The server's side of the negotiation.

use std::mem;

use futures_util::future::BoxFuture;
use ironwool_kerberos::{Acceptor, Context, NameRules, Principal, Protection};

use super::digest::{Challenge, REALM};
use super::layer::Layer;
use super::{
    KERBEROS_MECHANISM, KERBEROS_METHOD, SIMPLE_METHOD, SaslError, TOKEN_MECHANISM, TOKEN_METHOD,
    gssapi,
};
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
pub(crate) struct Methods {
    pub(crate) tokens: Option<Box<dyn AnyVerifier>>,
    pub(crate) kerberos: Option<Acceptor>,
    pub(crate) simple: bool,
    pub(crate) protection: Vec<Protection>,
    /// Without any, a stated name is taken as it is.
    pub(crate) rules: Option<NameRules>,
}

impl Default for Methods {
    fn default() -> Self {
        let protection = vec![Protection::Authentication];
        Self { tokens: None, kerberos: None, simple: false, protection, rules: None }
    }
}

impl Methods {
    /// Why no server can start with these, if none can.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        if self.names().is_empty() || self.protection.is_empty() {
            Some("the server allows no way to authenticate")
        } else if self.kerberos.is_some() && self.kerberos_offer().is_none() {
            Some("the server's principal is not of the form name/host@REALM")
        } else {
            None
        }
    }

    /// The user that a principal or a stated name is.
    pub(crate) fn short_name(&self, name: String) -> Result<String, RemoteException> {
        match self.rules.as_ref().filter(|_| name.contains(['/', '@'])) {
            Some(rules) => rules
                .short_name(&name)
                .map_err(|error| RemoteException::access_control(error.to_string())),
            None => Ok(name),
        }
    }

    fn names(&self) -> Vec<&'static str> {
        let names = [
            self.tokens.is_some().then_some(TOKEN_METHOD),
            self.kerberos.is_some().then_some(KERBEROS_METHOD),
            self.simple.then_some(SIMPLE_METHOD),
        ];
        names.into_iter().flatten().collect()
    }

    fn kerberos_offer(&self) -> Option<SaslOffer> {
        let principal = Principal::parse(self.kerberos.as_ref()?.principal()?).ok()?;
        Some(SaslOffer {
            method: KERBEROS_METHOD.to_owned(),
            mechanism: KERBEROS_MECHANISM.to_owned(),
            protocol: Some(principal.name.to_owned()),
            server_id: Some(principal.host?.to_owned()),
            challenge: None,
        })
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
    Kerberos {
        principal: String,
    },
}

pub(crate) enum Step {
    /// Send this, and wait for the client.
    Continue(SaslMessage),
    /// Send the message, if there is one. The connection context comes next, through the layer.
    Done(Identity, Option<SaslMessage>, Option<Layer>),
}

/// What the server waits for. Each step moves on, so a negotiation has four at most.
#[derive(Default)]
enum Awaiting {
    #[default]
    Opening,
    /// The offers went out, with a challenge that saves a token's holder one round trip.
    Choice(Challenge),
    Response(Challenge),
    /// The ticket was good, and the server's proof went out.
    Acknowledgement(Context, Identity),
    Protection(Context, Identity),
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
            (Awaiting::Acknowledgement(context, identity), Ok(SaslState::Response))
                if payload.is_empty() =>
            {
                self.offer_protections(context, identity)
            }
            (Awaiting::Protection(context, identity), Ok(SaslState::Response)) => {
                let layer = gssapi::confirm(context, payload, &self.methods.protection)?;
                Ok(Step::Done(identity, Some(SaslMessage::new(SaslState::Success, None)), layer))
            }
            _ => Err(SaslError::new(format!(
                "the client sent the SASL state {} out of turn",
                message.state
            ))
            .into()),
        }
    }

    fn offer(&mut self) -> Result<Step, RemoteException> {
        if self.methods.tokens.is_none() && self.methods.kerberos.is_none() {
            let success = SaslMessage::new(SaslState::Success, None);
            return Ok(Step::Done(self.methods.simple_identity()?, Some(success), None));
        }
        let challenge = Challenge::new()?;
        let mut offers = Vec::from_iter(self.methods.tokens.is_some().then(|| SaslOffer {
            method: TOKEN_METHOD.to_owned(),
            mechanism: TOKEN_MECHANISM.to_owned(),
            protocol: Some(String::new()),
            server_id: Some(REALM.to_owned()),
            challenge: Some(challenge.to_bytes(&self.methods.protection)),
        }));
        offers.extend(self.methods.kerberos_offer());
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
        let is_ticket = choice.method == KERBEROS_METHOD && choice.mechanism == KERBEROS_MECHANISM;
        if let Some(acceptor) = self.methods.kerberos.as_ref().filter(|_| is_ticket) {
            return self.check_ticket(acceptor, payload).await;
        }
        match sent {
            _ if choice.method == SIMPLE_METHOD && self.methods.simple => {
                Ok(Step::Done(Identity::Unproven, None, None))
            }
            Some(challenge) if is_token && !payload.is_empty() => {
                self.check_token(challenge, payload).await
            }
            _ if is_token && self.methods.tokens.is_some() => {
                let challenge = Challenge::new()?;
                let message = challenge.to_bytes(&self.methods.protection);
                Ok(self.challenge(message, Awaiting::Response(challenge)))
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
        let claim = challenge.read_response(response, &self.methods.protection)?;
        let TokenOwner { password, user, real_user } =
            verifier.verify_boxed(&claim.identifier).await?;
        let (proof, layer) = claim.check(&password)?;
        let identity = Identity::Token { identifier: claim.identifier, user, real_user };
        Ok(Step::Done(identity, Some(SaslMessage::new(SaslState::Success, Some(proof))), layer))
    }

    async fn check_ticket(
        &mut self,
        acceptor: &Acceptor,
        ticket: &[u8],
    ) -> Result<Step, RemoteException> {
        // The cause may tell a stranger about the keytab.
        let (context, proof) = acceptor.accept(ticket).await.map_err(|error| {
            tracing::warn!("{error}");
            SaslError::new("the Kerberos ticket is refused: the server's log says why")
        })?;
        let peers = context.peers().ok_or_else(|| SaslError::new("the client sent no ticket"))?;
        let identity = Identity::Kerberos { principal: peers.client.clone() };
        match proof.is_empty() {
            true => self.offer_protections(context, identity),
            false => Ok(self.challenge(proof, Awaiting::Acknowledgement(context, identity))),
        }
    }

    fn offer_protections(
        &mut self,
        context: Context,
        identity: Identity,
    ) -> Result<Step, RemoteException> {
        let offer = gssapi::write_terms(&context, &self.methods.protection)?;
        Ok(self.challenge(offer, Awaiting::Protection(context, identity)))
    }

    fn challenge(&mut self, message: Vec<u8>, awaiting: Awaiting) -> Step {
        self.awaiting = awaiting;
        Step::Continue(SaslMessage::new(SaslState::Challenge, Some(message)))
    }
}
