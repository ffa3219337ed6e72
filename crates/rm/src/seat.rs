//! The part that this ResourceManager plays, for the two ports that are open in either part.

use std::sync::Arc;

use ironwool_access::{Account, Gate};
use ironwool_model::{Refusal, RefusalKind};
use ironwool_settings::RmSettings;
use tokio::sync::watch;

use crate::desk::Desk;
use crate::http::Pages;
use crate::monitoring::{Timings, Watched};

pub(crate) struct Seat {
    /// As they were at the start. A term has its own.
    pub(crate) settings: Arc<RmSettings>,
    pub(crate) account: Account,
    pub(crate) gate: Gate,
    pub(crate) timings: Timings,
    pub(crate) pages: Pages,
    pub(crate) view: watch::Sender<View>,
    /// What an operator has asked for last. To be false is to step down.
    pub(crate) should_lead: watch::Sender<bool>,
}

#[derive(Clone, Default)]
pub(crate) struct View {
    /// While it is active.
    pub(crate) desk: Option<Desk>,
    /// The id in the election's lock, while somebody else holds that.
    pub(crate) rival: Option<String>,
    /// Why it could not lead if nobody else did.
    pub(crate) obstacle: Option<String>,
    pub(crate) reaches_zookeeper: bool,
}

impl Seat {
    /// A standby's.
    pub(crate) fn new(account: Account, settings: Arc<RmSettings>) -> Self {
        let view = watch::Sender::new(View::default());
        let gate = Gate::audited(&settings.access, crate::audit::log_denial);
        let timings = Timings::new();
        let watched = Watched { view: view.subscribe(), timings: timings.clone() };
        let monitoring =
            ironwool_monitoring::routes(watched, timings.monitor.clone(), &settings.monitoring);
        Self {
            pages: Pages::new(&settings, gate.clone(), view.subscribe(), monitoring),
            timings,
            account,
            gate,
            view,
            should_lead: watch::Sender::new(false),
            settings,
        }
    }

    /// Whether it seeks to be active without being told to.
    pub(crate) fn is_automatic(&self) -> bool {
        self.settings.failover.as_ref().is_none_or(|failover| failover.automatic)
    }

    /// The desk of the term under way. The refusal sends a client to the next ResourceManager.
    pub(crate) fn desk(&self) -> Result<Desk, Refusal> {
        let desk = self.view.borrow().desk.clone().filter(Desk::is_assured);
        desk.ok_or_else(|| RefusalKind::Standby.because("This ResourceManager is a standby"))
    }

    pub(crate) fn take(&self, desk: &Desk) {
        self.pages.show_active(desk.clone());
        let desk = Some(desk.clone());
        self.view.send_modify(|view| (view.desk, view.obstacle) = (desk, None));
    }

    pub(crate) fn leave(&self) {
        self.pages.show_standby();
        self.view.send_modify(|view| view.desk = None);
    }
}
