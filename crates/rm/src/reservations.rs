//! What clients can do about reservations, whether they come by RPC or by HTTP.

use ironwool_model::{Refusal, RefusalKind, Reservation, ReservationId, ReservationQuery};
use ironwool_wire::{RedefineRequest, ReservationsRequest, ReserveRequest};

use crate::audit::Audit;
use crate::desk::Visit;

impl Visit {
    pub(crate) async fn reserve(&self, request: ReserveRequest) -> Result<(), Refusal> {
        let ReserveRequest { id, queue, definition } = request;
        let (audit, room) = (self.audit_of("Submit", id), self.check_room_for("reservation"));
        self.change(audit, move |cluster, user| {
            room?;
            cluster.reserve(user, given(id, "id")?, &queue, given(definition, "definition")?)
        })
        .await
    }

    pub(crate) async fn update_reservation(&self, request: RedefineRequest) -> Result<(), Refusal> {
        let RedefineRequest { id, definition } = request;
        self.change(self.audit_of("Update", id), move |cluster, user| {
            cluster.update_reservation(user, given(id, "id")?, given(definition, "definition")?)
        })
        .await
    }

    pub(crate) async fn delete_reservation(
        &self,
        id: Option<ReservationId>,
    ) -> Result<(), Refusal> {
        let audit = self.audit_of("Delete", id);
        self.change(audit, move |cluster, user| cluster.delete_reservation(user, given(id, "id")?))
            .await
    }

    /// As in Apache, only a listing that is refused is audited.
    pub(crate) async fn reservations(
        &self,
        request: ReservationsRequest,
    ) -> Result<Vec<Reservation>, Refusal> {
        let listed = self.call(move |cluster, user| {
            cluster.reservations(user, &ReservationQuery::try_from(request)?)
        });
        listed.await.or_else(|refusal| self.audit_of("List", None).log(Err(refusal)))
    }

    fn audit_of(&self, verb: &str, id: Option<ReservationId>) -> Audit {
        let audit = self.audit(&format!("{verb} Reservation Request"));
        match id {
            Some(id) => audit.success_target(format!("ClientRMService: {id}")),
            None => audit,
        }
    }
}

fn given<T>(field: Option<T>, name: &str) -> Result<T, Refusal> {
    field
        .ok_or_else(|| RefusalKind::General.because(format!("The reservation's {name} is missing")))
}
