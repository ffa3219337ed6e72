//! Keeps what daemons and commands say short, and on one line.

const MAX_LINE_CHARS: usize = 400;
const MAX_PARTS: usize = 10;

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

/// The same, with a line for each of theirs. Of many, the first and the last few are kept.
pub(crate) fn parts(text: &str) -> Vec<String> {
    let mut parts = Vec::from_iter(text.lines().map(one_line).filter(|part| !part.is_empty()));
    if parts.len() > MAX_PARTS {
        parts.splice(1..parts.len() + 2 - MAX_PARTS, ["...".to_owned()]);
    }
    parts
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

    #[test]
    fn the_parts_of_diagnostics_stay_apart() {
        assert_eq!(parts("Exit code 1\n\n\tat a.B.c\nIt failed"), ["Exit code 1", "It failed"]);
        let long = Vec::from_iter((1..=30).map(|number| number.to_string())).join("\n");
        assert_eq!(parts(&long).join(" "), "1 ... 23 24 25 26 27 28 29 30");
    }
}
