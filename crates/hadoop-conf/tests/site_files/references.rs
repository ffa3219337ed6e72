use ironwool_hadoop_conf::Variables;

use crate::{Folder, property};

fn expanded(text: &str) -> Result<String, String> {
    let others = [
        ("host", "rm"),
        ("which", "host"),
        ("url", "http://${host}"),
        ("user.name", "bob"),
        ("self", "a${self}"),
        ("ping", "${pong}"),
        ("pong", "${ping}"),
    ];
    let others: String = others.map(|(name, value)| property(name, value)).concat();
    let mut folder = Folder::with(&(property("key", text) + &others));
    folder.configuration.add_defaults([("host", "unused"), ("port", "8032")]);
    let value = folder.configuration.get("key").map_err(|error| folder.printed(&error))?;
    Ok(value.unwrap().text().to_owned())
}

#[test]
fn references_expand_as_in_hadoop() {
    for (text, expected) in [
        ("${url}:${port}/", "http://rm:8032/"),
        ("${${which}}", "rm"),
        ("${user.name}", "alice"),
        ("${env.FULL}", "full"),
        ("${env.FULL:-d} ${env.EMPTY:-d} ${env.UNSET:-d}", "full d d"),
        ("${env.FULL-d} ${env.EMPTY-d} ${env.UNSET-d-e}", "full  d-e"),
        ("${env.UNSET:-${host}}", "rm"),
        ("${env.UNSET}", "${env.UNSET}"),
        ("$HOME ${} ${a b} {host} ${host", "$HOME ${} ${a b} {host} ${host"),
        ("é${host}${nothing}${host}", "érm${nothing}${host}"),
        ("${host}${self}", "${host}${self}"),
    ] {
        assert_eq!(expanded(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn a_cycle_or_a_twentieth_substitution_is_an_error() {
    assert_eq!(expanded(&"${host}".repeat(19)).unwrap(), "rm".repeat(19));
    for text in ["${ping}", &"${host}".repeat(20)] {
        let error = expanded(text).unwrap_err();
        assert!(error.starts_with("site.xml:1: key: its ${…} references form a cycle"), "{error}");
    }
}

#[test]
fn jvm_options_define_properties() {
    let mut variables = Variables::default();
    variables.environment.insert("OPTS".into(), "-Xmx1g -Da=1  -Db=x=y -Da=2".into());
    variables.define_from("OPTS");
    assert_eq!(variables.properties, [("a".into(), "2".into()), ("b".into(), "x=y".into())].into());
}
