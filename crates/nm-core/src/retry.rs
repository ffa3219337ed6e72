//! Whether a failed command may run again.

use std::collections::VecDeque;
use std::time::Duration;

use ironwool_model::{ExitStatus, RetryContext, RetryPolicy, Timestamp};

/// The restarts that count against a container's limit.
#[derive(Debug, Default)]
pub(crate) struct Retries {
    pub(crate) counted: i32,
    /// When each happened, where failures are forgotten after a while.
    pub(crate) times: VecDeque<Timestamp>,
}

impl Retries {
    /// Uses up one restart and gives the pause before it, if `context` allows one.
    pub(crate) fn claim(
        &mut self,
        context: Option<&RetryContext>,
        status: ExitStatus,
        now: Timestamp,
    ) -> Option<Duration> {
        let context = context.filter(|context| match context.policy {
            RetryPolicy::Never => false,
            RetryPolicy::OnAllErrors => true,
            RetryPolicy::OnListedCodes => context.error_codes.contains(&status.0),
        })?;
        let pause = milliseconds(context.interval_ms.into());
        if context.max_retries == -1 {
            return Some(pause);
        }
        let validity = milliseconds(context.failures_validity_ms);
        while self.times.pop_front_if(|time| now.since(*time) > validity).is_some() {
            self.counted -= 1;
        }
        if self.counted >= context.max_retries {
            return None;
        }
        self.counted += 1;
        if !validity.is_zero() {
            self.times.push_back(now);
        }
        Some(pause)
    }
}

fn milliseconds(count: i64) -> Duration {
    Duration::from_millis(count.try_into().unwrap_or(0))
}
