use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Does to a launch what a node does, with a real bash, and gives the program's output.
fn run_as_a_node(context: &LaunchContext, folder: &Path) -> Vec<u8> {
    let expand = |text: &str| {
        let text = text.replace("<LOG_DIR>", folder.to_str().unwrap()).replace("<CPS>", ":");
        text.replace("<ADD_OPENS>", "--add-opens").replace("{{", "$").replace("}}", "")
    };
    let mut script = "set -o pipefail -e\n".to_owned();
    for (name, value) in &context.environment {
        script += &format!("export {name}=\"{}\"\n", expand(value));
    }
    script += "export USER=node HOME=/home/\nmkdir -p tmp\n";
    script += &format!("exec /bin/bash -c \"{}\"\n", expand(&context.commands.join(" ")));
    fs::write(folder.join("launch.sh"), script).unwrap();
    let ran = Command::new("bash").arg("launch.sh").current_dir(folder).output().unwrap();
    assert!(ran.status.success(), "{ran:?} {:?}", fs::read_to_string(folder.join("stderr")));
    fs::read(folder.join("stdout")).unwrap()
}

fn words_printed_by(launch: &Launch) -> Vec<Vec<u8>> {
    let folder = tempfile::Builder::new().prefix("log folder").tempdir().unwrap();
    let output = run_as_a_node(&launch.build().unwrap(), folder.path());
    Vec::from_iter(output.split_inclusive(|byte| *byte == 0).map(|w| w[..w.len() - 1].to_vec()))
}

fn awkward_word() -> impl Strategy<Value = Vec<u8>> {
    let traps = [
        "{{",
        "}}",
        "{{HOME}}",
        "<LOG_DIR>",
        "<CPS>",
        "<ADD_OPENS>",
        "`id`",
        "$(id)",
        "$HOME",
        "$",
        "\\",
        "\\\\",
        "\\x41",
        "\\\n",
        "'",
        "\"",
        "$'",
        "!",
        "!!",
        "\n",
        "\r",
        "\t",
        " ",
        "*",
        "~",
        "#",
        ";",
        "&",
        "|",
        "(",
        "{a,b}",
        "-",
        "=",
        "a",
        "é",
        "\u{1}",
        "\u{7f}",
    ];
    let piece = prop_oneof![
        3 => proptest::sample::select(traps.to_vec()).prop_map(|trap| trap.as_bytes().to_vec()),
        1 => (1..=255_u8).prop_map(|byte| vec![byte]),
    ];
    proptest::collection::vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config {
        cases: 48, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn arguments_reach_the_program_exactly(words in proptest::collection::vec(awkward_word(), 1..40)) {
        let launch = Launch::new("printf").arg("%s\\0").args(words.iter().cloned().map(OsString::from_vec));
        prop_assert_eq!(words_printed_by(&launch), words);
    }

    #[test]
    fn variables_reach_the_program_exactly(values in proptest::collection::vec(awkward_word(), 12)) {
        let names = ["A", "b", "_C1", "JAVA_HOME", "USER", "HOME", "PATH", "UID", "IFS", "SHLVL", "a.b", "-i x"];
        let mut launch = Launch::new("/usr/bin/env").arg("-0");
        for (name, value) in names.iter().zip(&values) {
            launch = launch.env(*name, OsString::from_vec(value.clone()));
        }
        let seen = words_printed_by(&launch);
        for (name, value) in names.iter().zip(&values) {
            prop_assert!(seen.contains(&[name.as_bytes(), b"=", value].concat()), "{}", name);
        }
    }
}

#[test]
fn every_byte_but_nul_survives_in_an_argument_and_in_a_variable() {
    let bytes = Vec::from_iter(1..=255_u8);
    let word = OsString::from_vec(bytes.clone());
    assert_eq!(words_printed_by(&Launch::new("printf").arg("%s\\0").arg(&word)), [&bytes[..]]);
    assert_eq!(
        words_printed_by(&Launch::new("printenv").args(["-0", "X"]).env("X", &word)),
        [bytes]
    );
}

#[test]
fn a_program_with_an_equals_sign_in_its_path_is_not_taken_for_a_variable() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("day=1")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/printenv", folder.path().join("day=1/printenv")).unwrap();
    let context = Launch::new("day=1/printenv").arg("USER").env("USER", "bob").build().unwrap();
    assert_eq!(run_as_a_node(&context, folder.path()), b"bob\n");
}

#[test]
fn a_plain_value_is_left_as_it_is_for_the_node_to_read() {
    let context = Launch::new("date").env("YARN_CONTAINER_RUNTIME_TYPE", "docker").build().unwrap();
    assert_eq!(context.environment["YARN_CONTAINER_RUNTIME_TYPE"], "docker");
}

#[test]
fn a_file_is_described_with_its_absolute_path_size_and_time() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().canonicalize().unwrap().join("pack.zip");
    fs::write(&path, "12345").unwrap();
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_micros(1_700_000_000_123_999);
    fs::File::open(&path).unwrap().set_modified(time).unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();

    let launch = Launch::new("true").archive("lib/pack", folder.path().join("sub/../pack.zip"));
    let resource = &launch.build().unwrap().local_resources["lib/pack"];
    assert_eq!(resource.url.path, path.to_str().unwrap());
    assert_eq!((resource.size, resource.modified.0), (5, 1_700_000_000_123));
    assert_eq!(resource.kind, ResourceKind::Archive);
}

#[test]
fn what_cannot_arrive_unchanged_is_refused_by_name() {
    let launch = || Launch::new("true");
    for (launch, cause) in [
        (launch().arg("a\0b"), "an argument holds a NUL byte"),
        (launch().env("A", "\0"), "the variable A holds a NUL byte"),
        (launch().env("A=B", "c"), "\"A=B\" cannot be the name of a variable"),
        (launch().args(vec!["word"; 30_000]), "the limit is 122880"),
        (launch().file("data", "/no/such/file"), "/no/such/file: No such file"),
        (launch().file("../up", "/bin/sh"), "relative path"),
        (launch().file("$HOME", "/bin/sh"), "it holds $"),
        (launch().file("a b/c", "/bin/sh"), "its folder's name"),
    ] {
        let error = launch.build().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
