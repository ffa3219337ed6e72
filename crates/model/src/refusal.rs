//! A daemon's "no".

/// Why a call was refused, in the detail that Java clients branch on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RefusalKind {
    /// Any refusal that has no kind of its own.
    General,
    /// What Apache reports as a plain I/O error.
    Io,
    /// An argument makes no sense.
    IllegalArgument,
    /// The caller may not do this.
    AccessDenied,
    /// A token is forged, expired or unknown.
    InvalidToken,
    /// No such application.
    ApplicationNotFound,
    /// No such attempt, or it has ended. A master that hears this gives up.
    AttemptNotFound,
    /// No such container.
    ContainerNotFound,
    /// The master must register, for the first time or after a restart of the ResourceManager.
    MasterNotRegistered,
    /// The master registered twice, or sent a wrong response id.
    InvalidMasterRequest,
    /// A size that can never be granted.
    InvalidResourceRequest,
    /// A node label that cannot be had.
    InvalidLabelRequest,
    /// A blacklist that makes no sense.
    InvalidBlacklistRequest,
    /// A release of another application's container.
    InvalidContainerRelease,
    /// Data for an auxiliary service that the node does not run.
    InvalidAuxService,
    /// A container granted by another ResourceManager than the node's.
    InvalidContainer,
    /// The node has not registered yet. Worth a retry.
    NodeNotReady,
    /// The site has this feature turned off.
    FeatureNotEnabled,
    /// No such resource type.
    ResourceNotFound,
    /// This ResourceManager is not the active one.
    Standby,
    /// The daemon cannot serve the call just now. Worth a retry.
    Retriable,
    /// Any other exception, by its Java class name.
    Other(String),
}

/// A refused call, or a refused part of one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// What a program branches on.
    pub kind: RefusalKind,
    /// What a person reads.
    pub message: String,
}

impl RefusalKind {
    /// A refusal of this kind.
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { kind: self, message: message.into() }
    }
}
