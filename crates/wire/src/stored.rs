//! A submission as bytes, so that the ResourceManager can store it in the form in which it came.

use ironwool_model::Submission;
use prost::Message;

use crate::convert::Wire;
use crate::{InvalidMessage, pb};

/// The submission as an `ApplicationSubmissionContext` message.
pub fn submission_to_bytes(submission: Submission) -> Vec<u8> {
    Wire::<pb::Submission>::encode(submission).encode_to_vec()
}

/// Reads what [`submission_to_bytes`] wrote.
pub fn submission_from_bytes(bytes: &[u8]) -> Result<Submission, InvalidMessage> {
    let wire = <pb::Submission as Message>::decode(bytes)
        .map_err(|error| InvalidMessage::new(format!("is not a submission: {error}")))?;
    Wire::decode(wire)
}
