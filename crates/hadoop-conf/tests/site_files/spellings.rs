use std::time::Duration;

use ironwool_hadoop_conf::{Origin, Value};

fn value(text: &str) -> Value {
    Value::new("key", text, Origin::Program)
}

#[test]
fn a_boolean_is_true_or_false_in_any_case_and_nothing_else() {
    assert_eq!([" TRUE\n", "False"].map(|text| value(text).boolean().unwrap()), [true, false]);
    for text in ["0", "1", "yes", "ture", ""] {
        assert!(value(text).boolean().unwrap_err().message.contains("write true or false"));
    }
}

#[test]
fn whole_numbers_are_decimal_or_hexadecimal() {
    let read = |text| value(text).integer().ok();
    assert_eq!([" 010 ", "+7", "0x1F", "-0X10"].map(read), [10, 7, 31, -16].map(Some));
    assert_eq!(["1.0", "1,024", "8g", "10L", "0x", "9223372036854775808"].map(read), [None; 6]);
}

#[test]
fn numbers_may_carry_javas_suffix_and_must_be_finite() {
    let read = |text| value(text).float().ok();
    assert_eq!(["2.0f", ".5D", "1e3", "7"].map(read), [2.0, 0.5, 1000.0, 7.0].map(Some));
    assert_eq!(["0,5", "50%", "NaN", "Infinity", "1e999", "f"].map(read), [None; 6]);
}

#[test]
fn a_duration_has_its_own_unit_or_the_keys() {
    let read = |text| value(text).duration(Duration::from_secs(1));
    let milliseconds = ["3", "0x1d", "250ms", "2000us", "10S", "2m", "1h", "1d"]
        .map(|text| read(text).unwrap().unwrap().as_millis());
    assert_eq!(milliseconds, [3000, 29_000, 250, 2, 10_000, 120_000, 3_600_000, 86_400_000]);
    assert_eq!(read("-1"), Ok(None));
    assert_eq!(read("9223372036854775807d"), Ok(Some(Duration::MAX)));
    assert!(["1.5s", "s", "1 week"].into_iter().all(|text| read(text).is_err()));
}

#[test]
fn sizes_count_in_powers_of_1024() {
    let read = |text| value(text).size_bytes().ok();
    assert_eq!(["12", "64k", "2G"].map(read), [12, 64 << 10, 2 << 30].map(Some));
    assert_eq!(["-1", "8e", "1.5g", "g"].map(read), [None; 4]);
}

#[test]
fn a_list_is_split_at_commas_and_line_ends() {
    assert_eq!(Vec::from_iter(value("\n  a b,\n  c\n  d,,").list()), ["a b", "c", "d"]);
}
