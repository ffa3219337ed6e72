//! `refreshQueues`.

use ironwool_model::{Refusal, RefusalKind};

use crate::desk::Desk;

pub(super) async fn refresh(_: Desk) -> Result<(), Refusal> {
    Err(RefusalKind::General
        .because("Ironwool's ResourceManager does not support \"refreshQueues\""))
}
