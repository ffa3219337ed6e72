//! A daemon's figures at one moment, each with its name in JMX and in Prometheus.

use ironwool_model::Resource;
use serde_json::{Map, Value};

const MEBIBYTE: f64 = 1_048_576.0;

/// All that a daemon has to say, bean by bean.
#[derive(Debug)]
pub struct Readings {
    pub(crate) service: &'static str,
    /// The pattern of the beans that are asked for. Prometheus asks for none.
    pub(crate) pattern: Option<String>,
    pub(crate) beans: Vec<Bean>,
}

/// The figures of one thing, such as a queue.
#[derive(Debug, Default)]
pub struct Bean {
    pub(crate) name: String,
    pub(crate) attributes: Map<String, Value>,
    pub(crate) labels: Vec<(&'static str, String)>,
    pub(crate) samples: Vec<Sample>,
}

#[derive(Debug)]
pub(crate) struct Sample {
    /// A counter's ends in `_total`.
    pub(crate) name: &'static str,
    pub(crate) help: &'static str,
    pub(crate) state: Option<&'static str>,
    pub(crate) value: f64,
}

impl Readings {
    pub(crate) fn new(service: &'static str) -> Self {
        Self { service, pattern: None, beans: Vec::new() }
    }

    /// Whether a bean without samples would be shown, and so is worth its cost.
    pub fn wants(&self, name: &str) -> bool {
        let pattern = self.pattern.as_deref();
        pattern.is_some_and(|pattern| crate::jmx::selects(pattern, &self.full_name(name)))
    }

    fn full_name(&self, name: &str) -> String {
        format!("Hadoop:service={},name={name}", self.service)
    }

    /// Adds the bean that Apache calls `Hadoop:service=…,name=NAME`.
    pub fn bean(&mut self, name: &str) -> &mut Bean {
        self.bean_called(self.full_name(name)).attribute("modelerType", name)
    }

    pub(crate) fn bean_called(&mut self, name: String) -> &mut Bean {
        self.beans.push_mut(Bean { name, ..Bean::default() })
    }
}

impl Bean {
    /// Labels all of the bean's samples.
    pub fn label(&mut self, name: &'static str, value: &str) -> &mut Self {
        self.labels.push((name, value.to_owned()));
        self
    }

    /// Something that JMX alone shows.
    pub fn attribute(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.attributes.insert(name.to_owned(), value.into());
        self
    }

    /// Something that Prometheus alone shows.
    pub fn sample(&mut self, name: &'static str, help: &'static str, value: f64) -> &mut Self {
        self.samples.push(Sample { name, help, state: None, value });
        self
    }

    /// A count, as an attribute and as a sample.
    pub fn count(
        &mut self,
        attribute: &str,
        (name, help): (&'static str, &'static str),
        value: i64,
    ) -> &mut Self {
        self.attribute(attribute, value).sample(name, help, value as f64)
    }

    /// A size, in MiB as an attribute and in bytes as a sample.
    pub fn mebibytes(
        &mut self,
        attribute: &str,
        (name, help): (&'static str, &'static str),
        value: i64,
    ) -> &mut Self {
        self.attribute(attribute, value).sample(name, help, value as f64 * MEBIBYTE)
    }

    /// An amount, as the attributes `…MB` and `…VCores`, and as samples of two metrics.
    pub fn resource(
        &mut self,
        attribute: &str,
        (memory, cores): (&'static str, &'static str),
        state: &'static str,
        amount: &Resource,
    ) -> &mut Self {
        let (state, bytes) = (Some(state), amount.memory_mb as f64 * MEBIBYTE);
        self.samples.extend([
            Sample { name: memory, help: "Memory, by state.", state, value: bytes },
            Sample { name: cores, help: "Cores, by state.", state, value: amount.vcores as f64 },
        ]);
        self.attribute(&format!("{attribute}MB"), amount.memory_mb)
            .attribute(&format!("{attribute}VCores"), amount.vcores)
    }

    /// Counts that are attributes of their own, and one metric with the label `state`.
    pub fn states<const N: usize>(
        &mut self,
        (name, help): (&'static str, &'static str),
        counts: [(&str, &'static str, i64); N],
    ) -> &mut Self {
        for (attribute, state, count) in counts {
            self.attribute(attribute, count);
            self.samples.push(Sample { name, help, state: Some(state), value: count as f64 });
        }
        self
    }
}
