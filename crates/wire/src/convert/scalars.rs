//! Numbers, text, bytes and times.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use ironwool_model::{ExitStatus, Secret, Timestamp};

use super::{Decoded, InvalidMessage, Wire};

/// Declares conversions that cannot fail, as `Model = Wire: encode, decode;`.
macro_rules! infallible {
    ($($model:ty = $wire:ty: $encode:expr, $decode:expr;)+) => {$(
        impl Wire<$wire> for $model {
            fn encode(self) -> $wire {
                let encode: fn(Self) -> $wire = $encode;
                encode(self)
            }

            fn decode(wire: $wire) -> Decoded<Self> {
                let decode: fn($wire) -> Self = $decode;
                Ok(decode(wire))
            }
        }
    )+};
}

infallible! {
    bool = bool: From::from, From::from;
    f32 = f32: From::from, From::from;
    i32 = i32: From::from, From::from;
    i64 = i64: From::from, From::from;
    u32 = u32: From::from, From::from;
    String = String: From::from, From::from;
    Arc<str> = String: |text| text.as_ref().into(), From::from;
    Bytes = Vec<u8>: From::from, From::from;
    Secret = Vec<u8>: |secret| secret.0.into(), |bytes| Secret(bytes.into());
    ExitStatus = i32: |status| status.0, ExitStatus;
    Timestamp = i64: |time| time.0, Timestamp;
    // Java reads an unsigned field into a signed number.
    Timestamp = u64: |time| time.0.cast_unsigned(), |time| Timestamp(time.cast_signed());
    // YARN writes zero for what has not happened yet.
    Option<Timestamp> = i64: |time| time.unwrap_or_default().0, |time| (time != 0).then_some(Timestamp(time));
    Duration = u64: |span| span.as_millis().try_into().unwrap_or(u64::MAX), Duration::from_millis;
}

/// A port.
impl Wire<i32> for u16 {
    fn encode(self) -> i32 {
        self.into()
    }

    fn decode(port: i32) -> Decoded<Self> {
        port.try_into().map_err(|_| InvalidMessage::new(format!("is {port}, which is no port")))
    }
}

/// The port of a URL, where Java writes -1 for none.
impl Wire<i32> for Option<u16> {
    fn encode(self) -> i32 {
        self.map_or(-1, i32::from)
    }

    fn decode(port: i32) -> Decoded<Self> {
        if port <= 0 { Ok(None) } else { u16::decode(port).map(Some) }
    }
}
