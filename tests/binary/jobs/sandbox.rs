//! A folder to work in, commands that see nothing else, and the processes that they leave.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use ironwool_client::model::{ApplicationFilter, ApplicationReport};
use ironwool_client::{ClusterClient, Config};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::waiting::wait_until;

pub(crate) fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::from_iter(text.lines());
    lines.sort_unstable();
    lines
}

/// Commands run in this folder, with a `TMPDIR` of their own, and on the cluster if there is one.
pub(crate) struct Sandbox {
    cluster: Option<(Running, PathBuf)>,
    folder: TempDir,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join("t mp")).unwrap();
        Self { cluster: None, folder }
    }

    /// With `ironwool dev` running. A shell evaluates the line that it prints.
    pub(crate) fn with_cluster(flags: &str) -> Self {
        let mut sandbox = Self::new();
        let mut dev = Running::start(&mut sandbox.command(&format!("dev {flags}")));
        let script = format!("{}; printf %s \"$HADOOP_CONF_DIR\"", dev.line());
        let folder = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
        sandbox.cluster = Some((dev, String::from_utf8(folder).unwrap().into()));
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn conf_dir(&self) -> &Path {
        &self.cluster.as_ref().unwrap().1
    }

    pub(crate) fn take_cluster(&mut self) -> Running {
        self.cluster.take().unwrap().0
    }

    /// The binary with these words.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ironwool"));
        command.args(words.split_whitespace()).current_dir(self.folder.path()).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("TMPDIR", self.path("t mp"));
        command.envs(self.cluster.iter().map(|(_, folder)| ("HADOOP_CONF_DIR", folder)));
        command
    }

    /// `run` of a bash script, in which `$HERE` is this folder and `await NAME` waits for a file there.
    pub(crate) fn script(&self, flags: &str, script: &str) -> Command {
        let mut command = self.command(&format!("run {flags} --env HERE -- bash -c"));
        let helper = r#"await() { until [ -e "$HERE/$1" ]; do sleep 0.05; done; }"#;
        command.arg(format!("{helper}; {script}")).env("HERE", self.folder.path());
        command
    }

    pub(crate) fn temporary_files(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path("t mp")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    pub(crate) fn ask<T>(
        &self,
        question: impl AsyncFnOnce(ClusterClient) -> ironwool_client::Result<T>,
    ) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let config = Config::from_folder(self.conf_dir()).unwrap();
        runtime.block_on(async { question(ClusterClient::new(&config)).await }).unwrap()
    }

    pub(crate) fn last_application(&self) -> ApplicationReport {
        let all =
            self.ask(async |cluster| cluster.applications(&ApplicationFilter::default()).await);
        all.into_iter().max_by_key(|report| report.id).unwrap()
    }
}

#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ended {
    #[track_caller]
    pub(crate) fn with_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn saying(self, part: &str) -> Self {
        assert!(self.stderr.contains(part), "{part:?} is not in: {}", self.stderr);
        self
    }
}

pub(crate) fn finish(command: &mut Command) -> Ended {
    Running::start(command).finish()
}

/// Killed when dropped.
pub(crate) struct Running {
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
    stderr: Option<BufReader<ChildStderr>>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        Self { child, stdout: stdout.map(BufReader::new), stderr: stderr.map(BufReader::new) }
    }

    pub(crate) fn line(&mut self) -> String {
        read_line(&mut self.stdout)
    }

    pub(crate) fn error_line(&mut self) -> String {
        read_line(&mut self.stderr)
    }

    pub(crate) fn close_stdout(&mut self) {
        self.stdout = None;
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn descendants(&self) -> Processes {
        let all = Vec::from_iter(
            fs::read_dir("/proc")
                .unwrap()
                .filter_map(|entry| Process::of(entry.ok()?.file_name().to_str()?.parse().ok()?)),
        );
        let (mut found, mut parents) = (Vec::new(), BTreeSet::from([self.child.id()]));
        while !parents.is_empty() {
            let children = Vec::from_iter(all.iter().filter(|one| parents.contains(&one.parent)));
            parents = children.iter().map(|child| child.id).collect();
            found.extend(children);
        }
        Processes(found)
    }

    /// Waits for the end without reading the output.
    pub(crate) fn code(&mut self) -> Option<i32> {
        wait_until("the command's end", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    pub(crate) fn finish(mut self) -> Ended {
        let (stdout, stderr) = (read_all(self.stdout.take()), read_all(self.stderr.take()));
        let (code, bytes, stderr) = (self.code(), stdout.join().unwrap(), stderr.join().unwrap());
        let [stdout, stderr] =
            [&bytes, &stderr].map(|all| String::from_utf8_lossy(all).into_owned());
        Ended { code, bytes, stdout, stderr }
    }
}

impl Drop for Running {
    /// SIGTERM first, so that a cluster removes its files.
    fn drop(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(30);
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::TERM);
        }
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn read_line(from: &mut Option<impl BufRead + Send + 'static>) -> String {
    let mut reader = from.take().unwrap();
    let reading = thread::spawn(move || (reader.by_ref().lines().next(), reader));
    wait_until("a line", || reading.is_finished());
    let (line, reader) = reading.join().unwrap();
    *from = Some(reader);
    line.expect("the output has ended").unwrap()
}

fn read_all(from: Option<impl Read + Send + 'static>) -> thread::JoinHandle<Vec<u8>> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut from) = from {
            from.read_to_end(&mut bytes).unwrap();
        }
        bytes
    })
}

#[derive(Clone, Copy, Debug)]
struct Process {
    id: u32,
    parent: u32,
    started_ticks: u64,
}

impl Process {
    /// `None` for one that is dead.
    fn of(id: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields = Vec::from_iter(stat.rsplit_once(") ")?.1.split(' '));
        let (parent, started_ticks) = (fields[1].parse().ok()?, fields[19].parse().ok()?);
        (fields[0] != "Z").then_some(Self { id, parent, started_ticks })
    }
}

pub(crate) struct Processes(Vec<Process>);

impl Processes {
    pub(crate) fn alive(&self) -> usize {
        let lives = |one: &&Process| {
            Process::of(one.id).is_some_and(|now| now.started_ticks == one.started_ticks)
        };
        self.0.iter().filter(lives).count()
    }
}
