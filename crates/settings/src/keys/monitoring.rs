//! What monitoring may see.

use crate::kinds::{Flag, Written};

keys! {
    /// Only administrators may read `/metrics`, `/jmx` and `/conf`.
    const IS_FOR_ADMINISTRATORS: Flag = Flag,
        "hadoop.security.instrumentation.requires.admin" => "false";
    /// The keys whose values `/conf` hides, besides those that look like secrets.
    const SENSITIVE_KEYS: Written = Written("regular expressions"),
        "hadoop.security.sensitive-config-keys";
}
