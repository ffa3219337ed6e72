//! Values as bytes, so that the daemons can store them in the form in which they came.

use ironwool_model::{
    ContainerStatus, LaunchContext, LocalResource, LocalizationStatus, LogAggregationContext,
    Reservation, Submission,
};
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
    let mut submission: Submission = Wire::decode(wire)?;
    submission.master_requests.shrink_to_fit();
    Ok(submission)
}

/// A value that a daemon stores as the message in which it travels.
pub trait Stored: Sized {
    /// The message's bytes.
    fn into_stored(self) -> Vec<u8>;

    /// Reads what [`Self::into_stored`] wrote.
    fn from_stored(bytes: &[u8]) -> Result<Self, InvalidMessage>;
}

macro_rules! stored {
    ($($model:ident = $message:ident,)+) => {$(
        impl Stored for $model {
            fn into_stored(self) -> Vec<u8> {
                Wire::<pb::$message>::encode(self).encode_to_vec()
            }

            fn from_stored(bytes: &[u8]) -> Result<Self, InvalidMessage> {
                let wire = <pb::$message as Message>::decode(bytes).map_err(|error| {
                    InvalidMessage::new(format!("is not a {}: {error}", stringify!($model)))
                })?;
                Wire::decode(wire)
            }
        }
    )+};
}

stored! {
    ContainerStatus = ContainerStatus,
    LaunchContext = LaunchContext,
    LocalResource = LocalResource,
    LocalizationStatus = Localization,
    LogAggregationContext = LogAggregationContext,
    Reservation = Reservation,
}
