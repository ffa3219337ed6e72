//! A launcher to test, and jobs whose processes can be accounted for.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use ironwool_launcher::{Error, Event, Exit, Failure, Launch, Past, Requests, read_exit_record};
use rustix::fs::{CWD, Mode, OFlags};
use rustix::process::{Pid, Signal};
use tempfile::TempDir;

pub(crate) const FIXTURE: &str = env!("CARGO_BIN_EXE_launcher-fixture");
pub(crate) const DEADLINE: Duration = Duration::from_secs(120);

/// A grace that outlasts the deadline: a test that passes with it did not need SIGKILL.
pub(crate) const LONG_GRACE: Duration = Duration::from_secs(3600);

/// Tries every way out of a process tree that needs no privilege, and says `ready` once all stand.
pub(crate) const UNRULY_TREE: &str = r#"
    trap '' TERM HUP INT
    (sleep 600 & touch twice-forked)
    (setsid bash -c 'setsid bash -c "touch own-session; sleep 600" & sleep 600' &)
    setsid sleep 600 & kill -STOP $!
    until [[ -e twice-forked && -e own-session ]]; do sleep 0.01; done
    say ready
"#;

pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

pub(crate) fn pid(number: u32) -> Pid {
    Pid::from_raw(number.try_into().unwrap()).unwrap()
}

pub(crate) fn send(process: u32, signal: Signal) {
    rustix::process::kill_process(pid(process), signal).unwrap();
}

/// A field of `/proc/PID/status`, if the process exists.
pub(crate) fn status_field(process: u32, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

pub(crate) fn parent_of(process: u32) -> u32 {
    status_field(process, "PPid").unwrap().parse().unwrap()
}

/// An orphan stays a zombie where the host's init is slow to reap.
pub(crate) fn has_ended(process: u32) -> bool {
    status_field(process, "State").is_none_or(|state| state.starts_with('Z'))
}

/// A script in a folder. All its processes hold one FIFO open, which thus tells whether any is left.
pub(crate) struct Job {
    pub(crate) launch: Launch,
    pub(crate) folder: TempDir,
    fifo: File,
    said: String,
}

impl Job {
    pub(crate) fn new(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        rustix::fs::mkfifoat(CWD, path("fifo"), Mode::RWXU).unwrap();
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let fifo = rustix::fs::open(path("fifo"), flags, Mode::empty()).unwrap().into();
        fs::write(path("script"), format!("exec 9>fifo; say() {{ echo \"$@\" >&9; }}\n{script}"))
            .unwrap();
        let launch = Launch {
            user: "alice".to_owned(),
            id: folder.path().display().to_string(),
            work_folder: folder.path().to_owned(),
            script: path("script"),
            stdout: path("stdout"),
            stderr: path("stderr"),
            exit_record: path("exit"),
            environment: vec![("PATH".into(), std::env::var("PATH").unwrap())],
            leftover_grace: Duration::ZERO,
            shortcut: None,
            is_lasting: false,
            past: Past::None,
            limits: Default::default(),
        };
        Self { launch, folder, fifo, said: String::new() }
    }

    pub(crate) fn id(&self) -> &str {
        &self.launch.id
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    pub(crate) fn has_processes(&mut self) -> bool {
        let mut bytes = Vec::new();
        let outcome = self.fifo.read_to_end(&mut bytes);
        self.said.push_str(str::from_utf8(&bytes).unwrap());
        outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    pub(crate) fn times_said(&mut self, word: &str) -> usize {
        self.has_processes();
        self.said.lines().filter(|&line| line == word).count()
    }

    pub(crate) fn await_word(&mut self, word: &str) {
        eventually(&format!("the job says {word}"), || self.times_said(word) > 0);
    }

    pub(crate) fn await_record(&self) -> Exit {
        let read = || read_exit_record(&self.launch.exit_record).ok().flatten();
        eventually("the exit record is written", || read().is_some());
        read().unwrap()
    }
}

pub(crate) struct Rig {
    pub(crate) requests: Requests,
    pub(crate) launcher: u32,
    events: Receiver<Result<Option<Event>, Error>>,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::from(Command::new(FIXTURE))
    }

    /// A launcher that inherits what these shell commands set up.
    pub(crate) fn after(commands: &str) -> Self {
        let mut shell = Command::new("bash");
        shell.args(["-ec", &format!("{commands}; exec \"$0\""), FIXTURE]);
        Self::from(shell)
    }

    fn from(command: Command) -> Self {
        let (requests, mut source) = ironwool_launcher::spawn(command).unwrap();
        let launcher = source.launcher_pid();
        let (sender, events) = mpsc::sync_channel(0);
        thread::spawn(move || while sender.send(source.recv()).is_ok() {});
        Self { requests, launcher, events }
    }

    pub(crate) fn receive(&self) -> Result<Option<Event>, Error> {
        self.events.recv_timeout(DEADLINE).expect("no event came")
    }

    pub(crate) fn next(&self) -> Event {
        self.receive().unwrap().unwrap()
    }

    /// Gives the pid of the main process.
    pub(crate) fn start(&self, job: &Job) -> u32 {
        self.requests.start(job.launch.clone()).unwrap();
        match self.next() {
            Event::Started { id, pid } if id == job.id() => pid,
            other => panic!("expected a start, not {other:?}"),
        }
    }

    pub(crate) fn start_until_ready(&self, job: &mut Job) -> u32 {
        let main = self.start(job);
        job.await_word("ready");
        main
    }

    pub(crate) fn failure_of(&self, launch: Launch) -> Failure {
        self.requests.start(launch).unwrap();
        match self.next() {
            Event::FailedToStart { failure, .. } => failure,
            other => panic!("expected a failure, not {other:?}"),
        }
    }

    /// Also checks what every report promises: no process is left, and the record is there.
    pub(crate) fn exit_of(&self, job: &mut Job) -> Exit {
        match self.next() {
            Event::Exited { id, exit, record_failure: None } if id == job.id() => {
                assert!(!job.has_processes(), "a process outlived the report");
                assert_eq!(read_exit_record(&job.launch.exit_record).unwrap().unwrap(), exit);
                exit
            }
            other => panic!("expected an exit, not {other:?}"),
        }
    }

    pub(crate) fn run(&self, job: &mut Job) -> Exit {
        self.start(job);
        self.exit_of(job)
    }
}
