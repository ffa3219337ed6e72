//! Spells words so that they pass a node's text replacement and its two shells unchanged.
//!
//! A node replaces `{{`, `}}`, `<LOG_DIR>`, `<CPS>` and `<ADD_OPENS>` wherever they stand, and then
//! writes `export NAME="VALUE"` and `exec /bin/bash -c "COMMAND"` into a script, escaping nothing.
//! Bash's `$'\xHH'` lets us spell any byte with characters that none of those steps acts on.

use std::fmt::Write;

/// Variables that the cluster sets over ours, or that would change how the node's script runs.
const RESERVED_NAMES: &str = "\
    CONTAINER_ID HADOOP_TOKEN_FILE_LOCATION HOME JVM_PID LOCALIZATION_COUNTERS LOCAL_DIRS \
    LOCAL_USER_DIRS LOGNAME LOG_DIRS NM_HOST NM_HTTP_PORT NM_PORT PWD USER MALLOC_ARENA_MAX \
    APPLICATION_WEB_PROXY_BASE APP_SUBMIT_TIME_ENV PATH";
const RESERVED_PREFIXES: [&str; 2] = ["LD_", "NM_AUX_SERVICE_"];

/// One word of the command line that the node hands to its second shell.
pub(super) fn command_word(word: &[u8]) -> String {
    match plain(word) {
        Some(text) if !text.is_empty() => text.to_owned(),
        // The first shell takes one backslash off each `\$` and `\\`.
        _ => format!("\\$'{}'", escaped(word, "\\\\x")),
    }
}

/// The value of a variable, which the node puts between double quotes.
pub(super) fn exported_value(value: &[u8]) -> String {
    match plain(value) {
        Some(text) => text.to_owned(),
        None => format!("\"$'{}'\"", escaped(value, "\\x")),
    }
}

/// Whether the node's `export` carries a variable of this name to the program.
pub(super) fn can_be_exported(name: &str) -> bool {
    ironwool_model::is_ordinary_variable(name)
        && !RESERVED_NAMES.split(' ').any(|reserved| reserved == name)
        && !RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn plain(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| text.bytes().all(is_inert))
}

fn is_inert(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(&byte)
}

fn escaped(bytes: &[u8], escape: &str) -> String {
    let mut text = String::with_capacity(bytes.len());
    for &byte in bytes {
        if is_inert(byte) || b" #&()*;?[]^|~".contains(&byte) {
            text.push(char::from(byte));
        } else {
            let _ = write!(text, "{escape}{byte:02x}");
        }
    }
    text
}
