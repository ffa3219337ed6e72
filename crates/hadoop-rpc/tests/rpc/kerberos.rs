//! KERBEROS, against a real KDC.

use std::time::Duration;

use ironwool_hadoop_rpc::{
    Acceptor, ClientBuilder, ClientSecurity, Kerberos, Login, NameRules, Protection, RetryPolicy,
    Server, ServerBuilder, ServerPrincipal, class,
};
use ironwool_kerberos::RuleMechanism;
use ironwool_test_realm::{Realm, inside};

use crate::protection::check_protections;
use crate::workshop::*;

const SERVER: &str = "rm/localhost@WOOL.TEST";

async fn parties(realm: &Realm) -> (Acceptor, Login) {
    let acceptor = Acceptor::new(Some(SERVER), &realm.add(SERVER, &[])).await.unwrap();
    (acceptor, Login::from_keytab("carol/laptop", &realm.add("carol/laptop", &[])).await.unwrap())
}

fn secure(acceptor: &Acceptor) -> ServerBuilder {
    Server::builder().allow_tokens(Names).allow_kerberos(acceptor.clone()).limits(patient())
}

fn site(kerberos: Kerberos) -> ClientSecurity {
    ClientSecurity { kerberos, ..ClientSecurity::default() }
}

fn with_ticket(server: &Server, login: &Login) -> ClientBuilder {
    let security = site(Kerberos::LoggedIn(login.clone()));
    alice(server).security(security).server_principal(ServerPrincipal::named(SERVER))
}

#[test]
fn a_ticket_signs_and_encrypts_calls() {
    inside(async |realm| {
        let (acceptor, login) = parties(realm).await;
        let client = |builder: ClientBuilder, protection: &[Protection]| {
            let kerberos = Kerberos::LoggedIn(login.clone());
            let security = ClientSecurity { protection: protection.to_vec(), ..site(kerberos) };
            builder.security(security).server_principal(ServerPrincipal::named(SERVER))
        };
        check_protections(|| secure(&acceptor), client).await;
    });
}

#[test]
fn the_caller_is_the_principals_user_or_one_that_it_acts_for_or_its_tokens() {
    inside(async |realm| {
        let (acceptor, login) = parties(realm).await;
        let (server, bench) = start(secure(&acceptor)).await;
        let client = || with_ticket(&server, &login);
        for builder in [client(), client().real_user("root"), client().token(token("bob"))] {
            connect(builder).echo(String::new()).await.unwrap();
        }
        let callers = bench.callers();
        let seen = callers.iter().map(|it| (&*it.user, it.real_user.as_deref(), it.principal()));
        let carol = Some("carol/laptop@WOOL.TEST");
        assert_eq!(
            Vec::from_iter(seen),
            [("carol", None, carol), ("alice", Some("carol"), carol), ("bob", None, None)]
        );

        let users_only = NameRules::parse("RULE:[1:$1]", RuleMechanism::Hadoop).unwrap();
        let (strict, _) = start(secure(&acceptor).name_rules(users_only)).await;
        let error = connect(with_ticket(&strict, &login)).echo(String::new()).await.unwrap_err();
        assert!(error.is(class::ACCESS_CONTROL), "{error}");
        assert_mentions(error, "no auth_to_local rule applies to carol/laptop@WOOL.TEST");
    });
}

#[test]
fn a_ticket_goes_only_to_the_expected_server() {
    inside(async |realm| {
        let (acceptor, login) = parties(realm).await;
        let (server, _) = start(secure(&acceptor)).await;
        let call = async |expected| {
            let client = connect(with_ticket(&server, &login).server_principal(expected));
            client.echo(String::new()).await
        };
        let glob =
            |glob: &str| ServerPrincipal { pattern: Some(glob.into()), ..Default::default() };
        // The client dials 127.0.0.1, which resolves back to localhost.
        for right in [ServerPrincipal::named("rm/_HOST@WOOL.TEST"), glob("rm/*@WOOL.TEST")] {
            call(right).await.unwrap();
        }
        for (wrong, words) in [
            (ServerPrincipal::named("nn/_HOST@WOOL.TEST"), "is nn/localhost@WOOL.TEST"),
            (ServerPrincipal::named("rm/other@WOOL.TEST"), "is rm/other@WOOL.TEST"),
            (glob("rm/*@ELSE.TEST"), "the pattern"),
            (ServerPrincipal::default(), "is not set"),
        ] {
            let error = call(wrong).await.unwrap_err();
            assert_mentions(&error, "the server says that it is \"rm/localhost\"");
            assert_mentions(error, words);
        }
    });
}

#[test]
fn a_wildcard_gives_no_server_a_ticket_for_a_web_server() {
    inside(async |realm| {
        const WEB: &str = "HTTP/localhost@WOOL.TEST";
        let (_, login) = parties(realm).await;
        let acceptor = Acceptor::new(Some(WEB), &realm.add(WEB, &[])).await.unwrap();
        let (server, bench) = start(secure(&acceptor)).await;
        let call = async |glob: &str| {
            let expected = ServerPrincipal { pattern: Some(glob.into()), ..Default::default() };
            let client = connect(with_ticket(&server, &login).server_principal(expected));
            client.echo(String::new()).await
        };
        for glob in ["*", "*/localhost@WOOL.TEST"] {
            assert_mentions(call(glob).await.unwrap_err(), "a ticket for a web server");
        }
        assert_eq!(bench.callers(), []);
        call("HTTP/*@WOOL.TEST").await.unwrap();
    });
}

#[test]
fn a_client_without_a_good_ticket_is_told_why_and_waits_only_for_a_kdc() {
    inside(async |realm| {
        let (acceptor, login) = parties(realm).await;
        let (server, bench) = start(secure(&acceptor)).await;
        let for_ever = RetryPolicy { total: NEVER, interval: Duration::from_millis(10) };
        let no_ticket = || alice(&server).security(site(Kerberos::NoTicket("none here".into())));
        for (builder, words) in [
            (alice(&server), "SIMPLE authentication is not enabled.  Available:[TOKEN, KERBEROS]"),
            (no_ticket(), "takes only \"TOKEN or KERBEROS\", and none here"),
        ] {
            let client = connect(builder.retry(for_ever));
            assert_mentions(soon(client.echo(String::new())).await.unwrap_err(), words);
        }
        assert_eq!(bench.callers(), []);
        connect(no_ticket().token(token("bob"))).echo(String::new()).await.unwrap();

        realm.stop_kdc();
        let (tell, mut told) = tokio::sync::watch::channel(String::new());
        let builder = with_ticket(&server, &login).retry(for_ever);
        let client = connect(builder.on_retry(move |it| drop(tell.send(it.error.to_string()))));
        let call = tokio::spawn(async move { client.echo(String::new()).await });
        soon(told.wait_for(|why| why.contains("Cannot contact any KDC"))).await.unwrap();
        realm.start_kdc();
        soon(call).await.unwrap().unwrap();
    });
}

#[tokio::test]
async fn a_secure_client_falls_back_to_simple_only_if_its_site_allows() {
    for builder in [simple(), simple().allow_tokens(Names)] {
        let (server, bench) = start(builder).await;
        let strict = site(Kerberos::NoTicket(String::new()));
        let lenient = ClientSecurity { fallback_to_simple: true, ..strict.clone() };
        let error = connect(alice(&server).security(strict)).echo(String::new()).await.unwrap_err();
        assert_mentions(error, "ipc.client.fallback-to-simple-auth-allowed");
        assert_eq!(bench.callers(), []);
        connect(alice(&server).security(lenient)).echo(String::new()).await.unwrap();
    }
}

#[test]
fn a_keytab_gets_new_tickets_once_the_server_has_lost_the_key_of_the_old() {
    inside(async |realm| {
        let (acceptor, login) = parties(realm).await;
        let (server, _) = start(secure(&acceptor)).await;
        let call = async || connect(with_ticket(&server, &login)).echo(String::new()).await;
        call().await.unwrap();
        std::fs::remove_file(realm.keytab(SERVER)).unwrap();
        realm.rekey(SERVER);
        assert!(call().await.unwrap_err().is(class::SASL));
        call().await.unwrap();

        std::fs::remove_file(realm.keytab(SERVER)).unwrap();
        assert!(call().await.is_err() && call().await.is_err());
        assert_eq!(realm.logins_of("carol/laptop"), 2, "refusals must not flood the KDC");
    });
}
