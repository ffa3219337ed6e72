//! Starts a program from a process that has one thread, and all its signals blocked.
//!
//! The standard library copies the caller's address space whenever something must happen before
//! `exec`, which costs as much as the rest of a supervisor's work. Nor can it give a program its own
//! process id in a variable.

#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io::{self, PipeWriter, Read, Write};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{self, Pid, WaitOptions};

const STACK_BYTES: usize = 64 << 10;
/// The digits of any process id, and a NUL.
const PID_BYTES: usize = 11;

pub(crate) struct Program<'a> {
    /// Its path comes first.
    pub(crate) words: &'a [&'a OsStr],
    pub(crate) environment: &'a [(String, String)],
    /// One more variable, which holds its own process id.
    pub(crate) pid_variable: Option<&'a str>,
    /// The new process gives up rights that the caller keeps, and so must not share its memory.
    pub(crate) changes_user: bool,
}

struct Orders<'a> {
    words: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    /// The value of the last variable, if that is yet to be filled in.
    own_pid: Option<*mut [u8; PID_BYTES]>,
    prepare: &'a dyn Fn() -> io::Result<()>,
    failures: PipeWriter,
}

impl Program<'_> {
    /// Returns once the program runs. `prepare` runs before that, in the new process.
    ///
    /// # Safety
    ///
    /// The calling process must have a single thread, and `prepare` must make only system calls.
    pub(crate) unsafe fn spawn(&self, prepare: &dyn Fn() -> io::Result<()>) -> io::Result<Pid> {
        let words = self.words.iter().map(|word| CString::new(word.as_bytes()));
        let words = words.collect::<Result<Vec<_>, _>>()?;
        let variables =
            self.environment.iter().map(|(name, value)| CString::new(format!("{name}={value}")));
        let variables = variables.collect::<Result<Vec<_>, _>>()?;
        let mut blank =
            self.pid_variable.map(|name| [name.as_bytes(), b"=", &[0; PID_BYTES]].concat());
        let blank = blank.as_mut().map(|bytes| (bytes.as_mut_ptr(), bytes.len() - PID_BYTES));
        let (mut failure, failures) = io::pipe()?;
        let mut orders = Orders {
            words: list(&words, None),
            variables: list(&variables, blank.map(|(start, _)| start.cast_const().cast())),
            own_pid: blank.map(|(start, value_at)| start.wrapping_add(value_at).cast()),
            prepare,
            failures,
        };
        let mut stack = MaybeUninit::<[u128; STACK_BYTES / size_of::<u128>()]>::uninit();
        let sharing = if self.changes_user { 0 } else { libc::CLONE_VM };
        // SAFETY: the stack is aligned, and grows down from its end. This process sleeps until the
        // new one has left it and the orders, and no signal handler runs in either.
        let pid = unsafe {
            let (top, flags) =
                (stack.as_mut_ptr().add(1), sharing | libc::CLONE_VFORK | libc::SIGCHLD);
            libc::clone(become_program, top.cast(), flags, (&raw mut orders).cast())
        };
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?;
        drop(orders);
        let mut code = [0; size_of::<c_int>()];
        if failure.read_exact(&mut code).is_err() {
            return Ok(pid);
        }
        retry_on_intr(|| process::waitpid(Some(pid), WaitOptions::empty()))?;
        Err(io::Error::from_raw_os_error(c_int::from_ne_bytes(code)))
    }
}

fn list(texts: &[CString], last: Option<*const c_char>) -> Vec<*const c_char> {
    texts.iter().map(|text| text.as_ptr()).chain(last).chain([ptr::null()]).collect()
}

/// Runs in the new process, and returns only to say that it has failed.
extern "C" fn become_program(orders: *mut c_void) -> c_int {
    // SAFETY: `spawn` has passed its orders, and sleeps.
    let orders = unsafe { &*orders.cast::<Orders<'_>>() };
    let error = (orders.prepare)().err().unwrap_or_else(|| {
        if let Some(value) = orders.own_pid {
            // SAFETY: it points at the zeros with which the variable ends, and nothing else uses them.
            let _always_fits = write!(unsafe { (*value).as_mut_slice() }, "{}", process::getpid());
        }
        // SAFETY: both lists end in a null pointer, and each of their texts in a NUL.
        unsafe { libc::execve(orders.words[0], orders.words.as_ptr(), orders.variables.as_ptr()) };
        io::Error::last_os_error()
    });
    let code = error.raw_os_error().unwrap_or(Errno::PERM.raw_os_error());
    let _the_exit_code_tells_too = (&orders.failures).write(&code.to_ne_bytes());
    127
}
