//! The launcher's child for one container, until it knows whether it is its supervisor or a deputy.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::AsFd;
use std::panic::{self, AssertUnwindSafe};

use rustix::process::{self, Pid, Rlimit};

use crate::channel::{Channel, Wait};
use crate::children::Children;
use crate::record::{self, Record};
use crate::supervisor::Supervisor;
use crate::{Event, Failure, Launch, Past, Step, deputy, inheritance};

/// Forks a supervisor, which reports on `channel`. If the container turns out to have one, the new
/// process is its [deputy]. Only a deputy exits with 0 and without a last event.
///
/// # Safety
///
/// The calling process must have a single thread.
pub(crate) unsafe fn supervisor(
    launch: &Launch,
    channel: Channel,
    descriptor_limit: Rlimit,
) -> io::Result<Pid> {
    // SAFETY: with a single thread, the child inherits no lock that is held.
    let forked = unsafe { libc::fork() };
    if forked < 0 {
        return Err(io::Error::last_os_error());
    }
    if let Some(supervisor) = Pid::from_raw(forked) {
        return Ok(supervisor);
    }
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        // SAFETY: their owners lie in the callers' frames, to which this process never returns.
        unsafe { inheritance::close_descriptors_except(channel.as_fd()) }?;
        let last = attend(launch, &channel, descriptor_limit)?;
        last.map_or(Ok(()), |last| channel.send(&last, Wait::Yes))
    }));
    // SAFETY: it ends the process without running anything of the launcher's.
    unsafe { libc::_exit(i32::from(!matches!(outcome, Ok(Ok(()))))) }
}

/// Gives the container's last event, or none if it is left to its own supervisor. After an error,
/// the tree is the launcher's to kill.
fn attend(
    launch: &Launch,
    channel: &Channel,
    descriptor_limit: Rlimit,
) -> io::Result<Option<Event>> {
    let (id, path) = (launch.id.clone(), &launch.exit_record);
    if launch.is_lasting {
        inheritance::let_go_of_stderr();
    }
    let children = take_office();
    let open = if launch.past == Past::None { Record::open_or_create } else { Record::open };
    // A file system without locks shows at the first try.
    let opened = record::pin(path).and_then(|(path, folder)| Ok((open(&path)?, folder)));
    let (record, _folder) = match opened.and_then(|it| it.0.try_lock().map(|_| it)) {
        Ok(opened) => opened,
        Err(error) if launch.past == Past::None => {
            let failure = Failure::new(Step::WriteExitRecord, path, error);
            return Ok(Some(Event::FailedToStart { id, failure }));
        }
        Err(_) => return Ok(Some(deputy::untraceable(id))),
    };
    if !deputy::await_lock(&record, channel, launch.limits.allowance)? {
        return Ok(None);
    }
    let history = record.read();
    if history.has_begun || launch.past == Past::Closed {
        return Ok(Some(deputy::collect(id, &record, history)));
    }
    let started =
        children.map_err(|error| Failure::new(Step::Supervise, &launch.script, error)).and_then(
            |children| Supervisor::start(launch, &record, channel, children, descriptor_limit),
        );
    Ok(Some(match started {
        Ok(supervisor) => record.conclude(id, supervisor.run()?),
        Err(failure) => {
            record.call_off();
            Event::FailedToStart { id, failure }
        }
    }))
}

fn take_office() -> io::Result<Children> {
    process::setsid()?;
    // Under a name of its own, it survives a kill of the daemon by name, and can clean up.
    // SAFETY: the name is a string with a NUL at its end, which the kernel copies.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"supervisor".as_ptr()) };
    Children::adopt()
}
