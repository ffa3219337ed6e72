//! Hadoop's Writable primitives and objects.

use std::fmt::Debug;

use ironwool_hadoop_rpc::writable::{Object, Reader, Text, Writer};

fn written(object: &impl Object) -> Vec<u8> {
    let mut writer = Writer::default();
    object.write_object(&mut writer).unwrap();
    writer.into_bytes()
}

pub fn seeds() -> Vec<Vec<u8>> {
    vec![
        written(&vec![vec![1_i64, -1], vec![]]),
        written(&vec![Some("é\0😀".to_owned()), None]),
        written(&vec![Text("text".into())]),
        written(&vec![true, false]),
        written(&7_i32),
    ]
}

pub fn run(input: &[u8]) {
    object::<Vec<Vec<i64>>>(input);
    object::<Vec<Option<String>>>(input);
    object::<Vec<Text>>(input);
    object::<Vec<bool>>(input);
    object::<Option<i32>>(input);
    let mut reader = Reader::new(input);
    while let Ok([kind]) = reader.array() {
        let _any_outcome = match kind % 5 {
            0 => reader.vlong().is_ok(),
            1 => reader.vint().is_ok(),
            2 => reader.bytes().is_ok(),
            3 => reader.text().is_ok(),
            _ => reader.java_string().is_ok(),
        };
    }
}

/// What is read must also survive being written and read again.
fn object<T: Object + Debug + PartialEq>(input: &[u8]) {
    let mut writer = Writer::default();
    if let Ok(object) = T::read_object(&mut Reader::new(input))
        && object.write_object(&mut writer).is_ok()
    {
        assert_eq!(T::read_object(&mut Reader::new(&writer.into_bytes())), Ok(object));
    }
}
