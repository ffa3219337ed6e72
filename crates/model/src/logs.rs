//! Whose logs a node uploads, and what it reports of that.

use crate::{ApplicationId, ContainerId, ExitStatus, LogAggregationStatus};

const POLICY_PACKAGE: &str =
    "org.apache.hadoop.yarn.server.nodemanager.containermanager.logaggregation.";

/// How far one node has come with an application's logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogAggregationReport {
    /// The application.
    pub application: ApplicationId,
    /// How far.
    pub status: LogAggregationStatus,
    /// What went wrong, if anything.
    pub diagnostics: String,
}

/// Which containers' logs are uploaded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ContainerPolicy {
    /// Everyone's.
    All,
    /// Nobody's.
    None,
    /// The masters'.
    Masters,
    /// Those of containers that failed other than by SIGKILL or SIGTERM.
    Failed,
    /// Those, and the masters'.
    MastersOrFailed,
    /// Those of containers whose exit status is not 0.
    FailedOrKilled,
    /// Those, the masters', and a sample of the rest.
    Sample {
        /// The share of the rest, from 0 to 1.
        rate: f64,
        /// So many containers after the master are always in the sample.
        minimum: u32,
    },
    /// All but those of containers that were killed for logging too much.
    WithinSizeLimit,
}

impl ContainerPolicy {
    /// The policy that one of Apache's classes stands for. As there, parameters that make no sense
    /// leave their defaults.
    pub fn of_class(class: &str, parameters: &str) -> Option<Self> {
        let parameter = |name| {
            let pairs = parameters.split(',').filter_map(|pair| pair.split_once(':'));
            pairs.rev().find_map(|(key, value)| (key.trim() == name).then_some(value.trim()))
        };
        Some(match class.strip_prefix(POLICY_PACKAGE)?.strip_suffix("LogAggregationPolicy")? {
            "AllContainer" => Self::All,
            "NoneContainer" => Self::None,
            "AMOnly" => Self::Masters,
            "FailedContainer" => Self::Failed,
            "AMOrFailedContainer" => Self::MastersOrFailed,
            "FailedOrKilledContainer" => Self::FailedOrKilled,
            "LimitSizeContainer" => Self::WithinSizeLimit,
            "SampleContainer" => {
                let rate = parameter("SR").and_then(|rate| rate.parse().ok());
                Self::Sample {
                    rate: rate.filter(|rate| (0.0..=1.0).contains(rate)).unwrap_or(0.2),
                    minimum: parameter("MIN").and_then(|count| count.parse().ok()).unwrap_or(20),
                }
            }
            _ => return None,
        })
    }

    /// Whether a container's logs are uploaded. One that still runs counts as a success.
    pub fn admits(self, id: ContainerId, is_master: bool, exit: Option<ExitStatus>) -> bool {
        let status = exit.map_or(0, |status| status.0);
        let has_failed = !matches!(status, 0 | 137 | 143);
        match self {
            Self::All => true,
            Self::None => false,
            Self::Masters => is_master,
            Self::Failed => has_failed,
            Self::MastersOrFailed => is_master || has_failed,
            Self::FailedOrKilled => status != 0,
            Self::WithinSizeLimit => status != ExitStatus::EXCEEDED_LOG_LIMIT.0,
            Self::Sample { rate, minimum } => {
                let sampled_up_to = |counter: i64| (counter as f64 * rate).floor();
                is_master
                    || status != 0
                    || id.counter() <= i64::from(minimum) + 1
                    || sampled_up_to(id.counter()) > sampled_up_to(id.counter() - 1)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(name: &str, parameters: &str) -> ContainerPolicy {
        let class = format!("{POLICY_PACKAGE}{name}LogAggregationPolicy");
        ContainerPolicy::of_class(&class, parameters).unwrap()
    }

    fn id(number: i64) -> ContainerId {
        ApplicationId::default().attempt(1).container(number)
    }

    #[test]
    fn each_of_apaches_classes_admits_its_containers() {
        let exits =
            [("master", 0), ("success", 0), ("failure", 1), ("signal", 143), ("excess", -109)];
        for (name, expected) in [
            ("AllContainer", "master success failure signal excess"),
            ("NoneContainer", ""),
            ("AMOnly", "master"),
            ("FailedContainer", "failure excess"),
            ("AMOrFailedContainer", "master failure excess"),
            ("FailedOrKilledContainer", "failure signal excess"),
            ("LimitSizeContainer", "master success failure signal"),
            ("SampleContainer", "master failure signal excess"),
        ] {
            let admits = |(kind, status): &(&str, i32)| {
                policy(name, "").admits(id(101), *kind == "master", Some(ExitStatus(*status)))
            };
            let admitted = Vec::from_iter(exits.into_iter().filter(admits).map(|(kind, _)| kind));
            assert_eq!(admitted.join(" "), expected, "{name}");
        }
        assert_eq!(ContainerPolicy::of_class("com.example.AMOnlyLogAggregationPolicy", ""), None);
    }

    #[test]
    fn a_sample_has_the_first_containers_and_a_share_of_the_rest() {
        let sample = policy("SampleContainer", "SR:0.25,MIN:2");
        let admitted = (2..17).filter(|number| sample.admits(id(*number), false, None));
        assert_eq!(Vec::from_iter(admitted), [2, 3, 4, 8, 12, 16]);
        assert_eq!(policy("SampleContainer", "SR:7,MIN:-1,x"), policy("SampleContainer", ""));
    }
}
