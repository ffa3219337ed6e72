//! The Java exception that stands for each kind of refusal. Java clients load the class by its name
//! and branch on it.

use ironwool_hadoop_rpc::{RemoteException, class};
use ironwool_model::{Refusal, RefusalKind};

macro_rules! yarn {
    ($name:literal) => {
        concat!("org.apache.hadoop.yarn.exceptions.", $name)
    };
}

/// The class of a refusal that has no class of its own.
pub const YARN_EXCEPTION: &str = yarn!("YarnException");

/// A kind is written as its first row, and read from any.
const CLASSES: &[(RefusalKind, &str)] = &[
    (RefusalKind::General, YARN_EXCEPTION),
    (RefusalKind::Io, class::IO),
    (RefusalKind::IllegalArgument, class::ILLEGAL_ARGUMENT),
    (RefusalKind::AccessDenied, "java.security.AccessControlException"),
    (RefusalKind::AccessDenied, class::ACCESS_CONTROL),
    (RefusalKind::InvalidToken, class::INVALID_TOKEN),
    // As Apache's node spells it for one container of a batch.
    (RefusalKind::InvalidToken, "org.apache.hadoop.security.token.SecretManager.InvalidToken"),
    (RefusalKind::ApplicationNotFound, yarn!("ApplicationNotFoundException")),
    (RefusalKind::AttemptNotFound, yarn!("ApplicationAttemptNotFoundException")),
    (RefusalKind::ContainerNotFound, yarn!("ContainerNotFoundException")),
    (RefusalKind::MasterNotRegistered, yarn!("ApplicationMasterNotRegisteredException")),
    (RefusalKind::InvalidMasterRequest, yarn!("InvalidApplicationMasterRequestException")),
    (RefusalKind::InvalidResourceRequest, yarn!("InvalidResourceRequestException")),
    (RefusalKind::InvalidLabelRequest, yarn!("InvalidLabelResourceRequestException")),
    (RefusalKind::InvalidBlacklistRequest, yarn!("InvalidResourceBlacklistRequestException")),
    (RefusalKind::InvalidContainerRelease, yarn!("InvalidContainerReleaseException")),
    (RefusalKind::InvalidAuxService, yarn!("InvalidAuxServiceException")),
    (RefusalKind::InvalidContainer, yarn!("InvalidContainerException")),
    (RefusalKind::NodeNotReady, yarn!("NMNotYetReadyException")),
    (RefusalKind::FeatureNotEnabled, yarn!("YARNFeatureNotEnabledException")),
    (RefusalKind::ResourceNotFound, yarn!("ResourceNotFoundException")),
    (RefusalKind::Standby, class::STANDBY),
    (RefusalKind::Retriable, class::RETRIABLE),
];

/// The exception with which a server refuses a call.
///
/// [`RefusalKind::AccessDenied`] travels as it does from Apache: as a `YarnException` whose message
/// starts with the class of its cause.
pub fn exception_of(refusal: Refusal) -> RemoteException {
    let Refusal { kind, message } = refusal;
    let class = CLASSES.iter().find(|row| row.0 == kind).map_or(YARN_EXCEPTION, |row| row.1);
    match kind {
        RefusalKind::AccessDenied => {
            RemoteException::new(YARN_EXCEPTION, format!("{class}: {message}"))
        }
        RefusalKind::Other(class) => RemoteException::new(class, message),
        _ => RemoteException::new(class, message),
    }
}

/// The refusal that a server's exception stands for, without Java's stack trace.
pub fn refusal_of(exception: &RemoteException) -> Refusal {
    refusal_from(&exception.class, &exception.message)
}

pub(crate) fn refusal_from(class: &str, message: &str) -> Refusal {
    let message = message.split_once("\n\tat ").map_or(message, |(message, _trace)| message);
    if class == YARN_EXCEPTION
        && let Some((cause, why)) = message.split_once(": ")
        && kind_of(cause) == RefusalKind::AccessDenied
    {
        return RefusalKind::AccessDenied.because(why);
    }
    kind_of(class).because(message)
}

fn kind_of(class: &str) -> RefusalKind {
    let row = CLASSES.iter().find(|row| row.1 == class);
    row.map_or_else(|| RefusalKind::Other(class.to_owned()), |row| row.0.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_survives_the_trip_as_an_exception() {
        let kinds = CLASSES.iter().map(|row| row.0.clone());
        for kind in kinds.chain([RefusalKind::Other("java.lang.NullPointerException".into())]) {
            let refusal = kind.because("no: not now");
            assert_eq!(refusal_of(&exception_of(refusal.clone())), refusal);
        }
    }

    #[test]
    fn a_denial_is_a_yarn_exception_that_names_its_cause() {
        let exception = exception_of(RefusalKind::AccessDenied.because("not bob"));
        assert_eq!(exception.class, "org.apache.hadoop.yarn.exceptions.YarnException");
        assert_eq!(exception.message, "java.security.AccessControlException: not bob");
    }

    #[test]
    fn a_stack_trace_is_dropped() {
        let message =
            "org.apache.hadoop.security.AccessControlException: not\nbob\n\tat a.B.c(B.java:1)\n";
        let refusal = refusal_of(&RemoteException::new(YARN_EXCEPTION, message));
        assert_eq!(refusal, RefusalKind::AccessDenied.because("not\nbob"));
    }
}
