use crate::{Folder, assert_fails, property, site};

fn declared(encoding: &str, value: &str) -> String {
    format!("<?xml version='1.0' encoding='{encoding}'?>\n{}", site(&property("key", value)))
}

#[track_caller]
fn assert_reads(bytes: impl AsRef<[u8]>, expected: &str) {
    let mut folder = Folder::new();
    folder.load("site.xml", bytes).unwrap();
    assert_eq!(folder.get("key").unwrap(), expected);
    assert_eq!(folder.origin("key"), "site.xml:2");
}

#[test]
fn a_file_is_read_in_the_encoding_that_it_declares() {
    for (name, encoding, value) in [
        ("GBK", encoding_rs::GBK, "队列"),
        ("MS936", encoding_rs::GBK, "队列"),
        ("Shift_JIS", encoding_rs::SHIFT_JIS, "キュー"),
        ("windows-1252", encoding_rs::WINDOWS_1252, "€"),
        ("ISO-8859-1", encoding_rs::WINDOWS_1252, "café"),
        ("utf8", encoding_rs::UTF_8, "café"),
    ] {
        assert_reads(encoding.encode(&declared(name, value)).0, value);
    }
}

#[test]
fn the_first_bytes_win_over_the_declaration() {
    for mark in ["", "\u{feff}"] {
        let text = mark.to_owned() + &declared("UTF-8", "é😀");
        let utf_32 = || text.chars().map(u32::from);
        assert_reads(&text, "é😀");
        assert_reads(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)), "é😀");
        assert_reads(Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes)), "é😀");
        assert_reads(Vec::from_iter(utf_32().flat_map(u32::to_le_bytes)), "é😀");
        assert_reads(Vec::from_iter(utf_32().flat_map(u32::to_be_bytes)), "é😀");
    }
}

#[test]
fn every_kind_of_line_end_gives_the_same_value_and_line() {
    for end in ["\n", "\r\n", "\r"] {
        assert_reads(declared("UTF-8", "a,\nb").replace('\n', end), "a,\nb");
    }
}

#[test]
fn bytes_that_are_not_in_the_encoding_are_refused_at_their_line() {
    let mut folder = Folder::new();
    let latin = encoding_rs::WINDOWS_1252.encode(&declared("UTF-8", "café")).0.into_owned();
    assert_fails(folder.load("site.xml", latin), "site.xml:2: this line is not valid UTF-8");
    assert_fails(folder.load("site.xml", declared("Klingon", "a")), "site.xml:1: the encoding");
    assert_fails(folder.load("site.xml", declared("UTF-16", "a")), "site.xml:1: the file declares");
}
