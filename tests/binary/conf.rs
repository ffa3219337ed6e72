//! `ironwool conf KEY`.

use std::fs;
use std::io::PipeWriter;
use std::path::Path;
use std::process::Command;

use ironwool_settings::write_site;
use tempfile::TempDir;

/// A folder whose `yarn-site.xml` has these keys, from line 3 on.
fn site(properties: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    write_site(&folder.path().join("yarn-site.xml"), properties.iter().copied()).unwrap();
    folder
}

/// Runs the command with only these variables, and gives its exit code, stdout and stderr.
fn conf(words: &[&str], variables: &[(&str, &Path)]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ironwool"));
    command.arg("conf").args(words).env_clear().envs(variables.iter().copied());
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn printed(text: &str) -> (i32, String, String) {
    (0, format!("{text}\n"), String::new())
}

#[test]
fn with_no_site_the_defaults_are_on_loopback() {
    assert_eq!(conf(&["yarn.resourcemanager.address"], &[]), printed("localhost:8032"));
}

#[test]
fn the_flag_wins_over_yarn_conf_dir_and_that_over_hadoop_conf_dir() {
    let [flag, yarn, hadoop] = ["flag", "yarn", "hadoop"].map(|name| site(&[("from", name)]));
    let both = [("HADOOP_CONF_DIR", hadoop.path()), ("YARN_CONF_DIR", yarn.path())];
    assert_eq!(conf(&["from", "--conf", flag.path().to_str().unwrap()], &both), printed("flag"));
    assert_eq!(conf(&["from"], &both), printed("yarn"));
    assert_eq!(conf(&["from"], &[both[0], ("YARN_CONF_DIR", Path::new(""))]), printed("hadoop"));
}

#[test]
fn values_draw_on_the_environment_and_on_jvm_options() {
    let folder = site(&[("key", "${env.COLOUR} ${env.UNSET:-none} ${user.home}")]);
    let variables = [
        ("HADOOP_CONF_DIR", folder.path()),
        ("COLOUR", Path::new("teal")),
        ("HADOOP_OPTS", Path::new("-Xmx1g -Duser.home=/h")),
        ("HADOOP_LOG_DIR", Path::new("/logs")),
    ];
    assert_eq!(conf(&["key"], &variables), printed("teal none /h"));
    assert_eq!(conf(&["yarn.nodemanager.log-dirs"], &variables), printed("/logs/userlogs"));
}

#[test]
fn the_origin_is_a_file_and_line_or_the_default() {
    let folder = site(&[("yarn.resourcemanager.hostname", "rm")]);
    let origin = |key| conf(&["--show-origin", key], &[("HADOOP_CONF_DIR", folder.path())]);
    let line = format!("{}/yarn-site.xml:3\trm", folder.path().display());
    assert_eq!(origin("yarn.resourcemanager.hostname"), printed(&line));
    assert_eq!(origin("yarn.resourcemanager.address"), printed("default\trm:8032"));
}

#[test]
fn an_unset_key_a_bad_value_and_a_bad_file_each_exit_1_with_one_line() {
    let folder = site(&[("yarn.acl.enable", "0")]);
    let assert_fails = |key, cause: &str| {
        let (code, stdout, stderr) = conf(&[key], &[("HADOOP_CONF_DIR", folder.path())]);
        assert_eq!((code, stdout.as_str(), stderr.lines().count()), (1, "", 1), "{stderr}");
        assert!(stderr.contains(cause), "{stderr}");
    };
    assert_fails("no.such.key", "no.such.key is not set in");
    assert_fails("yarn.acl.enable", "yarn-site.xml:3: yarn.acl.enable: \"0\" is not a boolean");
    fs::write(folder.path().join("core-site.xml"), "<configuration>\n<property>").unwrap();
    assert_fails("fs.defaultFS", "core-site.xml:2: malformed XML");
}

#[test]
fn a_value_that_lost_to_a_final_one_is_pointed_out() {
    let folder = site(&[("key", "late")]);
    let core = "<configuration><property name='key' value='early' final='true'/></configuration>";
    fs::write(folder.path().join("core-site.xml"), core).unwrap();
    let (code, stdout, stderr) = conf(&["key"], &[("HADOOP_CONF_DIR", folder.path())]);
    assert_eq!((code, stdout.as_str()), (0, "early\n"));
    assert!(stderr.contains("yarn-site.xml:3: key: ignored, because the key is already final"));
}

#[test]
fn an_output_that_nobody_takes_is_no_crash() {
    let code = |key: &str, prepare: fn(&mut Command, PipeWriter) -> &mut Command| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_ironwool"));
        prepare(command.args(["conf", key]).env_clear(), writer).output().unwrap().status.code()
    };
    assert_eq!(code("no.such.key", Command::stderr), Some(1));
    assert_eq!(code("yarn.resourcemanager.address", Command::stdout), Some(0));
}
