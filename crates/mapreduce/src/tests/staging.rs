//! What a job's folder holds, and what the ResourceManager is told.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use ironwool_client::model::{Resource, ResourceKind, Submission, Visibility};
use ironwool_hadoop_conf::{Configuration, Variables};
use ironwool_hadoop_rpc::Credentials;

use super::{Workplace, assert_refused, files_of};
use crate::conf::{CACHE_FILES, JAR, OUTPUT, REDUCES, STAGING};
use crate::submit::{Plan, Staging};
use crate::{JobConf, Result, Shipment};

const FOLDER: &str = "staging/alice/.staging/job_7_0001";

fn stage(conf: JobConf) -> Result<Submission> {
    let (files, id) = (Arc::new(files_of(&conf)), "job_7_1".parse().unwrap());
    let plan = Plan::new(conf.clone(), &files)?;
    plan.stage(&Staging::create(files, &conf, id)?, id, &Credentials::default())
}

fn submission(keys: &[(&str, &str)]) -> Result<Submission> {
    let place = Workplace::new();
    stage(place.conf(keys))
}

/// The values of `job.xml` as they are written.
fn job_xml(place: &Workplace) -> impl Fn(&str) -> String {
    let mut keys = Configuration::new(Variables::default(), &[]);
    keys.load(&place.path(&format!("{FOLDER}/job.xml"))).unwrap();
    move |key| keys.written(key).map_or("unset", |value| value.text()).to_owned()
}

fn mode(place: &Workplace, name: &str) -> u32 {
    fs::metadata(place.path(name)).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_plain_job_gets_apaches_master() {
    let submission = submission(&[("yarn.application.classpath", "$A, b/*")]).unwrap();
    assert_eq!(
        submission.master.commands,
        ["$JAVA_HOME/bin/java -Djava.io.tmpdir=$PWD/tmp \
          -Dlog4j.configuration=container-log4j.properties -Dyarn.app.container.log.dir=<LOG_DIR> \
          -Dyarn.app.container.log.filesize=0 -Dhadoop.root.logger=INFO,CLA \
          -Dhadoop.root.logfile=syslog -Xmx1024m <ADD_OPENS> \
          org.apache.hadoop.mapreduce.v2.app.MRAppMaster 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"]
    );
    assert_eq!(
        submission.master.environment["CLASSPATH"],
        "$PWD:$A:b/*:$HADOOP_MAPRED_HOME/share/hadoop/mapreduce/*:\
         $HADOOP_MAPRED_HOME/share/hadoop/mapreduce/lib/*:job.jar/*:job.jar/classes/:job.jar/lib/*:$PWD/*"
    );
    assert_eq!(
        submission.master.environment["LD_LIBRARY_PATH"],
        "$PWD:{{HADOOP_COMMON_HOME}}/lib/native"
    );
    let [request] = &submission.master_requests[..] else { panic!("{submission:?}") };
    assert_eq!((&request.resource, &*request.location), (&Resource::new(1536, 1), "*"));
    assert_eq!((submission.queue.unwrap(), submission.max_attempts), ("default".to_owned(), 2));
}

#[test]
fn the_jobs_keys_shape_its_master() {
    let submission = submission(&[
        ("mapred.job.queue.name", "night"),
        ("mapreduce.job.priority", "HIGH"),
        ("mapreduce.job.tags", "a, b"),
        ("mapreduce.job.encrypted-intermediate-data", "true"),
        ("mapreduce.job.am.strict-locality", "/r1/h1,/r2,h3"),
        ("mapreduce.job.send-token-conf", r"dfs\.a"),
        ("dfs.a", "1"),
        ("dfs.ab", "2"),
        ("yarn.app.mapreduce.am.resource.mb", "1"),
        ("yarn.app.mapreduce.am.resource.memory", "2Gi"),
        ("yarn.app.mapreduce.am.resource.yarn.io/gpu", "3"),
        ("yarn.app.mapreduce.am.env", "A=1, B=$SHELL {{X}},LD_LIBRARY_PATH=/x"),
        ("yarn.app.mapreduce.am.env.A", "2,3"),
    ])
    .unwrap();
    assert_eq!((submission.queue.unwrap(), submission.priority), ("night".to_owned(), Some(4)));
    assert_eq!(
        (Vec::from_iter(submission.tags), submission.max_attempts),
        (vec!["a".into(), "b".into()], 1)
    );
    let rows =
        submission.master_requests.iter().map(|row| (row.location.as_str(), row.relax_locality));
    assert_eq!(
        Vec::from_iter(rows),
        [
            ("*", false),
            ("/default-rack", false),
            ("/r1", false),
            ("/r2", true),
            ("h1", true),
            ("h3", true)
        ]
    );
    assert_eq!(
        submission.master_requests[0].resource,
        Resource::new(2048, 1).with("yarn.io/gpu", 3)
    );
    assert_eq!(submission.master.tokens_conf, &b"\x01\x05dfs.a\x011\xff\xff\xff\xff"[..]);
    let variables = submission.master.environment;
    assert_eq!([&variables["A"], &variables["B"]], ["2,3", "/bin/bash {{X}}"]);
    assert!(variables["LD_LIBRARY_PATH"].ends_with("/lib/native:/x"));
}

#[test]
fn a_job_that_brings_its_own_hadoop_gets_none_of_the_nodes() {
    let place = Workplace::new();
    place.write("hadoop.tgz", "");
    let mut conf = place.conf(&[("mapreduce.application.framework.path", "hadoop.tgz#own")]);
    conf.set("mapreduce.job.user.classpath.first", true);
    assert_refused(stage(conf.clone()), &["linked as own", "mapreduce.application.classpath"]);
    fs::remove_dir_all(place.path(FOLDER)).unwrap();
    conf.set("mapreduce.application.classpath", "own/*");
    let master = stage(conf).unwrap().master;
    assert_eq!(
        master.environment["CLASSPATH"],
        "$PWD:job.jar/*:job.jar/classes/:job.jar/lib/*:$PWD/*:own/*"
    );
    assert_eq!(master.local_resources["own"].kind, ResourceKind::Archive);
}

#[test]
fn the_folder_is_private_and_holds_the_jar_the_splits_and_the_keys() {
    let place = Workplace::new();
    place
        .write("in/a", "word")
        .write("my.jar", "classes")
        .write("staging/alice/.staging/other", "");
    let submission = stage(place.conf(&[(JAR, &place.text("my.jar"))])).unwrap();
    assert_eq!([mode(&place, "staging/alice/.staging"), mode(&place, FOLDER)], [0o700; 2]);
    let resources = submission.master.local_resources;
    let links = ["job.jar", "job.xml", "jobSubmitDir/job.split", "jobSubmitDir/job.splitmetainfo"];
    assert_eq!(Vec::from_iter(resources.keys()), links);
    for resource in resources.values() {
        assert!(resource.url.path.starts_with(&place.text(FOLDER)));
        assert_eq!(fs::metadata(&resource.url.path).unwrap().len(), resource.size as u64);
    }
    assert_eq!(resources["job.jar"].kind, ResourceKind::Pattern);
    assert_eq!(submission.name.unwrap(), "my.jar");
    let value = job_xml(&place);
    assert_eq!(value(JAR), format!("file:{}/job.jar", place.text(FOLDER)));
    assert_eq!(value(OUTPUT), format!("file:{}", place.text("out")));
    let keys = ["mapreduce.job.user.name", "mapreduce.job.maps", "mapred.mapper.new-api"];
    assert_eq!(keys.map(value), ["alice", "1", "true"]);
}

#[test]
fn the_keys_are_the_sites_and_then_the_jobs_with_their_references_kept() {
    let place = Workplace::new();
    place.write_site(
        "mapred-site.xml",
        &[("z.site", "${user.name} <&>"), ("both", "site"), (REDUCES, "3")],
    );
    place.write_site("capacity-scheduler.xml", &[("queues", "secret")]);
    place.write_site("mine.xml", &[("m.file", ""), ("both", "file"), ("mapred.reduce.tasks", "4")]);
    let mut conf = place.conf(&[("a.flag", "x"), ("mapreduce.job.credentials.binary", "/tokens")]);
    conf.add_file(&place.path("mine.xml")).unwrap();
    stage(conf).unwrap();
    let keys = ["z.site", "m.file", "both", REDUCES, "queues", "mapreduce.job.credentials.binary"];
    assert_eq!(keys.map(job_xml(&place)), ["${user.name} <&>", "", "file", "4", "unset", "unset"]);
    let text = fs::read_to_string(place.path(&format!("{FOLDER}/job.xml"))).unwrap();
    assert!(["z.site", "m.file", "a.flag"].map(|key| text.find(key).unwrap()).is_sorted());
}

#[test]
fn the_cache_is_listed_for_the_tasks_as_it_is_given_to_the_master() {
    let place = Workplace::new();
    place
        .write("a b%,", "12")
        .write("lib/x.jar", "123")
        .write("lib/notes", "")
        .write("z.zip", "1234");
    fs::set_permissions(place.path("z.zip"), Permissions::from_mode(0o600)).unwrap();
    let mut conf = place.conf(&[(CACHE_FILES, "in/*")]);
    conf.ship(Shipment::File, &place.text("a b%,#n m")).unwrap();
    conf.ship(Shipment::Library, &place.text("lib/*")).unwrap();
    conf.ship(Shipment::Library, &place.text("lib/notes#classes")).unwrap();
    conf.ship(Shipment::Archive, &place.text("z.zip")).unwrap();
    let master = stage(conf).unwrap().master;
    let (resources, value) = (&master.local_resources, job_xml(&place));
    assert_eq!(
        value(CACHE_FILES).replace(&format!("file:{}", place.text("")), ""),
        "in/*,a%20b%25%2C#n%20m,lib/x.jar#x.jar,lib/notes#classes"
    );
    let cached = ["in/*", "n m", "x.jar", "classes"].map(|link| &resources[link]);
    assert!(value("mapreduce.job.cache.files.filesizes").ends_with(",2,3,0"));
    let times = cached.map(|resource| resource.modified.0.to_string());
    assert_eq!(value("mapreduce.job.cache.files.timestamps"), times.join(","));
    assert_eq!(cached[1].url.path, place.text("a b%,"));
    assert_eq!(value("mapreduce.job.cache.archives.visibilities"), "false");
    let archive = &resources["z.zip"];
    assert_eq!(
        (archive.kind, archive.visibility, archive.size),
        (ResourceKind::Archive, Visibility::Private, 4)
    );
    assert!(master.environment["CLASSPATH"].ends_with(":$PWD/*:$PWD/classes"));
}

#[test]
fn a_folder_is_public_only_if_all_within_it_is() {
    for (file_mode, expected) in [(0o644, Visibility::Public), (0o600, Visibility::Private)] {
        let place = Workplace::new();
        place.write("data/file", "");
        for (name, mode) in [("", 0o755), ("data", 0o755), ("data/file", file_mode)] {
            fs::set_permissions(place.path(name), Permissions::from_mode(mode)).unwrap();
        }
        let mut conf = place.conf(&[]);
        conf.ship(Shipment::File, &place.text("data")).unwrap();
        assert_eq!(stage(conf).unwrap().master.local_resources["data"].visibility, expected);
    }
}

#[test]
fn a_mistake_is_refused_by_name_before_anything_is_written() {
    let place = Workplace::new();
    place.write("a/x", "1").write("b/x", "2");
    let cases: [(&[_], &[_]); 11] = [
        (&[(OUTPUT, "a")], &["/a already exists"]),
        (&[(OUTPUT, "a"), ("mapreduce.job.outputformat.class", "org.example.Mine")], &["exists"]),
        (&[(OUTPUT, "")], &["no output", OUTPUT]),
        (&[(REDUCES, "-1")], &[REDUCES, "-1"]),
        (
            &[("mapred.input.format.class", "a.B")],
            &["mapred.input.format.class", "mapred.mapper.new-api"],
        ),
        (&[("mapreduce.framework.name", "local")], &["mapreduce.framework.name", "local"]),
        (&[("tmpfiles", "absent")], &["/absent"]),
        (&[("tmpfiles", "a/x,b/x")], &["/b/x", "/a/x has that name"]),
        (&[("tmpfiles", "a/x#../up")], &["inside the task's folder"]),
        (&[("tmpfiles", "a/x#job.xml")], &["MapReduce uses that name"]),
        (
            &[("tmpfiles", "a,b"), ("mapreduce.job.cache.limit.max-resources", "1")],
            &["max-resources is 1"],
        ),
    ];
    for (keys, parts) in cases {
        assert_refused(stage(place.conf(keys)), parts);
        assert!(!place.path("staging").exists());
    }
}

#[test]
fn a_format_that_writes_no_files_needs_no_output() {
    let null = "org.apache.hadoop.mapreduce.lib.output.NullOutputFormat";
    for output in ["", "in"] {
        submission(&[("mapreduce.job.outputformat.class", null), (OUTPUT, output)]).unwrap();
    }
}

#[test]
fn a_staging_folder_that_cannot_be_made_is_told_with_the_user_and_the_remedy() {
    let place = Workplace::new();
    place.write("staging", "a file");
    let folder = place.text("staging/alice/.staging");
    assert_refused(stage(place.conf(&[])), &["alice may not write", &folder, STAGING]);
}
