//! A security context: the exchange of tokens, and the wrapping of messages after it.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use super::{
    COMPLETE, Credential, Handle, Input, KERBEROS, MICROSOFT_KERBEROS, Name, Oid, Output, api,
    call, failure,
};
use crate::{Error, Mechanism, Peers, Target, Unwrapped};

const CONTINUE_NEEDED: u32 = 1;

const MUTUAL: u32 = 2;
const REPLAY: u32 = 4;
const SEQUENCE: u32 = 8;
const CONFIDENTIAL: u32 = 16;
const INTEGRITY: u32 = 32;
const ANONYMOUS: u32 = 64;
/// Never delegation: a service gets no ticket of its client's.
const WANTED: u32 = MUTUAL | REPLAY | SEQUENCE | CONFIDENTIAL | INTEGRITY;

pub(crate) struct Conversation {
    handle: Handle,
    credential: Credential,
    role: Role,
    /// The library's context is in no defined state after a failed step.
    has_failed: bool,
}

enum Role {
    Client { target: Name, mechanism: Mechanism },
    Service,
}

// SAFETY: the library's handles may move between threads, so long as one uses them at a time.
unsafe impl Send for Conversation {}

impl Conversation {
    pub(crate) fn initiating(
        credential: Credential,
        target: &Target,
        mechanism: Mechanism,
    ) -> Result<Self, Error> {
        let role = Role::Client { target: Name::of_target(target)?, mechanism };
        Ok(Self { handle: null_mut(), credential, role, has_failed: false })
    }

    pub(crate) fn accepting(credential: Credential) -> Self {
        Self { handle: null_mut(), credential, role: Role::Service, has_failed: false }
    }

    /// Gives the token to send, and the peers if no more is awaited.
    pub(crate) fn step(&mut self, token: &[u8]) -> Result<(Vec<u8>, Option<Peers>), Error> {
        let is_opening = self.handle.is_null() && matches!(self.role, Role::Client { .. });
        if std::mem::replace(&mut self.has_failed, true) {
            return Err(Error::new("an earlier step has failed"));
        }
        if token.is_empty() && !is_opening {
            return Err(Error::new("the peer's token is empty"));
        }
        let (api, mut minor) = (api()?, 0);
        let (token, mut reply) = (Input::new(token), Output::empty());
        let (context, credential) = (&raw mut self.handle, self.credential.0);
        // SAFETY: the handles are live, the buffers outlive the call, and what is null is optional.
        let major = unsafe {
            match &self.role {
                Role::Client { target, mechanism } => (api.gss_init_sec_context)(
                    &mut minor,
                    credential,
                    context,
                    target.0,
                    &Oid::of(*mechanism),
                    WANTED,
                    0,
                    null_mut(),
                    &token,
                    null_mut(),
                    &mut reply,
                    null_mut(),
                    null_mut(),
                ),
                Role::Service => (api.gss_accept_sec_context)(
                    &mut minor,
                    context,
                    credential,
                    &token,
                    null_mut(),
                    null_mut(),
                    null_mut(),
                    &mut reply,
                    null_mut(),
                    null_mut(),
                    null_mut(),
                ),
            }
        };
        let peers = match major {
            COMPLETE => Some(self.peers()?),
            CONTINUE_NEEDED => None,
            _ => return Err(failure(api, major, minor)),
        };
        self.has_failed = false;
        Ok((reply.bytes().to_vec(), peers))
    }

    fn peers(&self) -> Result<Peers, Error> {
        let (mut client, mut service) = (Name::none(), Name::none());
        let (mut mechanism, mut flags) = (null::<Oid>(), 0);
        // SAFETY: the context is live, and the results that are not wanted may be null.
        call(|api, minor| unsafe {
            (api.gss_inquire_context)(
                minor,
                self.handle,
                &raw mut client.0,
                &raw mut service.0,
                null_mut(),
                &raw mut mechanism,
                &raw mut flags,
                null_mut(),
                null_mut(),
            )
        })?;
        // SAFETY: the mechanism is null, or lies in the library's static storage.
        let mechanism = unsafe {
            mechanism.as_ref().map(|it| std::slice::from_raw_parts(it.elements, it.length as usize))
        };
        if !matches!(mechanism, Some(KERBEROS | MICROSOFT_KERBEROS)) {
            return Err(Error::new("the peer's mechanism is not Kerberos 5"));
        }
        let service = service.text()?.trim_end_matches('@').to_owned();
        let peers = Peers { client: client.text()?, service };
        if flags & ANONYMOUS != 0 || peers.client.starts_with("WELLKNOWN/ANONYMOUS@") {
            return Err(Error::new("the ticket is anonymous"));
        }
        if matches!(self.role, Role::Client { .. }) && flags & MUTUAL == 0 {
            return Err(Error::new("the service has not proved who it is"));
        }
        Ok(peers)
    }

    pub(crate) fn wrap(&mut self, message: &[u8], encrypt: bool) -> Result<Vec<u8>, Error> {
        let (message, mut token, mut encrypted) = (Input::new(message), Output::empty(), 0);
        // SAFETY: the context is live, and the buffers outlive the call.
        call(|api, minor| unsafe {
            let encrypt = c_int::from(encrypt);
            (api.gss_wrap)(minor, self.handle, encrypt, 0, &message, &mut encrypted, &mut token)
        })?;
        if encrypt && encrypted == 0 {
            return Err(Error::new("the Kerberos context cannot encrypt"));
        }
        Ok(token.bytes().to_vec())
    }

    pub(crate) fn unwrap(&mut self, token: &[u8]) -> Result<Unwrapped, Error> {
        // The library rotates some tokens in place, so it gets a copy that it may write to.
        let mut copy = token.to_vec();
        let token = Input { value: copy.as_mut_ptr(), ..Input::new(token) };
        let (mut message, mut encrypted) = (Output::empty(), 0);
        // SAFETY: the context is live, and the buffers outlive the call.
        call(|api, minor| unsafe {
            (api.gss_unwrap)(minor, self.handle, &token, &mut message, &mut encrypted, null_mut())
        })?;
        Ok(Unwrapped { message: message.bytes().to_vec(), was_encrypted: encrypted != 0 })
    }

    pub(crate) fn longest_message(&self, token_bytes: u32, encrypt: bool) -> Result<usize, Error> {
        let mut longest = 0;
        // SAFETY: the context is live.
        call(|api, minor| unsafe {
            let encrypt = c_int::from(encrypt);
            (api.gss_wrap_size_limit)(minor, self.handle, encrypt, 0, token_bytes, &mut longest)
        })?;
        Ok(longest as usize)
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        if let (Ok(api), false) = (api(), self.handle.is_null()) {
            // SAFETY: the context is ours, and no token for the peer is wanted.
            unsafe { (api.gss_delete_sec_context)(&mut 0, &raw mut self.handle, null_mut()) };
        }
    }
}
