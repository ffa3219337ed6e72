//! Putting users' text into pages and links, where it must stay text.

use std::fmt::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

fn entity(character: char) -> Option<&'static str> {
    match character {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '"' => Some("&quot;"),
        '\'' => Some("&#39;"),
        _ => None,
    }
}

/// Displays text so that it is safe in an element and in a quoted attribute.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a>(pub &'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match entity(character) {
            Some(entity) => f.write_str(entity),
            None => f.write_char(character),
        })
    }
}

/// [`Text`] for a piece of a file, which may begin or end in the middle of a character.
pub fn escape_bytes(bytes: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        match entity(byte.into()) {
            Some(entity) => escaped.extend_from_slice(entity.as_bytes()),
            None => escaped.push(byte),
        }
    }
    escaped
}

/// Displays text as one segment of a URL's path, or one value of its query.
pub fn url_part(text: &str) -> impl fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "<a href=\"x\">é&'/";

    #[test]
    fn markup_becomes_text_wherever_a_file_is_cut() {
        let escaped = "&lt;a href=&quot;x&quot;&gt;é&amp;&#39;/";
        assert_eq!(Text(HOSTILE).to_string(), escaped);
        let pieces = Vec::from_iter(HOSTILE.as_bytes().chunks(1).flat_map(escape_bytes));
        assert_eq!(pieces, escaped.as_bytes());
    }

    #[test]
    fn a_part_of_a_url_cannot_leave_its_place() {
        assert_eq!(url_part(HOSTILE).to_string(), "%3Ca%20href%3D%22x%22%3E%C3%A9%26%27%2F");
        assert_eq!(url_part("prelaunch_1-a.err").to_string(), "prelaunch_1-a.err");
    }
}
