//! `ironwool check`: what the daemons would say of these site files.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;
use ironwool_model::{Capacity, Escaped, Portion, QueueDefinition, QueueState};
use ironwool_settings::{Error, Finding, NmSettings, RmSettings, Site};

/// Judge the site files as the daemons do when they start, and start nothing
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Judge them for this daemon alone
    #[arg(value_enum)]
    daemon: Option<Daemon>,

    /// Also print the queues that the files define
    #[arg(long)]
    queues: bool,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Daemon {
    Resourcemanager,
    Nodemanager,
}

#[derive(Default)]
struct Verdict {
    errors: Vec<Error>,
    warnings: Vec<Finding>,
    queues: Option<QueueDefinition>,
}

pub(crate) fn run(args: &Args, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    let verdict = match Site::locate(conf_dir) {
        Ok(site) if site.folder().is_none() => {
            bail!("no folder of site files is named by --conf, YARN_CONF_DIR or HADOOP_CONF_DIR")
        }
        Ok(site) => judge(&site, args.daemon),
        Err(error) => Verdict { errors: vec![error], ..Verdict::default() },
    };
    let mut lines = Vec::new();
    if let Some(root) = verdict.queues.as_ref().filter(|_| args.queues) {
        describe(root, &root.name, &mut lines);
    }
    lines.extend(verdict.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines.extend(verdict.errors.iter().map(|error| format!("error: {error}")));
    let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (errors, warnings) = (verdict.errors.len(), verdict.warnings.len());
    lines.push(format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")));
    match writeln!(io::stdout(), "{}", lines.join("\n")) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            bail!("cannot write to stdout: {error}")
        }
        _ if errors > 0 || (args.strict && warnings > 0) => Ok(ExitCode::FAILURE),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn judge(site: &Site, only: Option<Daemon>) -> Verdict {
    let mut verdict = Verdict::default();
    if only != Some(Daemon::Nodemanager) {
        let settings = RmSettings::from_site(site);
        verdict.queues = settings.as_ref().ok().map(|settings| settings.queues.clone());
        verdict.add(settings.map(|settings| settings.findings));
    }
    if only != Some(Daemon::Resourcemanager) {
        verdict.add(NmSettings::from_site(site).map(|settings| settings.findings));
    }
    verdict
}

impl Verdict {
    /// What both daemons find is said once.
    fn add(&mut self, judged: Result<Vec<Finding>, Error>) {
        let (list, mut found) = match judged {
            Ok(warnings) => (&mut self.warnings, warnings),
            Err(error) => (&mut self.errors, vec![error]),
        };
        list.append(&mut found);
        list.sort_by(|a, b| (&a.origin, &a.key, &a.message).cmp(&(&b.origin, &b.key, &b.message)));
        list.dedup();
    }
}

fn describe(queue: &QueueDefinition, path: &str, lines: &mut Vec<String>) {
    let mut facts = vec![
        format!("capacity {}", spell(&queue.capacity)),
        format!("maximum {}", spell(&queue.maximum_capacity)),
    ];
    let minimum = &queue.minimum_resources;
    facts.extend(
        minimum.amounts().any(|(_, amount)| amount > 0).then(|| format!("minimum {minimum}")),
    );
    facts.extend(queue.maximum_running.map(|count| format!("{count} running at most")));
    facts.extend((queue.state != QueueState::Running).then(|| queue.state.to_string()));
    facts.extend(queue.on_demand.as_ref().map(|_| "makes queues on demand".to_owned()));
    facts.extend(queue.reservable.as_ref().map(|_| "reservable".to_owned()));
    lines.push(format!("{}: {}", Escaped(path), facts.join(", ")));
    for child in &queue.children {
        describe(child, &format!("{path}.{}", child.name), lines);
    }
}

fn spell(capacity: &Capacity) -> String {
    let portion = |portion: &Portion| match portion {
        Portion::Share(share) | Portion::OfCluster(share) => {
            format!("{}%", (share * 1e6).round() / 1e4)
        }
        Portion::Weight(weight) => format!("{weight}w"),
        Portion::Absolute(amount) => amount.to_string(),
    };
    let by_type = capacity.by_type.iter().map(|(name, own)| format!("{name}={}", portion(own)));
    match Vec::from_iter(by_type).join(",") {
        all if all.is_empty() => portion(&capacity.others),
        all => format!("[{all}]"),
    }
}
