//! `ironwool conf KEY`: the value that a key has on this site.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;
use ironwool_model::Escaped;
use ironwool_settings::Site;

/// Print the value that a key has: stated, derived from other keys, or the default
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Any key, such as yarn.resourcemanager.address
    key: String,

    /// Print where the value was set, and a tab, before it
    #[arg(long)]
    show_origin: bool,
}

pub(crate) fn run(args: Args, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    let site = Site::locate(conf_dir)?;
    for warning in site.warnings_about(&args.key) {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
    let key = Escaped(&args.key);
    let value = match (site.effective(&args.key)?, site.folder()) {
        (Some(value), _) => value,
        (None, Some(folder)) => bail!("{key} is not set in {}", folder.display()),
        (None, None) => bail!(
            "{key} is not set, and no folder of site files is named by --conf, YARN_CONF_DIR or \
             HADOOP_CONF_DIR"
        ),
    };
    let origin = if args.show_origin { format!("{}\t", value.origin()) } else { String::new() };
    match writeln!(io::stdout(), "{origin}{}", value.text()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            bail!("cannot write to stdout: {error}")
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}
