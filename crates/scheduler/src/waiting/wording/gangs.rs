//! The words for a request that waits with a gang, or for one.

use ironwool_model::{Cause, Escaped, Reason, Resource};

use super::counted;

pub(super) fn unasked(asked: u32, size: u32) -> Reason {
    let summary = format!("its gang has {size} containers, of which {asked} have been asked for");
    let remedy = "requests for the rest, or a smaller size in the tag ironwool.gang";
    counted(Reason::new(Cause::GangIncomplete, summary, remedy), asked, size)
}

pub(super) fn waits(size: u32, gathered: u32, need: &Resource, behind: Reason) -> Reason {
    let summary = format!(
        "its gang of {size} starts only whole; room is set aside for {gathered}, and \
         the rest needs {need}, but {}",
        behind.summary
    );
    Reason { cause: Cause::GangIncomplete, summary, ..behind }
}

pub(super) fn earlier(queue: &str) -> Reason {
    let summary = format!("an earlier gang, in queue {}, might not fit beside it", Escaped(queue));
    Reason::new(Cause::GangIncomplete, summary, "the start or the end of that gang")
}

pub(super) fn too_large(size: u32, behind: Reason, whole: &str) -> Reason {
    let limit = behind.limit.as_ref().map(ToString::to_string).unwrap_or_default();
    let (bound, remedy) = match (&behind.user, &behind.queue) {
        (Some(user), _) => {
            (format!("user {} may have {limit}", Escaped(user)), "a higher user limit")
        }
        (_, Some(queue)) => {
            (format!("queue {} may have {limit}", Escaped(queue)), "a higher maximum")
        }
        _ => (
            format!("the {whole}'s nodes have {limit}, and too few places of that size"),
            "more nodes",
        ),
    };
    Reason {
        cause: Cause::GangTooLarge,
        summary: format!("its gang of {size} containers can never fit beside its master: {bound}"),
        remedy: format!("{remedy}, or a smaller gang"),
        used: None,
        ..behind
    }
}
