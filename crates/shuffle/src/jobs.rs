//! The jobs that are served, and the proof that a request comes from one of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ironwool_hadoop_rpc::writable::Reader;
use ironwool_hadoop_rpc::{DecodeError, secrets_match, token_password};
use ironwool_model::{ApplicationId, Secret};

use crate::reply::Failure;
use crate::request::Request;

/// Whose outputs to serve.
#[derive(Clone, Debug)]
pub struct Job {
    /// The job's application.
    pub application: ApplicationId,
    /// Who submitted it, and so the name of its folder in `usercache`. Only files that have the
    /// owner of that folder are served.
    pub user: Arc<str>,
}

/// Why a job cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum InvalidServiceData {
    /// The data does not decode.
    #[error("the service data is not a token: {0}")]
    NotAToken(#[from] DecodeError),
    /// Anybody could sign with that.
    #[error("the token in the service data has an empty password")]
    NoPassword,
}

#[derive(Debug, Default)]
pub(crate) struct Jobs(Mutex<HashMap<ApplicationId, (Job, Secret)>>);

impl Jobs {
    pub(crate) fn add(&self, job: Job, service_data: &[u8]) -> Result<(), InvalidServiceData> {
        // Java masters send a buffer's whole backing array, so the end is not checked.
        let mut token = Reader::new(service_data);
        let (_identifier, password) = (token.bytes()?, token.bytes()?);
        if password.is_empty() {
            return Err(InvalidServiceData::NoPassword);
        }
        self.lock().insert(job.application, (job, Secret(password.to_vec().into())));
        Ok(())
    }

    pub(crate) fn remove(&self, application: ApplicationId) -> bool {
        self.lock().remove(&application).is_some()
    }

    /// Gives the job that signed the request, and the hash that proves to it who answers.
    pub(crate) fn authenticate(
        &self,
        request: &Request,
        port: u16,
    ) -> Result<(Job, String), Failure> {
        let id = request.application;
        let known = self.lock().get(&id).cloned();
        let (job, secret) = known
            .ok_or_else(|| Failure::Unauthorized(format!("this node has no secret of {id}")))?;
        let sign = |text: &[u8]| STANDARD.encode(token_password(&secret.0, text));
        let expected = sign(format!("{port}{}", request.target).as_bytes());
        if !secrets_match(expected.as_bytes(), &request.url_hash) {
            let why = format!("the header UrlHash is absent, or not made with the secret of {id}");
            return Err(Failure::Unauthorized(why));
        }
        Ok((job, sign(&request.url_hash)))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ApplicationId, (Job, Secret)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
