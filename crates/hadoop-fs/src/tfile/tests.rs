use std::io::{Cursor, ErrorKind, Read};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

type Record = (Vec<u8>, Vec<u8>);

const BOTH: [Compression; 2] = [Compression::None, Compression::Gz];

fn write(records: &[Record], compression: Compression) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), compression).unwrap();
    for (key, value) in records {
        writer.append(key, |out| out.write_all(value)).unwrap();
    }
    writer.finish().unwrap()
}

fn open(file: &[u8]) -> io::Result<Reader<Cursor<&[u8]>>> {
    Reader::open(Cursor::new(file), file.len() as u64)
}

fn rest(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut value = Vec::new();
    reader.read_to_end(&mut value).map(|_| value)
}

fn read(file: &[u8]) -> io::Result<Vec<Record>> {
    let (mut reader, mut records) = (open(file)?, Vec::new());
    while let Some(key) = reader.next_key()? {
        records.push((key, rest(&mut reader)?));
    }
    Ok(records)
}

fn records() -> impl Strategy<Value = Vec<Record>> {
    vec((vec(any::<u8>(), 0..9), vec(any::<u8>(), 0..200)), 0..5)
}

#[test]
fn numbers_take_the_shortest_of_hadoops_forms() {
    let forms: [(i64, &[u8]); 9] = [
        (127, &[0x7f]),
        (-32, &[0xe0]),
        (-33, &[0xcb, 0xdf]),
        (128, &[0xcc, 0x80]),
        (5120, &[0xa8, 0x14, 0]),
        (-(1 << 20), &[0x98, 0, 0]),
        (1 << 20, &[0x90, 0x10, 0, 0]),
        (1 << 27, &[0x83, 8, 0, 0, 0]),
        (1 << 31, &[0x84, 0, 0x80, 0, 0, 0]),
    ];
    for (value, expected) in forms {
        let mut bytes = Vec::new();
        number::put(&mut bytes, value);
        assert_eq!(bytes, expected, "{value}");
    }
}

#[test]
fn any_place_in_values_that_span_chunks_and_blocks_can_be_returned_to() {
    let value = |length: usize| Vec::from_iter((0..length).map(|at| (at / 999) as u8));
    let records = [10, (1 << 20) + 77, 0, 300_000, 5].map(|length| (vec![1], value(length)));
    for compression in BOTH {
        let file = write(&records, compression);
        let (mut reader, mut places) = (open(&file).unwrap(), Vec::new());
        while reader.next_key().unwrap().is_some() {
            places.push((reader.skip(7).unwrap() as usize, reader.place()));
        }
        for index in [4, 1, 0, 1, 3, 2, 3] {
            let (skipped, place) = places[index];
            reader.go_to(place).unwrap();
            assert!(rest(&mut reader).unwrap() == records[index].1[skipped..], "record {index}");
        }
    }
}

#[test]
fn another_compression_is_refused_by_name() {
    let mut file = write(&[], Compression::None);
    let name = file.windows(4).position(|bytes| bytes == b"none").unwrap();
    file[name..name + 4].copy_from_slice(b"zstd");
    let error = read(&file).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("\"zstd\""), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::with_cases(200)
    })]

    #[test]
    fn numbers_of_any_width_come_back(bits: i64, shift in 0..64) {
        let mut bytes = Vec::new();
        number::put(&mut bytes, bits >> shift);
        let mut input = &bytes[..];
        prop_assert_eq!((number::take(&mut input)?, input.len()), (bits >> shift, 0));
    }

    #[test]
    fn records_come_back_and_a_file_that_is_cut_short_is_refused(
        records in records(), kind in 0..2_usize, cut: prop::sample::Index,
    ) {
        let file = write(&records, BOTH[kind]);
        prop_assert_eq!(read(&file)?, records);
        prop_assert_eq!(read(&file[..cut.index(file.len())]).unwrap_err().kind(), ErrorKind::InvalidData);
    }

    #[test]
    fn damage_anywhere_is_read_or_refused_without_a_panic(
        records in records(), kind in 0..2_usize, damage in vec(any::<(prop::sample::Index, u8)>(), 20),
    ) {
        let sound = write(&records, BOTH[kind]);
        for (place, byte) in damage {
            let mut file = sound.clone();
            *place.get_mut(&mut file) = byte;
            if let Err(error) = read(&file) {
                prop_assert!(error.to_string().contains("TFile") || error.kind() == ErrorKind::Unsupported, "{error}");
            }
        }
    }
}
