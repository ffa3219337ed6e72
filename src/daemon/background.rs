//! `--daemon start`, `stop` and `status`, with the files and variables of Apache's script.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::str::FromStr;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, anyhow, bail, ensure};
use ironwool_hadoop_conf::Variables;
use ironwool_settings::Site;
use rustix::process::{Pid, Signal, setpriority_process, setsid};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use super::log_file::LogFile;
use super::pid_file::{PidFile, State};
use super::{files, readiness};
use crate::site_scripts::variable;
use crate::yarn::complain;

const PAUSE: Duration = Duration::from_millis(10);
const START_PATIENCE: Duration = Duration::from_secs(600);
const KILL_PATIENCE: Duration = Duration::from_secs(30);
const DEFAULT_STOP_SECONDS: u32 = 5;
const KEPT_OUTPUTS: u32 = 5;
/// What `status` ends with, as in an init script.
const DEAD: u8 = 1;
const STOPPED: u8 = 3;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Control a resourcemanager or a nodemanager in the background
    #[arg(long, value_name = "ACTION")]
    daemon: Option<Action>,

    /// This is the process that `--daemon start` has started.
    #[arg(long, hide = true, requires = "daemon")]
    detached: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    Start,
    Stop,
    Status,
}

impl Flags {
    pub(crate) fn is_given(&self) -> bool {
        self.daemon.is_some()
    }
}

pub(super) fn run(
    name: &'static str,
    flags: &Flags,
    conf_dir: Option<&Path>,
    serve: impl FnOnce() -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    let daemon = Daemon::named(name);
    match flags.daemon {
        Some(Action::Start) if flags.detached => {
            daemon.detach(conf_dir)?;
            serve().inspect_err(|error| tracing::error!("{error:#}"))
        }
        Some(Action::Start) => daemon.start(conf_dir),
        Some(Action::Stop) => daemon.stop(),
        Some(Action::Status) | None => daemon.status(),
    }
}

struct Daemon {
    name: &'static str,
    /// The account that runs this command.
    user: String,
    /// What its files' names begin with.
    stem: String,
    pid_file: PidFile,
}

impl Daemon {
    fn named(name: &'static str) -> Self {
        let user = Variables::of_this_process().properties.remove("user.name").unwrap_or_default();
        let identity = stated("IDENT_STRING").map(|(_, value)| value).or(variable("USER"));
        let identity = identity.unwrap_or_else(|| user.clone().into());
        let stem = format!("hadoop-{}-{name}", identity.display());
        let folder = stated("PID_DIR").map_or("/tmp".into(), |(_, folder)| PathBuf::from(folder));
        let pid_file = PidFile { path: folder.join(format!("{stem}.pid")), daemon: name };
        Self { name, user, stem, pid_file }
    }

    fn status(&self) -> anyhow::Result<ExitCode> {
        let (words, code) = match self.pid_file.state()? {
            State::Running(pid) | State::Apaches(pid) => (format!("running as process {pid}"), 0),
            State::Stale => ("stopped".to_owned(), DEAD),
            State::Absent => ("stopped".to_owned(), STOPPED),
        };
        let _ = writeln!(io::stdout(), "{} is {words}.", self.name);
        Ok(code.into())
    }

    /// Returns once the daemon serves, or has ended.
    fn start(&self, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
        self.check_user()?;
        if let State::Running(pid) | State::Apaches(pid) = self.pid_file.state()? {
            bail!("{} is running as process {pid}. Stop it first", self.name);
        }
        let path = self.log_path(conf_dir, "out")?;
        let output = files::rotate(&path, KEPT_OUTPUTS).and_then(|()| files::open_to_append(&path));
        let output = output.with_context(|| format!("cannot write {}", path.display()))?;

        let mut words = env::args_os();
        let mut command = Command::new(env::current_exe()?);
        command.arg0(words.next().unwrap_or_default()).arg("--detached").args(words);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let listener = readiness::Listener::for_child(&mut command)?;
        let mut child = command.spawn().with_context(|| format!("cannot start {}", self.name))?;

        let deadline = Instant::now() + START_PATIENCE;
        while !listener.hears_within(PAUSE)? {
            if let Some(status) = child.try_wait()? {
                let _ = repeat(output);
                let _ = self.pid_file.remove();
                bail!("{} has ended with {status}. See {}", self.name, path.display());
            }
            ensure!(
                Instant::now() < deadline,
                "{} is not ready after {} s, and runs on as process {}",
                self.name,
                START_PATIENCE.as_secs(),
                child.id()
            );
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Makes this process the daemon. It has one thread yet, so the later ones get its niceness.
    fn detach(&self, conf_dir: Option<&Path>) -> anyhow::Result<()> {
        setsid().context("cannot leave the terminal's session")?;
        self.pid_file.claim()?;
        let path = self.log_path(conf_dir, "log")?;
        let log = LogFile::open(path.clone());
        let log = log.with_context(|| format!("cannot write {}", path.display()))?;
        super::start_logging_to(BoxMakeWriter::new(Mutex::new(log)), LevelFilter::INFO)?;
        if let Some(niceness) = number("NICENESS")?
            && let Err(error) = setpriority_process(None, niceness)
        {
            tracing::warn!("cannot set the niceness to {niceness}: {error}");
        }
        Ok(())
    }

    fn stop(&self) -> anyhow::Result<ExitCode> {
        let (name, seconds) = (self.name, number("STOP_TIMEOUT")?.unwrap_or(DEFAULT_STOP_SECONDS));
        match self.pid_file.state()? {
            State::Absent | State::Stale => {}
            State::Apaches(pid) => {
                bail!("process {pid} is Apache's {name}. Stop it with Apache's script")
            }
            State::Running(pid) => {
                if !self.ends_of(pid, Signal::TERM, Duration::from_secs(seconds.into()))? {
                    complain(format_args!("{name} has not stopped in {seconds} s, and is killed"));
                    let has_ended = self.ends_of(pid, Signal::KILL, KILL_PATIENCE)?;
                    ensure!(has_ended, "{name} is killed, and still runs as process {pid}");
                }
            }
        }
        self.pid_file.remove()?;
        Ok(ExitCode::SUCCESS)
    }

    fn ends_of(&self, pid: Pid, signal: Signal, patience: Duration) -> anyhow::Result<bool> {
        self.pid_file
            .signal(pid, signal)
            .with_context(|| format!("cannot signal process {pid}"))?;
        let deadline = Instant::now() + patience;
        while self.pid_file.is_held_by(pid) {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            thread::sleep(PAUSE);
        }
        Ok(true)
    }

    /// Apache's script would turn from root into that user. To go on as root would be a surprise.
    fn check_user(&self) -> anyhow::Result<()> {
        let name = format!("YARN_{}_USER", self.name.to_ascii_uppercase());
        match variable(&name) {
            Some(wanted) if wanted != *self.user => {
                bail!("{name} says that only {} may start {}", wanted.display(), self.name)
            }
            _ => Ok(()),
        }
    }

    fn log_path(&self, conf_dir: Option<&Path>, extension: &str) -> anyhow::Result<PathBuf> {
        let in_home = || Some(Path::new(&variable("HADOOP_HOME")?).join("logs"));
        let folder = match stated("LOG_DIR").map(|(_, folder)| folder.into()).or_else(in_home) {
            Some(folder) => folder,
            None => {
                let value = Site::locate(conf_dir)?.effective("yarn.log.dir")?;
                PathBuf::from(value.context("HADOOP_LOG_DIR is not set")?.trimmed())
            }
        };
        let system = rustix::system::uname();
        let host = system.nodename().to_string_lossy();
        Ok(folder.join(format!("{}-{host}.{extension}", self.stem)))
    }
}

/// A variable's name and value. Its older name wins, as in Apache's script.
fn stated(suffix: &str) -> Option<(String, OsString)> {
    let names = ["YARN", "HADOOP"].map(|prefix| format!("{prefix}_{suffix}"));
    names.into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
}

fn number<N: FromStr<Err: Display>>(suffix: &str) -> anyhow::Result<Option<N>> {
    let Some((name, value)) = stated(suffix) else { return Ok(None) };
    let value = value.to_string_lossy();
    value.trim().parse().map(Some).map_err(|error| anyhow!("{name}={value} is no number: {error}"))
}

/// What a daemon printed before it ended is the reason.
fn repeat(mut output: File) -> io::Result<u64> {
    output.rewind()?;
    io::copy(&mut output, &mut io::stderr())
}
