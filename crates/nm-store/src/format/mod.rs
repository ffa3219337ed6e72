//! Entries as protobuf.

mod decode;
mod encode;
mod messages;

use ironwool_nm_core::Record;

pub(crate) use decode::decode;
pub(crate) use encode::encode;

use crate::Footing;

/// What one frame holds.
pub(crate) enum Entry {
    Footing(Footing),
    Record(Record),
}
