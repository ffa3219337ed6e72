//! The local files that a site names.

use std::path::Path;

/// A link to nowhere, or a file that cannot be looked at, is a fault and not an absent file.
pub(crate) fn is_absent(path: &Path) -> bool {
    !path.is_symlink() && matches!(path.try_exists(), Ok(false))
}

/// The path in a `file:` URL. Any other text stays as it is.
pub(crate) fn without_file_scheme(text: &str) -> &str {
    text.strip_prefix("file://").or_else(|| text.strip_prefix("file:")).unwrap_or(text)
}
