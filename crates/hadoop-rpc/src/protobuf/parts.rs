//! A bound on what a request can grow to when it is decoded.
//!
//! An empty message takes two bytes on the wire, and may take two hundred in memory. So a frame
//! within the limit could still fill the machine, unless its parts are counted first.

use prost::encoding::decode_varint;

pub(crate) const MAX_PARTS: usize = 3_000_000;
/// The decoder goes no deeper.
const MAX_DEPTH: usize = 101;

/// Whether a length-delimited message holds too many messages and texts, at any depth.
pub(crate) fn has_too_many(mut body: &[u8]) -> bool {
    let mut parts = 0;
    if body.len() > 2 * MAX_PARTS && decode_varint(&mut body).is_ok() {
        count(body, MAX_DEPTH, &mut parts);
    }
    parts > MAX_PARTS
}

/// There is no schema here, so a text is taken for a message until it stops making sense as one.
fn count(mut message: &[u8], depth_left: usize, parts: &mut usize) -> Option<()> {
    while !message.is_empty() && *parts <= MAX_PARTS {
        let key = decode_varint(&mut message).ok().filter(|key| key >> 3 != 0)?;
        let length = match key & 7 {
            0 => decode_varint(&mut message).ok().map(|_| 0)?,
            1 => 8,
            2 => decode_varint(&mut message).ok()?.try_into().ok()?,
            3 | 4 => 0,
            5 => 4,
            _ => return None,
        };
        let (field, rest) = message.split_at_checked(length)?;
        if key & 7 == 2 {
            *parts += 1;
            depth_left.checked_sub(1).and_then(|depth_left| count(field, depth_left, parts));
        }
        message = rest;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delimited(bytes: &[u8]) -> Vec<u8> {
        let mut framed = Vec::new();
        prost::encode_length_delimiter(bytes.len(), &mut framed).unwrap();
        [&framed, bytes].concat()
    }

    #[test]
    fn empty_messages_count_wherever_they_lie_and_one_long_text_counts_once() {
        let field = |bytes: &[u8]| [vec![0x0a], delimited(bytes)].concat();
        let (most, more) = (field(&[]).repeat(MAX_PARTS), field(&[]).repeat(MAX_PARTS + 1));
        assert!(!has_too_many(&delimited(&most)));
        assert!(has_too_many(&delimited(&more)));
        assert!(has_too_many(&delimited(&field(&field(&most)))));
        assert!(!has_too_many(&delimited(&field(&b"some text ".repeat(MAX_PARTS)))));
    }
}
