//! The calls that read again who may do what.

use ironwool_access::Refresh;
use ironwool_model::{Refusal, RefusalKind};
use tokio::sync::Mutex;

use crate::desk::Desk;
use crate::event_loop::stopping;

/// Held from reading the files to applying them, so that an older version never follows a newer one.
static TURN: Mutex<()> = Mutex::const_new(());

pub(super) async fn refresh(desk: Desk, part: Refresh) -> Result<(), Refusal> {
    let _turn = TURN.lock().await;
    let refuse = |why: String| RefusalKind::General.because(format!("Nothing was changed: {why}"));
    let settings = desk.settings.clone();
    let read = tokio::task::spawn_blocking(move || settings.fresh_access());
    let fresh = read.await.map_err(|_| stopping())?.map_err(|why| refuse(why.to_string()))?;
    if part == Refresh::Services && (fresh.services.is_empty() || !desk.gate.checks_services()) {
        let why = "hadoop.security.authorization is off, or was so at the start";
        return Err(refuse(why.to_owned()));
    }
    desk.gate.refresh(part, &fresh);
    let administrators = desk.gate.overseers();
    desk.core.ask(|cluster| cluster.set_administrators(administrators)).await
}
