//! The usher: the process that starts a node's helpers as their users. It forks a child for each
//! errand before it reads that, so a directory server or a disk that hangs holds up no other.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::fs::{Gid, Mode, OFlags, Uid};
use rustix::io::{Errno, FdFlags, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SocketType, sockopt};
use rustix::process::{self, Pid, Signal};

use super::errand::{MAX_DESCRIPTORS, Reply, Request};
use super::{Account, Charter, Errand, Helper, Principal, Rules, UMASK};
use crate::channel::{Channel, MAX_FRAME_BYTES, Wait};
use crate::children::{Children, Look};
use crate::{Status, Strays, end_strays, enter, inheritance, pinned, procfs};

/// The set-group-id bit hands the NodeManager's group down to all that is made inside.
const HOME_MODE: u32 = 0o2750;

/// Is the usher, until the socket on stdin closes.
///
/// This takes over the process: call it from `main`, before any thread is started or file opened.
pub fn serve_usher() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "usher: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<()> {
    Charter::inherit()?;
    let is_on_socket = sockopt::socket_type(io::stdin()) == Ok(SocketType::SEQPACKET);
    let is_alone = procfs::has_one_thread()?;
    let charter = Charter::current().filter(|_| is_on_socket && is_alone);
    let Some((charter, rules)) = charter.and_then(|it| Some((it, it.rules.as_ref()?))) else {
        return Err(io::Error::other("only a NodeManager can start this command"));
    };
    inheritance::block_and_reset_signals()?;
    process::setsid()?;
    process::chdir("/")?;
    process::umask(Mode::from(UMASK));
    // SAFETY: this is the start of the program, so the others are inherited and have no owner.
    unsafe { inheritance::close_descriptors_except(io::stdin().as_fd()) }?;
    // SAFETY: it installs no handler. The kernel then reaps the children.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    while let Some(descriptors) = receive()? {
        // SAFETY: the process has a single thread. If the fork fails, the errand's socket closes.
        if unsafe { libc::fork() } == 0 {
            let _ = panic::catch_unwind(AssertUnwindSafe(|| attend(charter, rules, descriptors)));
            // SAFETY: it ends the process without running anything of the usher's.
            unsafe { libc::_exit(0) }
        }
    }
    Ok(())
}

/// The descriptors of the next errand, or `None` once the NodeManager has gone.
fn receive() -> io::Result<Option<Vec<OwnedFd>>> {
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let (mut attached, mut byte) = (RecvAncillaryBuffer::new(&mut room), [0]);
    let packet = retry_on_intr(|| {
        let data = &mut [IoSliceMut::new(&mut byte)];
        rustix::net::recvmsg(io::stdin(), data, &mut attached, RecvFlags::CMSG_CLOEXEC)
    })?;
    let descriptors = attached.drain().flat_map(|message| match message {
        RecvAncillaryMessage::ScmRights(descriptors) => descriptors.collect(),
        _ => Vec::new(),
    });
    Ok((packet.bytes > 0).then_some(descriptors.collect()))
}

fn attend(charter: &Charter, rules: &Rules, descriptors: Vec<OwnedFd>) -> io::Result<()> {
    // SAFETY: it installs no handler.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    inheritance::let_go_of_stderr();
    let mut descriptors = descriptors.into_iter();
    let channel = Channel(descriptors.next().ok_or(Errno::BADF)?);
    let outcome = match channel.receive(&mut vec![0; MAX_FRAME_BYTES], Wait::No) {
        Ok(Some(Request::Run(errand))) => admit(charter, rules, &errand).and_then(|account| {
            let children = Children::adopt()?;
            let helper = start(charter, errand.helper, account, descriptors)?;
            let _ = channel.send(&Reply::Started, Wait::Yes);
            escort(helper, &children, &channel).map(Reply::Ended)
        }),
        Ok(Some(Request::EndStrays { records, patience })) => Ok(end(charter, records, patience)),
        Ok(None) => return Ok(()),
        Err(error) => Err(error),
    };
    channel.send(&outcome.unwrap_or_else(|error| Reply::Refused(error.to_string())), Wait::Yes)
}

fn admit(charter: &Charter, rules: &Rules, errand: &Errand) -> io::Result<Account> {
    let at = |path: &Path, error| io::Error::other(format!("cannot use {path:?}: {error}"));
    match &errand.principal {
        Principal::Submitter { user, homes } => {
            let account = rules.admit(user).map_err(io::Error::other)?;
            for home in homes {
                let made = match charter.is_home(user, home) {
                    true => make_home(charter, home, account.uid, rules.node_gid),
                    false => Err(Errno::PERM.into()),
                };
                made.map_err(|error| at(home, error))?;
            }
            Ok(account)
        }
        Principal::OwnerOf(folder) => {
            let owner = || -> io::Result<u32> {
                let name = folder.file_name().filter(|_| errand.helper == Helper::Caretaker);
                let folder = enter(charter.open_parent(folder)?, name.ok_or(Errno::PERM)?)?;
                Ok(rustix::fs::fstat(folder)?.st_uid)
            };
            rules.admit_owner(owner().map_err(|error| at(folder, error))?).map_err(io::Error::other)
        }
    }
}

/// Safe to repeat, and beside another errand that does the same.
fn make_home(charter: &Charter, path: &Path, uid: u32, gid: u32) -> io::Result<()> {
    let (parent, name) = (charter.open_parent(path)?, path.file_name().ok_or(Errno::INVAL)?);
    match rustix::fs::mkdirat(&parent, name, Mode::RWXU) {
        Ok(()) | Err(Errno::EXIST) => {}
        Err(error) => return Err(error.into()),
    }
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = rustix::fs::openat(&parent, name, flags, Mode::empty())?;
    // The listing comes first: another errand may hand the folder over and fill it meanwhile.
    let is_empty = fs::read_dir(pinned(&folder))?.next().is_none();
    let status = rustix::fs::fstat(&folder)?;
    if status.st_uid != uid && !(status.st_uid == 0 && is_empty) {
        return Err(io::Error::other(format!("it belongs to the id {}, not {uid}", status.st_uid)));
    }
    if (status.st_uid, status.st_gid, status.st_mode & 0o7777) != (uid, gid, HOME_MODE) {
        rustix::fs::fchown(&folder, Some(Uid::from_raw(uid)), Some(Gid::from_raw(gid)))?;
        rustix::fs::fchmod(&folder, Mode::from(HOME_MODE))?;
    }
    Ok(())
}

fn start(
    charter: &Charter,
    helper: Helper,
    account: Account,
    mut descriptors: impl Iterator<Item = OwnedFd>,
) -> io::Result<Pid> {
    let (talk, tokens) = (descriptors.next().ok_or(Errno::BADF)?, descriptors.next());
    let mut command = Command::new("/proc/self/exe");
    command.arg0("ironwool").arg(helper.subcommand()).process_group(0);
    command.env_clear().envs(charter.environment.iter().cloned());
    // Its user can take it over, and must not get at the daemon's log or terminal.
    command.stdin(talk.try_clone()?).stdout(talk).stderr(Stdio::null());
    if let Some(tokens) = &tokens {
        rustix::io::fcntl_setfd(tokens, FdFlags::empty())?;
        command.env("HADOOP_TOKEN_FILE_LOCATION", pinned(tokens));
    }
    let descend = move || {
        account.assume()?;
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        inheritance::unblock_signals()
    };
    // SAFETY: this process has one thread, and the closure makes only system calls.
    let child = unsafe { command.pre_exec(descend) }.spawn().map_err(|error| {
        io::Error::other(format!("cannot start the {} as the user: {error}", helper.subcommand()))
    })?;
    Ok(Pid::from_child(&child))
}

/// Waits for the helper's end, and kills it once the NodeManager lets go. Its user can stop it, which
/// would hold the node up, so it is continued.
fn escort(helper: Pid, children: &Children, channel: &Channel) -> io::Result<Status> {
    let mut is_held = true;
    loop {
        children.acknowledge();
        while let Look::Ended(zombie) = children.look(true)? {
            let (pid, status) = (zombie.pid, zombie.status);
            zombie.kill_group();
            zombie.reap()?;
            if pid == helper {
                return Ok(status);
            }
        }
        let mut watched = vec![PollFd::new(children, PollFlags::IN)];
        watched.extend(is_held.then(|| PollFd::new(channel, PollFlags::IN)));
        retry_on_intr(|| rustix::event::poll(&mut watched, None))?;
        if watched.get(1).is_some_and(|channel| !channel.revents().is_empty()) {
            is_held = false;
            let _ = process::kill_process(helper, Signal::KILL);
        }
    }
}

/// A record that the charter does not cover is left alone.
fn end(charter: &Charter, records: Vec<PathBuf>, patience: Duration) -> Reply {
    let pin = |record: PathBuf| Some((charter.pin_record(&record).ok()?, record));
    let pins = Vec::from_iter(records.into_iter().filter_map(pin));
    let Strays { killed, surviving } =
        end_strays(pins.iter().map(|((path, _), _)| path.clone()).collect(), patience);
    let named = |paths: Vec<PathBuf>| {
        let chosen = pins.iter().filter(|((path, _), _)| paths.contains(path));
        chosen.map(|(_, record)| record.clone()).collect()
    };
    Reply::Strays { killed: named(killed), surviving: named(surviving) }
}
