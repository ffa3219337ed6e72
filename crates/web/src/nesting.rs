//! The bound on the nesting of JSON. The parser's own does not hold in fields that it passes over.

const MAX_DEPTH: usize = 64;

pub(crate) fn check(json: &[u8]) -> Result<(), String> {
    let (mut depth, mut is_in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next() {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) if depth == MAX_DEPTH => {
                return Err(format!("it is nested deeper than {MAX_DEPTH} levels"));
            }
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_brackets_outside_strings_count() {
        let is_shallow = |json: String| check(json.as_bytes()).is_ok();
        assert!(is_shallow("[".repeat(64)) && !is_shallow("[".repeat(65)));
        assert!(is_shallow("[{}]".repeat(99)) && is_shallow(format!(r#""\"{}""#, "[".repeat(99))));
        assert!(!is_shallow(format!(r#""\\"{}"#, "{".repeat(65))));
    }
}
