//! `version`: ours, and that of the Hadoop whose protocols we speak.

use ironwool_model::HADOOP_VERSION;
use serde_json::json;

use super::output::Output;

const IRONWOOL: &str = env!("CARGO_PKG_VERSION");

/// Print the version, and that of the Hadoop whose protocols it speaks
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(&self) -> anyhow::Result<()> {
        let mut out = Output::new(self.json);
        out.json(|| json!({ "hadoop": HADOOP_VERSION, "ironwool": IRONWOOL }));
        // Scripts choose what to do by the second word of the first line.
        out.line(format_args!("Hadoop {HADOOP_VERSION}"));
        out.line(format_args!("This is Ironwool {IRONWOOL}, which speaks its YARN protocols"));
        out.flush()
    }
}
