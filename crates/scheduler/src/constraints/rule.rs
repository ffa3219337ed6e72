//! A constraint in the form in which it is judged.

use std::collections::BTreeSet;
use std::sync::Arc;

use ironwool_model::{
    ApplicationId, Constraint, NODE_SCOPE, NodeAttributeKey, PARTITION_TARGET, RACK_SCOPE, Refusal,
    RefusalKind, SingleConstraint, Target, TargetKind,
};

use super::tags::{Owner, TagCounts, Tagging};
use crate::NodeKey;
use crate::cluster::Node;

/// Tags, values and parts of one constraint together.
const MAX_WORDS: usize = 100;
const MAX_WORD_BYTES: usize = 512;

/// Why a constraint, or a request with one, is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Invalid scheduling request: {0}")]
pub struct ConstraintError(pub(super) String);

impl From<ConstraintError> for Refusal {
    fn from(error: ConstraintError) -> Self {
        RefusalKind::General.because(error.to_string())
    }
}

pub(super) fn invalid<T>(why: impl Into<String>) -> Result<T, ConstraintError> {
    Err(ConstraintError(why.into()))
}

/// Whether a constraint could be put on containers with these tags.
pub fn check_constraint(
    tags: &BTreeSet<String>,
    constraint: &Constraint,
) -> Result<(), ConstraintError> {
    Reader::new(ApplicationId::default(), tags)?.read(constraint, true).map(drop)
}

#[derive(Debug)]
pub(super) enum Rule {
    All(Vec<Rule>),
    Any(Vec<Rule>),
    /// The node is at one of these [`attribute_location`]s, or at none.
    Attribute {
        locations: Vec<Arc<str>>,
        equal: bool,
    },
    Count(Count),
}

/// Bounds on the containers with each of some tags. No tags stand for all that are there.
#[derive(Debug)]
pub(super) struct Count {
    pub(super) in_rack: bool,
    pub(super) owner: Owner,
    except: Option<Owner>,
    pub(super) tags: Vec<Arc<str>>,
    pub(super) least: u32,
    most: u32,
}

/// A rise or a fall in the count of one tag, or of any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Watch {
    owner: Owner,
    tag: Option<Arc<str>>,
    rises: bool,
}

impl Watch {
    pub(super) fn of_change(tagging: &Tagging, rises: bool) -> impl Iterator<Item = Self> {
        tagging.owners.iter().flat_map(move |owner| {
            let tags = tagging.tags.iter().cloned().map(Some).chain([None]);
            tags.map(move |tag| Self { owner: owner.clone(), tag, rises })
        })
    }
}

/// An attribute's value as a place, like a host or a rack, under which nodes are indexed.
pub(super) fn attribute_location(key: &NodeAttributeKey, value: &str) -> Arc<str> {
    format!("={key}={value}").into()
}

impl Rule {
    pub(super) fn holds(&self, counts: &TagCounts, key: NodeKey, node: &Node) -> bool {
        match self {
            Self::All(rules) => rules.iter().all(|rule| rule.holds(counts, key, node)),
            Self::Any(rules) => rules.iter().any(|rule| rule.holds(counts, key, node)),
            Self::Attribute { locations, equal } => {
                locations.iter().any(|location| node.attributes.contains(location)) == *equal
            }
            Self::Count(count) => count.holds(counts, key, &node.rack),
        }
    }

    pub(super) fn counts_racks(&self) -> bool {
        match self {
            Self::All(rules) | Self::Any(rules) => rules.iter().any(Self::counts_racks),
            Self::Attribute { .. } => false,
            Self::Count(count) => count.in_rack,
        }
    }

    /// The changes of tags that could make it hold where it did not.
    pub(super) fn watches(&self) -> Vec<Watch> {
        let count = match self {
            Self::All(rules) | Self::Any(rules) => {
                return rules.iter().flat_map(Self::watches).collect();
            }
            Self::Attribute { .. } => return Vec::new(),
            Self::Count(count) => count,
        };
        let watch = |tag, rises| Watch { owner: count.owner.clone(), tag, rises };
        if count.tags.is_empty() {
            return vec![watch(None, true), watch(None, false)];
        }
        let helpful = [(count.least > 0).then_some(true), (count.most < u32::MAX).then_some(false)];
        let each = |rises| count.tags.iter().map(move |tag| watch(Some(tag.clone()), rises));
        helpful.into_iter().flatten().flat_map(each).collect()
    }
}

impl Count {
    fn holds(&self, counts: &TagCounts, node: NodeKey, rack: &str) -> bool {
        let of = |owner, tag: &str| {
            let spread = counts.spread(owner, tag)?;
            if self.in_rack { spread.racks.get(rack) } else { spread.nodes.get(&node) }.copied()
        };
        let count = |tag: &Arc<str>| {
            let left_out = self.except.as_ref().and_then(|except| of(except, tag));
            of(&self.owner, tag).unwrap_or(0).saturating_sub(left_out.unwrap_or(0))
        };
        let is_within = |count: u32| (self.least..=self.most).contains(&count);
        if !self.tags.is_empty() {
            return self.tags.iter().map(count).all(is_within);
        }
        let mut present = counts.tags_of(&self.owner).map(count).filter(|it| *it > 0).peekable();
        if present.peek().is_none() { is_within(0) } else { present.all(is_within) }
    }
}

/// Turns the constraints of one request into rules.
pub(super) struct Reader {
    application: ApplicationId,
    words: usize,
    /// The label that they name.
    pub(super) partition: Option<String>,
}

impl Reader {
    pub(super) fn new(
        application: ApplicationId,
        tags: &BTreeSet<String>,
    ) -> Result<Self, ConstraintError> {
        let mut reader = Self { application, words: 0, partition: None };
        tags.iter().try_for_each(|tag| reader.count_word(tag))?;
        Ok(reader)
    }

    /// `binds` is false inside an alternative.
    pub(super) fn read(&mut self, one: &Constraint, binds: bool) -> Result<Rule, ConstraintError> {
        self.count_word("")?;
        let mut each = |parts: &[Constraint], binds| {
            parts.iter().map(|part| self.read(part, binds)).collect::<Result<_, _>>()
        };
        match one {
            Constraint::All(parts) => each(parts, binds).map(Rule::All),
            Constraint::Any(parts) if parts.is_empty() => invalid("an OR has no alternatives"),
            Constraint::Any(parts) => each(parts, false).map(Rule::Any),
            Constraint::Delayed => invalid("DELAYED_OR is not supported"),
            Constraint::Single(single) => {
                self.count_word(&single.scope)?;
                let rules = single.targets.iter().map(|target| self.target(single, target, binds));
                rules.collect::<Result<_, _>>().map(Rule::All)
            }
        }
    }

    fn target(
        &mut self,
        single: &SingleConstraint,
        Target { kind, key, values }: &Target,
        binds: bool,
    ) -> Result<Rule, ConstraintError> {
        [key].into_iter().chain(values).try_for_each(|word| self.count_word(word))?;
        match kind {
            TargetKind::Own => invalid("a target of type SELF is not supported: name the tags"),
            TargetKind::Tag => self.count(single, key, values).map(Rule::Count),
            TargetKind::Attribute if key == PARTITION_TARGET => {
                let label = values.first().cloned().unwrap_or_default();
                let is_second = *self.partition.get_or_insert_with(|| label.clone()) != label;
                if is_second || values.len() > 1 || !binds {
                    return invalid("a request is for one node partition, which no OR may name");
                }
                Ok(Rule::All(Vec::new()))
            }
            TargetKind::Attribute if values.is_empty() => {
                invalid(format!("the attribute {key:?} is compared with no value"))
            }
            TargetKind::Attribute => {
                let key = NodeAttributeKey::named(key);
                let locations = values.iter().map(|it| attribute_location(&key, it)).collect();
                Ok(Rule::Attribute { locations, equal: single.wants_equal() })
            }
        }
    }

    fn count(
        &self,
        SingleConstraint { scope, minimum, maximum, .. }: &SingleConstraint,
        namespace: &str,
        tags: &BTreeSet<String>,
    ) -> Result<Count, ConstraintError> {
        let own = Owner::Application(self.application);
        let (owner, except) = match namespace.split_once('/').unwrap_or((namespace, "")) {
            ("" | "self", "") => (own, None),
            ("all", "") => (Owner::Everybody, None),
            ("not-self", "") => (Owner::Everybody, Some(own)),
            ("app-tag", tag) if !tag.is_empty() => (Owner::Tagged(tag.into()), None),
            ("app-id", id) if let Ok(id) = id.parse() => (Owner::Application(id), None),
            _ => {
                let known = "self, not-self, all, app-id/ID or app-tag/TAG";
                return invalid(format!("the namespace {namespace:?} is not {known}"));
            }
        };
        if ![NODE_SCOPE, RACK_SCOPE].contains(&scope.as_str()) {
            return invalid(format!("the scope {scope:?} is not {NODE_SCOPE} or {RACK_SCOPE}"));
        } else if *maximum < (*minimum).max(0) {
            return invalid(format!("no count is at least {minimum} and at most {maximum}"));
        }
        Ok(Count {
            in_rack: scope == RACK_SCOPE,
            owner,
            except,
            tags: tags.iter().map(|tag| tag.as_str().into()).collect(),
            least: (*minimum).max(0).unsigned_abs(),
            most: if *maximum == i32::MAX { u32::MAX } else { maximum.unsigned_abs() },
        })
    }

    fn count_word(&mut self, word: &str) -> Result<(), ConstraintError> {
        self.words += 1;
        if self.words > MAX_WORDS {
            return invalid(format!("it may have {MAX_WORDS} tags, values and parts together"));
        } else if word.len() > MAX_WORD_BYTES {
            return invalid(format!("a tag or a value may have {MAX_WORD_BYTES} bytes"));
        }
        Ok(())
    }
}
