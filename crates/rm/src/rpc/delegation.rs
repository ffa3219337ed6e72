//! Delegation tokens on the client port.

use ironwool_hadoop_rpc::{Caller, RemoteException, TokenOwner, TokenVerifier};
use ironwool_model::{Refusal, RefusalKind, Timestamp, Token};
use ironwool_wire::{exception_of, password_of};

use super::client::ClientPort;
use crate::own_tokens::{Petitioner, read};

impl TokenVerifier for ClientPort {
    async fn verify(&self, identifier: &[u8]) -> Result<TokenOwner, RemoteException> {
        let token = read(identifier).map_err(exception_of)?;
        let user = token.owner.clone();
        let real_user =
            Some(token.real_user.clone()).filter(|real| !real.is_empty() && *real != user);
        let key = self.0.core.call(move |cluster| cluster.delegation_key(&token)).await;
        let password = password_of(identifier, &key.map_err(exception_of)?);
        Ok(TokenOwner { password, user, real_user })
    }
}

impl ClientPort {
    pub(super) async fn issue_token(
        &self,
        caller: &Caller,
        renewer: String,
    ) -> Result<Token, Refusal> {
        Ok(self.0.issue_token(petitioner(caller), &renewer).await.map_err(wrapped)?.0)
    }

    pub(super) async fn renew_token(
        &self,
        caller: &Caller,
        token: Token,
    ) -> Result<Timestamp, Refusal> {
        self.0.renew_token(petitioner(caller), &token).await.map_err(wrapped)
    }

    pub(super) async fn cancel_token(&self, caller: &Caller, token: Token) -> Result<(), Refusal> {
        self.0.cancel_token(petitioner(caller), &token).await.map_err(wrapped)
    }
}

fn petitioner(caller: &Caller) -> Petitioner {
    Petitioner {
        user: caller.user.clone(),
        real_user: caller.real_user.clone(),
        address: caller.address.ip(),
        has_ticket: caller.principal().is_some(),
    }
}

/// A token that is a call's argument, and not its credential, is refused as any argument is.
fn wrapped(refusal: Refusal) -> Refusal {
    match refusal.kind {
        RefusalKind::InvalidToken | RefusalKind::AccessDenied => {
            RefusalKind::General.because(refusal.message)
        }
        _ => refusal,
    }
}
