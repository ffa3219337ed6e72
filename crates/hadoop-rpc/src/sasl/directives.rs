//! The `name=value` lists of DIGEST-MD5.

use super::SaslError;
use crate::exception::quoted;

/// Four times what RFC 2831 allows, because a token's whole identifier travels as the user name.
const MAX_BYTES: usize = 16 << 10;

pub(super) struct Directives(Vec<(String, String)>);

impl Directives {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, SaslError> {
        if bytes.len() > MAX_BYTES {
            return Err(SaslError::new(format!(
                "a DIGEST-MD5 message is longer than {MAX_BYTES} bytes"
            )));
        }
        let malformed = || SaslError::new("a DIGEST-MD5 message is not a list of name=value");
        let mut rest = str::from_utf8(bytes).map_err(|_| malformed())?;
        let mut directives = Vec::new();
        loop {
            rest = rest.trim_start_matches(|character: char| {
                character == ',' || character.is_ascii_whitespace()
            });
            if rest.is_empty() {
                return Ok(Self(directives));
            }
            let (name, after_name) = rest.split_once('=').ok_or_else(malformed)?;
            let (value, after_value) =
                split_value(after_name.trim_start()).ok_or_else(malformed)?;
            directives.push((name.trim().to_ascii_lowercase(), value));
            rest = after_value;
        }
    }

    /// The first value of this name.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn require(&self, name: &str) -> Result<&str, SaslError> {
        self.get(name)
            .ok_or_else(|| SaslError::new(format!("a DIGEST-MD5 message lacks {}", quoted(name))))
    }
}

/// Splits a bare or quoted value from what follows it.
fn split_value(text: &str) -> Option<(String, &str)> {
    let Some(inside) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once(',').unwrap_or((text, ""));
        return Some((value.trim_end().to_owned(), rest));
    };
    let mut characters = inside.chars();
    let mut value = String::new();
    loop {
        match characters.next()? {
            '"' => return Some((value, characters.as_str())),
            '\\' => value.push(characters.next()?),
            other => value.push(other),
        }
    }
}

pub(super) fn quote(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_bare_or_quoted_with_commas_and_escapes() {
        let text = format!(r#" QOP = "auth,auth-int" ,, nc=01 ,realm={}"#, quote(r#"a"b\c"#));
        let directives = Directives::parse(text.as_bytes()).unwrap();
        assert_eq!(directives.get("qop"), Some("auth,auth-int"));
        assert_eq!(directives.get("nc"), Some("01"));
        assert_eq!(directives.get("realm"), Some(r#"a"b\c"#));
    }

    #[test]
    fn an_open_quote_or_a_bare_word_is_refused() {
        for text in [r#"nonce="abc"#, r#"nonce="abc\"#, "nonce"] {
            assert!(Directives::parse(text.as_bytes()).is_err(), "{text}");
        }
    }
}
