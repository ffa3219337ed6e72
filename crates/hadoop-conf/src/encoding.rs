//! Bytes to text. A byte-order mark decides the encoding, else the XML declaration, else UTF-8.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Why bytes are not text.
pub(crate) struct Undecodable {
    /// What came before the fault, so that the caller can tell its line.
    pub(crate) text_before: String,
    pub(crate) message: String,
}

/// Names that Java knows and the WHATWG list lacks, with the name that the list uses.
const JAVA_NAMES: &[(&str, &str)] = &[
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("ms936", "gbk"),
    ("cp949", "euc-kr"),
    ("ms949", "euc-kr"),
    ("cp950", "big5"),
    ("ms950", "big5"),
];

/// The WHATWG list reads these as windows-1252, which differs from 0x80 to 0x9f.
const LATIN_1_NAMES: &[&str] = &["iso-8859-1", "iso8859-1", "iso8859_1", "iso_8859-1", "latin1"];

pub(crate) fn decode(bytes: &[u8]) -> Result<String, Undecodable> {
    match bytes {
        [0xff, 0xfe, 0, 0, rest @ ..] => decode_utf_32(rest, u32::from_le_bytes),
        [0, 0, 0xfe, 0xff, rest @ ..] => decode_utf_32(rest, u32::from_be_bytes),
        [0xff, 0xfe, rest @ ..] => decode_as(UTF_16LE, rest),
        [0xfe, 0xff, rest @ ..] => decode_as(UTF_16BE, rest),
        [0xef, 0xbb, 0xbf, rest @ ..] => decode_as(UTF_8, rest),
        [b'<', 0, 0, 0, ..] => decode_utf_32(bytes, u32::from_le_bytes),
        [0, 0, 0, b'<', ..] => decode_utf_32(bytes, u32::from_be_bytes),
        [b'<', 0, ..] => decode_as(UTF_16LE, bytes),
        [0, b'<', ..] => decode_as(UTF_16BE, bytes),
        _ => match declared_name(bytes) {
            Some(name) => decode_declared(&name, bytes),
            None => decode_as(UTF_8, bytes),
        },
    }
}

fn declared_name(bytes: &[u8]) -> Option<String> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let declaration = str::from_utf8(declaration).ok().filter(|text| !text.starts_with('-'))?;
    let (_, after) = declaration.split_once("encoding")?;
    Some(after.split(['"', '\'']).nth(1)?.to_ascii_lowercase())
}

fn decode_declared(name: &str, bytes: &[u8]) -> Result<String, Undecodable> {
    if LATIN_1_NAMES.contains(&name) {
        return Ok(encoding_rs::mem::decode_latin1(bytes).into_owned());
    }
    let label = JAVA_NAMES.iter().find(|(java, _)| *java == name).map_or(name, |(_, label)| label);
    let message = match Encoding::for_label_no_replacement(label.as_bytes()) {
        Some(encoding) if encoding != UTF_16LE && encoding != UTF_16BE => {
            return decode_as(encoding, bytes);
        }
        Some(_) => format!("the file declares the encoding {name:?} but is not saved in it"),
        None => format!("the encoding {name:?} is unknown; save the file as UTF-8"),
    };
    Err(Undecodable { text_before: String::new(), message })
}

fn decode_as(encoding: &'static Encoding, bytes: &[u8]) -> Result<String, Undecodable> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    match decoder.decode_to_string_without_replacement(bytes, &mut text, true).0 {
        DecoderResult::InputEmpty => Ok(text),
        DecoderResult::Malformed(..) | DecoderResult::OutputFull => {
            Err(invalid(encoding.name(), text))
        }
    }
}

fn decode_utf_32(bytes: &[u8], number: fn([u8; 4]) -> u32) -> Result<String, Undecodable> {
    let mut text = String::new();
    for unit in bytes.chunks(4) {
        match unit.try_into().ok().map(number).and_then(char::from_u32) {
            Some(character) => text.push(character),
            None => return Err(invalid("UTF-32", text)),
        }
    }
    Ok(text)
}

fn invalid(encoding: &str, text_before: String) -> Undecodable {
    let message = format!(
        "this line is not valid {encoding}; save the file as UTF-8, or declare the encoding it has"
    );
    Undecodable { text_before, message }
}
