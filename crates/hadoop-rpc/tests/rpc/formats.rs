//! Writable primitives, tokens and credentials files.

use ironwool_hadoop_rpc::writable::{Object, Reader, Text, Writer};
use ironwool_hadoop_rpc::{Client, Credentials, Token, TokenOwner};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::raw::field;
use crate::workshop::{assert_mentions, seeded, token};

type Nested = Vec<Option<Vec<Option<Text>>>>;

fn written(write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut writer = Writer::default();
    write(&mut writer);
    writer.into_bytes()
}

fn credentials() -> Credentials {
    let mut credentials = Credentials::default();
    for alias in ["z", "a", "m"] {
        credentials.add_token(alias, Token { kind: format!("KIND_{alias}"), ..token(alias) });
        credentials.add_secret(alias, vec![171, 205]);
    }
    credentials
}

fn aliases(credentials: &Credentials) -> Vec<&str> {
    credentials.tokens().map(|(alias, _)| alias).collect()
}

#[test]
fn vlongs_have_hadoops_form() {
    let cases: [(i64, &[u8]); 6] = [
        (127, b"\x7f"),
        (-112, b"\x90"),
        (128, b"\x8f\x80"),
        (-113, b"\x87\x70"),
        (256, b"\x8e\x01\x00"),
        (i64::MIN, b"\x80\x7f\xff\xff\xff\xff\xff\xff\xff"),
    ];
    for (value, bytes) in cases {
        assert_eq!(written(|writer| _ = writer.vlong(value)), bytes);
        assert_eq!(Reader::new(bytes).vlong(), Ok(value));
    }
}

#[test]
fn credentials_keep_their_order_through_changes_and_a_file() {
    let mut credentials = credentials();
    credentials.add_token("b", token("b"));
    credentials.add_token("a", token("replaced"));
    credentials.retain_tokens(|alias, _| alias != "z");

    let read = Credentials::from_bytes(&credentials.to_bytes()).unwrap();
    assert_eq!(aliases(&read), ["a", "m", "b"]);
    assert_eq!(read.token("a"), Some(&token("replaced")));
    assert_eq!(read.token_of_kind("KIND_m"), read.token("m"));
    assert_eq!(read.secrets().map(|(alias, _)| alias).collect::<Vec<_>>(), ["z", "a", "m"]);
}

#[test]
fn credentials_are_read_in_the_protobuf_format() {
    let token =
        [field(1, "id"), field(2, "password"), field(3, "KIND"), field(4, "host:1")].concat();
    let entries = [
        field(1, [field(1, "t"), field(2, token)].concat()),
        field(2, [field(1, "s"), field(3, "key")].concat()),
    ]
    .concat();
    let read =
        Credentials::from_bytes(&[b"HDTS\x01", &[entries.len() as u8][..], &entries].concat())
            .unwrap();
    assert_eq!(read.token("t").unwrap().service, "host:1");
    assert_eq!(read.secret("s"), Some(&b"key"[..]));
}

#[test]
fn padding_after_credentials_is_ignored() {
    let padded = [credentials().to_bytes(), vec![0; 100]].concat();
    assert_eq!(aliases(&Credentials::from_bytes(&padded).unwrap()), ["z", "a", "m"]);
}

#[test]
fn bad_credentials_are_refused_with_the_cause() {
    let cases: [(&[u8], _); 5] = [
        (b"", "HDTS"),
        (b"HDTS\x02", "unknown format 2"),
        (b"HDTS\x00\xff", "negative"),
        (b"HDTS\x00\x8c\x7f\xff\xff\xff", "cut short"),
        (b"HDTS\x01\xff\xff\xff\x07", "over 2097152 bytes"),
    ];
    for (bytes, cause) in cases {
        assert_mentions(Credentials::from_bytes(bytes).unwrap_err(), cause);
    }
    let whole = credentials().to_bytes();
    assert!((0..whole.len()).all(|length| Credentials::from_bytes(&whole[..length]).is_err()));
}

#[test]
fn debug_output_holds_no_secret() {
    let token = Token { password: vec![171, 205], ..Token::default() };
    let owner = TokenOwner { password: vec![171, 205], user: "alice".into(), real_user: None };
    let client = Client::builder(["host:1"], "alice").token(token.clone()).build();
    let shown = format!("{token:?} {owner:?} {client:?} {:?}", credentials());
    assert!(!shown.contains("171"), "{shown}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_is_read(number: i64, shift in 0..64, text: String) {
        let bytes = written(|writer| _ = writer.vlong(number >> shift).text(&text).java_string(&text).unwrap());
        let mut reader = Reader::new(&bytes);
        prop_assert_eq!(reader.vlong()?, number >> shift);
        prop_assert_eq!(reader.text()?, &text);
        prop_assert_eq!(reader.java_string()?, text);
        reader.finish()?;
    }

    #[test]
    fn no_bytes_panic_a_parser(bytes: Vec<u8>, format in 0..2_u8, text: String) {
        let _ = Credentials::from_bytes(&[b"HDTS", &[format][..], &bytes].concat());
        let _ = (Token::from_bytes(&bytes), Token::from_url_string(&text), Reader::new(&bytes).vint());
        let _ = Reader::new(&[&(bytes.len() as u16).to_be_bytes()[..], &bytes].concat()).java_string();
    }

    #[test]
    fn no_damage_panics_a_parser(place: Index, byte: u8) {
        let damaged = |mut bytes: Vec<u8>| {
            *place.get_mut(&mut bytes) = byte;
            bytes
        };
        let nested: Nested = vec![None, Some(vec![Some(Text("a".into())), None])];
        let _ = Nested::read_object(&mut Reader::new(&damaged(written(|writer| nested.write_object(writer).unwrap()))));
        let compact = damaged(written(|writer| vec![1_i64, 2].write_object(writer).unwrap()));
        let _ = Vec::<i64>::read_object(&mut Reader::new(&compact));
        let _ = Credentials::from_bytes(&damaged(credentials().to_bytes()));
    }
}
