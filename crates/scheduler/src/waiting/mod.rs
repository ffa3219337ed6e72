//! Why a request waits. Nothing here is kept up to date, or changes the scheduler.
//!
//! When somebody asks, `why` finds the [`Obstacle`], `wording` puts it into words, and `holders`
//! adds the applications that are in the way.

mod holders;
mod obstacle;
mod why;
mod wording;

use ironwool_model::{SchedulerKind, WaitingRequest};

pub use self::holders::Census;
pub(crate) use self::obstacle::Obstacle;
use crate::AppKey;
use crate::partitions::Line;

/// Why a request waits. [`Scheduler::explain`](crate::Scheduler::explain) makes it fit for clients.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitReason {
    pub(crate) request: WaitingRequest,
    pub(crate) obstacle: Obstacle,
    app: AppKey,
    line: Line,
    kind: SchedulerKind,
    /// For a leaf that was made on demand, its path and that of the template that has its settings.
    template: Option<(String, String)>,
}
