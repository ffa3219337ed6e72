//! `ironwool check`, above all with `--host`.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use ironwool_settings::write_site;
use tempfile::TempDir;

struct Site(TempDir);

impl Site {
    /// `DIR` in a value stands for its folder. The first key is on line 3.
    fn new(keys: &[(&str, &str)]) -> Self {
        let site = Self(TempDir::new().unwrap());
        let own = [
            ("hadoop.tmp.dir", "DIR/tmp"),
            ("yarn.nodemanager.log-dirs", "DIR/logs"),
            ("yarn.nodemanager.resource.memory-mb", "1024"),
        ];
        let filled =
            |(key, value): &(&str, &str)| (key.to_string(), value.replace("DIR", site.dir()));
        let all = Vec::from_iter(keys.iter().chain(&own).map(filled));
        let all = all.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        write_site(&site.0.path().join("yarn-site.xml"), all).unwrap();
        site
    }

    fn dir(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    /// Asserts the exit code, and that each of `lines` begins a line.
    #[track_caller]
    fn check(&self, words: &str, code: i32, lines: &[&str]) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ironwool"));
        command
            .args(words.split(' '))
            .env("YARN_CONF_DIR", self.dir())
            .env("JAVA_HOME", self.dir());
        let output = command.output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap().replace(self.dir(), "DIR");
        let printed = printed.replace("DIR/yarn-site.xml:", "");
        assert_eq!(output.status.code(), Some(code), "{printed}");
        for wanted in lines {
            assert!(
                printed.lines().any(|line| line.starts_with(wanted)),
                "no {wanted:?} in\n{printed}"
            );
        }
    }
}

#[test]
fn the_machine_is_tried_only_on_request_and_nothing_is_made() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let site = Site::new(&[
        ("yarn.nodemanager.local-dirs", "DIR/file/below,DIR/new/below"),
        ("yarn.nodemanager.webapp.address", &address),
    ]);
    fs::write(site.0.path().join("file"), "").unwrap();
    site.check("check", 0, &["0 errors, 0 warnings"]);
    site.check(
        "check --host",
        1,
        &[
            "ok: yarn.nodemanager.local-dirs: DIR/new/below can be made",
            "ok: yarn.resourcemanager.hostname: localhost is ",
            "error: 3: yarn.nodemanager.local-dirs: DIR/file/below cannot be used: DIR/file is no folder",
            &format!("warning: 4: yarn.nodemanager.webapp.address: {address} is in use"),
            "warning: JAVA_HOME: DIR/bin/java cannot be run",
            "1 error, ",
        ],
    );
    assert_eq!(site.0.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_cgroup_that_cannot_be_had_is_an_error_only_where_the_site_demands_it() {
    let mount = ("yarn.nodemanager.linux-container-executor.cgroups.mount-path", "DIR");
    let lack = "ironwool.nodemanager.cgroups: no cpu cgroup can be had: DIR shows no mount of it";
    Site::new(&[mount]).check("check nodemanager --host", 0, &[&format!("warning: {lack}")]);
    let site = Site::new(&[("ironwool.nodemanager.cgroups", "required"), mount]);
    site.check("check nodemanager --host", 1, &[&format!("error: 3: {lack}")]);
}

#[test]
fn a_keytab_that_is_missing_is_named() {
    let site = Site::new(&[
        ("yarn.nodemanager.keytab", "DIR/absent.keytab"),
        ("hadoop.security.authentication", "kerberos"),
        ("yarn.nodemanager.principal", "nm/localhost@EXAMPLE.COM"),
        ("yarn.resourcemanager.principal", "rm/localhost@EXAMPLE.COM"),
    ]);
    let fault = "error: 3: yarn.nodemanager.keytab: cannot serve as nm/localhost@EXAMPLE.COM with \
                 the keytab DIR/absent.keytab";
    site.check("check nodemanager --host", 1, &[fault]);
}

#[test]
fn an_open_cluster_is_warned_of_once() {
    let wide = ("yarn.resourcemanager.hostname", "rm.example.com");
    let open = "warning: 3: yarn.resourcemanager.hostname: listening beyond loopback without \
                authentication";
    Site::new(&[wide]).check("check", 0, &[open, "0 errors, 1 warning"]);
}
