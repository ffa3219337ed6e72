//! Constraints as text, in the syntax of Apache's placement specs.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::{Comparison, Constraint, NODE_SCOPE, RACK_SCOPE, SingleConstraint, Target, TargetKind};

const MAX_DEPTH: usize = 16;
const OWN_NAMESPACE: &str = "self";

/// Text that is no constraint, or no placement spec.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not of the form {form}")]
pub struct InvalidConstraint {
    text: String,
    form: &'static str,
}

fn invalid(text: &str, form: &'static str) -> InvalidConstraint {
    InvalidConstraint { text: text.to_owned(), form }
}

/// One part of a placement spec such as `zk(3),notin,node,zk:hbase(5),in,rack,zk`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlacementGroup {
    /// The tag of its containers, and their number. A spec of one attribute alone has neither.
    pub source: Option<(String, u32)>,
    /// Where they may run.
    pub constraint: Option<Constraint>,
}

impl PlacementGroup {
    /// Reads a whole spec.
    pub fn parse_spec(spec: &str) -> Result<Vec<Self>, InvalidConstraint> {
        match spec.contains('(') {
            true => outer_parts(spec).into_iter().map(Self::parse).collect(),
            false => Ok(vec![Self { source: None, constraint: Some(attribute(spec.trim())?) }]),
        }
    }

    fn parse(text: &str) -> Result<Self, InvalidConstraint> {
        let parts = || {
            let (tag, rest) = text.split_once('(').filter(|(tag, _)| !tag.trim().is_empty())?;
            let (count, rest) = rest.split_once(')')?;
            let count = count.trim().parse().ok().filter(|count| *count > 0)?;
            let rest = rest.trim();
            let constraint = if rest.is_empty() { None } else { Some(rest.strip_prefix(',')?) };
            Some((tag.trim().to_owned(), count, constraint))
        };
        let (tag, count, constraint) =
            parts().ok_or_else(|| invalid(text, "TAG(COUNT) or TAG(COUNT),CONSTRAINT"))?;
        Ok(Self { source: Some((tag, count)), constraint: constraint.map(str::parse).transpose()? })
    }
}

impl FromStr for Constraint {
    type Err = InvalidConstraint;

    fn from_str(text: &str) -> Result<Self, InvalidConstraint> {
        constraint(text, 0)
    }
}

fn constraint(text: &str, depth: usize) -> Result<Constraint, InvalidConstraint> {
    let text = text.trim();
    if let Some((word, rest)) = text.split_once('(') {
        let wrong = || invalid(text, "and(A:B...) or or(A:B...), at most 16 deep");
        let inner = rest.strip_suffix(')').filter(|_| depth < MAX_DEPTH).ok_or_else(wrong)?;
        let parts = outer_parts(inner).into_iter().map(|part| constraint(part, depth + 1));
        return match word.trim().to_lowercase().as_str() {
            "and" => parts.collect::<Result<_, _>>().map(Constraint::All),
            "or" => parts.collect::<Result<_, _>>().map(Constraint::Any),
            _ => Err(wrong()),
        };
    }
    if text.contains('=') {
        return attribute(text);
    }
    tags(&Vec::from_iter(text.split(',').map(str::trim))).ok_or_else(|| {
        let forms = "in,SCOPE,TAG... or notin,SCOPE,TAG... or cardinality,SCOPE,TAG...,MIN,MAX \
                     or NAME=VALUE, where SCOPE is node or rack";
        invalid(text, forms)
    })
}

fn tags(words: &[&str]) -> Option<Constraint> {
    let [verb, scope, rest @ ..] = words else { return None };
    let scope = [NODE_SCOPE, RACK_SCOPE].into_iter().find(|it| it.eq_ignore_ascii_case(scope))?;
    let (tags, minimum, maximum) = match (verb.to_lowercase().as_str(), rest) {
        ("in", tags) => (tags, 1, i32::MAX),
        ("notin", tags) => (tags, 0, 0),
        ("cardinality", [tags @ .., least, most]) => {
            (tags, least.parse().ok()?, most.parse().ok()?)
        }
        _ => return None,
    };
    let target = |word: &&str| {
        let (namespace, tag) = word.rsplit_once('/').unwrap_or((OWN_NAMESPACE, word));
        let (key, values) = (namespace.to_owned(), [tag.to_owned()].into());
        (!tag.is_empty()).then_some(Target { kind: TargetKind::Tag, key, values })
    };
    let targets = tags.iter().map(target).collect::<Option<Vec<_>>>()?;
    let (scope, comparison) = (scope.to_owned(), Comparison::Unstated);
    let single = SingleConstraint { scope, targets, minimum, maximum, comparison };
    (!tags.is_empty()).then_some(Constraint::Single(single))
}

fn attribute(text: &str) -> Result<Constraint, InvalidConstraint> {
    let wrong = || invalid(text, "NAME=VALUE or NAME!=VALUE");
    let (name, values) = text.split_once('=').ok_or_else(wrong)?;
    let (name, comparison) = match name.strip_suffix('!') {
        Some(name) => (name.trim(), Comparison::Unequal),
        None => (name.trim(), Comparison::Equal),
    };
    if name.is_empty() || name.contains([',', ':']) || values.contains(['=', ':']) {
        return Err(wrong());
    }
    let values = BTreeSet::from_iter(values.split(',').map(|value| value.trim().to_owned()));
    let targets = vec![Target { kind: TargetKind::Attribute, key: name.to_owned(), values }];
    let scope = NODE_SCOPE.to_owned();
    Ok(Constraint::Single(SingleConstraint {
        scope,
        targets,
        minimum: -1,
        maximum: -1,
        comparison,
    }))
}

/// Splits at the colons that no brackets enclose.
fn outer_parts(text: &str) -> Vec<&str> {
    let mut depth = 0_i64;
    let is_border = |character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == ':' && depth == 0
    };
    text.split(is_border).collect()
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, parts) = match self {
            Self::All(parts) => ("and", parts.iter().map(Self::to_string).collect()),
            Self::Any(parts) => ("or", parts.iter().map(Self::to_string).collect()),
            Self::Delayed => ("delayed-or", Vec::new()),
            Self::Single(single) => match &single.targets[..] {
                [only] => return f.write_str(&single.spell(only)),
                several => ("and", several.iter().map(|target| single.spell(target)).collect()),
            },
        };
        write!(f, "{word}({})", parts.join(":"))
    }
}

impl SingleConstraint {
    /// Whether a node must have one of an attribute target's values, rather than none of them.
    pub fn wants_equal(&self) -> bool {
        match self.comparison {
            Comparison::Unstated => self.maximum != 0,
            stated => stated == Comparison::Equal,
        }
    }

    fn spell(&self, Target { kind, key, values }: &Target) -> String {
        let listed = |prefix: &str| {
            Vec::from_iter(values.iter().map(|value| format!("{prefix}{value}"))).join(",")
        };
        if *kind == TargetKind::Attribute {
            return format!("{key}{}={}", if self.wants_equal() { "" } else { "!" }, listed(""));
        }
        let is_own = key.is_empty() || key == OWN_NAMESPACE;
        let (scope, tags) =
            (&self.scope, if is_own { listed("") } else { listed(&format!("{key}/")) });
        match (self.minimum, self.maximum) {
            (1, i32::MAX) => format!("in,{scope},{tags}"),
            (0, 0) => format!("notin,{scope},{tags}"),
            (least, most) => format!("cardinality,{scope},{tags},{least},{most}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_prints_as_it_was_written() {
        for text in [
            "in,rack,zk",
            "notin,node,not-self/zk",
            "cardinality,node,app-tag/nightly/worker,1,3",
            "nm.yarn.io/os!=bsd,plan9",
            "or(and(in,node,a:java=17):notin,rack,all/b)",
        ] {
            assert_eq!(text.parse::<Constraint>().unwrap().to_string(), text);
        }
        assert_eq!("NOTIN, NODE, a".parse::<Constraint>(), "notin,node,a".parse());
    }

    #[test]
    fn a_spec_has_groups_or_one_attribute() {
        let groups = PlacementGroup::parse_spec("a(2):b(3),AND(IN,RACK,a:NOTIN,NODE,b)").unwrap();
        let sources = Vec::from_iter(groups.iter().map(|group| group.source.clone().unwrap()));
        assert_eq!(sources, [("a".to_owned(), 2), ("b".to_owned(), 3)]);
        assert_eq!(groups[0].constraint, None);
        assert_eq!(groups[1].constraint, "and(in,rack,a:notin,node,b)".parse().ok());
        assert_eq!(PlacementGroup::parse_spec("os=linux").unwrap()[0].source, None);
    }

    #[test]
    fn a_mistake_is_refused_with_the_part_at_fault() {
        let deep = format!("a(1),{}x=y{}", "or(".repeat(100), ")".repeat(100));
        for (spec, fault) in [
            ("a(1),in,host,b", "\"in,host,b\" is not"),
            ("a(1),in,node", "\"in,node\" is not"),
            ("a(1),cardinality,node,b,1", "MIN,MAX"),
            ("a(0)", "TAG(COUNT)"),
            ("a(1):os=linux", "\"os=linux\" is not of the form TAG(COUNT)"),
            ("a(1),xor(x=y)", "and(A:B"),
            ("zk", "NAME=VALUE"),
            (&deep, "16 deep"),
        ] {
            let error = PlacementGroup::parse_spec(spec).unwrap_err().to_string();
            assert!(error.contains(fault), "{error}");
        }
    }
}
