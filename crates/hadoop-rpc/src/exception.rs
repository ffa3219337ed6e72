//! Failures as they travel: a Java class name, on which clients branch, and a message.

use std::fmt;

/// Names of the Java exceptions that the RPC layer itself raises or acts on.
pub mod class {
    /// The caller may not do this, or may not authenticate this way.
    pub const ACCESS_CONTROL: &str = "org.apache.hadoop.security.AccessControlException";
    /// `hadoop-policy.xml` or the rules for proxy users keep the caller out.
    pub const AUTHORIZATION: &str = "org.apache.hadoop.security.authorize.AuthorizationException";
    /// The request could not be decoded or converted.
    pub const ILLEGAL_ARGUMENT: &str = "java.lang.IllegalArgumentException";
    /// The token is unknown, expired or malformed.
    pub const INVALID_TOKEN: &str = "org.apache.hadoop.security.token.SecretManager$InvalidToken";
    /// A failure with no class of its own.
    pub const IO: &str = "java.io.IOException";
    /// The protocol has no such method.
    pub const NO_SUCH_METHOD: &str = "org.apache.hadoop.ipc.RpcNoSuchMethodException";
    /// The port serves no such protocol.
    pub const NO_SUCH_PROTOCOL: &str = "org.apache.hadoop.ipc.RpcNoSuchProtocolException";
    /// The call did not run, and may be sent to the same server again.
    pub const RETRIABLE: &str = "org.apache.hadoop.ipc.RetriableException";
    /// The server failed, or could not follow what the client sent.
    pub const RPC_SERVER: &str = "org.apache.hadoop.ipc.RpcServerException";
    /// Authentication failed, as it does for a wrong password.
    pub const SASL: &str = "javax.security.sasl.SaslException";
    /// The call did not run, and belongs with another server.
    pub const STANDBY: &str = "org.apache.hadoop.ipc.StandbyException";
    /// The two ends speak different versions of a protocol, or of RPC itself.
    pub const VERSION_MISMATCH: &str = "org.apache.hadoop.ipc.RPC$VersionMismatch";
}

/// An exception that a server sends in place of a response. It displays on one line, without a stack trace.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct RemoteException {
    /// The full name of a Java class. Java clients load it, and need it to have a constructor from a string.
    pub class: String,
    /// The message as it travels. Apache's servers append a stack trace.
    pub message: String,
}

impl RemoteException {
    /// An exception of any class.
    pub fn new(class: impl Into<String>, message: impl Into<String>) -> Self {
        Self { class: class.into(), message: message.into() }
    }

    /// An exception of [`class::ACCESS_CONTROL`].
    pub fn access_control(message: impl Into<String>) -> Self {
        Self::new(class::ACCESS_CONTROL, message)
    }

    /// An exception of [`class::INVALID_TOKEN`].
    pub fn invalid_token(message: impl Into<String>) -> Self {
        Self::new(class::INVALID_TOKEN, message)
    }

    /// An exception of [`class::RETRIABLE`].
    pub fn retriable(message: impl Into<String>) -> Self {
        Self::new(class::RETRIABLE, message)
    }

    /// An exception of [`class::STANDBY`].
    pub fn standby(message: impl Into<String>) -> Self {
        Self::new(class::STANDBY, message)
    }

    /// Whether the exception has exactly this class.
    pub fn is(&self, class: &str) -> bool {
        self.class == class
    }

    /// The message on one line, without a stack trace or control characters.
    pub fn summary(&self) -> String {
        one_line(self.message.split("\n\tat ").next().unwrap_or_default())
    }
}

impl fmt::Display for RemoteException {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short_class = self.class.rsplit(['.', '$']).next().unwrap_or_default();
        write!(formatter, "{}: {}", one_line(short_class), self.summary())
    }
}

fn one_line(text: &str) -> String {
    text.trim().replace(char::is_control, " ")
}

/// A peer's text, made short and safe enough to repeat in a message.
pub(crate) fn quoted(text: impl AsRef<[u8]>) -> String {
    const MAX_BYTES: usize = 200;
    let text = text.as_ref();
    format!("{:?}", String::from_utf8_lossy(text.get(..MAX_BYTES).unwrap_or(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_displays_on_one_line_without_its_stack_trace() {
        let exception = RemoteException::invalid_token(
            "no\nsuch \u{1b}key\n\tat org.Frame.run(Frame.java:1)\n",
        );
        assert_eq!(exception.to_string(), "InvalidToken: no such  key");
    }
}
