//! PEM files. rustls reads them too, but passes over encrypted keys.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Contents, Fault, Key, KeyEntry, Parsed};

pub(super) fn read(bytes: &[u8]) -> Parsed<Contents> {
    let text = String::from_utf8_lossy(bytes);
    let mut sections = text.split("-----BEGIN ").skip(1).peekable();
    sections.peek().ok_or(Fault::Malformed)?;
    let mut contents = Contents::default();
    for section in sections {
        let (label, rest) = section.split_once("-----").ok_or(Fault::Malformed)?;
        let (body, _) = rest.split_once("-----END ").ok_or(Fault::Malformed)?;
        if body.contains("DEK-Info:") {
            return Err(Fault::Unsupported("a key that is encrypted otherwise than by PKCS 8"));
        }
        let der = STANDARD.decode(body.replace(char::is_whitespace, ""));
        let der = der.map_err(|_| Fault::Malformed)?;
        let alone = |key| KeyEntry { key, chain: Vec::new() };
        match label {
            "CERTIFICATE" => contents.certificates.push(der),
            "ENCRYPTED PRIVATE KEY" => contents.keys.push(alone(Key::Encrypted(der))),
            _ if label.ends_with("PRIVATE KEY") => contents.keys.push(alone(Key::Plain(der))),
            _ => {}
        }
    }
    Ok(contents)
}
