//! What passes from a process to its children: descriptors, signal state and limits. The launcher
//! sheds what the NodeManager left it, so that containers start alike however that was started.

#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io, mem, ptr};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

static INHERITED_HUGE_PAGE_BAN: LazyLock<libc::c_int> =
    LazyLock::new(|| huge_page_ban(libc::PR_GET_THP_DISABLE, 0));

/// Raises the soft limit on descriptors, and gives the limit as it was.
pub(crate) fn raise_descriptor_limit() -> Rlimit {
    let original = getrlimit(Resource::Nofile);
    // Under the old limit, the starts that do not fit fail with their own errors.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: original.maximum, ..original });
    original
}

/// Closes every descriptor but the standard three and `kept`.
///
/// # Safety
///
/// No owner of a closed descriptor may be used or dropped afterwards.
pub(crate) unsafe fn close_descriptors_except(kept: BorrowedFd<'_>) -> io::Result<()> {
    let kept = kept.as_raw_fd();
    let close_range = |first: RawFd, last: RawFd| {
        // SAFETY: the call takes no pointers, and the caller has given these descriptors up.
        first > last || unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } == 0
    };
    if close_range(3, kept - 1) && close_range((kept + 1).max(3), RawFd::MAX) {
        return Ok(());
    }
    // Linux before 5.9 lacks that call.
    let open: Vec<RawFd> = fs::read_dir("/proc/self/fd")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2 && descriptor != kept) {
        // SAFETY: the caller has given it up. The listing's own is closed already, and only fails.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// Where the system gives huge pages unasked, each supervisor would soon have one of its own.
pub(crate) fn shun_huge_pages() {
    LazyLock::force(&INHERITED_HUGE_PAGE_BAN);
    huge_page_ban(libc::PR_SET_THP_DISABLE, 1);
}

/// What `start` starts gets huge pages as the NodeManager does. A JVM is slower without them.
pub(crate) fn with_inherited_huge_pages<T>(start: impl FnOnce() -> T) -> T {
    huge_page_ban(libc::PR_SET_THP_DISABLE, (*INHERITED_HUGE_PAGE_BAN == 1).into());
    let started = start();
    shun_huge_pages();
    started
}

fn huge_page_ban(request: libc::c_int, value: libc::c_ulong) -> libc::c_int {
    let zero: libc::c_ulong = 0;
    // SAFETY: both requests take only numbers.
    unsafe { libc::prctl(request, value, zero, zero, zero) }
}

/// Whoever reads the NodeManager's log through a pipe waits for every process that holds that.
pub(crate) fn let_go_of_stderr() {
    if let Ok(null) = fs::File::options().write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stderr(null);
    }
}

/// While a program loads, it is still in our process group, and a Ctrl-C for us would end it.
pub(crate) fn start_with_signals_blocked(command: &mut Command) {
    // SAFETY: the function makes only calls that are allowed between `fork` and `exec`.
    unsafe { command.pre_exec(block_signals) };
}

fn block_signals() -> io::Result<()> {
    let mut all = empty_signal_set();
    // SAFETY: `all` is a valid set.
    unsafe { libc::sigfillset(&mut all) };
    set_signal_mask(&all)
}

/// Blocks every signal, and gives each its default action, for children to inherit.
pub(crate) fn block_and_reset_signals() -> io::Result<()> {
    block_signals()?;
    let default_action = [0_u64; 8];
    for signal in 1..=libc::SIGRTMAX() {
        // The C library's wrapper refuses its two own signals, which its `posix_spawn` leaves ignored.
        // SAFETY: the kernel reads one action from a buffer that is larger than that, and all zeros
        // mean the default on every architecture. SIGKILL and SIGSTOP only fail.
        unsafe {
            libc::syscall(
                libc::SYS_rt_sigaction,
                signal,
                &default_action,
                0_usize,
                size_of::<u64>(),
            )
        };
    }
    Ok(())
}

pub(crate) fn unblock_signals() -> io::Result<()> {
    set_signal_mask(&empty_signal_set())
}

/// A descriptor that is readable while the blocked SIGCHLD is pending.
pub(crate) fn child_signals() -> io::Result<OwnedFd> {
    let mut set = empty_signal_set();
    // SAFETY: `set` is a valid set that outlives both calls.
    let descriptor = unsafe {
        libc::sigaddset(&mut set, libc::SIGCHLD);
        libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK)
    };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and has no other owner.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor) })
}

fn empty_signal_set() -> libc::sigset_t {
    // SAFETY: a set is an array of integers, and on Linux all zeros is the empty one.
    unsafe { mem::zeroed() }
}

fn set_signal_mask(mask: &libc::sigset_t) -> io::Result<()> {
    // SAFETY: `mask` is a valid set, and the old one is not asked for.
    match unsafe { libc::sigprocmask(libc::SIG_SETMASK, mask, ptr::null_mut()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
