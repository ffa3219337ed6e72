//! This process's stdout and stderr, shared by containers' lines, our own messages and the progress
//! bar. One thread does all the writing, so a reader that stalls holds up nothing but the output.

use std::io::{self, IsTerminal};
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::thread;

use indicatif::{ProgressBar, ProgressStyle};
use ironwool_client::Bytes;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use rustix::stdio::{stderr, stdout};
use tokio::sync::{Mutex, MutexGuard, mpsc, oneshot, watch};

use crate::Error;

const MAX_WAITING_ORDERS: usize = 32;

/// Writes whole lines to stdout and stderr, in the order in which they are given.
#[derive(Clone, Debug)]
pub struct Console {
    orders: mpsc::Sender<Order>,
    turn: Arc<Mutex<()>>,
    failure: watch::Receiver<Option<Errno>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    pub(crate) total: u32,
    pub(crate) done: u32,
    pub(crate) running: usize,
}

#[derive(Debug)]
enum Order {
    Write { channel: Channel, bytes: Bytes, begins_line: bool },
    Show(Progress),
    Flush(oneshot::Sender<()>),
}

/// The right to write one line in several parts.
pub(crate) struct Turn<'a> {
    console: &'a Console,
    begins_line: bool,
    _exclusive: MutexGuard<'a, ()>,
}

impl Console {
    /// Takes over stdout and stderr.
    pub fn new() -> Result<Self, Error> {
        let (orders, inbox) = mpsc::channel(MAX_WAITING_ORDERS);
        let (failed, failure) = watch::channel(None);
        let writer = thread::Builder::new().name("console".to_owned()).spawn(move || {
            failed.send_replace(Writer::new().serve(inbox).err());
        });
        writer.map_err(Error::system("start a thread"))?;
        Ok(Self { orders, turn: Arc::default(), failure })
    }

    /// Writes a message of our own to stderr.
    pub async fn say(&self, message: impl AsRef<str>) {
        let line = format!("ironwool: {}\n", message.as_ref());
        self.turn().await.write(Channel::Stderr, line.into()).await;
    }

    /// Takes the progress bar away, and waits until all is written, or a write has failed.
    pub async fn flush(&self) -> io::Result<()> {
        let (done, flushed) = oneshot::channel();
        let _ = self.orders.send(Order::Flush(done)).await;
        match flushed.await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.failed().await),
        }
    }

    pub(crate) async fn turn(&self) -> Turn<'_> {
        Turn { console: self, begins_line: true, _exclusive: self.turn.lock().await }
    }

    /// A busy console skips a step of the progress.
    pub(crate) fn show(&self, progress: Progress) {
        let _ = self.orders.try_send(Order::Show(progress));
    }

    /// Waits until a write has failed. All output is dropped from then on.
    pub(crate) async fn failed(&self) -> io::Error {
        let failure = self.failure.clone().wait_for(Option::is_some).await.ok().and_then(|e| *e);
        failure.unwrap_or(Errno::IO).into()
    }
}

impl Turn<'_> {
    pub(crate) async fn write(&mut self, channel: Channel, bytes: Bytes) {
        let begins_line = std::mem::take(&mut self.begins_line);
        let _ = self.console.orders.send(Order::Write { channel, bytes, begins_line }).await;
    }
}

struct Writer {
    /// Both channels lead to one terminal, pipe or file.
    shared: bool,
    /// For stdout and stderr, whether the last line written has no newline.
    open_lines: [bool; 2],
    may_draw: bool,
    bar: Option<ProgressBar>,
}

impl Writer {
    fn new() -> Self {
        let [out, err] = [stdout(), stderr()].map(|fd| fstat(fd).ok());
        let identity = |stat: Option<rustix::fs::Stat>| stat.map(|stat| (stat.st_dev, stat.st_ino));
        // The next program of a pipeline writes to the terminal too, and knows nothing of a bar.
        let is_piped = out.is_some_and(|stat| FileType::from_raw_mode(stat.st_mode).is_fifo());
        Self {
            shared: identity(out) == identity(err),
            open_lines: [false; 2],
            may_draw: stderr().is_terminal() && !is_piped,
            bar: None,
        }
    }

    fn serve(mut self, mut inbox: mpsc::Receiver<Order>) -> Result<(), Errno> {
        while let Some(order) = inbox.blocking_recv() {
            match order {
                Order::Write { channel, bytes, begins_line } => {
                    self.write(channel, &bytes, begins_line)?;
                }
                Order::Show(progress) => self.show(progress),
                Order::Flush(done) => {
                    self.hide();
                    for channel in [Channel::Stdout, Channel::Stderr] {
                        if channel.descriptor().is_terminal() {
                            self.write(channel, b"", true)?;
                        }
                    }
                    let _ = done.send(());
                }
            }
        }
        Ok(())
    }

    /// A line that lacks its newline gets one only when another follows it. So the output of a
    /// single container arrives byte for byte.
    fn write(&mut self, channel: Channel, bytes: &[u8], begins_line: bool) -> Result<(), Errno> {
        let (fd, place) = (channel.descriptor(), self.place_of(channel));
        let needs_newline = begins_line && self.open_lines[place];
        self.open_lines[place] = bytes.last().is_some_and(|last| *last != b'\n');
        if self.open_lines[self.place_of(Channel::Stderr)] {
            self.hide();
        }
        let write = || {
            write_all(fd, if needs_newline { b"\n" } else { b"" })?;
            write_all(fd, bytes)
        };
        match &self.bar {
            Some(bar) if place == self.place_of(Channel::Stderr) => bar.suspend(write),
            _ => write(),
        }
    }

    fn place_of(&self, channel: Channel) -> usize {
        if self.shared { 0 } else { channel as usize }
    }

    fn show(&mut self, Progress { total, done, running }: Progress) {
        if !self.may_draw || self.open_lines[self.place_of(Channel::Stderr)] {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:24} {pos}/{len} done, {msg}  {elapsed}");
            ProgressBar::new(total.into()).with_style(style.expect("the template is valid"))
        });
        bar.set_message(format!("{running} running"));
        bar.set_position(done.into());
    }

    fn hide(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

impl Channel {
    fn descriptor(self) -> BorrowedFd<'static> {
        match self {
            Self::Stdout => stdout(),
            Self::Stderr => stderr(),
        }
    }
}

/// Takes none of the standard library's locks, and copes with a descriptor that another program
/// has left non-blocking.
fn write_all(fd: BorrowedFd<'_>, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None)),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
