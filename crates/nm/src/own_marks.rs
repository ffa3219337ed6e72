//! Tells the ResourceManager of the label and the attributes that this node gives itself.

use ironwool_model::{Escaped, Heartbeat, NodeRegistration, NodeWelcome};
use ironwool_settings::OwnMarks;
use tokio::time::Instant;

pub(crate) struct Herald {
    marks: OwnMarks,
    last_sent: Instant,
}

impl Herald {
    pub(crate) fn new(marks: OwnMarks) -> Self {
        Self { marks, last_sent: Instant::now() }
    }

    pub(crate) fn introduce(&mut self, registration: NodeRegistration) -> NodeRegistration {
        self.last_sent = Instant::now();
        let OwnMarks { labels, attributes, .. } = self.marks.clone();
        NodeRegistration { labels, attributes, ..registration }
    }

    /// Apache's ResourceManager forgets a label that it did not know when the node registered.
    pub(crate) fn remind(&mut self, heartbeat: Heartbeat) -> Heartbeat {
        if self.last_sent.elapsed() < self.marks.resync_interval {
            return heartbeat;
        }
        self.last_sent = Instant::now();
        let OwnMarks { labels, attributes, .. } = self.marks.clone();
        Heartbeat { labels, attributes, ..heartbeat }
    }

    pub(crate) fn note(&self, welcome: &NodeWelcome) {
        let why = match welcome.diagnostics.as_str() {
            "" => "see its yarn.node-labels.enabled and yarn.node-labels.configuration-type",
            stated => stated,
        };
        for (what, is_refused) in [
            ("label", self.marks.labels.is_some() && !welcome.labels_accepted),
            ("attributes", self.marks.attributes.is_some() && !welcome.attributes_accepted),
        ] {
            if is_refused {
                tracing::warn!(
                    "the ResourceManager has not taken this node's {what}: {}",
                    Escaped(why)
                );
            }
        }
    }
}
