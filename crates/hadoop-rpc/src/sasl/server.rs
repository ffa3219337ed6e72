//! The server's side of the negotiation.

use std::mem;

use ironwool_kerberos::{Acceptor, Context};

use super::digest::{Challenge, REALM};
use super::layer::Layer;
use super::ways::Ways;
use super::{
    KERBEROS_MECHANISM, KERBEROS_METHOD, SIMPLE_METHOD, SaslError, TOKEN_MECHANISM, TOKEN_METHOD,
    gssapi,
};
use crate::exception::quoted;
use crate::headers::{SaslMessage, SaslOffer, SaslState};
use crate::{RemoteException, TokenOwner};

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
    ways: &'a Ways,
    awaiting: Awaiting,
}

impl<'a> Negotiation<'a> {
    pub(crate) fn new(ways: &'a Ways) -> Self {
        Self { ways, awaiting: Awaiting::Opening }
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
                let layer = gssapi::confirm(context, payload, &self.ways.protection)?;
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
        if self.ways.tokens.is_none() && self.ways.kerberos.is_none() {
            let success = SaslMessage::new(SaslState::Success, None);
            return Ok(Step::Done(self.ways.simple_identity()?, Some(success), None));
        }
        let challenge = Challenge::new()?;
        let mut offers = Vec::from_iter(self.ways.tokens.is_some().then(|| SaslOffer {
            method: TOKEN_METHOD.to_owned(),
            mechanism: TOKEN_MECHANISM.to_owned(),
            protocol: Some(String::new()),
            server_id: Some(REALM.to_owned()),
            challenge: Some(challenge.to_bytes(&self.ways.protection)),
        }));
        offers.extend(self.ways.kerberos_offer());
        if self.ways.simple {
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
        if let Some(acceptor) = self.ways.kerberos.as_ref().filter(|_| is_ticket) {
            return self.check_ticket(acceptor, payload).await;
        }
        match sent {
            _ if choice.method == SIMPLE_METHOD && self.ways.simple => {
                Ok(Step::Done(Identity::Unproven, None, None))
            }
            Some(challenge) if is_token && !payload.is_empty() => {
                self.check_token(challenge, payload).await
            }
            _ if is_token && self.ways.tokens.is_some() => {
                let challenge = Challenge::new()?;
                let message = challenge.to_bytes(&self.ways.protection);
                Ok(self.challenge(message, Awaiting::Response(challenge)))
            }
            // The client guessed without asking, so it is told what there is.
            None => self.offer(),
            Some(_) => Err(self.ways.not_enabled(&quoted(&choice.method))),
        }
    }

    async fn check_token(
        &self,
        challenge: Challenge,
        response: &[u8],
    ) -> Result<Step, RemoteException> {
        let verifier =
            self.ways.tokens.as_ref().ok_or_else(|| self.ways.not_enabled(TOKEN_METHOD))?;
        let claim = challenge.read_response(response, &self.ways.protection)?;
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
        let offer = gssapi::write_terms(&context, &self.ways.protection)?;
        Ok(self.challenge(offer, Awaiting::Protection(context, identity)))
    }

    fn challenge(&mut self, message: Vec<u8>, awaiting: Awaiting) -> Step {
        self.awaiting = awaiting;
        Step::Continue(SaslMessage::new(SaslState::Challenge, Some(message)))
    }
}
