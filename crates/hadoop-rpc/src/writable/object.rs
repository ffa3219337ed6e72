//! `ObjectWritable`: a value after the name of its Java class.
//!
//! Reading follows the Rust type that is expected, not the classes that the peer names, so a peer cannot nest values
//! more deeply than a protocol declares.

use super::{DecodeError, EncodeError, Reader, Writer};
use crate::exception::quoted;

const WRITABLE_CLASS: &str = "org.apache.hadoop.io.Writable";
const NULL_CLASS: &str = "org.apache.hadoop.io.ObjectWritable$NullInstance";
const COMPACT_ARRAY_CLASS: &str = "org.apache.hadoop.io.ArrayPrimitiveWritable$Internal";

/// An argument or result of a [`writable_protocol!`](crate::writable_protocol).
///
/// | Rust | Java |
/// |---|---|
/// | `bool`, `i16`, `i32`, `i64`, `f32`, `f64` | `boolean`, `short`, `int`, `long`, `float`, `double` |
/// | `i8`, `u8` | `byte` |
/// | `u16` | `char` |
/// | `String` | `String` |
/// | `Vec<T>` | `T[]` |
/// | `Option<T>` | a `T` that may be null, and so is no primitive |
/// | `()` | `void` |
/// | [`Text`], or any other [`Writable`] | its class |
pub trait Object: Sized {
    /// What Java's `Class.getName` gives for the type.
    fn class() -> String;

    /// Writes the class and the value.
    fn write_object(&self, writer: &mut Writer) -> Result<(), EncodeError>;

    /// Reads the class, which must be this type's, and the value.
    fn read_object(reader: &mut Reader<'_>) -> Result<Self, DecodeError>;

    #[doc(hidden)]
    fn array_class() -> String {
        let class = Self::class();
        if class.starts_with('[') { format!("[{class}") } else { format!("[L{class};") }
    }

    #[doc(hidden)]
    fn write_array(elements: &[Self], writer: &mut Writer) -> Result<(), EncodeError> {
        writer.java_string(&Self::array_class())?.int_length(elements.len())?;
        elements.iter().try_for_each(|element| element.write_object(writer))
    }

    #[doc(hidden)]
    fn read_array(reader: &mut Reader<'_>) -> Result<Vec<Self>, DecodeError> {
        read_plain_array(reader)
    }
}

/// A Java class that implements Hadoop's `Writable`.
pub trait Writable: Sized {
    /// The full name of the class.
    const CLASS: &'static str;

    /// Does what the class's `write` does.
    fn write(&self, writer: &mut Writer) -> Result<(), EncodeError>;

    /// Does what the class's `readFields` does.
    fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError>;
}

/// Hadoop's `Text`: a string without the length limit of a Java string on this engine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text(pub String);

impl Writable for Text {
    const CLASS: &'static str = "org.apache.hadoop.io.Text";

    fn write(&self, writer: &mut Writer) -> Result<(), EncodeError> {
        writer.text(&self.0);
        Ok(())
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self(reader.text()?.to_owned()))
    }
}

/// The class is named twice: as declared, and as the instance has it.
impl<T: Writable> Object for T {
    fn class() -> String {
        T::CLASS.to_owned()
    }

    fn write_object(&self, writer: &mut Writer) -> Result<(), EncodeError> {
        self.write(writer.java_string(T::CLASS)?.java_string(T::CLASS)?)
    }

    fn read_object(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        expect_class(reader, T::CLASS)?;
        expect_class(reader, T::CLASS)?;
        T::read(reader)
    }
}

impl Object for String {
    fn class() -> String {
        "java.lang.String".to_owned()
    }

    fn write_object(&self, writer: &mut Writer) -> Result<(), EncodeError> {
        writer.java_string(&Self::class())?.java_string(self).map(drop)
    }

    fn read_object(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        expect_class(reader, &Self::class())?;
        reader.java_string()
    }
}

impl<T: Object> Object for Vec<T> {
    fn class() -> String {
        T::array_class()
    }

    fn write_object(&self, writer: &mut Writer) -> Result<(), EncodeError> {
        T::write_array(self, writer)
    }

    fn read_object(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        T::read_array(reader)
    }
}

impl<T: Object> Object for Option<T> {
    fn class() -> String {
        T::class()
    }

    fn write_object(&self, writer: &mut Writer) -> Result<(), EncodeError> {
        match self {
            Some(value) => value.write_object(writer),
            None => write_null(writer, &T::class()),
        }
    }

    fn read_object(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        if skip_classes(reader, &[WRITABLE_CLASS, NULL_CLASS]) {
            expect_class(reader, &T::class()).map(|()| None)
        } else {
            T::read_object(reader).map(Some)
        }
    }
}

/// Java sends the result of a `void` method as a null of that class.
impl Object for () {
    fn class() -> String {
        "void".to_owned()
    }

    fn write_object(&self, writer: &mut Writer) -> Result<(), EncodeError> {
        write_null(writer, &Self::class())
    }

    fn read_object(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        skip_classes(reader, &[WRITABLE_CLASS, NULL_CLASS]);
        expect_class(reader, &Self::class())
    }
}

/// Arrays of primitives have a compact form. Java writes it in arguments but not in results, and reads it anywhere.
macro_rules! primitive {
    ($type:ty, $class:literal, $array_class:literal) => {
        primitive!($type, $class, $array_class, <$type>::to_be_bytes, <$type>::from_be_bytes);
    };
    ($type:ty, $class:literal, $array_class:literal, $to_bytes:expr, $from_bytes:expr) => {
        impl Object for $type {
            fn class() -> String {
                $class.to_owned()
            }

            fn write_object(&self, writer: &mut Writer) -> Result<(), EncodeError> {
                writer.java_string($class)?.raw(&$to_bytes(*self));
                Ok(())
            }

            fn read_object(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                expect_class(reader, $class)?;
                reader.array().map($from_bytes)
            }

            fn array_class() -> String {
                $array_class.to_owned()
            }

            fn write_array(elements: &[Self], writer: &mut Writer) -> Result<(), EncodeError> {
                writer
                    .java_string(COMPACT_ARRAY_CLASS)?
                    .java_string($class)?
                    .int_length(elements.len())?;
                for element in elements {
                    writer.raw(&$to_bytes(*element));
                }
                Ok(())
            }

            fn read_array(reader: &mut Reader<'_>) -> Result<Vec<Self>, DecodeError> {
                if !skip_classes(reader, &[COMPACT_ARRAY_CLASS]) {
                    return read_plain_array(reader);
                }
                expect_class(reader, $class)?;
                (0..reader.int_length()?).map(|_| reader.array().map($from_bytes)).collect()
            }
        }
    };
}

primitive!(bool, "boolean", "[Z", |value| [u8::from(value)], |bytes: [u8; 1]| bytes != [0]);
primitive!(i8, "byte", "[B");
primitive!(u8, "byte", "[B");
primitive!(u16, "char", "[C");
primitive!(i16, "short", "[S");
primitive!(i32, "int", "[I");
primitive!(i64, "long", "[J");
primitive!(f32, "float", "[F");
primitive!(f64, "double", "[D");

fn read_plain_array<T: Object>(reader: &mut Reader<'_>) -> Result<Vec<T>, DecodeError> {
    expect_class(reader, &T::array_class())?;
    (0..reader.int_length()?).map(|_| T::read_object(reader)).collect()
}

fn write_null(writer: &mut Writer, class: &str) -> Result<(), EncodeError> {
    writer.java_string(WRITABLE_CLASS)?.java_string(NULL_CLASS)?.java_string(class).map(drop)
}

/// Steps over these class names if they all come next, and tells whether they did.
fn skip_classes(reader: &mut Reader<'_>, classes: &[&str]) -> bool {
    let mut ahead = reader.clone();
    let found = classes.iter().all(|class| ahead.java_string().is_ok_and(|name| name == *class));
    if found {
        *reader = ahead;
    }
    found
}

fn expect_class(reader: &mut Reader<'_>, expected: &str) -> Result<(), DecodeError> {
    if skip_classes(reader, &[expected]) {
        return Ok(());
    }
    let is_null = skip_classes(reader, &[WRITABLE_CLASS, NULL_CLASS]);
    let found = if is_null { "null".to_owned() } else { quoted(reader.java_string()?) };
    Err(DecodeError::new(format!("expected {expected}, found {found}")))
}
