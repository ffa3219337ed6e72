//! The terminal, while `top` has it: a screen of its own, keys without Enter, and all put back.

use std::io::{self, Read, Write};
use std::thread;

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;

use super::screen::{Line, Size};

/// The other screen, no cursor, and no wrapping of lines whose wide characters overflow.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";
/// `_POSIX_VDISABLE` on Linux.
const NO_KEY: u8 = 0;

pub(super) enum Input {
    Key(char),
    Resized,
    Stop,
}

/// Dropping it puts the terminal back, so a panic does too.
pub(super) struct Terminal {
    /// `None` if stdin is not a terminal.
    saved: Option<Termios>,
    keys: mpsc::Receiver<u8>,
    resizes: Signal,
    stops: [Signal; 4],
}

impl Terminal {
    pub(super) fn take() -> io::Result<Self> {
        let (sender, keys) = mpsc::channel(64);
        let terminal = Self {
            stops: [
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
                signal(SignalKind::hangup())?,
                signal(SignalKind::quit())?,
            ],
            resizes: signal(SignalKind::window_change())?,
            saved: termios::tcgetattr(io::stdin()).ok(),
            keys,
        };
        if let Some(mut modes) = terminal.saved.clone() {
            modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
            modes.special_codes[SpecialCodeIndex::VMIN] = 1;
            modes.special_codes[SpecialCodeIndex::VTIME] = 0;
            // A suspended `top` would leave the shell on our screen.
            modes.special_codes[SpecialCodeIndex::VSUSP] = NO_KEY;
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
        }
        // A read of stdin cannot be cancelled, so it gets a thread that ends with the process.
        thread::Builder::new().spawn(move || {
            let mut keys = io::stdin().lock().bytes().map_while(Result::ok);
            keys.try_for_each(|key| sender.blocking_send(key))
        })?;
        show(ENTER)?;
        Ok(terminal)
    }

    pub(super) fn size(&self) -> Size {
        match termios::tcgetwinsize(io::stdout()) {
            Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
                Size { columns: size.ws_col.into(), rows: size.ws_row.into() }
            }
            _ => Size { columns: 80, rows: 24 },
        }
    }

    pub(super) fn draw(&self, lines: &[Line]) -> io::Result<()> {
        let lines = Vec::from_iter(lines.iter().map(|Line { text, is_heading }| {
            let colours = if *is_heading { "\x1b[7m" } else { "" };
            format!("\x1b[2K{colours}{text}\x1b[0m")
        }));
        show(&format!("\x1b[H{}\x1b[J", lines.join("\r\n")))
    }

    pub(super) async fn input(&mut self) -> Input {
        let [interrupt, terminate, hangup, quit] = &mut self.stops;
        tokio::select! {
            Some(key) = self.keys.recv() => Input::Key(key.into()),
            _ = self.resizes.recv() => Input::Resized,
            _ = interrupt.recv() => Input::Stop,
            _ = terminate.recv() => Input::Stop,
            _ = hangup.recv() => Input::Stop,
            _ = quit.recv() => Input::Stop,
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // A terminal that has gone needs nothing put back.
        let _ = show(LEAVE);
        if let Some(saved) = &self.saved {
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, saved);
        }
    }
}

fn show(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
