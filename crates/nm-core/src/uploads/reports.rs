//! What the ResourceManager hears of uploads.

use std::collections::BTreeMap;

use ironwool_model::{ApplicationId, LogAggregationReport, LogAggregationStatus, keep_tail};

use super::Uploads;
use crate::{Effect, Node, Subject};

/// A ResourceManager that has restarted is told this many reports again.
const MAX_REMEMBERED_REPORTS: usize = 2000;
const MAX_REPORTS_AT_ONCE: usize = 1000;
const MAX_DIAGNOSTICS_BYTES: usize = 1024;

impl Uploads {
    /// The reports for the next heartbeat.
    pub(crate) fn send(&mut self) -> Vec<LogAggregationReport> {
        let unsent = std::iter::from_fn(|| Some(self.unsent.pop_first()?.1));
        let reports = Vec::from_iter(unsent.take(MAX_REPORTS_AT_ONCE));
        self.sent.extend(reports.iter().cloned());
        for old in self.sent.drain(..self.sent.len().saturating_sub(MAX_REMEMBERED_REPORTS)) {
            self.changes.of(Subject::Report(old.application));
        }
        reports
    }

    /// The latest reports, for a registration.
    pub(crate) fn recent(&self) -> Vec<LogAggregationReport> {
        let latest =
            BTreeMap::from_iter(self.sent.iter().map(|report| (report.application, report)));
        latest.into_values().cloned().collect()
    }

    pub(crate) fn report(&self, id: ApplicationId) -> Option<&LogAggregationReport> {
        self.unsent.get(&id).or_else(|| self.sent.iter().rfind(|report| report.application == id))
    }

    /// Nobody knows whether it arrived, so it goes out again.
    pub(crate) fn restore_report(&mut self, report: LogAggregationReport) {
        self.unsent.insert(report.application, report);
    }
}

impl Node {
    pub(super) fn report_upload(
        &mut self,
        application: ApplicationId,
        status: LogAggregationStatus,
        why: &str,
    ) {
        let remark = self.uploads.applications.get(&application).map_or("", |logs| &logs.remark);
        let mut diagnostics = format!("{remark} {why}").trim().to_owned();
        keep_tail(&mut diagnostics, MAX_DIAGNOSTICS_BYTES);
        let report = LogAggregationReport { application, status, diagnostics };
        self.uploads.unsent.insert(application, report.clone());
        self.uploads.changes.of(Subject::Report(application));
        self.effects.push(Effect::UploadReported(report));
    }
}
