//! Which partition a request is for. The scheduler then judges whether its queue may have it.

use ironwool_model::{ANY_LOCATION, Refusal, RefusalKind, ResourceRequest};

use crate::Cluster;

impl Cluster {
    /// Checks the rows' labels, and gives the application's own to each row for `*` that has none.
    pub(crate) fn settle_labels(
        &self,
        rows: &mut [ResourceRequest],
        own_label: Option<&str>,
    ) -> Result<(), Refusal> {
        let enforced = &self.config.placement.enforced_partitions;
        let is_enforced =
            |label: Option<&str>| label.is_some_and(|it| enforced.contains(it.trim()));
        for row in rows {
            let label = row.node_label.as_deref();
            self.check_labels_are_on(label)?;
            if row.location != ANY_LOCATION {
                if label.is_some_and(|label| !label.trim().is_empty()) {
                    let why =
                        "Only a request for * may name a node label, not one for a host or rack";
                    return Err(RefusalKind::InvalidLabelRequest.because(why));
                }
            } else if label.is_none() || is_enforced(label) || is_enforced(own_label) {
                row.node_label = own_label.map(str::to_owned);
            }
        }
        Ok(())
    }

    pub(crate) fn check_labels_are_on(&self, label: Option<&str>) -> Result<(), Refusal> {
        match label.filter(|label| !label.is_empty() && self.config.placement.labels.is_none()) {
            None => Ok(()),
            Some(label) => Err(RefusalKind::InvalidLabelRequest.because(format!(
                "Cannot ask for node label {:.300}: labels are off (yarn.node-labels.enabled)",
                format!("{label:?}")
            ))),
        }
    }
}
