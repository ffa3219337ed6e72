use super::RuleMechanism::{Hadoop, Mit};
use super::*;

fn name(rules: &str, mechanism: RuleMechanism, principal: &str) -> Result<String, String> {
    let rules = NameRules::parse(rules, mechanism).map_err(|error| error.to_string())?;
    rules.short_name_in(principal, "HOME.COM").map_err(|error| error.to_string())
}

#[test]
fn the_first_rule_that_applies_names_the_user() {
    let rules = r"
        RULE:[2:$1@$0]([rn]m@HOME.COM)s/.*/yarn/
        RULE:[1:$1@$0](.*@\QAD.COM\E$)s/@\QAD.COM\E$///L
        RULE:[2:$2;$1](admin;.*)s/^admin;(.)(?<rest>.*)/${rest}\$$10/
        RULE:[1:$1](.*\..*)s/\./_/g
        RULE:[1:$1](twice)s/.*/x/g RULE:[1:$1](Loud)/L
        DEFAULT";
    for (principal, user) in [
        ("nm/one@HOME.COM", "yarn"),
        ("Alice@AD.COM", "alice"),
        ("bob/admin@ELSE.COM", "ob$b0"),
        ("a.b.c@ELSE.COM", "a_b_c"),
        ("twice@ELSE.COM", "xx"),
        ("Loud@ELSE.COM", "loud"),
        ("Carol@HOME.COM", "Carol"),
        ("xnm/one@HOME.COM", "xnm"),
        ("plain", "plain"),
    ] {
        assert_eq!(name(rules, Hadoop, principal).as_deref(), Ok(user), "{principal}");
    }
    assert!(name(rules, Hadoop, "alice@ADxCOM").is_err());
}

#[test]
fn only_mits_mechanism_lets_a_name_keep_its_realm() {
    for (rules, cause) in [("DEFAULT", "no auth_to_local rule"), ("RULE:[1:$1@$0]", "no user's")] {
        assert!(name(rules, Hadoop, "a@ELSE.COM").unwrap_err().contains(cause));
        assert_eq!(name(rules, Mit, "a@ELSE.COM").as_deref(), Ok("a@ELSE.COM"));
    }
}

#[test]
fn a_name_is_never_empty_nor_endless() {
    assert!(name("RULE:[1:$1]s/.*//", Mit, "a@R").unwrap_err().contains("no user's"));
    let growing = format!("RULE:[1:{}]s/./{}/g", "$1".repeat(100), "$0".repeat(100));
    assert!(name(&growing, Mit, "a@R").unwrap_err().contains("grows past"));
}

#[test]
fn a_wrong_rule_is_quoted_with_its_fault() {
    for (rule, fault) in [
        ("RULES", "neither"),
        ("RULE:[:$1]", "a number"),
        ("RULE:[1:$2]", "$2 is not one of $0 to $1"),
        ("RULE:[1:$1](a", "a ) is missing"),
        ("RULE:[1:$1]s/a/$1/", "names no group"),
        ("RULE:[1:$1]s/(?=a)//", "cannot be used"),
        ("RULE:[1:$1](a*+a)", "possessive"),
    ] {
        let error = name(&format!("DEFAULT\n{rule}\n"), Hadoop, "a").unwrap_err();
        assert!(error.contains(rule) && error.contains(fault), "{error}");
    }
}
