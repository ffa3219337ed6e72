//! `ironwool check`: what the daemons would say of these site files.

mod host;
mod needs;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;
use ironwool_model::{Capacity, Escaped, Portion, QueueDefinition, QueueState};
use ironwool_settings::{Error, Finding, NmSettings, RmSettings, Site, Verdict};

use self::host::Host;

/// Judge the site files as the daemons do when they start, and start nothing
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Judge them for this daemon alone
    #[arg(value_enum)]
    daemon: Option<Daemon>,

    /// Also try this machine: folders, ports, host names, cgroups, Java and keytabs
    #[arg(long)]
    host: bool,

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
struct Report {
    /// What has been tried, and is in order.
    facts: Vec<String>,
    warnings: Vec<Finding>,
    errors: Vec<Error>,
}

pub(crate) fn run(args: &Args, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    let Report { facts: mut lines, mut warnings, mut errors } = match Site::locate(conf_dir) {
        Ok(site) if site.folder().is_none() => {
            bail!("no folder of site files is named by --conf, YARN_CONF_DIR or HADOOP_CONF_DIR")
        }
        Ok(site) => judge(&site, args),
        Err(error) => Report { errors: vec![error], ..Report::default() },
    };
    for (kind, list) in [("warning", &mut warnings), ("error", &mut errors)] {
        // What both daemons find is said once.
        list.sort_by(|a, b| (&a.origin, &a.key, &a.message).cmp(&(&b.origin, &b.key, &b.message)));
        list.dedup();
        lines.extend(list.iter().map(|finding| format!("{kind}: {finding}")));
    }
    let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (errors, warnings) = (errors.len(), warnings.len());
    lines.push(format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")));
    match writeln!(io::stdout(), "{}", lines.join("\n")) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            bail!("cannot write to stdout: {error}")
        }
        _ if errors > 0 || (args.strict && warnings > 0) => Ok(ExitCode::FAILURE),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn judge(site: &Site, args: &Args) -> Report {
    let mut report = Report::default();
    let wants = |daemon| args.daemon.is_none_or(|only| only == daemon);
    let rm = wants(Daemon::Resourcemanager).then(|| report.take(RmSettings::judge(site))).flatten();
    let nm = wants(Daemon::Nodemanager).then(|| report.take(NmSettings::judge(site))).flatten();
    if let Some(rm) = rm.as_ref().filter(|_| args.queues) {
        describe(&rm.queues, &rm.queues.name, &mut report.facts);
    }
    if args.host {
        let mut host = Host { site, report: &mut report };
        // One site serves every machine, and most of them run no ResourceManager.
        match &rm {
            Some(rm) if args.daemon.is_some() || host::is_home_of(rm) => host.try_for_rm(rm),
            Some(rm) => {
                host.note(format!("the ResourceManager is on {}", rm.client.advertised_host))
            }
            None => {}
        }
        if let Some(nm) = &nm {
            host.try_for_nm(nm);
        }
    }
    report
}

impl Report {
    fn take<Settings>(&mut self, verdict: Verdict<Settings>) -> Option<Settings> {
        self.warnings.extend(verdict.warnings);
        self.errors.extend(verdict.errors);
        verdict.settings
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
