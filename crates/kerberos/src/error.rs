//! What went wrong, in words for an operator.

use std::fmt::Display;

/// A failure. Its text names the principal and the keytab or cache, and holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    is_transient: bool,
}

impl Error {
    /// No KDC answered, so the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        self.is_transient
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_transient: false }
    }

    /// Explains the library's error codes whose own words mislead.
    pub(crate) fn of_library(code: i32, words: &str) -> Self {
        const PREAUTHENTICATION_FAILED: i32 = -1_765_328_360;
        const BAD_INTEGRITY: i32 = -1_765_328_353;
        const KDC_UNREACHABLE: i32 = -1_765_328_228;
        const KDC_UNAVAILABLE: i32 = -1_765_328_355;
        const REALM_UNRESOLVABLE: i32 = -1_765_328_164;
        // A peer chooses the names in its ticket, and the library repeats them.
        let mut message = words.replace(char::is_control, "\u{fffd}");
        if matches!(code, PREAUTHENTICATION_FAILED | BAD_INTEGRITY) {
            message.push_str(" (the keytab's key may not be the one that the KDC has)");
        }
        let is_transient = matches!(code, KDC_UNREACHABLE | KDC_UNAVAILABLE | REALM_UNRESOLVABLE);
        Self { message, is_transient }
    }

    /// Puts what was tried before the cause.
    pub(crate) fn about(self, attempt: impl Display) -> Self {
        Self { message: format!("{attempt}: {}", self.message), ..self }
    }
}
