//! The ResourceManager's own delegation tokens, over RPC and REST: their signatures, and who may get,
//! renew and cancel them.

use std::net::IpAddr;

use ironwool_model::{DelegationTokenIdentifier, Refusal, RefusalKind, Timestamp, Token};
use ironwool_wire::{TokenIdentifier, is_signed_by};

use crate::audit::Audit;
use crate::desk::Desk;
use crate::event_loop::CoreHandle;

/// Who asks for something to be done with a token.
pub(crate) struct Petitioner {
    pub(crate) user: String,
    pub(crate) real_user: Option<String>,
    pub(crate) address: IpAddr,
    pub(crate) has_ticket: bool,
}

impl Desk {
    pub(crate) async fn issue_token(
        &self,
        caller: Petitioner,
        renewer: &str,
    ) -> Result<(Token, DelegationTokenIdentifier), Refusal> {
        let audit = audit(&caller, "Get Delegation Token");
        let issue = async {
            self.check_ticket(&caller, "issued")?;
            let renewer = self.short_name(renewer)?;
            let (owner, real_user) = (caller.user, caller.real_user.unwrap_or_default());
            let issued = self.core.call(|it| it.issue_delegation_token(owner, real_user, renewer));
            let (identifier, key) = issued.await?;
            Ok((identifier.clone().sign(&key, ""), identifier))
        };
        audit.log(issue.await)
    }

    pub(crate) async fn renew_token(
        &self,
        caller: Petitioner,
        token: &Token,
    ) -> Result<Timestamp, Refusal> {
        let audit = audit(&caller, "Renew Delegation Token");
        let renew = async {
            self.check_ticket(&caller, "renewed")?;
            let token = genuine(&self.core, token).await?;
            self.core.call(move |cluster| cluster.renew_delegation_token(&caller.user, token)).await
        };
        audit.log(renew.await)
    }

    pub(crate) async fn cancel_token(
        &self,
        caller: Petitioner,
        token: &Token,
    ) -> Result<(), Refusal> {
        let audit = audit(&caller, "Cancel Delegation Token");
        let cancel = async {
            self.check_ticket(&caller, "cancelled")?;
            let token = genuine(&self.core, token).await?;
            self.core.call(move |it| it.cancel_delegation_token(&caller.user, &token)).await
        };
        audit.log(cancel.await)
    }

    /// Otherwise a stolen token could be kept alive for ever, by its successors.
    fn check_ticket(&self, caller: &Petitioner, done: &str) -> Result<(), Refusal> {
        if self.settings.security.kerberos && !caller.has_ticket {
            let why =
                format!("A delegation token is {done} only for a caller with a Kerberos ticket");
            return Err(RefusalKind::AccessDenied.because(why));
        }
        Ok(())
    }

    /// Clients name a renewer by its principal.
    fn short_name(&self, renewer: &str) -> Result<String, Refusal> {
        let security = &self.settings.security;
        let name = match renewer.contains(['/', '@']) {
            false => return Ok(renewer.to_owned()),
            true if security.kerberos => security.rules.short_name(renewer),
            true => security.rules.short_name_in(renewer, ""),
        };
        name.map_err(|why| RefusalKind::General.because(format!("The renewer is no user: {why}")))
    }
}

/// What the token says, if we signed it and it is still good.
pub(crate) async fn genuine(
    core: &CoreHandle,
    token: &Token,
) -> Result<DelegationTokenIdentifier, Refusal> {
    let identifier = read(&token.identifier)?;
    let named = identifier.clone();
    let key = core.call(move |cluster| cluster.delegation_key(&named)).await?;
    let forged = || RefusalKind::InvalidToken.because("The delegation token's password is wrong");
    is_signed_by(token, &key).then_some(identifier).ok_or_else(forged)
}

pub(crate) fn read(identifier: &[u8]) -> Result<DelegationTokenIdentifier, Refusal> {
    DelegationTokenIdentifier::from_bytes(identifier)
        .map_err(|why| RefusalKind::InvalidToken.because(format!("Not a delegation token: {why}")))
}

fn audit(caller: &Petitioner, operation: &str) -> Audit {
    Audit::new(&caller.user, Some(caller.address), operation)
}
