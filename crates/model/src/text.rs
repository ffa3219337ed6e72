//! Keeping users' text within bounds, and on one line.

use std::fmt::{self, Write};

/// Displays text with its control characters escaped, so that it cannot forge a log line or a
/// column, or drive a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\u{2028}' | '\u{2029}' => write!(f, "{}", character.escape_default()),
            _ if character.is_control() => write!(f, "{}", character.escape_default()),
            _ => f.write_char(character),
        })
    }
}

/// Cuts `text` down to its last `limit_bytes`, and marks the cut. The end of a diagnostic is kept
/// because the latest cause stands there.
pub fn keep_tail(text: &mut String, limit_bytes: usize) {
    const MARK: &str = "...";
    if text.len() > limit_bytes {
        let cut = text.ceil_char_boundary(text.len() - limit_bytes.saturating_sub(MARK.len()));
        text.replace_range(..cut, MARK);
        text.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_other_text_is_not() {
        assert_eq!(Escaped("a\tb\n\u{1b}[0m é\\").to_string(), "a\\tb\\n\\u{1b}[0m é\\");
    }

    #[test]
    fn a_long_text_keeps_its_end_in_whole_characters() {
        let mut text = "ééééé end".to_owned();
        keep_tail(&mut text, 10);
        assert_eq!(text, "...é end");
        keep_tail(&mut text, 10);
        assert_eq!(text, "...é end");
    }
}
