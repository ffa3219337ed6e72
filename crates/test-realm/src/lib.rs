//! A throwaway MIT realm on loopback, for tests. It needs the KDC's programs: on Debian `krb5-kdc`,
//! `krb5-admin-server` and `krb5-user`. Without them a test is left out, unless `CI=true`.
//!
//! The library finds its realm through the environment. So give [`Realm::variables`] to the programs
//! that a test starts, or have the test itself run in a child process with [`inside`].

#![warn(missing_docs)]

use std::ffi::OsString;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tempfile::TempDir;

/// The realm's name.
pub const REALM: &str = "WOOL.TEST";
/// Tells a child of [`inside`] where its realm belongs.
const FOLDER_VARIABLE: &str = "IRONWOOL_TEST_REALM";
const PATIENCE: Duration = Duration::from_secs(60);

/// A running KDC. Dropping it stops it.
pub struct Realm {
    folder: PathBuf,
    kdc: Option<Child>,
    port: u16,
    _own_folder: Option<TempDir>,
}

/// Runs the calling test again in a process whose Kerberos is the realm's, and `test` there. The
/// process has the tickets of whoever [`Realm::kinit`] was last called for.
pub fn inside(test: impl AsyncFnOnce(&mut Realm)) {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE) {
        let mut realm = Realm::create(folder.into(), None);
        return tokio::runtime::Runtime::new().unwrap().block_on(test(&mut realm));
    }
    if !is_installed() {
        return;
    }
    let (folder, test) = (tempfile::tempdir().unwrap(), thread::current());
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", test.name().expect("a test's thread has its name")]);
    let printed = run(child.env(FOLDER_VARIABLE, folder.path()).envs(variables(folder.path())));
    assert!(printed.contains(" 1 passed"), "{printed}");
}

impl Realm {
    /// An empty realm, or `None` if the test is to be left out.
    pub fn start() -> Option<Self> {
        let folder = is_installed().then(|| tempfile::tempdir().unwrap())?;
        Some(Self::create(folder.path().into(), Some(folder)))
    }

    /// The environment of a program that uses this realm and its one ticket cache.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        variables(&self.folder)
    }

    /// Makes a principal, with further options of `addprinc`, and gives its keytab.
    pub fn add(&self, name: &str, options: &[&str]) -> PathBuf {
        self.administer(&[&["addprinc", "-randkey"], options, &[name]].concat());
        self.rekey(name)
    }

    /// Gives a principal a new key, which joins the old ones in its keytab.
    pub fn rekey(&self, name: &str) -> PathBuf {
        let keytab = self.keytab(name);
        self.administer(&["ktadd", "-k", keytab.to_str().unwrap(), name]);
        keytab
    }

    /// Where a principal's keys are.
    pub fn keytab(&self, name: &str) -> PathBuf {
        self.folder.join(name.replace('/', "-") + ".keytab")
    }

    /// Replaces the tickets in the cache with a principal's.
    pub fn kinit(&self, name: &str) {
        run(self.command("kinit").args(["-k", "-t"]).arg(self.keytab(name)).arg(name));
    }

    /// Empties the cache.
    pub fn kdestroy(&self) {
        run(&mut self.command("kdestroy"));
    }

    /// Runs a command of `kadmin.local`.
    pub fn administer(&self, words: &[&str]) {
        run(self.command("kadmin.local").args(words));
    }

    /// How often a principal has logged in.
    pub fn logins_of(&self, name: &str) -> usize {
        let log = fs::read_to_string(self.folder.join("kdc.log")).unwrap();
        let wanted = format!(" {name}@{REALM} for krbtgt/");
        log.lines().filter(|line| line.contains("ISSUE") && line.contains(&wanted)).count()
    }

    /// Ends the KDC.
    pub fn stop_kdc(&mut self) {
        if let Some(mut kdc) = self.kdc.take() {
            let _ = kdc.kill();
            let _ = kdc.wait();
        }
    }

    /// Starts the KDC again, and waits until it listens.
    pub fn start_kdc(&mut self) {
        self.kdc = Some(self.command("krb5kdc").arg("-n").stderr(Stdio::null()).spawn().unwrap());
        let began = Instant::now();
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            assert!(began.elapsed() < PATIENCE, "the KDC does not listen");
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn create(folder: PathBuf, own_folder: Option<TempDir>) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        fs::write(folder.join("krb5.conf"), profile(&folder, port)).unwrap();
        let mut realm = Self { folder, kdc: None, port, _own_folder: own_folder };
        run(realm.command("kdb5_util").args(["create", "-s", "-P", "of no consequence"]));
        realm.start_kdc();
        realm
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name).unwrap_or_else(|| name.into()));
        command.envs(self.variables());
        command
    }
}

impl Drop for Realm {
    fn drop(&mut self) {
        self.stop_kdc();
    }
}

/// It names no other realm and asks no name server, so nothing leaves loopback.
fn profile(folder: &Path, port: u16) -> String {
    let folder = folder.display();
    format!(
        "[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = \"\"
rdns = false
udp_preference_limit = 1
[realms]
{REALM} = {{
  kdc = 127.0.0.1:{port}
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
[logging]
kdc = FILE:{folder}/kdc.log
"
    )
}

fn variables(folder: &Path) -> Vec<(&'static str, OsString)> {
    vec![
        ("KRB5_CONFIG", folder.join("krb5.conf").into()),
        // The KDC reads both, and would log everything twice if they were one file.
        ("KRB5_KDC_PROFILE", folder.join("no-kdc.conf").into()),
        ("KRB5CCNAME", folder.join("tickets").into()),
        ("KRB5_CLIENT_KTNAME", folder.join("no-client.keytab").into()),
        ("KRB5RCACHEDIR", folder.into()),
    ]
}

fn is_installed() -> bool {
    let missing = ["krb5kdc", "kadmin.local", "kinit"].into_iter().find(|it| program(it).is_none());
    if let Some(name) = missing {
        assert!(env::var_os("CI").is_none_or(|ci| ci != "true"), "{name} is not installed");
        eprintln!("left out: {name} is not installed");
    }
    missing.is_none()
}

fn program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(name)).find(|program| program.is_file())
}

fn run(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{:?} failed:\n{printed}", command.get_program());
    printed
}
