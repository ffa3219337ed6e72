//! The audit log: one line of tab-separated `KEY=value` pairs for each call that changes
//! something, in the format that tools written for Apache's log parse.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::net::IpAddr;

use ironwool_access::Denial;
use ironwool_model::{Escaped, Refusal};

/// Of a value from a peer, so that one call cannot fill a disk.
pub(crate) const MAX_VALUE_BYTES: usize = 2048;

/// One call, on its way to a line.
pub(crate) struct Audit {
    head: String,
    subjects: String,
    success_subjects: String,
    /// The part of Apache's ResourceManager that logs a success of this kind.
    success_target: Cow<'static, str>,
    failure_target: &'static str,
}

impl Audit {
    pub(crate) fn new(user: &str, address: Option<IpAddr>, operation: &str) -> Self {
        let mut head = String::new();
        add(&mut head, "USER", user);
        if let Some(address) = address {
            add(&mut head, "IP", address.to_canonical());
        }
        add(&mut head, "OPERATION", operation);
        let target = "ClientRMService";
        let (subjects, success_subjects) = Default::default();
        Self {
            head,
            subjects,
            success_subjects,
            success_target: target.into(),
            failure_target: target,
        }
    }

    pub(crate) fn about(mut self, key: &str, value: impl Display) -> Self {
        add(&mut self.subjects, key, value);
        self
    }

    /// A subject that Apache names only when the call succeeds.
    pub(crate) fn about_success(mut self, key: &str, value: impl Display) -> Self {
        add(&mut self.success_subjects, key, value);
        self
    }

    pub(crate) fn target(self, target: &'static str) -> Self {
        Self { success_target: target.into(), failure_target: target, ..self }
    }

    pub(crate) fn success_target(self, target: impl Into<Cow<'static, str>>) -> Self {
        Self { success_target: target.into(), ..self }
    }

    pub(crate) fn log<T>(self, result: Result<T, Refusal>) -> Result<T, Refusal> {
        match &result {
            Ok(_) => tracing::info!(target: "RMAuditLogger", "{}", self.line(None)),
            Err(refusal) => self.log_failure("The call was refused", &refusal.message),
        }
        result
    }

    pub(crate) fn log_failure(self, description: &str, cause: &str) {
        tracing::warn!(target: "RMAuditLogger", "{}", self.line(Some((description, cause))));
    }

    fn line(self, failure: Option<(&str, &str)>) -> String {
        let mut line = self.head;
        match failure {
            None => {
                add(&mut line, "TARGET", self.success_target);
                add(&mut line, "RESULT", "SUCCESS");
            }
            Some((description, cause)) => {
                add(&mut line, "TARGET", self.failure_target);
                add(&mut line, "RESULT", "FAILURE");
                add(&mut line, "DESCRIPTION", description);
                // Apache puts the cause under this key, whatever it is.
                add(&mut line, "PERMISSIONS", cause);
            }
        }
        line.push_str(&self.subjects);
        if failure.is_none() {
            line.push_str(&self.success_subjects);
        }
        line.split_off(1)
    }
}

fn add(line: &mut String, key: &str, value: impl Display) {
    let value = value.to_string();
    let value = &value[..value.floor_char_boundary(MAX_VALUE_BYTES)];
    let _infallible = write!(line, "\t{key}={}", Escaped(value));
}

pub(crate) fn log_denial(Denial { visitor, operation, reason }: Denial<'_>) {
    let audit = Audit::new(visitor.user, Some(visitor.address), operation);
    audit.target("AdminService").log_failure("The call was refused", reason);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_cannot_forge_a_field_or_a_line() {
        let audit =
            Audit::new("bob\tRESULT=SUCCESS\nUSER=alice", "::ffff:127.0.0.1".parse().ok(), "Kill");
        assert_eq!(
            audit.about("QUEUENAME", "a\rb").line(Some(("no", "why\tnot"))),
            "USER=bob\\tRESULT=SUCCESS\\nUSER=alice\tIP=127.0.0.1\tOPERATION=Kill\t\
             TARGET=ClientRMService\tRESULT=FAILURE\tDESCRIPTION=no\tPERMISSIONS=why\\tnot\t\
             QUEUENAME=a\\rb"
        );
    }

    #[test]
    fn a_long_value_is_cut() {
        let line = Audit::new(&"é".repeat(100_000), None, "Kill").line(None);
        assert!(line.len() < 2 * MAX_VALUE_BYTES && line.ends_with("RESULT=SUCCESS"));
    }
}
