//! Keeps what daemons and commands say short, and on one line.

const MAX_LINE_CHARS: usize = 400;

/// Diagnostics without their time stamps and Java stack frames, with control characters escaped.
pub(crate) fn one_line(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.starts_with("\tat "));
    let words = lines.map(without_stamp).flat_map(str::split_whitespace);
    let mut characters = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut line = String::new();
    for character in characters.by_ref().take(MAX_LINE_CHARS) {
        match character.is_control() {
            true => line.extend(character.escape_default()),
            false => line.push(character),
        }
    }
    if characters.next().is_some() {
        line.push_str("...");
    }
    line
}

fn without_stamp(line: &str) -> &str {
    match line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((stamp, rest)) if stamp.matches(':').count() == 2 => rest,
        _ => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn diagnostics_become_one_short_harmless_line() {
        let text = "[2026-01-02 03:04:05.678]No [such] file\n\tat a.B.c(B.java:1)\n\u{1b}[2J here";
        assert_eq!(one_line(text), "No [such] file \\u{1b}[2J here");
        assert_eq!(one_line(&"é".repeat(5000)).chars().count(), MAX_LINE_CHARS + 3);
    }
}
