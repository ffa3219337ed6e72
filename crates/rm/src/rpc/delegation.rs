//! Delegation tokens on the client port: their signatures, and who may use them for what.

use ironwool_hadoop_rpc::{Caller, RemoteException, TokenOwner, TokenVerifier};
use ironwool_model::{DelegationTokenIdentifier, Refusal, RefusalKind, Timestamp, Token};
use ironwool_wire::{TokenIdentifier, exception_of, is_signed_by, password_of};

use super::client::ClientPort;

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
        let (owner, real_user) =
            (caller.user.clone(), caller.real_user.clone().unwrap_or_default());
        let issued =
            self.0.core.call(|cluster| cluster.issue_delegation_token(owner, real_user, renewer));
        let (identifier, key) = issued.await?;
        Ok(identifier.sign(&key, ""))
    }

    pub(super) async fn renew_token(
        &self,
        caller: &Caller,
        token: Token,
    ) -> Result<Timestamp, Refusal> {
        let (user, token) = (caller.user.clone(), self.genuine(token).await.map_err(wrapped)?);
        let renewed = self.0.core.call(move |cluster| cluster.renew_delegation_token(&user, token));
        renewed.await.map_err(wrapped)
    }

    pub(super) async fn cancel_token(&self, caller: &Caller, token: Token) -> Result<(), Refusal> {
        let (user, token) = (caller.user.clone(), self.genuine(token).await.map_err(wrapped)?);
        let cancelled =
            self.0.core.call(move |cluster| cluster.cancel_delegation_token(&user, &token));
        cancelled.await.map_err(wrapped)
    }

    /// What the token says, if we signed it.
    async fn genuine(&self, token: Token) -> Result<DelegationTokenIdentifier, Refusal> {
        let identifier = read(&token.identifier)?;
        let named = identifier.clone();
        let key = self.0.core.call(move |cluster| cluster.delegation_key(&named)).await?;
        let forged =
            || RefusalKind::InvalidToken.because("The delegation token's password is wrong");
        is_signed_by(&token, &key).then_some(identifier).ok_or_else(forged)
    }
}

fn read(identifier: &[u8]) -> Result<DelegationTokenIdentifier, Refusal> {
    DelegationTokenIdentifier::from_bytes(identifier)
        .map_err(|why| RefusalKind::InvalidToken.because(format!("Not a delegation token: {why}")))
}

/// A token that is a call's argument, and not its credential, is refused as any argument is.
fn wrapped(refusal: Refusal) -> Refusal {
    match refusal.kind {
        RefusalKind::InvalidToken => RefusalKind::General.because(refusal.message),
        _ => refusal,
    }
}
