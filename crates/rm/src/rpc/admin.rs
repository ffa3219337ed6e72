//! The port that `rmadmin` calls. It serves no call, and listens so that each is refused by name and
//! audited, where a closed port would be retried for minutes.

use ironwool_hadoop_rpc::{Caller, RemoteException};
use ironwool_model::RefusalKind;
use ironwool_wire::{AdminService, AvailabilityService, exception_of};

use crate::audit::Audit;

pub(super) struct AdminPort;

impl AdminService for AdminPort {
    fn undeclared_method(&self, caller: &Caller, method: &str) -> RemoteException {
        refuse(caller, method)
    }
}

impl AvailabilityService for AdminPort {
    fn undeclared_method(&self, caller: &Caller, method: &str) -> RemoteException {
        refuse(caller, method)
    }
}

fn refuse(caller: &Caller, method: &str) -> RemoteException {
    let why = format!("Ironwool's ResourceManager does not support {method:?}");
    let audit = Audit::new(&caller.user, Some(caller.address.ip()), method).target("AdminService");
    audit.log_failure("The call was refused", &why);
    exception_of(RefusalKind::General.because(why))
}
