//! Supervision, with a shell script in the place of the JVM.

use std::fs;
use std::path::Path;

use ironwool_model::{ApplicationId, Resource, Secret};
use ironwool_nm_core::ContainerFacts;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::*;

const PATIENCE: Duration = Duration::from_secs(120);

/// Writes what it is told to `$0/told`, and chooses the port 7. Files in `$0` make it misbehave.
const STAND_IN: &str = r#"
cd "$0"; echo $$ >pid; echo >>starts; : >told
while read -r verb words; do
  [[ $verb == ping ]] || echo $verb $(for word in $words; do base64 -d <<<$word; echo; done) >>told
  if [[ -e broken ]]; then echo failed $(printf 'no such class' | base64)
  elif [[ -e mute ]]; then :
  elif [[ $verb == start ]]; then echo ok $(for word in present hello port 7; do printf $word | base64; done)
  else echo ok; fi >&0
done
echo stopped >>told
"#;

struct Rig(TempDir);

impl Rig {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn start(&self, change: impl FnOnce(&mut JvmSettings)) -> Result<Jvm, Error> {
        let (name, class) = ("echo".to_owned(), "Echo".to_owned());
        let mut settings = JvmSettings {
            services: vec![JavaService { name, class, classpath: None, system_classes: vec![] }],
            program: "bash".into(),
            options: ["-c", STAND_IN, self.0.path().to_str().unwrap()].map(str::to_owned).into(),
            classpath: Vec::new(),
            properties: [("key".to_owned(), "value".to_owned())].into(),
            start_timeout: PATIENCE,
            answer_timeout: PATIENCE,
            launch_wait: PATIENCE,
        };
        change(&mut settings);
        Jvm::start(settings, self.path("services"), &mut Ports::default())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn lines(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(name)).unwrap();
        text.lines().map(|line| line.replace(self.0.path().to_str().unwrap(), "@")).collect()
    }

    fn signal(&self, signal: Signal) -> i32 {
        let pid = self.lines("pid")[0].parse().unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
        pid
    }

    async fn await_starts(&self, count: usize) {
        let enough = async {
            while self.lines("starts").len() < count {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(PATIENCE, enough).await.unwrap();
    }
}

fn application(number: i32) -> ApplicationId {
    ApplicationId { cluster_timestamp: 1, number }
}

fn start_container(jvm: &Jvm, application: ApplicationId, number: i64) {
    let user: Arc<str> = "alice".into();
    for service in ["echo", "native"].map(str::to_owned) {
        let data = Secret(format!("secret{number}").into());
        jvm.tell(Notice::ServiceData { service, application, user: user.clone(), data });
    }
    let (id, resource) = (application.attempt(1).container(number), Resource::new(128, 2));
    jvm.tell(Notice::ContainerStarted(ContainerFacts { id, user, resource, is_master: false }));
}

fn is_gone(pid: i32) -> bool {
    !Path::new(&format!("/proc/{pid}")).exists()
}

#[tokio::test]
async fn services_hear_everything_in_order_before_they_are_stopped() {
    let rig = Rig::new();
    let jvm = rig.start(|_| ()).unwrap();
    assert_eq!(jvm.metadata(), [("echo".to_owned(), "hello".into())].into());
    start_container(&jvm, application(1), 1);
    for number in [1, 2] {
        jvm.tell(Notice::ContainerEnded(application(1).attempt(1).container(number)));
    }
    jvm.tell(Notice::ApplicationEnded(application(1)));
    assert!(jvm.catch_up().await);
    jvm.shut_down().await;
    let expected = [
        "set key value",
        "start echo Echo @/services/echo",
        "application-data application_1_0001 alice echo secret1",
        "container-started container_1_0001_01_000001 alice 128 2 TASK",
        "container-ended container_1_0001_01_000001 alice 128 2 TASK",
        "application-ended application_1_0001",
        "stopped",
    ];
    assert_eq!(rig.lines("told"), expected);
}

#[tokio::test]
async fn after_a_crash_a_new_jvm_gets_the_same_port_what_lives_and_the_ends_that_were_missed() {
    let rig = Rig::new();
    let jvm = rig.start(|_| ()).unwrap();
    for (number, container) in [(1, 1), (2, 1), (2, 2)] {
        start_container(&jvm, application(number), container);
    }
    assert!(jvm.catch_up().await);
    fs::write(rig.path("broken"), "").unwrap();
    rig.await_starts(3).await;
    for number in [1, 2] {
        jvm.tell(Notice::ContainerEnded(application(number).attempt(1).container(1)));
    }
    jvm.tell(Notice::ApplicationEnded(application(1)));
    fs::remove_file(rig.path("broken")).unwrap();
    assert!(jvm.catch_up().await);
    let mut expected = vec![
        "start echo Echo @/services/echo port 7",
        "application-ended application_1_0001",
        "application-data application_1_0002 alice echo secret2",
        "container-started container_1_0002_01_000002 alice 128 2 TASK",
    ];
    assert_eq!(rig.lines("told")[1..], expected);

    rig.signal(Signal::KILL);
    assert!(jvm.catch_up().await);
    expected.remove(1);
    assert_eq!(rig.lines("told")[1..], expected);
}

#[tokio::test]
async fn a_jvm_that_answers_no_ping_is_killed_and_replaced() {
    let rig = Rig::new();
    let jvm = rig.start(|settings| settings.answer_timeout = Duration::from_secs(2)).unwrap();
    let hung = rig.signal(Signal::STOP);
    rig.await_starts(2).await;
    assert!(is_gone(hung));
    assert!(jvm.catch_up().await);
}

#[tokio::test]
async fn the_wait_for_a_jvm_that_stays_down_ends_and_its_metadata_stays() {
    let rig = Rig::new();
    let jvm = rig.start(|settings| settings.launch_wait = Duration::from_millis(50)).unwrap();
    fs::write(rig.path("broken"), "").unwrap();
    assert!(!jvm.catch_up().await);
    assert_eq!(jvm.metadata()["echo"], "hello");
    jvm.shut_down().await;
}

#[test]
fn a_first_start_that_fails_is_an_error_that_names_the_cause() {
    let rig = Rig::new();
    let error = |change: fn(&mut JvmSettings)| rig.start(change).unwrap_err().to_string();
    assert!(error(|settings| settings.program = "/no/java".into()).contains("/no/java"));
    assert!(error(|settings| settings.program = "false".into()).contains("exit status: 1"));
    fs::write(rig.path("mute"), "").unwrap();
    let silent = error(|settings| settings.start_timeout = Duration::from_millis(50));
    assert!(silent.contains("did not answer within 50ms"), "{silent}");
    fs::write(rig.path("broken"), "").unwrap();
    assert!(error(|settings| settings.properties.clear()).contains("echo: no such class"));
}

#[test]
fn pauses_double_up_to_a_limit_and_a_long_run_shortens_them_again() {
    let pauses =
        std::iter::successors(Some(Duration::ZERO), |last| Some(next_pause(*last, *last / 2)));
    let pauses: Vec<_> = pauses.skip(1).take(11).map(|pause| pause.as_millis()).collect();
    assert_eq!(pauses, [100, 200, 400, 800, 1600, 3200, 6400, 12_800, 25_600, 30_000, 30_000]);
    assert_eq!(next_pause(LONGEST_PAUSE, LONGEST_PAUSE), FIRST_PAUSE);
}
