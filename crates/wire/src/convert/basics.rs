//! Ids, and the small values that every protocol uses.

use bytes::Bytes;
use ironwool_model::{
    ApplicationAccess, ApplicationId, AttemptId, ContainerId, ExecutionType, NodeId, Refusal,
    ReservationId, Secret, Token,
};

use super::{Decoded, Wire, calls, enumeration, message, pairs, wrapped};
use crate::{exceptions, pb};

calls! {
    () = pb::Nothing,
    ContainerId = pb::ContainerId,
}

impl Wire<pb::Nothing> for () {
    fn encode(self) -> pb::Nothing {
        pb::Nothing {}
    }

    fn decode(_: pb::Nothing) -> Decoded<Self> {
        Ok(())
    }
}

message!(ApplicationId = pb::ApplicationId {
    cluster_timestamp: required,
    number as id: required,
});

message!(AttemptId = pb::AttemptId {
    application: required,
    number as attempt: required,
});

message!(ContainerId = pb::ContainerId {
    attempt: required,
    number as id: required,
});

message!(NodeId = pb::NodeId { host: required, port: required });

message!(ReservationId = pb::ReservationId {
    cluster_timestamp: required,
    number as id: required,
});

message!(
    Token =
        pb::Token { kind: labelled, service: labelled, identifier: labelled, password: labelled }
);

wrapped! {
    i32 = pb::Priority { priority: defaulted },
}

pairs! {
    (String, String) = pb::TextEntry { key: required, value: defaulted },
    (String, Bytes) = pb::BytesEntry { key: required, value: defaulted },
    (String, Secret) = pb::BytesEntry { key: required, value: defaulted },
    (ApplicationAccess, String) = pb::AclEntry { access: required, acl: defaulted },
}

enumeration!(ApplicationAccess = pb::AccessType { View, Modify });
enumeration!(ExecutionType = pb::ExecutionType { Guaranteed, Opportunistic });

impl Wire<pb::Exception> for Refusal {
    fn encode(self) -> pb::Exception {
        let exception = exceptions::exception_of(self);
        pb::Exception { class_name: Some(exception.class), message: Some(exception.message) }
    }

    fn decode(wire: pb::Exception) -> Decoded<Self> {
        Ok(exceptions::refusal_from(wire.class_name(), wire.message()))
    }
}
