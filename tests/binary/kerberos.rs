//! The SDK and the application proxy, in a cluster with Kerberos.

use axum::Router;
use axum::extract::Request;
use ironwool_client::model::{MasterRegistration, Submission};
use ironwool_client::{ClusterClient, Config, Error, MasterClient};
use ironwool_local_cluster::LocalCluster;
use ironwool_test_realm::{Realm, inside};
use reqwest::header::{COOKIE, SET_COOKIE};
use tokio::net::TcpListener;

async fn secure_cluster(realm: &Realm) -> LocalCluster {
    let keytab = realm.add("yarn/localhost", &[]);
    let mut cluster = LocalCluster::builder(env!("CARGO_BIN_EXE_ironwool"))
        .set("hadoop.security.authentication", "kerberos")
        .set("hadoop.rpc.protection", "privacy")
        .set("hadoop.http.staticuser.user", "carol")
        .set("hadoop.proxyuser.alice.users", "carol")
        .set("hadoop.proxyuser.alice.hosts", "*");
    for daemon in ["resourcemanager", "nodemanager"] {
        cluster = cluster
            .set(format!("yarn.{daemon}.principal"), "yarn/localhost")
            .set(format!("yarn.{daemon}.keytab"), keytab.display());
    }
    cluster.start().await.unwrap()
}

/// Submits an unmanaged application, and gives its master.
async fn master(config: &Config, tracking_url: String) -> Result<(String, MasterClient), Error> {
    let client = ClusterClient::new(config);
    let id = client.new_application().await?.id;
    let token = client.submit_unmanaged(&Submission { id: Some(id), ..Default::default() }).await?;
    let registration = MasterRegistration { tracking_url, ..Default::default() };
    Ok((id.to_string(), MasterClient::register(config, token, registration).await?.0))
}

#[test]
fn a_program_with_a_keytab_is_its_principals_user_or_a_proxy() {
    inside(async |realm| {
        let cluster = secure_cluster(realm).await;
        let nobody = Config::from_site(cluster.site()).unwrap();
        let error = ClusterClient::new(&nobody).metrics().await.unwrap_err();
        assert!(matches!(error, Error::Unauthenticated { .. }), "{error}");

        let alice = nobody.keytab("alice", realm.add("alice", &[])).await.unwrap();
        for (config, user) in [(alice.clone(), "alice"), (alice.clone().user("carol"), "carol")] {
            let (id, _master) = master(&config, String::new()).await.unwrap();
            let client = ClusterClient::new(&config);
            assert_eq!(client.user(), user);
            assert_eq!(client.application(id.parse().unwrap()).await.unwrap().user, user);
        }
        let error = ClusterClient::new(&alice.user("yarn")).metrics().await.unwrap_err();
        assert!(error.to_string().contains("alice is not allowed to impersonate yarn"), "{error}");
    });
}

#[test]
fn the_proxy_asks_before_it_shows_another_users_pages() {
    inside(async |realm| {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let pages_at = socket.local_addr().unwrap().to_string();
        let pages = Router::new().fallback(async |request: Request| request.uri().to_string());
        tokio::spawn(async { axum::serve(socket, pages).await });
        let cluster = secure_cluster(realm).await;
        realm.add("alice", &[]);
        realm.kinit("alice");
        let config = Config::from_site(cluster.site()).unwrap();
        let (alices, _master) = master(&config, pages_at.clone()).await.unwrap();
        let (own, _master) = master(&config.user("carol"), pages_at).await.unwrap();

        // Without SPNEGO, the viewer is the static user.
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let view = async |id: &str, query: &str, cookie: &str| {
            let url = format!("http://{}/proxy/{id}/jobs?{query}", cluster.web_address());
            let reply = http.get(url).header(COOKIE, cookie).send().await.unwrap();
            let set = reply.headers().get_all(SET_COOKIE).iter().map(|it| it.to_str().unwrap());
            let noted =
                set.filter_map(|it| it.split(';').next()).find(|it| it.starts_with("checked"));
            (noted.unwrap_or_default().to_owned(), reply.text().await.unwrap())
        };
        assert_eq!(view(&own, "", "").await.1, "/jobs");
        let (asked, question) = view(&alices, "proxyapproved=true", "").await;
        assert!(question.contains("These pages are alice"), "{question}");
        let (agreed, page) = view(&alices, "proxyapproved=true", &asked).await;
        assert_eq!(page, "/jobs");
        assert_eq!(view(&alices, "tab=2", &agreed).await.1, "/jobs?tab=2");
    });
}
