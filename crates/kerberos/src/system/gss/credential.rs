//! Handles to a client's tickets or a service's keys.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use super::{Handle, Name, Oid, OidSet, Store, StoreEntry, api, call};
use crate::{Error, Mechanism};

const INITIATE: c_int = 1;
const ACCEPT: c_int = 2;

pub(crate) struct Credential(pub(super) Handle);

impl Credential {
    /// Without a principal or a cache, the library takes its default.
    pub(crate) fn of_client(
        principal: Option<&str>,
        cache: Option<&CStr>,
        mechanism: Mechanism,
    ) -> Result<Self, Error> {
        let store = cache.map(|cache| (c"ccache", cache));
        // SPNEGO hides why Kerberos failed, so Kerberos is always asked first.
        let plain = Self::acquire(principal, INITIATE, store, &[Mechanism::Kerberos])?;
        match mechanism {
            Mechanism::Kerberos => Ok(plain),
            Mechanism::Spnego => Self::acquire(principal, INITIATE, store, &[mechanism]),
        }
    }

    pub(crate) fn of_service(principal: Option<&str>, keytab: &CStr) -> Result<Self, Error> {
        let store = Some((c"keytab", keytab));
        Self::acquire(principal, ACCEPT, store, &[Mechanism::Kerberos])?;
        Self::acquire(principal, ACCEPT, store, &[Mechanism::Kerberos, Mechanism::Spnego])
    }

    /// The principal whose tickets these are.
    pub(crate) fn owner(&self) -> Result<String, Error> {
        let (mut name, mut seconds_left) = (Name::none(), 0);
        // SAFETY: the handle is live, and the results that are not wanted may be null.
        call(|api, minor| unsafe {
            let (name, left) = (&raw mut name.0, &raw mut seconds_left);
            (api.gss_inquire_cred)(minor, self.0, name, left, null_mut(), null_mut())
        })?;
        match (name.text()?, seconds_left) {
            (owner, 0) => Err(Error::new(format!("the ticket of {owner} has expired"))),
            (owner, _) => Ok(owner),
        }
    }

    fn acquire(
        principal: Option<&str>,
        usage: c_int,
        store: Option<(&CStr, &CStr)>,
        mechanisms: &[Mechanism],
    ) -> Result<Self, Error> {
        let name = Name::of_principal(principal)?;
        let entry =
            store.map(|(key, value)| StoreEntry { key: key.as_ptr(), value: value.as_ptr() });
        let store = entry.as_ref().map(|entry| Store { count: 1, elements: entry });
        let store = store.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        let oids: Vec<Oid> = mechanisms.iter().copied().map(Oid::of).collect();
        let wanted = OidSet { count: oids.len(), elements: oids.as_ptr() };
        let mut credential = Self(null_mut());
        // SAFETY: all that the pointers lead to outlives the call, and the library keeps copies.
        call(|api, minor| unsafe {
            let (acquire, out) = (api.gss_acquire_cred_from, &raw mut credential.0);
            acquire(minor, name.0, u32::MAX, &wanted, usage, store, out, null_mut(), null_mut())
        })?;
        if mechanisms.contains(&Mechanism::Spnego) {
            // Otherwise SPNEGO takes whatever is installed, such as NTLM.
            let kerberos = Oid::of(Mechanism::Kerberos);
            let only = OidSet { count: 1, elements: &kerberos };
            // SAFETY: the handle is live, and the library copies the set.
            call(|api, minor| unsafe { (api.gss_set_neg_mechs)(minor, credential.0, &only) })?;
        }
        Ok(credential)
    }
}

impl Drop for Credential {
    fn drop(&mut self) {
        if let Ok(api) = api() {
            // SAFETY: the handle is ours, or null.
            unsafe { (api.gss_release_cred)(&mut 0, &raw mut self.0) };
        }
    }
}
