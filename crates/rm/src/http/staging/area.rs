//! The staged files, the room that they take, and their expiry.
//!
//! A file has no name on disk, so the kernel frees it however the daemon ends.

use std::collections::HashMap;
use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;
use ironwool_settings::StagingSettings;
use ironwool_web::WebError;
use tokio::time::Instant;

/// Each holds a descriptor.
const MAX_FILES: usize = 2000;

pub(super) struct Area {
    pub(super) settings: StagingSettings,
    /// Whether a file is for its owner alone.
    pub(super) is_private: bool,
    slots: Mutex<HashMap<String, Slot>>,
    used_bytes: Arc<AtomicU64>,
}

struct Slot {
    user: String,
    /// Proves that a node was given the file.
    pass: u128,
    /// Under which its user finds it again.
    label: Option<String>,
    last_use: Instant,
    state: State,
}

enum State {
    Reserved(Room),
    Uploading,
    Stored(Arc<Content>),
}

/// A share of the area, which is given back when dropped.
pub(super) struct Room {
    pub(super) bytes: u64,
    used_bytes: Arc<AtomicU64>,
}

impl Drop for Room {
    fn drop(&mut self) {
        self.used_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// It takes its room for as long as anybody reads it.
pub(super) struct Content {
    pub(super) file: File,
    pub(super) room: Room,
}

impl Area {
    pub(super) fn new(settings: StagingSettings, is_private: bool) -> Self {
        Self { settings, is_private, slots: Mutex::default(), used_bytes: Arc::default() }
    }

    /// The id of the file that this user has stored under this label.
    pub(super) fn find(&self, user: &str, label: &str, bytes: u64) -> Option<String> {
        let mut slots = self.slots();
        let (id, slot) = slots.iter_mut().find(|(_, slot)| {
            matches!(&slot.state, State::Stored(content) if content.room.bytes == bytes)
                && (slot.user.as_str(), slot.label.as_deref()) == (user, Some(label))
        })?;
        slot.last_use = Instant::now();
        Some(id.clone())
    }

    /// Sets room aside for a file, and gives its id, which nobody can guess.
    pub(super) fn reserve(
        &self,
        user: &str,
        label: Option<String>,
        bytes: u64,
    ) -> Result<String, WebError> {
        let StagingSettings { max_bytes, max_file_bytes, .. } = self.settings;
        if bytes > max_file_bytes {
            let why = format!(
                "it has {bytes} bytes, and ironwool.resourcemanager.staging.max-file-size allows \
                 {max_file_bytes}"
            );
            return Err(WebError::with_status(StatusCode::PAYLOAD_TOO_LARGE, why));
        }
        let (id, pass) = (format!("{:032x}", random()?), random()?);

        let mut slots = self.slots();
        let full = |why| Err(WebError::with_status(StatusCode::INSUFFICIENT_STORAGE, why));
        let free_bytes = max_bytes.saturating_sub(self.used_bytes.load(Ordering::Relaxed));
        if slots.len() >= MAX_FILES {
            return full(format!("the staging area is full: it holds {MAX_FILES} files"));
        } else if bytes > free_bytes {
            return full(format!(
                "it has {bytes} bytes, and only {free_bytes} of \
                 ironwool.resourcemanager.staging.max-size are free"
            ));
        }
        self.used_bytes.fetch_add(bytes, Ordering::Relaxed);
        let state = State::Reserved(Room { bytes, used_bytes: self.used_bytes.clone() });
        let slot = Slot { user: user.to_owned(), pass, label, last_use: Instant::now(), state };
        slots.insert(id.clone(), slot);
        Ok(id)
    }

    /// Hands over the room that was reserved. A file is uploaded once, and so never changes.
    pub(super) fn begin_upload(&self, id: &str) -> Result<Room, WebError> {
        let mut slots = self.slots();
        let slot = slots.get_mut(id).ok_or_else(absent)?;
        slot.last_use = Instant::now();
        match std::mem::replace(&mut slot.state, State::Uploading) {
            State::Reserved(room) => Ok(room),
            state => {
                slot.state = state;
                Err(WebError::with_status(StatusCode::CONFLICT, "It has been uploaded before"))
            }
        }
    }

    pub(super) fn store(&self, id: &str, content: Content) -> Result<(), WebError> {
        let mut slots = self.slots();
        let slot = slots.get_mut(id).ok_or_else(absent)?;
        (slot.state, slot.last_use) = (State::Stored(Arc::new(content)), Instant::now());
        Ok(())
    }

    /// Refuses all but the user who staged the file. Others do not learn that it exists.
    pub(super) fn check_owner(&self, id: &str, user: &str) -> Result<(), WebError> {
        self.pass(id, user).map(drop)
    }

    /// What opens a file for a job of its owner.
    pub(super) fn pass(&self, id: &str, user: &str) -> Result<String, WebError> {
        let pass = self.slots().get(id).filter(|slot| slot.user == user).map(|slot| slot.pass);
        let hidden =
            || WebError::not_found(format!("{user} has staged no such file: it may have expired"));
        Ok(format!("{id}-{:032x}", pass.ok_or_else(hidden)?))
    }

    pub(super) fn open_with_pass(&self, pass: &str) -> Result<Arc<Content>, WebError> {
        let (id, secret) = pass.split_once('-').ok_or_else(absent)?;
        let secret = u128::from_str_radix(secret, 16).map_err(|_| absent())?;
        let fits = self.slots().get(id).is_some_and(|slot| slot.pass ^ secret == 0);
        if fits { self.open(id) } else { Err(absent()) }
    }

    /// Counts as a use.
    pub(super) fn open(&self, id: &str) -> Result<Arc<Content>, WebError> {
        match self.slots().get_mut(id) {
            Some(Slot { state: State::Stored(content), last_use, .. }) => {
                *last_use = Instant::now();
                Ok(content.clone())
            }
            _ => Err(absent()),
        }
    }

    /// Closing a large file takes a while, so this is not for an async task.
    pub(super) fn remove(&self, id: &str, user: &str) -> Result<(), WebError> {
        let mut slots = self.slots();
        if slots.get(id).ok_or_else(absent)?.user != user {
            return Err(WebError::forbidden("Only the user who staged a file may delete it"));
        }
        let _closed_after_the_lock = slots.remove(id);
        drop(slots);
        Ok(())
    }

    /// Deletes what has not been used for too long. Not for an async task either.
    pub(super) fn expire(&self, now: Instant) {
        let is_stale = |slot: &Slot| now.duration_since(slot.last_use) >= self.settings.expiry;
        let _closed_after_the_lock =
            Vec::from_iter(self.slots().extract_if(|_, slot| is_stale(slot)));
    }

    fn slots(&self) -> MutexGuard<'_, HashMap<String, Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn random() -> Result<u128, WebError> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| WebError::with_status(StatusCode::INTERNAL_SERVER_ERROR, cause))?;
    Ok(u128::from_be_bytes(bytes))
}

fn absent() -> WebError {
    WebError::not_found("No such file is staged: it may have expired")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const EXPIRY: Duration = Duration::from_secs(3600);

    fn area() -> Area {
        let folder = "unused".into();
        Area::new(
            StagingSettings { folder, max_bytes: 10, max_file_bytes: 6, expiry: EXPIRY },
            true,
        )
    }

    fn stage(area: &Area, label: Option<&str>, bytes: u64) -> String {
        let id = area.reserve("alice", label.map(Into::into), bytes).unwrap();
        let room = area.begin_upload(&id).unwrap();
        area.store(&id, Content { file: tempfile::tempfile().unwrap(), room }).unwrap();
        id
    }

    fn refusal(area: &Area, bytes: u64) -> u16 {
        area.reserve("bob", None, bytes).unwrap_err().status().as_u16()
    }

    #[test]
    fn a_file_takes_room_until_its_user_deletes_it_and_its_last_reader_is_done() {
        let area = area();
        let id = stage(&area, None, 6);
        assert_eq!([refusal(&area, 7), refusal(&area, 5)], [413, 507]);
        assert_eq!(area.remove(&id, "bob").unwrap_err().status(), 403);
        let reader = area.open(&id).unwrap();
        area.remove(&id, "alice").unwrap();
        assert!(area.open(&id).is_err());
        assert_eq!(refusal(&area, 5), 507);
        drop(reader);
        stage(&area, None, 5);
    }

    #[test]
    fn the_number_of_files_is_bounded_too() {
        let area = area();
        (0..MAX_FILES).for_each(|_| drop(area.reserve("alice", None, 0).unwrap()));
        assert_eq!(refusal(&area, 0), 507);
    }

    #[test]
    fn a_file_is_never_replaced_and_only_its_user_finds_it_by_its_label() {
        let area = area();
        let id = stage(&area, Some("label"), 3);
        assert_eq!(area.begin_upload(&id).err().unwrap().status(), 409);
        assert_eq!(area.find("alice", "label", 3), Some(id));
        assert_eq!([area.find("bob", "label", 3), area.find("alice", "label", 4)], [None, None]);
    }

    #[test]
    fn a_pass_is_given_for_the_owner_alone_and_opens_one_file() {
        let area = area();
        let (id, other) = (stage(&area, None, 1), stage(&area, None, 2));
        assert_eq!(area.pass(&id, "bob").unwrap_err().status(), 404);
        let pass = area.pass(&id, "alice").unwrap();
        assert_eq!(area.open_with_pass(&pass).unwrap().room.bytes, 1);
        for forged in [pass.replace(&id, &other), format!("{id}-0"), id] {
            assert!(area.open_with_pass(&forged).is_err());
        }
    }

    #[test]
    fn a_file_expires_unless_it_is_used() {
        let area = area();
        let (used, unused) = (stage(&area, None, 5), stage(&area, None, 5));
        area.slots().values_mut().for_each(|slot| slot.last_use -= Duration::from_secs(1));
        let before_use = Instant::now();
        area.open(&used).unwrap();
        area.expire(before_use + EXPIRY - Duration::from_millis(1));
        assert_eq!([area.open(&used).is_ok(), area.open(&unused).is_ok()], [true, false]);
        stage(&area, None, 5);
    }
}
