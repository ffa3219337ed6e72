//! The client's side of the negotiation.

use std::mem;

use ironwool_kerberos::{Context, Login, Mechanism, Target};

use super::digest::{self, ExpectedProof};
use super::layer::Layer;
use super::{
    KERBEROS_MECHANISM, KERBEROS_METHOD, SIMPLE_METHOD, SaslError, TOKEN_MECHANISM, TOKEN_METHOD,
    gssapi,
};
use crate::exception::quoted;
use crate::headers::{SaslMessage, SaslOffer, SaslState};
use crate::security::Dialled;
use crate::{ClientSecurity, Kerberos, ServerPrincipal, Token};

/// What a client has to show, and whom it expects.
pub(crate) struct Means<'a> {
    pub(crate) token: Option<&'a Token>,
    pub(crate) security: &'a ClientSecurity,
    pub(crate) server_principal: &'a ServerPrincipal,
    pub(crate) dialled: Dialled<'a>,
}

/// How the server came to know the client.
#[derive(Clone, Copy)]
pub(crate) enum Method {
    Simple,
    Token,
    Kerberos,
}

/// What the client waits for. Each step moves on, so no server can keep it going.
#[derive(Default)]
enum Awaiting<'a> {
    #[default]
    Offers,
    DigestChallenge {
        token: &'a Token,
        uri: String,
    },
    DigestProof(ExpectedProof),
    KerberosProof(Context),
    Protections(Context),
    Success(Method, Option<Layer>),
}

pub(crate) enum Step {
    /// Send this, and wait for the server.
    Continue(SaslMessage),
    /// Both ends have proved who they are. The layer protects all that follows.
    Authenticated(Method, Option<Layer>),
    /// The server wants no proof. Send the choice, if it waits for one, and state the user's name.
    Simple(Option<SaslMessage>),
}

pub(crate) struct Negotiation<'a> {
    means: Means<'a>,
    awaiting: Awaiting<'a>,
}

impl<'a> Negotiation<'a> {
    pub(crate) fn start(means: Means<'a>) -> (Self, SaslMessage) {
        (Self { means, awaiting: Awaiting::Offers }, SaslMessage::new(SaslState::Negotiate, None))
    }

    pub(crate) async fn step(&mut self, message: SaslMessage) -> Result<Step, SaslError> {
        use SaslState::{Challenge, Negotiate, Success};
        let payload = message.token.as_deref().unwrap_or_default();
        let response = match (mem::take(&mut self.awaiting), SaslState::try_from(message.state)) {
            (Awaiting::Offers, Ok(Success)) => return self.fall_back(None),
            (Awaiting::Offers, Ok(Negotiate)) => return self.choose(message.offers).await,
            (Awaiting::DigestChallenge { token, uri }, Ok(Challenge)) => {
                self.respond(token, uri, payload)?
            }
            (Awaiting::DigestProof(expected), Ok(Success)) => {
                return Ok(Step::Authenticated(Method::Token, expected.check(payload)?));
            }
            (Awaiting::DigestProof(expected), Ok(Challenge)) => {
                self.awaiting = Awaiting::Success(Method::Token, expected.check(payload)?);
                Vec::new()
            }
            (Awaiting::KerberosProof(mut context), Ok(Challenge)) => {
                let response = context.step(payload).await?;
                self.awaiting = Awaiting::Protections(context);
                response
            }
            (Awaiting::Protections(context), Ok(Challenge)) => {
                let (choice, layer) =
                    gssapi::choose(context, payload, &self.means.security.protection)?;
                self.awaiting = Awaiting::Success(Method::Kerberos, layer);
                choice
            }
            (Awaiting::Success(method, layer), Ok(Success)) => {
                return Ok(Step::Authenticated(method, layer));
            }
            _ => {
                let problem =
                    format!("the server sent the SASL state {} out of turn", message.state);
                return Err(SaslError::new(problem));
            }
        };
        Ok(Step::Continue(SaslMessage::new(SaslState::Response, Some(response))))
    }

    /// Takes the first offer that we can, as the server lists them by preference.
    async fn choose(&mut self, offers: Vec<SaslOffer>) -> Result<Step, SaslError> {
        let initiate = |offer, token| SaslMessage {
            offers: vec![offer],
            ..SaslMessage::new(SaslState::Initiate, token)
        };
        let (token, kerberos) = (self.means.token, &self.means.security.kerberos);
        let mut passed_over = Vec::new();
        for mut offer in offers {
            let challenge = offer.challenge.take();
            let way = (offer.method.as_str(), offer.mechanism.as_str());
            let opening = match (way, token, kerberos.login()) {
                ((SIMPLE_METHOD, _), ..) => return self.fall_back(Some(initiate(offer, None))),
                ((TOKEN_METHOD, TOKEN_MECHANISM), Some(token), _) => {
                    let uri = format!("{}/{}", offer.protocol(), offer.server_id());
                    match challenge {
                        Some(challenge) => self.respond(token, uri, &challenge)?,
                        None => {
                            self.awaiting = Awaiting::DigestChallenge { token, uri };
                            Vec::new()
                        }
                    }
                }
                ((KERBEROS_METHOD, KERBEROS_MECHANISM), _, Some(login)) => {
                    self.present_ticket(login, &offer).await?
                }
                _ => {
                    passed_over.push(offer.method);
                    continue;
                }
            };
            return Ok(Step::Continue(initiate(offer, Some(opening))));
        }
        let takes = |method: &str| passed_over.iter().any(|offered| offered == method);
        let lack = match kerberos {
            Kerberos::NoTicket(why) if takes(KERBEROS_METHOD) => why,
            Kerberos::Off if takes(KERBEROS_METHOD) => {
                "this client's hadoop.security.authentication is not kerberos"
            }
            _ if takes(TOKEN_METHOD) && token.is_none() => "this client has no token",
            _ => "that is not supported",
        };
        let offered = quoted(passed_over.join(" or "));
        Err(SaslError::new(format!("the server takes only {offered}, and {lack}")))
    }

    /// Whoever can pose as the server could otherwise just decline to prove who it is.
    fn fall_back(&self, choice: Option<SaslMessage>) -> Result<Step, SaslError> {
        let security = self.means.security;
        if security.kerberos.is_on() && !security.fallback_to_simple {
            return Err(SaslError::new(
                "the server does not authenticate, and this client's site uses Kerberos: see \
                 ipc.client.fallback-to-simple-auth-allowed",
            ));
        }
        Ok(Step::Simple(choice))
    }

    fn respond(
        &mut self,
        token: &Token,
        uri: String,
        challenge: &[u8],
    ) -> Result<Vec<u8>, SaslError> {
        let (response, expected) =
            digest::respond(token, uri, challenge, &self.means.security.protection)?;
        self.awaiting = Awaiting::DigestProof(expected);
        Ok(response)
    }

    async fn present_ticket(
        &mut self,
        login: &Login,
        offer: &SaslOffer,
    ) -> Result<Vec<u8>, SaslError> {
        let Means { server_principal, dialled, .. } = &self.means;
        let server = server_principal.check(offer.protocol(), offer.server_id(), dialled).await?;
        let (context, ticket) =
            login.initiate(Target::Principal(server), Mechanism::Kerberos).await?;
        self.awaiting = Awaiting::KerberosProof(context);
        Ok(ticket)
    }
}
