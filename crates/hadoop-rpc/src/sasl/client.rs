//! The client's side of the negotiation.

use super::digest::{self, ExpectedProof};
use super::{SIMPLE_METHOD, SaslError, TOKEN_MECHANISM, TOKEN_METHOD};
use crate::Token;
use crate::exception::quoted;
use crate::headers::{SaslMessage, SaslOffer, SaslState};

/// What the client waits for.
enum Awaiting {
    Offers,
    Challenge { uri: String },
    Proof(ExpectedProof),
    Success,
}

pub(crate) enum Step {
    /// Send this, and wait for the server.
    Continue(SaslMessage),
    /// The token was accepted.
    Authenticated,
    /// The server takes no token. Send the choice, if it waits for one, and state the user's name.
    Simple(Option<SaslMessage>),
}

pub(crate) struct Negotiation<'a> {
    token: &'a Token,
    awaiting: Awaiting,
}

impl<'a> Negotiation<'a> {
    pub(crate) fn start(token: &'a Token) -> (Self, SaslMessage) {
        (Self { token, awaiting: Awaiting::Offers }, SaslMessage::new(SaslState::Negotiate, None))
    }

    pub(crate) fn step(&mut self, message: SaslMessage) -> Result<Step, SaslError> {
        let payload = message.token.as_deref().unwrap_or_default();
        match (&self.awaiting, SaslState::try_from(message.state)) {
            (Awaiting::Offers, Ok(SaslState::Success)) => Ok(Step::Simple(None)),
            (Awaiting::Offers, Ok(SaslState::Negotiate)) => self.choose(message.offers),
            (Awaiting::Challenge { uri }, Ok(SaslState::Challenge)) => {
                let response = self.respond(uri.clone(), payload)?;
                Ok(Step::Continue(SaslMessage::new(SaslState::Response, Some(response))))
            }
            (Awaiting::Proof(expected), Ok(SaslState::Success)) => {
                expected.check(payload).map(|()| Step::Authenticated)
            }
            (Awaiting::Proof(expected), Ok(SaslState::Challenge)) => {
                expected.check(payload)?;
                self.awaiting = Awaiting::Success;
                Ok(Step::Continue(SaslMessage::new(SaslState::Response, Some(Vec::new()))))
            }
            (Awaiting::Success, Ok(SaslState::Success)) => Ok(Step::Authenticated),
            _ => Err(SaslError::new(format!(
                "the server sent the SASL state {} out of turn",
                message.state
            ))),
        }
    }

    /// Takes the first offer that we can, as the server lists them by preference.
    fn choose(&mut self, offers: Vec<SaslOffer>) -> Result<Step, SaslError> {
        let initiate = |offer, token| SaslMessage {
            offers: vec![offer],
            ..SaslMessage::new(SaslState::Initiate, token)
        };
        let mut unsupported = Vec::new();
        for mut offer in offers {
            match (offer.method.as_str(), offer.mechanism.as_str()) {
                (SIMPLE_METHOD, _) => return Ok(Step::Simple(Some(initiate(offer, None)))),
                (TOKEN_METHOD, TOKEN_MECHANISM) => {
                    let uri = format!("{}/{}", offer.protocol(), offer.server_id());
                    let response = match offer.challenge.take() {
                        Some(challenge) => self.respond(uri, &challenge)?,
                        None => {
                            self.awaiting = Awaiting::Challenge { uri };
                            Vec::new()
                        }
                    };
                    return Ok(Step::Continue(initiate(offer, Some(response))));
                }
                (method, mechanism) => unsupported.push(format!("{method} ({mechanism})")),
            }
        }
        Err(SaslError::new(format!(
            "the server offers only {}, which is not supported",
            quoted(unsupported.join(", "))
        )))
    }

    fn respond(&mut self, uri: String, challenge: &[u8]) -> Result<Vec<u8>, SaslError> {
        let (response, expected) = digest::respond(self.token, uri, challenge)?;
        self.awaiting = Awaiting::Proof(expected);
        Ok(response)
    }
}
