//! The application proxy, in front of a master's web server that tells what it was sent.

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Redirect};
use axum::routing::any;
use ironwool_client::model::{ApplicationId, FinalStatus, MasterRegistration, Submission};
use ironwool_client::{ClusterClient, Config, MasterClient};
use ironwool_local_cluster::LocalCluster;
use reqwest::{Method, RequestBuilder, Response};
use tokio::net::TcpListener;

struct Proxied {
    cluster: LocalCluster,
    id: ApplicationId,
    master: MasterClient,
    http: reqwest::Client,
}

impl Proxied {
    /// An application whose master has registered the address that `url` makes of the two servers'.
    async fn start(url: impl FnOnce(String, String) -> String) -> Self {
        let pages = Router::new()
            .route("/ui/moved", any(async || Redirect::to("/ui/here?from=moved")))
            .route("/ui/away", any(async || Redirect::to("http://localhost:1/elsewhere")))
            .route("/ui/circle", any(async || Redirect::to("/ui/circle")))
            .fallback(echo);
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let own = socket.local_addr().unwrap().to_string();
        tokio::spawn(async { axum::serve(socket, pages).await });

        let cluster = LocalCluster::builder(env!("CARGO_BIN_EXE_ironwool")).start().await.unwrap();
        let config = Config::from_site(cluster.site()).unwrap();
        let client = ClusterClient::new(&config);
        let id = client.new_application().await.unwrap().id;
        let submission =
            Submission { id: Some(id), name: Some("<b>".into()), ..Default::default() };
        let token = client.submit_unmanaged(&submission).await.unwrap();
        let tracking_url = url(own, format!("{}/proxy/{id}", cluster.web_address()));
        let registration = MasterRegistration { tracking_url, ..Default::default() };
        let (master, _events) = MasterClient::register(&config, token, registration).await.unwrap();
        let http =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        Self { cluster, id, master, http: http.build().unwrap() }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let path = path.replace("ID", &self.id.to_string());
        self.http.request(method, format!("http://{}{path}", self.cluster.web_address()))
    }

    async fn get(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().await.unwrap()
    }

    async fn first_line(&self, path: &str) -> String {
        self.get(path).await.text().await.unwrap().lines().next().unwrap().to_owned()
    }
}

async fn echo(request: Request) -> impl IntoResponse {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let told = format!("{} {} {}\n{:?}", head.method, head.uri, body.len(), head.headers);
    ([("set-cookie", "hadoop.auth=forged"), ("x-own", "kept")], told)
}

fn location(reply: &Response) -> &str {
    reply.headers()["location"].to_str().unwrap()
}

#[tokio::test]
async fn paths_queries_methods_and_bodies_reach_the_registered_address() {
    let app = Proxied::start(|own, _| format!("{own}/ui")).await;
    assert_eq!(app.first_line("/proxy/ID").await, "GET /ui 0");
    assert_eq!(
        app.first_line("/proxy/ID/jobs/a%20b/?x=1&y=%26").await,
        "GET /ui/jobs/a%20b/?x=1&y=%26 0"
    );
    assert_eq!(app.first_line("/proxy/redirect/ID/jobs").await, "GET /ui/jobs 0");
    assert_eq!(app.first_line("/proxy/ID/@localhost:1/").await, "GET /ui/@localhost:1/ 0");
    for method in [Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
        let upload = app.request(method.clone(), "/proxy/ID/jar").body(vec![7; 6 << 20]);
        let told = upload.send().await.unwrap().text().await.unwrap();
        assert!(told.starts_with(&format!("{method} /ui/jar 6291456\n")), "{told}");
    }
    app.cluster.shutdown().await.unwrap();
}

#[tokio::test]
async fn the_master_learns_the_viewers_name_and_none_of_the_credentials() {
    let app = Proxied::start(|own, _| own).await;
    let request = app.request(Method::GET, "/proxy/ID/?user.name=bob&%64elegation=secret&page=2");
    let request =
        request.header("cookie", "hadoop.auth=secret; proxy-user=secret").bearer_auth("secret");
    let reply = request.header("x-hadoop-delegation-token", "secret").send().await.unwrap();
    assert_eq!(reply.headers()["x-own"], "kept");
    assert!(!format!("{:?}", reply.headers()).contains("forged"));
    let told = reply.text().await.unwrap();
    assert!(told.starts_with("GET /?page=2 ") && told.contains("\"proxy-user=bob\""), "{told}");
    assert!(!told.contains("secret"), "{told}");
    app.cluster.shutdown().await.unwrap();
}

#[tokio::test]
async fn redirects_are_followed_within_the_masters_server_only() {
    let app = Proxied::start(|own, _| format!("http://{own}/ui/")).await;
    assert_eq!(app.first_line("/proxy/ID/moved").await, "GET /ui/here?from=moved 0");
    assert_eq!(location(&app.get("/proxy/ID/away").await), "http://localhost:1/elsewhere");
    assert_eq!(location(&app.get("/proxy/ID/circle").await), format!("/proxy/{}/circle", app.id));
    let posted = app.request(Method::POST, "/proxy/ID/moved").send().await.unwrap();
    assert_eq!(location(&posted), format!("/proxy/{}/here?from=moved", app.id));
    app.cluster.shutdown().await.unwrap();
}

#[tokio::test]
async fn an_application_without_pages_leads_to_ours_and_an_ended_one_to_its_history() {
    let app = Proxied::start(|_, _| String::new()).await;
    assert_eq!(location(&app.get("/proxy/ID/").await), format!("/cluster/app/{}", app.id));
    let page = app.get("/cluster/app/ID").await.text().await.unwrap();
    assert!(page.contains("<h1>&lt;b&gt;</h1>") && page.contains("RUNNING"), "{page}");
    assert_eq!(app.get("/proxy/application_1_0001/").await.status(), 404);
    assert_eq!(app.get("/proxy/nonsense/").await.status(), 400);

    app.master.set_tracking_url("localhost:1/history");
    app.master.finish(FinalStatus::Succeeded, "").await.unwrap();
    assert_eq!(location(&app.get("/proxy/ID/jobs").await), "http://localhost:1/history/jobs");
    app.cluster.shutdown().await.unwrap();
}

#[tokio::test]
async fn an_address_that_leads_back_to_the_proxy_is_not_followed_for_ever() {
    let app = Proxied::start(|_, proxy| proxy).await;
    assert_eq!(app.get("/proxy/ID/").await.status(), 508);
    app.cluster.shutdown().await.unwrap();
}

#[tokio::test]
async fn every_page_of_a_killed_application_leads_to_ours() {
    let app = Proxied::start(|own, _| own).await;
    let kill = app.request(Method::PUT, "/ws/v1/cluster/apps/ID/state");
    let kill = kill.header("content-type", "application/json").body(r#"{"state":"KILLED"}"#);
    assert_eq!(kill.send().await.unwrap().status(), 200);
    assert_eq!(
        location(&app.get("/proxy/ID/jobs/?id=1").await),
        format!("/cluster/app/{}", app.id)
    );
    app.cluster.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_page_of_logs_is_shown_by_its_node_and_not_through_the_proxy() {
    const PAGE: &str = "http://localhost:1/node/containerlogs/container_1_0001_01_000001/alice";
    let app = Proxied::start(|_, _| PAGE.to_owned()).await;
    assert_eq!(location(&app.get("/proxy/ID/").await), PAGE);
    app.cluster.shutdown().await.unwrap();
}
