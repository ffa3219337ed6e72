//! GSSAPI (RFC 2744): its functions, and the small values that they pass.

mod conversation;
mod credential;

use std::ffi::{c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

pub(crate) use conversation::Conversation;
pub(crate) use credential::Credential;

use super::functions;
use crate::{Error, Mechanism, Target};

type Handle = *mut c_void;

const KERBEROS: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
/// A slip of Windows 2000 that its successors still offer first.
const MICROSOFT_KERBEROS: &[u8] = b"\x2a\x86\x48\x82\xf7\x12\x01\x02\x02";
const SPNEGO: &[u8] = b"\x2b\x06\x01\x05\x05\x02";
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";
const SERVICE_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04";

const COMPLETE: u32 = 0;

functions! {
    fn gss_display_status(*mut u32, u32, c_int, *const Oid, *mut u32, *mut Output) -> u32;
    fn gss_release_buffer(*mut u32, *mut Output) -> u32;
    fn gss_import_name(*mut u32, *const Input, *const Oid, *mut Handle) -> u32;
    fn gss_display_name(*mut u32, Handle, *mut Output, *mut *const Oid) -> u32;
    fn gss_release_name(*mut u32, *mut Handle) -> u32;
    fn gss_acquire_cred_from(
        *mut u32, Handle, u32, *const OidSet, c_int, *const Store, *mut Handle, *mut Handle,
        *mut u32,
    ) -> u32;
    fn gss_set_neg_mechs(*mut u32, Handle, *const OidSet) -> u32;
    fn gss_inquire_cred(*mut u32, Handle, *mut Handle, *mut u32, *mut c_int, *mut Handle) -> u32;
    fn gss_release_cred(*mut u32, *mut Handle) -> u32;
    fn gss_init_sec_context(
        *mut u32, Handle, *mut Handle, Handle, *const Oid, u32, u32, Handle, *const Input,
        *mut *const Oid, *mut Output, *mut u32, *mut u32,
    ) -> u32;
    fn gss_accept_sec_context(
        *mut u32, *mut Handle, Handle, *const Input, Handle, *mut Handle, *mut *const Oid,
        *mut Output, *mut u32, *mut u32, *mut Handle,
    ) -> u32;
    fn gss_inquire_context(
        *mut u32, Handle, *mut Handle, *mut Handle, *mut u32, *mut *const Oid, *mut u32,
        *mut c_int, *mut c_int,
    ) -> u32;
    fn gss_delete_sec_context(*mut u32, *mut Handle, *mut Output) -> u32;
    fn gss_wrap(*mut u32, Handle, c_int, u32, *const Input, *mut c_int, *mut Output) -> u32;
    fn gss_unwrap(*mut u32, Handle, *const Input, *mut Output, *mut c_int, *mut u32) -> u32;
    fn gss_wrap_size_limit(*mut u32, Handle, c_int, u32, u32, *mut u32) -> u32;
}

#[repr(C)]
struct Oid {
    length: u32,
    elements: *const u8,
}

impl Oid {
    fn new(bytes: &'static [u8]) -> Self {
        Self { length: bytes.len() as u32, elements: bytes.as_ptr() }
    }

    fn of(mechanism: Mechanism) -> Self {
        Self::new(match mechanism {
            Mechanism::Kerberos => KERBEROS,
            Mechanism::Spnego => SPNEGO,
        })
    }
}

#[repr(C)]
struct OidSet {
    count: usize,
    elements: *const Oid,
}

/// Where credentials are kept.
#[repr(C)]
struct Store {
    count: u32,
    elements: *const StoreEntry,
}

#[repr(C)]
struct StoreEntry {
    key: *const c_char,
    value: *const c_char,
}

/// Bytes of ours that the library reads.
#[repr(C)]
struct Input<'a> {
    length: usize,
    value: *const u8,
    borrowed: PhantomData<&'a [u8]>,
}

impl<'a> Input<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { length: bytes.len(), value: bytes.as_ptr(), borrowed: PhantomData }
    }
}

/// Bytes that the library has allocated.
#[repr(C)]
struct Output {
    length: usize,
    value: *mut u8,
}

impl Output {
    fn empty() -> Self {
        Self { length: 0, value: null_mut() }
    }

    fn bytes(&self) -> &[u8] {
        if self.value.is_null() {
            return &[];
        }
        // SAFETY: only the library writes the fields, and the bytes live until `drop`.
        unsafe { std::slice::from_raw_parts(self.value, self.length) }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let Ok(api) = api() {
            // SAFETY: the buffer is the library's, or empty.
            unsafe { (api.gss_release_buffer)(&mut 0, self) };
        }
    }
}

/// A name in the library's form. Null stands for the default.
struct Name(Handle);

impl Name {
    fn none() -> Self {
        Self(null_mut())
    }

    fn of_principal(principal: Option<&str>) -> Result<Self, Error> {
        principal.map_or(Ok(Self::none()), |principal| Self::import(principal, PRINCIPAL_NAME))
    }

    fn of_target(target: &Target) -> Result<Self, Error> {
        match target {
            Target::Principal(principal) => Self::import(principal, PRINCIPAL_NAME),
            Target::Service { service, host } => {
                Self::import(&format!("{service}@{host}"), SERVICE_NAME)
            }
        }
    }

    fn import(text: &str, kind: &'static [u8]) -> Result<Self, Error> {
        let (text, mut name) = (super::c_string(text)?, Self::none());
        let (text, kind) = (Input::new(text.as_bytes()), Oid::new(kind));
        // SAFETY: the library copies the text and the kind.
        call(|api, minor| unsafe { (api.gss_import_name)(minor, &text, &kind, &raw mut name.0) })?;
        Ok(name)
    }

    fn text(&self) -> Result<String, Error> {
        let mut text = Output::empty();
        // SAFETY: the name is live, and the library refuses a null one.
        call(|api, minor| unsafe { (api.gss_display_name)(minor, self.0, &mut text, null_mut()) })?;
        // Two principals must never read as one, so nothing is replaced.
        String::from_utf8(text.bytes().to_vec()).map_err(|_| Error::new("a name is not UTF-8"))
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        if let Ok(api) = api() {
            // SAFETY: the name is ours, or null.
            unsafe { (api.gss_release_name)(&mut 0, &raw mut self.0) };
        }
    }
}

/// Makes one call, which must be complete, with no remark about replays or gaps either.
fn call(function: impl FnOnce(&Api, &mut u32) -> u32) -> Result<(), Error> {
    let (api, mut minor) = (api()?, 0);
    match function(api, &mut minor) {
        COMPLETE => Ok(()),
        major => Err(failure(api, major, minor)),
    }
}

/// Must run on the thread that made the call, where the library keeps the details.
fn failure(api: &Api, major: u32, minor: u32) -> Error {
    const GENERIC: c_int = 1;
    const OF_MECHANISM: c_int = 2;
    let words = |code, kind| {
        let mut words = Output::empty();
        // SAFETY: all pointers are to locals, and the mechanism may be null.
        unsafe { (api.gss_display_status)(&mut 0, code, kind, null(), &mut 0, &mut words) };
        String::from_utf8_lossy(words.bytes()).trim_end_matches('\0').to_owned()
    };
    // The library gives a mechanism's "no detail" a number of its own, and these words.
    let is_telling = |words: &String| !["", "Success", "Unknown error"].contains(&words.as_str());
    let detail = (minor != 0).then(|| words(minor, OF_MECHANISM)).filter(is_telling);
    Error::of_library(minor.cast_signed(), &detail.unwrap_or_else(|| words(major, GENERIC)))
}
