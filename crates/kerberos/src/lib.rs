//! Kerberos through MIT's GSSAPI library, and Hadoop's rules for principals.
//!
//! The library is loaded on first use, so only secure sites need it. It reads `krb5.conf`, or the
//! file that `KRB5_CONFIG` names. Whatever may wait for a KDC or a keytab is `async`, and runs on
//! tokio's blocking threads. Nothing here changes the process's environment.
//!
//! ```no_run
//! use ironwool_kerberos::{Acceptor, Login, Mechanism, NameRules, Target};
//!
//! # async fn example() -> Result<(), ironwool_kerberos::Error> {
//! let service = "rm/one.example.com@EXAMPLE.COM";
//! let login = Login::from_ticket_cache()?;
//! let (mut client, hello) =
//!     login.initiate(Target::Principal(service.into()), Mechanism::Kerberos).await?;
//!
//! let acceptor = Acceptor::new(Some(service), "/etc/rm.keytab".as_ref()).await?;
//! let (server, reply) = acceptor.accept(&hello).await?;
//! client.step(&reply).await?;
//!
//! let peers = server.peers().expect("Kerberos takes one round trip");
//! println!("{} is here", NameRules::default().short_name(&peers.client)?);
//! assert_eq!(server.unwrap(&client.wrap(b"secret", true)?)?.message, b"secret");
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod acceptor;
mod blocking;
mod context;
mod error;
mod hosts;
mod login;
mod principal;
mod rules;
mod system;

pub use acceptor::Acceptor;
pub use context::{Context, Mechanism, Peers, Protection, Target, Unwrapped};
pub use error::Error;
pub use hosts::{canonical_host, local_host, realm_of_host, service_host};
pub use login::Login;
pub use principal::{Principal, fits_glob, names_any_host, with_host};
pub use rules::{NameRules, RuleMechanism};
pub use system::krb5::with_realm;
