//! TFile, the container of aggregated logs.

use std::io::{self, Cursor, Read};

use ironwool_hadoop_fs::tfile::{Compression, Reader, Writer};

pub fn seeds() -> Vec<Vec<u8>> {
    let file = |compression| {
        let mut writer = Writer::new(Vec::new(), compression).unwrap();
        for (key, value) in [("VERSION", "1"), ("container", "some lines of a log"), ("empty", "")]
        {
            writer.append(key.as_bytes(), |out| out.write_all(value.as_bytes())).unwrap();
        }
        writer.finish().unwrap()
    };
    vec![file(Compression::None), file(Compression::Gz)]
}

pub fn run(input: &[u8]) {
    let _any_outcome = read(input);
}

fn read(input: &[u8]) -> io::Result<()> {
    let mut reader = Reader::open(Cursor::new(input), input.len() as u64)?;
    while reader.next_key()?.is_some() {
        reader.skip(1)?;
        let place = reader.place();
        io::copy(&mut reader.by_ref().take(4), &mut io::sink())?;
        reader.go_to(place)?;
        io::copy(&mut reader, &mut io::sink())?;
    }
    Ok(())
}
