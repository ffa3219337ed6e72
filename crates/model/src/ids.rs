//! Ids, and the spellings that appear in paths, logs and command lines.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

/// Text that is not an id of the expected kind.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a valid id: expected one like {example}")]
pub struct InvalidId {
    text: String,
    example: &'static str,
}

/// An application: `application_1700000000000_0001`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApplicationId {
    /// When the ResourceManager that issued the id started, in milliseconds.
    pub cluster_timestamp: i64,
    /// Counts from 1.
    pub number: i32,
}

/// One run of an application's master: `appattempt_1700000000000_0001_000001`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId {
    /// Whose attempt this is.
    pub application: ApplicationId,
    /// Counts from 1.
    pub number: i32,
}

/// A container: `container_1700000000000_0001_01_000001`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContainerId {
    /// The attempt that it was granted to.
    pub attempt: AttemptId,
    /// The ResourceManager's epoch above bit 40, and below it a counter that starts at 1.
    pub number: i64,
}

/// A NodeManager, by the address on which it takes container calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    /// The host, spelt exactly as the node registered it.
    pub host: Arc<str>,
    /// The port.
    pub port: u16,
}

/// A reservation: `reservation_1700000000000_0001`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReservationId {
    /// When the ResourceManager that issued the id started, in milliseconds.
    pub cluster_timestamp: i64,
    /// Counts from 1.
    pub number: i64,
}

impl ApplicationId {
    /// This application's attempt with the given number.
    pub fn attempt(self, number: i32) -> AttemptId {
        AttemptId { application: self, number }
    }
}

impl AttemptId {
    /// This attempt's container with the given number.
    pub fn container(self, number: i64) -> ContainerId {
        ContainerId { attempt: self, number }
    }
}

const EPOCH_SHIFT: u32 = 40;
const COUNTER_MASK: i64 = (1 << EPOCH_SHIFT) - 1;

impl ContainerId {
    /// The application that it belongs to.
    pub fn application(self) -> ApplicationId {
        self.attempt.application
    }

    /// How often the ResourceManager had restarted when it granted this container.
    pub fn epoch(self) -> i64 {
        self.number >> EPOCH_SHIFT
    }

    /// The same counter, as a ResourceManager that has restarted so often would number it.
    #[must_use]
    pub fn in_epoch(self, epoch: u32) -> Self {
        Self { number: (i64::from(epoch) << EPOCH_SHIFT) & i64::MAX | self.counter(), ..self }
    }

    /// Its place among its attempt's containers.
    pub fn counter(self) -> i64 {
        self.number & COUNTER_MASK
    }
}

impl NodeId {
    /// The node at this host and port.
    pub fn new(host: impl Into<Arc<str>>, port: u16) -> Self {
        Self { host: host.into(), port }
    }
}

impl fmt::Display for ApplicationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "application_{}_{:04}", self.cluster_timestamp, self.number)
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ApplicationId { cluster_timestamp, number } = self.application;
        write!(f, "appattempt_{cluster_timestamp}_{number:04}_{:06}", self.number)
    }
}

impl fmt::Display for ContainerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("container_")?;
        if self.epoch() > 0 {
            write!(f, "e{:02}_", self.epoch())?;
        }
        let ApplicationId { cluster_timestamp, number } = self.application();
        let (attempt, counter) = (self.attempt.number, self.counter());
        write!(f, "{cluster_timestamp}_{number:04}_{attempt:02}_{counter:06}")
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl fmt::Display for ReservationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reservation_{}_{:04}", self.cluster_timestamp, self.number)
    }
}

/// Exactly `N` unsigned numbers with underscores between them.
fn numbers<const N: usize>(text: &str) -> Option<[i64; N]> {
    let mut parts = text.split('_');
    let mut numbers = [0; N];
    for number in &mut numbers {
        let digits = parts.next().filter(|part| part.bytes().all(|byte| byte.is_ascii_digit()))?;
        *number = digits.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

fn application(cluster_timestamp: i64, number: i64) -> Option<ApplicationId> {
    Some(ApplicationId { cluster_timestamp, number: number.try_into().ok()? })
}

fn parse<T>(
    text: &str,
    example: &'static str,
    read: impl FnOnce() -> Option<T>,
) -> Result<T, InvalidId> {
    read().ok_or_else(|| InvalidId { text: text.to_owned(), example })
}

impl FromStr for ApplicationId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        parse(text, "application_1700000000000_0001", || {
            let [timestamp, number] = numbers(text.strip_prefix("application_")?)?;
            application(timestamp, number)
        })
    }
}

impl FromStr for AttemptId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        parse(text, "appattempt_1700000000000_0001_000001", || {
            let [timestamp, number, attempt] = numbers(text.strip_prefix("appattempt_")?)?;
            Some(application(timestamp, number)?.attempt(attempt.try_into().ok()?))
        })
    }
}

impl FromStr for ContainerId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        parse(text, "container_1700000000000_0001_01_000001", || {
            let rest = text.strip_prefix("container_")?;
            let [epoch, timestamp, number, attempt, counter] = match rest.strip_prefix('e') {
                Some(rest) => numbers(rest)?,
                None => numbers(rest).map(|[a, b, c, d]| [0, a, b, c, d])?,
            };
            let attempt = application(timestamp, number)?.attempt(attempt.try_into().ok()?);
            let base = epoch.checked_mul(1 << EPOCH_SHIFT)?;
            (counter <= COUNTER_MASK).then(|| attempt.container(base | counter))
        })
    }
}

impl FromStr for NodeId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        parse(text, "host:45454", || {
            let (host, port) = text.rsplit_once(':').filter(|(host, _)| !host.is_empty())?;
            Some(Self::new(host, port.parse().ok()?))
        })
    }
}

impl FromStr for ReservationId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        parse(text, "reservation_1700000000000_0001", || {
            let [cluster_timestamp, number] = numbers(text.strip_prefix("reservation_")?)?;
            Some(Self { cluster_timestamp, number })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: FromStr<Err = InvalidId> + fmt::Display + fmt::Debug + Eq>(id: T, text: &str) {
        assert_eq!(id.to_string(), text);
        assert_eq!(text.parse(), Ok(id));
    }

    #[test]
    fn ids_are_spelt_as_apache_spells_them() {
        let app = ApplicationId { cluster_timestamp: 17, number: 3 };
        check(app, "application_17_0003");
        check(ApplicationId { number: 123_456, ..app }, "application_17_123456");
        check(app.attempt(2), "appattempt_17_0003_000002");
        check(app.attempt(2).container(5), "container_17_0003_02_000005");
        check(app.attempt(2).container(5).in_epoch(7), "container_e07_17_0003_02_000005");
        check(NodeId::new("node-1.example", 45454), "node-1.example:45454");
        check(ReservationId { cluster_timestamp: 17, number: 1 }, "reservation_17_0001");
    }

    #[test]
    fn malformed_ids_are_refused() {
        for text in ["", "application_1", "application_1_2_3", "application_1_-2", "app_1_2"] {
            assert!(text.parse::<ApplicationId>().is_err(), "{text}");
        }
        assert!("application_1_2147483648".parse::<ApplicationId>().is_err());
        for text in ["container_e_1_1_1_1", "container_e9999999_1_1_1_1", "container_1_1_1_1/.."] {
            assert!(text.parse::<ContainerId>().is_err(), "{text}");
        }
        assert!("container_1_1_1_1099511627776".parse::<ContainerId>().is_err());
        assert!(":80".parse::<NodeId>().is_err());
    }
}
