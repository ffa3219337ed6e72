//! How other tasks and threads reach the core: as messages that its task takes one at a time.

use ironwool_model::{ContainerId, Refusal, RefusalKind};
use ironwool_nm_core::Node;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Driver;
use crate::Error;
use crate::monitoring::Meter;

const INBOX_LENGTH: usize = 1024;

pub(super) type Message = Box<dyn FnOnce(&mut Driver) + Send>;

pub(super) type Condition = fn(&Node) -> bool;

/// The way to the core from any other task or thread.
#[derive(Clone, Debug)]
pub(crate) struct Core(mpsc::Sender<Message>);

#[derive(Debug)]
pub(crate) struct Inbox(pub(super) mpsc::Receiver<Message>);

/// The core's task has ended.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the NodeManager has stopped")]
pub(crate) struct Stopped;

impl From<Stopped> for Refusal {
    fn from(stopped: Stopped) -> Self {
        RefusalKind::General.because(stopped.to_string())
    }
}

impl From<Stopped> for Error {
    fn from(_: Stopped) -> Self {
        Self::Crashed
    }
}

impl Core {
    pub(crate) fn new() -> (Self, Inbox) {
        let (sender, receiver) = mpsc::channel(INBOX_LENGTH);
        (Self(sender), Inbox(receiver))
    }

    /// Runs `call` on the core's task. It must be quick.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Node) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        self.ask_driver(|driver| call(&mut driver.node)).await
    }

    /// The same, with what has been counted so far.
    pub(crate) async fn ask_metered<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Node, &Meter) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        self.ask_driver(|driver| call(&driver.node, &driver.meter)).await
    }

    /// For threads outside the runtime's workers. News for a core that has stopped is dropped.
    pub(crate) fn blocking_tell(&self, news: impl FnOnce(&mut Node) + Send + 'static) {
        let _ = self.0.blocking_send(Box::new(|driver| news(&mut driver.node)));
    }

    /// Something that is cancelled when the container ends. `None` if it is not live.
    pub(crate) async fn end_of(
        &self,
        id: ContainerId,
    ) -> Result<Option<CancellationToken>, Stopped> {
        self.ask_driver(move |driver| {
            driver.node.is_live(id).then(|| driver.ends.entry(id).or_default().child_token())
        })
        .await
    }

    /// Kills all containers, and waits until they and all downloads have ended.
    pub(crate) async fn shut_down(&self) {
        let _ = self.ask(Node::shut_down).await;
        self.wait_until(Node::has_shut_down).await;
    }

    /// For the steps of a shutdown, one at a time.
    pub(crate) async fn wait_until(&self, condition: Condition) {
        let (done, wait) = oneshot::channel();
        let _ =
            self.ask_driver(move |driver| driver.shutdown_waiter = Some((condition, done))).await;
        let _ = wait.await;
    }

    /// Does `work`, but drops it when the core stops.
    pub(crate) async fn while_it_runs(self, work: impl Future<Output = ()>) {
        tokio::select! {
            () = work => {}
            () = self.0.closed() => {}
        }
    }

    pub(super) async fn ask_driver<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Driver) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let (reply, answer) = oneshot::channel();
        let message: Message = Box::new(|driver| {
            let answer = call(driver);
            if driver.settle().is_ok() {
                let _ = reply.send(answer);
            }
        });
        self.0.send(message).await.map_err(|_| Stopped)?;
        answer.await.map_err(|_| Stopped)
    }
}
