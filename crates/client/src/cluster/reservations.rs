//! Reservations: room that is promised ahead of time.

use ironwool_model::{Reservation, ReservationDefinition, ReservationId, ReservationQuery};
use ironwool_wire::{RedefineRequest, ReserveRequest};

use super::ClusterClient;
use crate::{Error, Result};

impl ClusterClient {
    /// Reserves room in a reservable queue, and gives the id for [`Submission::reservation`]. Once
    /// this returns, the reservation is stored.
    ///
    /// [`Submission::reservation`]: crate::model::Submission::reservation
    pub async fn reserve(
        &self,
        queue: &str,
        definition: ReservationDefinition,
    ) -> Result<ReservationId> {
        let id = self.new_reservation().await?;
        self.submit_reservation(id, queue, definition).await.map(|()| id)
    }

    /// An id for [`Self::submit_reservation`].
    pub async fn new_reservation(&self) -> Result<ReservationId> {
        let id = self.rm.new_reservation(()).await.map_err(Error::of_call)?;
        id.ok_or_else(|| Error::bad_reply(self.address(), "it issued no reservation id"))
    }

    /// Reserves room under this id. A repeat with the same definition changes nothing.
    pub async fn submit_reservation(
        &self,
        id: ReservationId,
        queue: &str,
        definition: ReservationDefinition,
    ) -> Result<()> {
        let (id, queue, definition) = (Some(id), queue.to_owned(), Some(definition));
        self.rm.reserve(ReserveRequest { id, queue, definition }).await.map_err(Error::of_call)
    }

    /// Plans a reservation anew, by another definition. If that is refused, it stays as it was.
    pub async fn update_reservation(
        &self,
        id: ReservationId,
        definition: ReservationDefinition,
    ) -> Result<()> {
        let request = RedefineRequest { id: Some(id), definition: Some(definition) };
        self.rm.update_reservation(request).await.map_err(Error::of_call)
    }

    /// Gives a reservation up. For its applications, its window has closed.
    pub async fn delete_reservation(&self, id: ReservationId) -> Result<()> {
        self.rm.delete_reservation(Some(id)).await.map_err(Error::of_call)
    }

    /// The reservations of one queue.
    pub async fn reservations(&self, query: ReservationQuery) -> Result<Vec<Reservation>> {
        self.rm.reservations(query.into()).await.map_err(Error::of_call)
    }
}
