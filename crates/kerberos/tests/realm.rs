//! Logins and contexts against a real KDC.

use std::fmt::Display;
use std::fs;
use std::time::{Duration, Instant};

use ironwool_kerberos::{Acceptor, Context, Error, Login, Mechanism, NameRules, Peers, Target};
use ironwool_test_realm::{Realm, inside};

const SERVICE: &str = "rm/localhost";

async fn acceptor(realm: &Realm) -> Acceptor {
    Acceptor::new(Some(SERVICE), &realm.add(SERVICE, &[])).await.unwrap()
}

async fn login(realm: &Realm, options: &[&str]) -> Login {
    Login::from_keytab("alice", &realm.add("alice", options)).await.unwrap()
}

async fn hello(login: &Login, service: &str) -> Result<(Context, Vec<u8>), Error> {
    login.initiate(Target::Principal(service.into()), Mechanism::Kerberos).await
}

/// The client's end and the service's.
async fn meet(login: &Login, acceptor: &Acceptor) -> Result<(Context, Context), Error> {
    let (mut client, hello) = hello(login, SERVICE).await?;
    let (service, proof) = acceptor.accept(&hello).await?;
    client.step(&proof).await?;
    Ok((client, service))
}

async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let began = Instant::now();
    while !holds().await {
        assert!(began.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, impl Display>, words: &[&str]) {
    let error = outcome.err().expect("it should fail").to_string();
    assert!(words.iter().all(|word| error.contains(word)), "{error:?} lacks one of {words:?}");
}

#[test]
fn peers_know_each_other_and_take_each_message_once_unaltered() {
    inside(async |realm| {
        let (login, acceptor) = (login(realm, &[]).await, acceptor(realm).await);
        let (client, service) = meet(&login, &acceptor).await.unwrap();
        let peers =
            Peers { client: "alice@WOOL.TEST".into(), service: "rm/localhost@WOOL.TEST".into() };
        assert_eq!((client.peers(), service.peers()), (Some(&peers), Some(&peers)));
        assert_eq!(NameRules::default().short_name(&peers.client).unwrap(), "alice");
        for encrypt in [false, true] {
            let token = client.wrap(b"secret", encrypt).unwrap();
            assert_eq!(token.windows(6).any(|bytes| bytes == b"secret"), !encrypt);
            let mut altered = token.clone();
            altered[17] ^= 1;
            assert!(service.unwrap(&altered).is_err() && client.unwrap(&token).is_err());
            let opened = service.unwrap(&token).unwrap();
            assert_eq!((&opened.message[..], opened.was_encrypted), (&b"secret"[..], encrypt));
            assert!(service.unwrap(&token).is_err());
        }
    });
}

#[test]
fn spnego_carries_a_ticket_from_the_cache_to_any_principal_of_a_keytab() {
    inside(async |realm| {
        assert_fails(Login::from_ticket_cache(), &["kinit", "tickets"]);
        realm.add("bob", &[]);
        realm.kinit("bob");
        let login = Login::from_ticket_cache().unwrap();
        let acceptor = Acceptor::new(None, &realm.add("HTTP/localhost", &[])).await.unwrap();
        let web = |host: &str| Target::Service { service: "HTTP".into(), host: host.into() };

        let (mut client, hello) =
            login.initiate(web("localhost"), Mechanism::Spnego).await.unwrap();
        let (service, proof) = acceptor.accept(&hello).await.unwrap();
        assert_eq!(client.peers(), None);
        client.step(&proof).await.unwrap();
        assert_eq!(client.peers().unwrap().service, "HTTP/localhost");
        assert_eq!(service.peers().unwrap().service, "HTTP/localhost@WOOL.TEST");
        assert_eq!(service.peers().unwrap().client, "bob@WOOL.TEST");

        let unknown = login.initiate(web("nowhere"), Mechanism::Spnego).await;
        assert_fails(unknown, &["HTTP/nowhere", "not found in Kerberos database"]);
        realm.kdestroy();
        assert_fails(login.initiate(web("localhost"), Mechanism::Spnego).await, &["bob@", "kinit"]);
    });
}

#[test]
fn a_ticket_is_refused_if_replayed_damaged_or_meant_for_another_service() {
    inside(async |realm| {
        let (login, acceptor) = (login(realm, &[]).await, acceptor(realm).await);
        let (mut client, ticket) = hello(&login, SERVICE).await.unwrap();
        for length in (0..ticket.len()).step_by(37) {
            assert!(acceptor.accept(&ticket[..length]).await.is_err());
        }
        let (_, proof) = acceptor.accept(&ticket).await.unwrap();
        assert_fails(acceptor.accept(&ticket).await, &["replay"]);

        let (mut second, _) = hello(&login, SERVICE).await.unwrap();
        assert!(second.step(&proof).await.is_err() && second.wrap(b"", false).is_err());
        client.step(&proof).await.unwrap();

        // The keytab has both keys, and the acceptor one name.
        realm.add("nm/localhost", &[]);
        let keytab = realm.keytab(SERVICE);
        realm.administer(&["ktadd", "-k", keytab.to_str().unwrap(), "nm/localhost"]);
        let (_, others) = hello(&login, "nm/localhost").await.unwrap();
        assert_fails(acceptor.accept(&others).await, &["nm/localhost"]);
    });
}

#[test]
fn a_failed_login_names_principal_keytab_and_cause() {
    inside(async |realm| {
        let (alices, bobs) = (realm.add("alice", &[]), realm.add("bob", &[]));
        let (missing, junk) = (realm.keytab("missing"), realm.keytab("junk"));
        fs::write(&junk, "not a keytab").unwrap();
        let stale = realm.keytab("stale");
        fs::copy(&alices, &stale).unwrap();
        realm.rekey("alice");
        realm.administer(&["delprinc", "-force", "bob"]);
        for (name, keytab, cause) in [
            ("alice", &missing, "No such file"),
            ("alice", &junk, "key table"),
            ("alice", &bobs, "no suitable keys"),
            ("alice", &stale, "the one that the KDC has"),
            ("bob", &bobs, "not found in Kerberos database"),
        ] {
            let outcome = Login::from_keytab(name, keytab).await;
            assert!(!outcome.as_ref().unwrap_err().is_transient());
            assert_fails(outcome, &[&format!("{name}@WOOL.TEST"), keytab.to_str().unwrap(), cause]);
        }
        let keyless = Acceptor::new(Some(SERVICE), &alices).await;
        assert_fails(keyless, &[SERVICE, alices.to_str().unwrap(), "No key table entry"]);

        realm.stop_kdc();
        let outcome = Login::from_keytab("alice", &alices).await;
        assert!(outcome.as_ref().unwrap_err().is_transient());
        assert_fails(outcome, &["Cannot contact any KDC"]);
    });
}

#[test]
fn a_keytab_logs_in_again_before_its_ticket_ends_and_after_the_kdc_was_away() {
    inside(async |realm| {
        let acceptor = acceptor(realm).await;
        let login = login(realm, &["-maxlife", "5 seconds"]).await;
        let (client, service) = meet(&login, &acceptor).await.unwrap();
        realm.rekey("alice");
        until("a second login", async || {
            meet(&login, &acceptor).await.unwrap();
            realm.logins_of("alice") >= 2
        })
        .await;

        realm.stop_kdc();
        until("the ticket's end", async || hello(&login, SERVICE).await.is_err()).await;
        assert!(hello(&login, SERVICE).await.err().unwrap().is_transient());
        assert_eq!(service.unwrap(&client.wrap(b"late", true).unwrap()).unwrap().message, b"late");

        realm.start_kdc();
        realm.rekey(SERVICE);
        meet(&login, &acceptor).await.unwrap();
    });
}
