//! The requests and replies between a master and a node.

use ironwool_model::{
    ContainerId, ContainerStatus, LocalizationState, LocalizationStatus, Outcomes, Refusal,
    StartOutcomes, StartRequest, Token,
};

use super::{Decoded, Wire, calls, enumeration, message, pairs, put, take, wrapped_calls};
use crate::{Localizations, LocalizeRequest, ReinitializeRequest, pb};

calls! {
    StartOutcomes = pb::StartReply,
    Outcomes = pb::BatchReply,
    Outcomes<ContainerStatus> = pb::StatusesReply,
    Outcomes<Localizations> = pb::LocalizationsReply,
    LocalizeRequest = pb::LocalizeRequest,
    ReinitializeRequest = pb::ReinitializeRequest,
}

wrapped_calls! {
    Vec<ContainerId> = pb::ContainerIds { containers: each },
    Vec<StartRequest> = pb::StartRequest { starts: each },
    Vec<Token> = pb::ContainerTokens { containers: each },
}

pairs! {
    (ContainerId, Refusal) = pb::ContainerFailure { container: required, exception: required },
    Localizations = pb::ContainerLocalizations { container: required, statuses: each },
}

// The node refuses an empty token in the way that Apache refuses an absent one.
message!(StartRequest = pb::Start { token: or_default, launch: required });

impl Wire<pb::StartReply> for StartOutcomes {
    fn encode(self) -> pb::StartReply {
        pb::StartReply {
            succeeded: put!(self.outcomes.succeeded => each),
            failed: put!(self.outcomes.failed => each),
            services: put!(self.services => each),
        }
    }

    fn decode(wire: pb::StartReply) -> Decoded<Self> {
        let (succeeded, failed) = (take!(wire.succeeded: each), take!(wire.failed: each));
        Ok(Self { outcomes: Outcomes { succeeded, failed }, services: take!(wire.services: each) })
    }
}

message!(Outcomes = pb::BatchReply { succeeded: each, failed: each });

message!(Outcomes<ContainerStatus> = pb::StatusesReply {
    succeeded as statuses: each,
    failed: each,
});

message!(Outcomes<Localizations> = pb::LocalizationsReply {
    succeeded as statuses: each,
    failed: each,
});

message!(LocalizeRequest = pb::LocalizeRequest { container: required, resources: each });

message!(LocalizationStatus = pb::Localization {
    name as key: defaulted,
    state: required,
    diagnostics: optional,
});

enumeration!(LocalizationState = pb::LocalizationState { Pending, Completed, Failed });

message!(
    ReinitializeRequest =
        pb::ReinitializeRequest { container: required, launch: required, auto_commit: defaulted }
);
