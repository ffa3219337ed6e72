//! TFile's numbers of one to nine bytes, which are not those of Hadoop's `Writable`s, and the
//! strings that begin with one.

use std::io::{self, Read};

use super::damaged;

/// A form whose first byte holds the number's highest bits.
struct Short {
    following_bytes: usize,
    /// Those bits lie in `-span..span`.
    span: i64,
    /// What is added to them.
    bias: i64,
}

const SHORT_FORMS: [Short; 3] = [
    Short { following_bytes: 1, span: 20, bias: -52 },
    Short { following_bytes: 2, span: 16, bias: -88 },
    Short { following_bytes: 3, span: 8, bias: -112 },
];
const SMALLEST_IN_ONE_BYTE: i64 = -32;
/// In any other form, the first byte is the count of those that follow, plus this.
const COUNT_BIAS: i64 = -129;

pub(super) fn put(out: &mut Vec<u8>, number: i64) {
    let high_bits = |following_bytes: usize| number >> (8 * following_bytes);
    let fits = |form: &&Short| (-form.span..form.span).contains(&high_bits(form.following_bytes));
    let (first, following_bytes) = if (SMALLEST_IN_ONE_BYTE..128).contains(&number) {
        (number, 0)
    } else if let Some(form) = SHORT_FORMS.iter().find(fits) {
        (high_bits(form.following_bytes) + form.bias, form.following_bytes)
    } else {
        let count = (4..8).find(|count| matches!(number >> (8 * count - 1), 0 | -1)).unwrap_or(8);
        (count as i64 + COUNT_BIAS, count)
    };
    out.push(first as u8);
    out.extend_from_slice(&number.to_be_bytes()[8 - following_bytes..]);
}

pub(super) fn put_size(out: &mut Vec<u8>, size: u64) {
    put(out, size.cast_signed());
}

pub(super) fn put_string(out: &mut Vec<u8>, bytes: &[u8]) {
    put_size(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

pub(super) fn take(input: &mut impl Read) -> io::Result<i64> {
    let first = signed_byte(input)?;
    let fits = |form: &&Short| (-form.span..form.span).contains(&(first - form.bias));
    let (high_bits, following_bytes) = if first >= SMALLEST_IN_ONE_BYTE {
        (first, 0)
    } else if let Some(form) = SHORT_FORMS.iter().find(fits) {
        (first - form.bias, form.following_bytes)
    } else if let count @ 4..=8 = first - COUNT_BIAS {
        (signed_byte(input)?, count as usize - 1)
    } else {
        return Err(damaged("a number is malformed"));
    };
    let low_bytes = &mut [0; 7][..following_bytes];
    input.read_exact(low_bytes)?;
    Ok(low_bytes.iter().fold(high_bits, |number, byte| number << 8 | i64::from(*byte)))
}

pub(super) fn take_size(input: &mut impl Read) -> io::Result<u64> {
    take(input)?.try_into().map_err(|_| damaged("a size is negative"))
}

pub(super) fn take_string(input: &mut impl Read, limit_bytes: usize) -> io::Result<Vec<u8>> {
    let length = usize::try_from(take_size(input)?).ok().filter(|length| *length <= limit_bytes);
    let mut bytes = vec![0; length.ok_or_else(|| damaged("a key or a name is too long"))?];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn signed_byte(input: &mut impl Read) -> io::Result<i64> {
    let mut byte = [0];
    input.read_exact(&mut byte)?;
    Ok(i8::from_be_bytes(byte).into())
}
