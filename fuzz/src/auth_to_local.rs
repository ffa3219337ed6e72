//! The rules that turn a principal into a user. An input's first line is the principal.

use ironwool_kerberos::{NameRules, RuleMechanism};

pub fn seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "alice@EXAMPLE.COM\nDEFAULT",
        "nm/one.example.com@EXAMPLE.COM\nRULE:[2:$1@$0]([rn]m@.*)s/.*/yarn/\nDEFAULT",
        "Bob@OTHER.ORG\nRULE:[1:$1@$0](.*@OTHER\\.ORG)s/(.)(.*)@.*/$1_$2/g/L",
    ];
    seeds.map(Vec::from).into()
}

pub fn run(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (principal, rules) = input.split_once('\n').unwrap_or((&input, ""));
    for mechanism in [RuleMechanism::Hadoop, RuleMechanism::Mit] {
        if let Ok(rules) = NameRules::parse(rules, mechanism) {
            let _any_outcome = rules.short_name_in(principal, "EXAMPLE.COM");
        }
    }
}
