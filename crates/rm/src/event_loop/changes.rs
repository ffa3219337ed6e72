//! Tells one listener which applications and nodes have changed.

use ironwool_model::{ApplicationId, NodeId, NodeState, Refusal};
use ironwool_rm_core::{Effect, Notice, Topic};
use tokio::sync::{mpsc, oneshot};

use super::CoreHandle;

const MAX_UNHEARD: usize = 16_384;

pub(crate) enum Change {
    /// It may not be stored yet, so the listener must ask the core what it is.
    Application(ApplicationId),
    Node {
        id: NodeId,
        state: NodeState,
        reason: String,
    },
}

#[derive(Default)]
pub(super) struct Listener(Option<mpsc::Sender<Change>>);

impl Listener {
    /// The loop never waits. A listener that falls too far behind finds its channel closed.
    pub(super) fn note(&mut self, effect: &Effect) {
        let Some(sender) = &self.0 else { return };
        let change = match effect {
            Effect::Wake(Topic::Application(id)) => Change::Application(*id),
            Effect::Notice(Notice::NodeChanged { node, state, reason }) => {
                Change::Node { id: node.clone(), state: *state, reason: reason.clone() }
            }
            _ => return,
        };
        if sender.try_send(change).is_err() {
            self.0 = None;
        }
    }
}

impl CoreHandle {
    /// The changes from now on. An earlier listener hears no more.
    pub(crate) async fn changes(&self) -> Result<mpsc::Receiver<Change>, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.send(answer, |event_loop| {
            let (sender, changes) = mpsc::channel(MAX_UNHEARD);
            event_loop.listener = Listener(Some(sender));
            drop(reply.send(changes));
        })
        .await
    }
}
