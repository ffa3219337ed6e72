//! MIT's libraries, loaded on first use. All of the crate's unsafe code is beneath this module, and
//! every call here may block.

#![allow(unsafe_code)]

pub(crate) mod gss;
pub(crate) mod krb5;

use std::ffi::CString;
use std::sync::LazyLock;

use libloading::Library;

use crate::Error;

/// It needs `libkrb5`, whose functions are found through it.
const LIBRARY: &str = "libgssapi_krb5.so.2";

/// Declares `Api` with a pointer to each C function, and `api()`, which finds them once.
macro_rules! functions {
    ($(fn $name:ident($($argument:ty),* $(,)?) $(-> $result:ty)?;)+) => {
        struct Api {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+
        }

        fn api() -> Result<&'static Api, Error> {
            static API: std::sync::LazyLock<Result<Api, Error>> = std::sync::LazyLock::new(|| {
                let library = super::library()?;
                // SAFETY: each type is the one in MIT's headers, and the library is never unloaded.
                Ok(unsafe {
                    Api { $($name: *library.get(stringify!($name)).map_err(super::unusable)?,)+ }
                })
            });
            API.as_ref().map_err(Error::clone)
        }
    };
}
use functions;

fn library() -> Result<&'static Library, Error> {
    // SAFETY: the library's initializers set up only its own state.
    static LOADED: LazyLock<Result<Library, Error>> =
        LazyLock::new(|| unsafe { Library::new(LIBRARY) }.map_err(unusable));
    LOADED.as_ref().map_err(Error::clone)
}

fn unusable(error: libloading::Error) -> Error {
    let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
    Error::new(format!(
        "Kerberos needs MIT's {LIBRARY}, from the package libgssapi-krb5-2 or krb5-libs: {cause}"
    ))
}

fn c_string(text: impl Into<Vec<u8>>) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error::new("a name holds a NUL character"))
}
