//! A supervisor's exit record, in words. It claims no cause that the record has no evidence for.

use ironwool_launcher::{Cause, Consumer, Excess, Exit, Status};
use ironwool_model::Escaped;
use ironwool_nm_core::{ProcessEnd, ProcessEndCause};
use rustix::process::Signal;

/// A master may stop every one of its containers, and keeps the diagnostics of each.
const STOPPED_TAIL_BYTES: u64 = 1024;

/// The signals that usually end a process, and whether its own faults raise them.
const SIGNALS: [(Signal, &str, bool); 15] = [
    (Signal::HUP, "SIGHUP", false),
    (Signal::INT, "SIGINT", false),
    (Signal::QUIT, "SIGQUIT", false),
    (Signal::ILL, "SIGILL", true),
    (Signal::TRAP, "SIGTRAP", true),
    (Signal::ABORT, "SIGABRT", true),
    (Signal::BUS, "SIGBUS", true),
    (Signal::FPE, "SIGFPE", true),
    (Signal::KILL, "SIGKILL", false),
    (Signal::SEGV, "SIGSEGV", true),
    (Signal::PIPE, "SIGPIPE", true),
    (Signal::TERM, "SIGTERM", false),
    (Signal::XCPU, "SIGXCPU", true),
    (Signal::XFSZ, "SIGXFSZ", true),
    (Signal::SYS, "SIGSYS", true),
];

/// `tails` reads the ends of the error logs, up to so many bytes of each.
pub(super) fn end_of(exit: &Exit, tails: impl FnOnce(u64) -> String) -> ProcessEnd {
    let lost = |why: &str| (ProcessEndCause::Lost, Some(why.to_owned()));
    let (cause, why) = match exit.cause {
        Cause::Finished => (ProcessEndCause::Finished, signal_of(exit)),
        Cause::Stopped => (ProcessEndCause::Stopped, answer_to_stop(exit)),
        Cause::OutOfMemory(excess) => {
            (ProcessEndCause::OutOfMemory, Some(beyond("physical", excess)))
        }
        Cause::OutOfVirtualMemory(excess) => {
            (ProcessEndCause::OutOfVirtualMemory, Some(beyond("virtual", excess)))
        }
        Cause::Abandoned => lost("The container was killed with its node's launcher."),
        Cause::Untraceable => {
            lost("The container is lost: its exit record is missing or cannot be read.")
        }
        Cause::SupervisorDied => {
            lost("The container was killed because the process that supervised it died.")
        }
    };
    let end = ProcessEnd {
        peak_memory_bytes: exit.peak_memory_bytes,
        ..ProcessEnd::new(exit.status.shell_code(), cause)
    };
    let tail_bytes = match exit.cause {
        Cause::Finished if end.code == 0 => return end,
        Cause::Stopped => STOPPED_TAIL_BYTES,
        _ => u64::MAX,
    };
    let lines = [why, kernel_kills(exit), refused_forks(exit), use_of(exit), largest(exit)];
    let account = Vec::from_iter(lines.into_iter().flatten()).join("\n");
    ProcessEnd { account, details: tails(tail_bytes), ..end }
}

/// Spark and Skein look for the words after the colon.
fn beyond(kind: &str, Excess { used_bytes, limit_bytes }: Excess) -> String {
    let (used, limit) = (size(used_bytes), size(limit_bytes));
    format!(
        "The container was killed for running beyond its {kind} memory limit: {used} of {limit} {kind} memory used."
    )
}

fn signal_of(exit: &Exit) -> Option<String> {
    let (number, what) = match exit.status {
        Status::Signal(number) => (number, "killed it"),
        Status::Code(code) => {
            let number = code.checked_sub(128).filter(|number| known(*number).is_some())?;
            (number, "is what a shell means by that code")
        }
    };
    let source = if exit.evidence.ordered_signal == Some(number) {
        " The node sent it on request."
    } else if known(number).is_some_and(|(_, is_fault)| is_fault) {
        ""
    } else if exit.evidence.kernel_kills > 0 {
        " The node did not send it."
    } else {
        " The node did not send it: it came from outside, or from the container itself."
    };
    Some(format!("{} {what}.{source}", name_of(number)))
}

fn answer_to_stop(exit: &Exit) -> Option<String> {
    let Status::Signal(number) = exit.status else { return None };
    Some(format!("{} ended it.", name_of(number)))
}

fn known(number: i32) -> Option<(&'static str, bool)> {
    let found = SIGNALS.iter().find(|(signal, ..)| signal.as_raw() == number);
    found.map(|&(_, name, is_fault)| (name, is_fault))
}

fn name_of(number: i32) -> String {
    known(number)
        .map_or(format!("Signal {number}"), |(name, _)| format!("Signal {number} ({name})"))
}

fn kernel_kills(exit: &Exit) -> Option<String> {
    let count = exit.evidence.kernel_kills;
    (count > 0 && !matches!(exit.cause, Cause::OutOfMemory(_) | Cause::Stopped)).then(|| {
        format!(
            "The kernel killed {count} of its processes because the machine, or a cgroup above the \
             container's, was out of memory."
        )
    })
}

fn refused_forks(exit: &Exit) -> Option<String> {
    let count = exit.evidence.refused_forks;
    (count > 0).then(|| {
        format!(
            "It reached its limit on processes and threads, which refused {count} of them \
             (ironwool.nodemanager.container-max-processes)."
        )
    })
}

/// `None` where the figures were lost with the supervisor.
fn use_of(exit: &Exit) -> Option<String> {
    let limit = exit.evidence.memory_limit_bytes;
    let limit = limit.map_or(", with no limit".to_owned(), |bytes| format!(" of {}", size(bytes)));
    let (peak, seconds) = (size(exit.peak_memory_bytes), exit.cpu_time.as_secs_f64());
    (exit.peak_memory_bytes > 0)
        .then(|| format!("Peak memory: {peak}{limit}. CPU time: {seconds:.2} s."))
}

fn largest(exit: &Exit) -> Option<String> {
    let describe = |Consumer { pid, name, memory_bytes }: &Consumer| {
        format!("{} (pid {pid}) {}", Escaped(name), size(*memory_bytes))
    };
    let each = Vec::from_iter(exit.evidence.largest.iter().map(describe));
    (!each.is_empty()).then(|| format!("Largest processes, as measured: {}.", each.join(", ")))
}

/// In powers of 1024, and only in the three units that Spark's pattern knows.
fn size(bytes: u64) -> String {
    let (shift, unit) = match bytes {
        0x4000_0000.. => (30, "GB"),
        0x10_0000.. => (20, "MB"),
        _ => (10, "KB"),
    };
    match bytes % (1 << shift) {
        0 => format!("{} {unit}", bytes >> shift),
        _ => format!("{:.1} {unit}", bytes as f64 / (1_u64 << shift) as f64),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ironwool_launcher::Evidence;

    use super::*;

    fn account(status: Status, evidence: Evidence) -> String {
        let (cause, cpu_time) = (Cause::Finished, Duration::ZERO);
        let exit = Exit { status, cause, cpu_time, peak_memory_bytes: 0, evidence };
        end_of(&exit, |_| String::new()).account
    }

    #[test]
    fn sizes_have_the_units_that_spark_parses() {
        let sizes = [512, 128 << 20, 1536 << 20, 2 << 40].map(size);
        assert_eq!(sizes, ["0.5 KB", "128 MB", "1.5 GB", "2048 GB"]);
    }

    #[test]
    fn a_kill_is_put_down_to_memory_or_to_a_request_only_with_evidence() {
        let bare = account(Status::Code(137), Evidence::default());
        assert!(bare.contains("from outside") && !bare.contains("memory"), "{bare}");
        let starved =
            account(Status::Signal(9), Evidence { kernel_kills: 1, ..Evidence::default() });
        assert!(starved.contains("the machine, or a cgroup above"), "{starved}");
        let ordered = Evidence { ordered_signal: Some(9), ..Evidence::default() };
        assert!(account(Status::Signal(9), ordered.clone()).ends_with("on request."));
        assert_eq!(account(Status::Signal(11), ordered), "Signal 11 (SIGSEGV) killed it.");
    }
}
