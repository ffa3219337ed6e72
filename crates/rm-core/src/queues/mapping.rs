//! Which queue a submission goes to: by the capacity scheduler's mappings, or by the fair
//! scheduler's placement policy.

use ironwool_model::{
    Escaped, MappingAction, MappingFallback, MappingMatch, MappingRule, PolicyRule, PolicySource,
    QueueMapping, Refusal, User,
};

use crate::{Cluster, refuse};

/// What a submission says when it leaves the choice to the site.
pub(crate) const DEFAULT_QUEUE: &str = "default";

/// What the rules know of a submission.
pub(crate) struct Applicant<'a> {
    pub(crate) user: &'a User,
    pub(crate) application: &'a str,
    pub(crate) queue: &'a str,
}

/// The values of a mapping's variables.
struct Variables<'a> {
    applicant: &'a Applicant<'a>,
    default: String,
}

impl Cluster {
    /// The name or path of a queue, which may not exist yet. `None` if the policy has none.
    pub(super) fn mapped_queue(&self, applicant: &Applicant) -> Result<Option<String>, Refusal> {
        match &self.scheduler.rules().mapping {
            QueueMapping::Mappings { rules, overriding } => {
                let applies = *overriding || applicant.queue == DEFAULT_QUEUE;
                let mapped = if applies { self.by_mappings(rules, applicant)? } else { None };
                Ok(Some(mapped.unwrap_or_else(|| applicant.queue.to_owned())))
            }
            QueueMapping::Policy(rules) => rules
                .iter()
                .find_map(|rule| self.by_policy(rule, applicant).transpose())
                .transpose(),
        }
    }

    fn by_mappings(
        &self,
        rules: &[MappingRule],
        applicant: &Applicant,
    ) -> Result<Option<String>, Refusal> {
        let mut variables = Variables { applicant, default: "root.default".to_owned() };
        for (number, rule) in (1..).zip(rules) {
            if !variables.fit(&rule.matches) {
                continue;
            }
            let refuse = |why: &str| {
                let user = Escaped(&applicant.user.name);
                refuse(format!(
                    "Queue mapping {number} rejects this application of user {user}{why}"
                ))
            };
            let unusable = match &rule.action {
                MappingAction::Reject => return Err(refuse("")),
                MappingAction::SetDefault(queue) => {
                    variables.default = variables.fill_text(queue);
                    continue;
                }
                MappingAction::Place { queue, create } => {
                    match self.mapped_leaf(&self.fill_path(queue, &variables), *create) {
                        Ok(path) => return Ok(Some(path)),
                        Err(why) => why,
                    }
                }
            };
            match rule.fallback {
                MappingFallback::Skip => {}
                MappingFallback::Reject => return Err(refuse(&format!(": {unusable}"))),
                MappingFallback::Default => {
                    let default = self.mapped_leaf(&variables.default, false);
                    return default
                        .map(Some)
                        .map_err(|why| refuse(&format!(": {unusable}, and {why}")));
                }
            }
        }
        Ok(None)
    }

    /// The full path, if that is a leaf or, with `create`, one that could be made.
    fn mapped_leaf(&self, path: &str, create: bool) -> Result<String, String> {
        let route = self.route(path)?;
        let queue = self.scheduler.queue_definition(route.last_existing);
        let is_leaf = self.scheduler.is_leaf(route.last_existing) || queue.reservable.is_some();
        match route.missing.is_empty() {
            true if !is_leaf => Err(format!("{} is not a leaf queue", route.path)),
            false if !create => Err(format!("there is no queue {}", Escaped(&route.path))),
            _ => Ok(route.path),
        }
    }

    /// Only whole parts of a path are variables. `%secondary_group` is the first of the user's
    /// other groups that has a queue there.
    fn fill_path(&self, pattern: &str, variables: &Variables) -> String {
        let mut filled = Vec::<String>::new();
        for part in pattern.split('.') {
            let has_queue = |group: &String| {
                let path = Vec::from_iter(filled.iter().chain([group]).map(String::as_str));
                self.route(&path.join(".")).is_ok_and(|route| route.missing.is_empty())
            };
            let value = match part {
                "%secondary_group" => {
                    let groups = variables.applicant.user.groups.iter().skip(1);
                    groups.map(|group| as_queue_name(group)).find(has_queue).unwrap_or_default()
                }
                _ => variables.get(part).unwrap_or_else(|| part.to_owned()),
            };
            filled.push(value);
        }
        filled.join(".")
    }

    /// The path that a rule gives, unless it leaves the choice to the next.
    fn by_policy(
        &self,
        rule: &PolicyRule,
        applicant: &Applicant,
    ) -> Result<Option<String>, Refusal> {
        let parent = match &rule.parent {
            Some(parent) => self.by_policy(parent, applicant)?,
            None => Some("root".to_owned()),
        };
        let is_leaf = |path: &String| self.queue(path).is_some_and(|it| self.scheduler.is_leaf(it));
        let Some(parent) = parent.filter(|parent| !is_leaf(parent)) else { return Ok(None) };
        let below = |name: &String| format!("{parent}.{}", as_queue_name(name));
        let is_declared = |path: &String| {
            let queue = self.scheduler.find_queue(path);
            queue.is_ok_and(|queue| !self.scheduler.queue_definition(queue).dynamic)
        };
        let Applicant { user, queue, .. } = *applicant;
        let path = match &rule.source {
            PolicySource::Specified if queue == DEFAULT_QUEUE => return Ok(None),
            PolicySource::Specified if queue.trim().trim_matches('.') != queue => {
                return Err(refuse(format!("{queue:?} cannot be the name of a queue")));
            }
            PolicySource::Specified => from_root(queue),
            PolicySource::Fixed(queue) => from_root(queue),
            PolicySource::User => below(&user.name),
            PolicySource::PrimaryGroup => below(user.groups.first().ok_or_else(|| {
                refuse(format!(
                    "The placement policy needs a group, and {} has none",
                    Escaped(&user.name)
                ))
            })?),
            PolicySource::ExistingGroup => {
                return Ok(user.groups.iter().map(below).find(is_declared));
            }
        };
        Ok(Some(path).filter(|path| rule.create || is_declared(path)))
    }
}

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<String> {
        let Applicant { user, application, queue } = *self.applicant;
        Some(match name {
            "%user" => as_queue_name(&user.name),
            "%primary_group" => user.groups.first().map(|it| as_queue_name(it)).unwrap_or_default(),
            "%application" => application.to_owned(),
            "%specified" if queue == DEFAULT_QUEUE => String::new(),
            "%specified" => queue.to_owned(),
            "%default" => self.default.clone(),
            _ => return None,
        })
    }

    /// In one pass, so that a user's text is never taken for a variable.
    fn fill_text(&self, text: &str) -> String {
        let mut pieces = text.split('%');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces.map(|piece| format!("%{piece}")) {
            let mut names = ironwool_model::MAPPING_VARIABLES.into_iter();
            let value = names.find_map(|name| Some(self.get(name)? + piece.strip_prefix(name)?));
            filled += &value.unwrap_or(piece);
        }
        filled
    }

    fn fit(&self, matches: &MappingMatch) -> bool {
        let Applicant { user, application, .. } = *self.applicant;
        match matches {
            MappingMatch::All => true,
            MappingMatch::User(name) => self.fill_text(name) == user.name,
            MappingMatch::Group(name) => user.groups.contains(&self.fill_text(name)),
            MappingMatch::Application(name) => self.fill_text(name) == application,
        }
    }
}

/// The fair scheduler's paths may leave out the root.
pub(super) fn from_root(path: &str) -> String {
    if path == "root" || path.starts_with("root.") {
        path.to_owned()
    } else {
        format!("root.{path}")
    }
}

fn as_queue_name(name: &str) -> String {
    name.trim().replace('.', "_dot_")
}
