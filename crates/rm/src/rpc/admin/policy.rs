//! The calls that read again who may do what.

use ironwool_access::Refresh;
use ironwool_model::{Refusal, RefusalKind};
use ironwool_settings::RmSettings;
use tokio::sync::Mutex;

use crate::desk::Desk;

const UNCHANGED: &str = "Nothing was changed";

/// Held from reading the files to applying them, so that an older version never follows a newer one.
static TURN: Mutex<()> = Mutex::const_new(());

pub(super) async fn refresh(desk: Desk, part: Refresh) -> Result<(), Refusal> {
    let _turn = TURN.lock().await;
    let fresh = desk.read_again(UNCHANGED, RmSettings::fresh_access).await?;
    if part == Refresh::Services && (fresh.services.is_empty() || !desk.gate.checks_services()) {
        let why = "hadoop.security.authorization is off, or was so at the start";
        return Err(RefusalKind::General.because(format!("{UNCHANGED}: {why}")));
    }
    desk.gate.refresh(part, &fresh);
    let administrators = desk.gate.overseers();
    desk.core.ask(|cluster| cluster.set_administrators(administrators)).await
}
