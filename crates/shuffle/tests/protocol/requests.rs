//! What is answered, and to whom.

use crate::rig::*;

const QUERY: &str = "job=job_17_0001&reduce=0&map=m";

#[test]
fn a_reducer_gets_its_partition_of_each_map_and_proof_of_who_answers() {
    let rig = Rig::new();
    let large: Vec<u8> = (0..10_000_000_u32).map(|number| (number % 251) as u8).collect();
    rig.write("attempt_17_0001_m_000000_0", &[b"zero", &large, b"two"]);
    rig.write("empty", &[b"zero", b""]);
    let query = "job=job_17_0001&dag=1&reduce=1&map=attempt_17_0001_m_000000_0%2Cempty&map=empty";
    let mut reducer = rig.send(&rig.request(query));
    let reply = reducer.reply();
    let empty = ("empty", 0, 1, &[][..]);
    assert!(
        reply.parts() == [("attempt_17_0001_m_000000_0", 20_000_000, 1, &*large), empty, empty]
    );
    assert_eq!(reply.headers["ReplyHash"], sign(SECRET, &rig.url_hash(query)));
    let named = ["name", "version", "Connection"].map(|name| &reply.headers[name]);
    assert_eq!(named, ["mapreduce", "1.0.0", "close"]);
    assert_eq!(reducer.rest(), b"");
}

#[test]
fn the_metadata_is_the_port_and_then_zeros() {
    let rig = Rig::new();
    let port = i32::from(rig.shuffle.port()).to_be_bytes();
    assert_eq!(rig.shuffle.metadata()[..], [&port[..], &[0; 28]].concat());
}

#[test]
fn a_request_must_be_signed_as_it_stands_with_its_jobs_latest_secret() {
    let rig = Rig::new();
    let request = rig.request(QUERY);
    for altered in [request.replace("reduce=0", "reduce=1"), request.replace("UrlHash", "Other")] {
        rig.send(&altered).reply().assert_refused(401, "UrlHash");
    }
    rig.send(&rig.request("job=job_17_0002&reduce=0&map=m"))
        .reply()
        .assert_refused(401, "no secret");
    assert_eq!(rig.send(&request).reply().status, 200);
    rig.shuffle.add_job(job(), &service_data(b"another")).unwrap();
    rig.send(&request).reply().assert_refused(401, "UrlHash");
}

#[test]
fn a_job_that_has_ended_is_not_served() {
    let rig = Rig::new();
    rig.shuffle.remove_job(APPLICATION);
    rig.fetch("m", 0).assert_refused(401, "no secret of application_17_0001");
}

#[test]
fn service_data_without_a_secret_is_refused_and_the_old_secret_stays() {
    let rig = Rig::new();
    for data in [vec![], vec![0x8c, 0x7f, 0xff, 0xff, 0xff], service_data(b"")] {
        assert!(rig.shuffle.add_job(job(), &data).is_err(), "{data:?}");
    }
    assert_eq!(rig.fetch("m", 0).status, 200);
}

#[test]
fn ids_cannot_leave_the_applications_folder() {
    let rig = Rig::new();
    for map in ["..", "../output/m", "%2E%2E%2Fm", "/etc", "m%00", "", "m,,m", &"m".repeat(256)] {
        rig.fetch(map, 0).assert_refused(400, "map must list ids");
    }
    for job in ["job_17_0001/..", "../job_17_0001", "application_17_0001", "job_17", ""] {
        let request = rig.request(&format!("job={job}&reduce=0&map=m"));
        rig.send(&request).reply().assert_refused(400, "job must be an id");
    }
}

#[test]
fn a_malformed_request_is_told_what_is_wrong() {
    let rig = Rig::new();
    for (right, wrong, status, cause) in [
        ("GET", "PUT", 405, "only GET"),
        ("1.0.0", "2.0.0", 400, "version: 1.0.0"),
        ("name:", "other:", 400, "name: mapreduce"),
        ("reduce=0&", "", 400, "reduce once"),
        ("reduce=0", "reduce=0&job=job_17_0002", 400, "job once"),
        ("reduce=0", "reduce=-1", 400, "whole number"),
        ("reduce=0", "reduce=9999999999", 400, "whole number"),
        ("name:", "Content-Length: 5\r\nname:", 400, "no body"),
        ("HTTP/1.1", "SMTP", 400, "not an HTTP request"),
        ("map=m", &format!("map={}m", "m,".repeat(9000)), 400, "16384 bytes"),
    ] {
        let mut reducer = rig.send(&rig.request(QUERY).replace(right, wrong));
        reducer.reply().assert_refused(status, cause);
        assert_eq!(reducer.rest(), b"");
    }
}

#[test]
fn another_users_job_opens_no_output_and_a_request_cannot_be_replayed_at_another_node() {
    let (rig, elsewhere) = (Rig::new(), Rig::new());
    let mut bobs = job();
    (bobs.application.number, bobs.user) = (2, "bob".into());
    rig.shuffle.add_job(bobs, &service_data(b"bob's")).unwrap();
    let by_bob = sign(b"bob's", &format!("{}/mapOutput?{QUERY}", rig.shuffle.port()));
    let request = rig.request(QUERY);
    rig.send(&request.replace(&rig.url_hash(QUERY), &by_bob))
        .reply()
        .assert_refused(401, "UrlHash");
    elsewhere.send(&request).reply().assert_refused(401, "UrlHash");
    assert_eq!(rig.send(&request).reply().status, 200);
}
