//! What GSSAPI lacks: realms, and a login whose failure has a cause.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::time::Duration;

use super::{c_string, functions};
use crate::{Error, Principal};

type Handle = *mut c_void;
type Text = *const c_char;

#[repr(C)]
struct Data {
    magic: i32,
    length: c_uint,
    data: *mut c_char,
}

#[repr(C)]
struct KeyBlock {
    magic: i32,
    encryption: i32,
    length: c_uint,
    contents: *mut u8,
}

/// `krb5_creds`. Times are seconds since 1970, and unsigned so that they pass 2038.
#[repr(C)]
struct Credentials {
    magic: i32,
    client: Handle,
    server: Handle,
    key: KeyBlock,
    authenticated_at: u32,
    starts_at: u32,
    ends_at: u32,
    renewable_until: u32,
    is_user_to_user: c_uint,
    flags: i32,
    addresses: Handle,
    ticket: Data,
    second_ticket: Data,
    authorization: Handle,
}

functions! {
    fn krb5_init_context(*mut Handle) -> i32;
    fn krb5_free_context(Handle);
    fn krb5_get_error_message(Handle, i32) -> Text;
    fn krb5_free_error_message(Handle, Text);
    fn krb5_get_default_realm(Handle, *mut *mut c_char) -> i32;
    fn krb5_free_default_realm(Handle, *mut c_char);
    fn krb5_get_host_realm(Handle, Text, *mut *mut *mut c_char) -> i32;
    fn krb5_free_host_realm(Handle, *mut *mut c_char) -> i32;
    fn krb5_parse_name(Handle, Text, *mut Handle) -> i32;
    fn krb5_free_principal(Handle, Handle);
    fn krb5_kt_resolve(Handle, Text, *mut Handle) -> i32;
    fn krb5_kt_close(Handle, Handle) -> i32;
    fn krb5_cc_new_unique(Handle, Text, Text, *mut Handle) -> i32;
    fn krb5_cc_get_name(Handle, Handle) -> Text;
    fn krb5_cc_destroy(Handle, Handle) -> i32;
    fn krb5_get_init_creds_opt_alloc(Handle, *mut Handle) -> i32;
    fn krb5_get_init_creds_opt_free(Handle, Handle);
    fn krb5_get_init_creds_opt_set_forwardable(Handle, c_int);
    fn krb5_get_init_creds_opt_set_out_ccache(Handle, Handle, Handle) -> i32;
    fn krb5_get_init_creds_keytab(Handle, *mut Credentials, Handle, Handle, i32, Text, Handle) -> i32;
    fn krb5_free_cred_contents(Handle, *mut Credentials);
}

/// A `krb5_context`: `krb5.conf` as it is now, and the words of the last error.
struct Session {
    api: &'static Api,
    handle: Handle,
}

impl Session {
    fn open() -> Result<Self, Error> {
        let mut session = Self { api: api()?, handle: null_mut() };
        // SAFETY: the library writes the handle, and leaves it null on failure.
        let code = unsafe { (session.api.krb5_init_context)(&raw mut session.handle) };
        session.check(code).map_err(|error| error.about("krb5.conf cannot be used"))?;
        Ok(session)
    }

    fn check(&self, code: i32) -> Result<(), Error> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: both calls take a null context too. The words are copied before they are freed.
        unsafe {
            let words = (self.api.krb5_get_error_message)(self.handle, code);
            let error = Error::of_library(code, &copied(words));
            (self.api.krb5_free_error_message)(self.handle, words);
            Err(error)
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the handle is ours or null, and whatever was made with it is gone.
        unsafe { (self.api.krb5_free_context)(self.handle) }
    }
}

/// # Safety
///
/// `text` is null or a C string.
unsafe fn copied(text: Text) -> String {
    // SAFETY: as the caller promises.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}

/// Only the first success reads `krb5.conf`.
pub(crate) fn default_realm() -> Result<String, Error> {
    static REALM: OnceLock<String> = OnceLock::new();
    if let Some(realm) = REALM.get() {
        return Ok(realm.clone());
    }
    let session = Session::open()?;
    let mut realm = null_mut();
    // SAFETY: on success the library gives a C string, which is copied before it is freed.
    unsafe {
        session.check((session.api.krb5_get_default_realm)(session.handle, &raw mut realm))?;
        let copy = copied(realm);
        (session.api.krb5_free_default_realm)(session.handle, realm);
        Ok(REALM.get_or_init(|| copy).clone())
    }
}

pub(crate) fn realm_of_host(host: &str) -> Result<Option<String>, Error> {
    let (session, host) = (Session::open()?, c_string(host)?);
    let Session { api, handle } = session;
    let mut realms = null_mut();
    // SAFETY: on success the library gives a list of C strings that ends with null.
    unsafe {
        session.check((api.krb5_get_host_realm)(handle, host.as_ptr(), &raw mut realms))?;
        let first = copied(*realms);
        (api.krb5_free_host_realm)(handle, realms);
        Ok(Some(first).filter(|realm| !realm.is_empty()))
    }
}

/// The principal, in the default realm if it names none. The first call may read `krb5.conf`.
pub fn with_realm(principal: &str) -> Result<String, Error> {
    match Principal::parse(principal)?.realm {
        Some(_) => Ok(principal.to_owned()),
        None => Ok(format!("{principal}@{}", default_realm()?)),
    }
}

/// The library calls a keytab that it cannot read empty, so the file is tried first.
pub(crate) fn keytab_name(keytab: &Path) -> Result<CString, Error> {
    File::open(keytab).map_err(|error| Error::new(format!("it cannot be read: {error}")))?;
    c_string([b"FILE:", keytab.as_os_str().as_bytes()].concat())
}

/// A ticket cache in this process's memory, destroyed with this value.
pub(crate) struct MemoryCache {
    session: Session,
    handle: Handle,
    name: CString,
}

// SAFETY: the library's handles may move between threads, so long as one uses them at a time.
unsafe impl Send for MemoryCache {}
// SAFETY: a shared reference reaches the name alone.
unsafe impl Sync for MemoryCache {}

impl MemoryCache {
    fn new() -> Result<Self, Error> {
        let session = Session::open()?;
        let (api, mut handle) = (session.api, null_mut());
        // SAFETY: the name belongs to the cache, and is copied at once.
        let name = unsafe {
            let kind = c"MEMORY".as_ptr();
            session.check((api.krb5_cc_new_unique)(
                session.handle,
                kind,
                null(),
                &raw mut handle,
            ))?;
            copied((api.krb5_cc_get_name)(session.handle, handle))
        };
        Ok(Self { session, handle, name: c_string(format!("MEMORY:{name}"))? })
    }

    pub(crate) fn name(&self) -> &CStr {
        &self.name
    }
}

impl Drop for MemoryCache {
    fn drop(&mut self) {
        // SAFETY: the handle is ours. The library counts the references of others to the cache.
        unsafe { (self.session.api.krb5_cc_destroy)(self.session.handle, self.handle) };
    }
}

/// Gets a ticket-granting ticket, and tells how long it lives.
pub(crate) fn log_in(principal: &str, keytab: &Path) -> Result<(MemoryCache, Duration), Error> {
    let (principal, keytab) = (c_string(principal)?, keytab_name(keytab)?);
    let cache = MemoryCache::new()?;
    let session = &cache.session;
    let Session { api, handle } = *session;
    let (mut client, mut keys, mut options) = (null_mut(), null_mut(), null_mut());
    // SAFETY: each handle is used only once the call that makes it has succeeded, and is freed
    // once. Credentials are numbers and pointers, and all zeros is what the library calls empty.
    let life_seconds = unsafe {
        let mut granted: Credentials = std::mem::zeroed();
        let outcome = (|| {
            session.check((api.krb5_parse_name)(handle, principal.as_ptr(), &raw mut client))?;
            session.check((api.krb5_kt_resolve)(handle, keytab.as_ptr(), &raw mut keys))?;
            session.check((api.krb5_get_init_creds_opt_alloc)(handle, &raw mut options))?;
            (api.krb5_get_init_creds_opt_set_forwardable)(options, 0);
            let set_cache = api.krb5_get_init_creds_opt_set_out_ccache;
            session.check(set_cache(handle, options, cache.handle))?;
            let get = api.krb5_get_init_creds_keytab;
            session.check(get(handle, &raw mut granted, client, keys, 0, null(), options))
        })();
        let life_seconds = granted.ends_at.saturating_sub(granted.authenticated_at);
        (api.krb5_free_cred_contents)(handle, &raw mut granted);
        (api.krb5_get_init_creds_opt_free)(handle, options);
        (api.krb5_free_principal)(handle, client);
        if !keys.is_null() {
            (api.krb5_kt_close)(handle, keys);
        }
        outcome.map(|()| life_seconds)
    }?;
    Ok((cache, Duration::from_secs(life_seconds.into())))
}
