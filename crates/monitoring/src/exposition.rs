//! Readings and durations in Prometheus's text format.

use std::collections::BTreeMap;

use prometheus::TextEncoder;
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};

use crate::Readings;
use crate::readings::Sample;

pub(crate) fn text(
    readings: &Readings,
    durations: Vec<MetricFamily>,
) -> prometheus::Result<String> {
    let mut families = BTreeMap::new();
    for bean in &readings.beans {
        for sample in &bean.samples {
            let labels = bean.labels.iter().map(|(name, value)| (*name, value.as_str()));
            let labels = labels.chain(sample.state.map(|state| ("state", state)));
            let family = families.entry(sample.name).or_insert_with(|| family(sample));
            family.mut_metric().push(metric(sample, labels.map(label).collect()));
        }
    }
    TextEncoder::new().encode_to_string(&Vec::from_iter(families.into_values().chain(durations)))
}

fn is_counter(sample: &Sample) -> bool {
    sample.name.ends_with("_total")
}

fn family(sample: &Sample) -> MetricFamily {
    let mut family = MetricFamily::default();
    // Dashboards for any program know the process's metrics by their plain names.
    let prefix = if sample.name.starts_with("process_") { "" } else { "ironwool_" };
    family.set_name(format!("{prefix}{}", sample.name));
    family.set_help(sample.help.to_owned());
    family.set_field_type(if is_counter(sample) { MetricType::COUNTER } else { MetricType::GAUGE });
    family
}

fn metric(sample: &Sample, labels: Vec<LabelPair>) -> Metric {
    let mut metric = Metric::from_label(labels);
    if is_counter(sample) {
        let mut counter = Counter::default();
        counter.set_value(sample.value);
        metric.set_counter(counter);
    } else {
        let mut gauge = Gauge::default();
        gauge.set_value(sample.value);
        metric.set_gauge(gauge);
    }
    metric
}

fn label((name, value): (&str, &str)) -> LabelPair {
    let mut pair = LabelPair::default();
    pair.set_name(name.to_owned());
    pair.set_value(value.to_owned());
    pair
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metric_is_described_once_and_a_label_stays_text() {
        let mut readings = Readings::new("Test");
        for queue in ["plain", "a\"} 1\nfake{x=\"\\"] {
            readings.bean("Queue").label("queue", queue).count("Ends", ("ends_total", "Ends."), 2);
        }
        let expected = r#"# HELP ironwool_ends_total Ends.
# TYPE ironwool_ends_total counter
ironwool_ends_total{queue="plain"} 2
ironwool_ends_total{queue="a\"} 1\nfake{x=\"\\"} 2
"#;
        assert_eq!(text(&readings, Vec::new()).unwrap(), expected);
    }
}
