//! Runs a site's health script, within its time.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use ironwool_settings::HealthScript;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

const MARK: &[u8] = b"ERROR";
const MAX_REPORT_BYTES: usize = 2048;
/// A process that the script has left running may keep its output open.
const OUTPUT_PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct Checker {
    script: HealthScript,
    spawn: fn(&HealthScript) -> io::Result<Running>,
    /// Held by the thread that starts the script.
    turn: Arc<Mutex<()>>,
    has_ever_run: bool,
    last_warning: Option<String>,
}

impl Checker {
    pub(super) fn new(script: HealthScript) -> Self {
        Self { script, spawn, turn: Arc::default(), has_ever_run: false, last_warning: None }
    }

    /// What is wrong with the node, if anything is.
    ///
    /// As in Apache, a script that fails or was never there says nothing: one mistake in it would
    /// otherwise end every container of a cluster.
    pub(super) async fn check(&mut self) -> Option<String> {
        let (name, limit) = (self.script.name.clone(), self.script.timeout);
        let Ok(outcome) = timeout(limit, self.run()).await else {
            return Some(format!("The health script {name} was killed: it ran for over {limit:?}"));
        };
        self.has_ever_run |= outcome.is_ok();
        let path = self.script.path.display();
        let trouble = match outcome {
            Ok((status, errors)) if status.success() => {
                self.last_warning = None;
                return (!errors.is_empty()).then_some(errors);
            }
            Ok((status, _)) => match status.signal() {
                Some(signal) => format!("was ended by signal {signal}"),
                None => format!("exited with {}", status.code().unwrap_or_default()),
            },
            Err(error) if self.has_ever_run => {
                return Some(format!("The health script {path} can no longer be run: {error}"));
            }
            Err(error) => format!("cannot be run: {error}"),
        };
        if self.last_warning.as_ref() != Some(&trouble) {
            tracing::warn!("the health script {path} {trouble}, so its verdict does not count");
            self.last_warning = Some(trouble);
        }
        None
    }

    async fn run(&self) -> io::Result<(ExitStatus, String)> {
        // The script's own file may lie on a disk that hangs. Each start waits for the last, so that
        // this costs one thread.
        let turn = self.turn.clone().lock_owned().await;
        let (script, spawn) = (self.script.clone(), self.spawn);
        let starting = spawn_blocking(move || {
            let _turn = turn;
            spawn(&script)
        });
        finish(starting.await??).await
    }
}

/// Kills all of a script that has not ended.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Waits for the script's end, and gives its complaints.
async fn finish(mut child: Running) -> io::Result<(ExitStatus, String)> {
    let mut output = child.0.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let mut errors = ErrorLines::default();
    let status = {
        let mut reading = std::pin::pin!(async {
            let mut chunk = vec![0; 4096];
            while let Ok(count @ 1..) = output.read(&mut chunk).await {
                errors.take(&chunk[..count]);
            }
        });
        tokio::select! {
            () = &mut reading => child.0.wait().await?,
            status = child.0.wait() => {
                let _ = timeout(OUTPUT_PATIENCE, reading).await;
                status?
            }
        }
    };
    Ok((status, errors.into_text()))
}

fn spawn(script: &HealthScript) -> io::Result<Running> {
    let spawn = |command: &mut Command| {
        command.args(&script.arguments).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    };
    let spawned = match spawn(&mut Command::new(&script.path)) {
        // Java, too, gives a script without `#!` to the shell.
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOEXEC) => {
            spawn(Command::new("/bin/sh").arg(&script.path))
        }
        spawned => spawned,
    };
    spawned.map(Running)
}

/// The first lines that start with [`MARK`], however much else a script prints.
#[derive(Default)]
struct ErrorLines {
    kept: Vec<u8>,
    line: Vec<u8>,
}

impl ErrorLines {
    fn take(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.line.len() < MAX_REPORT_BYTES {
                self.line.push(byte);
            }
            if byte == b'\n' {
                if self.line.starts_with(MARK) && self.kept.len() < MAX_REPORT_BYTES {
                    self.kept.append(&mut self.line);
                }
                self.line.clear();
            }
        }
    }

    fn into_text(mut self) -> String {
        self.take(b"\n");
        self.kept.truncate(MAX_REPORT_BYTES);
        String::from_utf8_lossy(&self.kept).trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[tokio::test]
    async fn a_script_on_a_disk_that_hangs_costs_one_thread_and_runs_again_afterwards() {
        static STARTS: AtomicUsize = AtomicUsize::new(0);
        static DISK_ANSWERS: OnceLock<()> = OnceLock::new();
        fn spawn_when_the_disk_answers(script: &HealthScript) -> io::Result<Running> {
            STARTS.fetch_add(1, Ordering::Relaxed);
            DISK_ANSWERS.wait();
            spawn(script)
        }
        let script = HealthScript {
            name: "script".to_owned(),
            path: "/bin/sh".into(),
            arguments: vec!["-c".to_owned(), "echo ERROR at last".to_owned()],
            interval: Duration::MAX,
            timeout: Duration::from_millis(10),
        };
        let mut checker = Checker { spawn: spawn_when_the_disk_answers, ..Checker::new(script) };
        let complaints = [checker.check().await, checker.check().await, checker.check().await];
        DISK_ANSWERS.set(()).unwrap();
        for complaint in complaints {
            assert!(complaint.unwrap().contains("ran for over 10ms"));
        }

        checker.script.timeout = Duration::from_secs(60);
        assert_eq!(checker.check().await.unwrap(), "ERROR at last");
        assert_eq!(STARTS.load(Ordering::Relaxed), 2);
    }
}
