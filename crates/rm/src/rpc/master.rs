//! The port that masters call. Each proves which attempt it is with its AMRM token.

use std::time::Duration;

use ironwool_hadoop_rpc::{Caller, RemoteException, TokenOwner, TokenVerifier};
use ironwool_model::{
    AllocateRequest, AllocateResponse, AttemptId, MasterFarewell, MasterRegistration,
    MasterTokenIdentifier, MasterWelcome,
};
use ironwool_rm_core::Topic;
use ironwool_wire::{MasterService, NewsService, TokenIdentifier, exception_of, password_of};

use super::Reply;
use crate::audit::Audit;
use crate::event_loop::CoreHandle;
use crate::signing;

pub(super) struct SchedulerPort(pub(super) CoreHandle);

impl SchedulerPort {
    fn core(&self, caller: &Caller) -> CoreHandle {
        self.0.for_caller(&caller.user)
    }
}

impl TokenVerifier for SchedulerPort {
    async fn verify(&self, identifier: &[u8]) -> Reply<TokenOwner> {
        let token = read_token(identifier)?;
        // Whoever presents it is not known yet.
        let key = self.0.for_caller("").call(move |cluster| cluster.master_key(&token)).await;
        Ok(TokenOwner {
            password: password_of(identifier, &key.map_err(exception_of)?),
            user: token.attempt.to_string(),
            real_user: None,
        })
    }
}

impl MasterService for SchedulerPort {
    async fn register(&self, caller: &Caller, request: MasterRegistration) -> Reply<MasterWelcome> {
        let attempt = token_of(caller)?.attempt;
        let result =
            self.core(caller).call(move |cluster| cluster.register_master(attempt, request)).await;
        let registration = audit(caller, "Register App Master", attempt).log(result);
        registration.map(signing::welcome).map_err(exception_of)
    }

    async fn allocate(&self, caller: &Caller, request: AllocateRequest) -> Reply<AllocateResponse> {
        let token = token_of(caller)?;
        let allocation =
            self.core(caller).call(move |cluster| cluster.allocate(token, request)).await;
        allocation.map(signing::allocation).map_err(exception_of)
    }

    /// The answer waits until the outcome is stored, so it is always "unregistered".
    async fn finish(&self, caller: &Caller, farewell: MasterFarewell) -> Reply<bool> {
        let attempt = token_of(caller)?.attempt;
        let result =
            self.core(caller).call(move |cluster| cluster.finish_master(attempt, farewell)).await;
        audit(caller, "Unregister App Master", attempt).log(result).map_err(exception_of)?;
        Ok(true)
    }
}

impl NewsService for SchedulerPort {
    async fn await_news(&self, caller: &Caller, timeout: Duration) -> Reply<bool> {
        let attempt = token_of(caller)?.attempt;
        let topic = Topic::Master(attempt.application);
        let core = self.core(caller);
        let news = core.wait_for(topic, timeout, move |cluster| cluster.master_has_news(attempt));
        news.await.map_err(exception_of)
    }
}

fn token_of(caller: &Caller) -> Reply<MasterTokenIdentifier> {
    let missing =
        || RemoteException::access_control("This port takes calls with an AMRM token only");
    read_token(caller.token_identifier().ok_or_else(missing)?)
}

fn read_token(identifier: &[u8]) -> Reply<MasterTokenIdentifier> {
    MasterTokenIdentifier::from_bytes(identifier)
        .map_err(|why| RemoteException::invalid_token(format!("Not an AMRM token: {why}")))
}

fn audit(caller: &Caller, operation: &str, attempt: AttemptId) -> Audit {
    Audit::new(&caller.user, Some(caller.address.ip()), operation)
        .target("ApplicationMasterService")
        .about("APPID", attempt.application)
        .about("APPATTEMPTID", attempt)
}
