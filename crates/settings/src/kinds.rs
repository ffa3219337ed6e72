//! The types that keys have: how each is read, checked and described.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::Acl;

pub(crate) const MILLISECONDS: Duration = Duration::from_millis(1);
pub(crate) const SECONDS: Duration = Duration::from_secs(1);

/// Sites write the largest `long` for "never". A century means the same, and a clock can add it.
const LONGEST_TIME: Duration = Duration::from_hours(100 * 365 * 24);

/// The type of a key.
pub(crate) trait Kind: Sync {
    type Output;

    /// Whether a value of nothing but spaces says something. If not, the default applies.
    const BLANK_IS_A_VALUE: bool = false;

    fn parse(&self, value: &Value) -> Result<Self::Output, Error>;

    /// Completes "the value is …".
    fn describe(&self) -> String;

    /// The plainest spelling of a value that `parse` accepts.
    fn spell(&self, value: &Value) -> String {
        value.trimmed().to_owned()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Flag;

impl Kind for Flag {
    type Output = bool;

    fn parse(&self, value: &Value) -> Result<bool, Error> {
        value.boolean()
    }

    fn describe(&self) -> String {
        "true or false".into()
    }

    fn spell(&self, value: &Value) -> String {
        value.trimmed().to_ascii_lowercase()
    }
}

/// A whole number with a lower bound.
#[derive(Clone, Copy)]
pub(crate) struct AtLeast<T>(pub(crate) T);

impl<T: TryFrom<i64> + PartialOrd + Display + Sync> Kind for AtLeast<T> {
    type Output = T;

    fn parse(&self, value: &Value) -> Result<T, Error> {
        let number = value.integer()?;
        match T::try_from(number) {
            Ok(number) if number >= self.0 => Ok(number),
            Err(_) if number > 0 => Err(value.error(format!("{number} is too large"))),
            _ => Err(value.is_not(&self.describe())),
        }
    }

    fn describe(&self) -> String {
        format!("a whole number from {}", self.0)
    }

    fn spell(&self, value: &Value) -> String {
        spell_number(value)
    }
}

/// A number between two bounds, both allowed.
#[derive(Clone, Copy)]
pub(crate) struct Between(pub(crate) f64, pub(crate) f64);

impl Kind for Between {
    type Output = f64;

    fn parse(&self, value: &Value) -> Result<f64, Error> {
        let number = value.float().ok().filter(|number| (self.0..=self.1).contains(number));
        number.ok_or_else(|| value.is_not(&self.describe()))
    }

    fn describe(&self) -> String {
        match self.1.is_finite() {
            true => format!("a number from {} to {}", self.0, self.1),
            false => format!("a number from {}", self.0),
        }
    }

    fn spell(&self, value: &Value) -> String {
        spell_number(value)
    }
}

/// Another kind, or the `-1` by which Hadoop's keys say "not given".
#[derive(Clone, Copy)]
pub(crate) struct OrMinusOne<K>(pub(crate) K);

impl<K: Kind> Kind for OrMinusOne<K> {
    type Output = Option<K::Output>;

    fn parse(&self, value: &Value) -> Result<Self::Output, Error> {
        if value.float() == Ok(-1.0) { Ok(None) } else { self.0.parse(value).map(Some) }
    }

    fn describe(&self) -> String {
        format!("{}, or -1", self.0.describe())
    }

    fn spell(&self, value: &Value) -> String {
        self.0.spell(value)
    }
}

/// A time in the given unit, which may be zero.
#[derive(Clone, Copy)]
pub(crate) struct Delay(pub(crate) Duration);

impl Kind for Delay {
    type Output = Duration;

    fn parse(&self, value: &Value) -> Result<Duration, Error> {
        let time = value.duration(self.0)?.ok_or_else(|| value.is_not("zero or more"))?;
        Ok(time.min(LONGEST_TIME))
    }

    fn describe(&self) -> String {
        if self.0 == SECONDS { "seconds" } else { "milliseconds" }.into()
    }

    fn spell(&self, value: &Value) -> String {
        spell_number(value)
    }
}

/// A time in the given unit, which a timer can repeat.
#[derive(Clone, Copy)]
pub(crate) struct Period(pub(crate) Duration);

impl Kind for Period {
    type Output = Duration;

    fn parse(&self, value: &Value) -> Result<Duration, Error> {
        let time = value.duration(self.0)?.filter(|time| *time >= MILLISECONDS);
        Ok(time.ok_or_else(|| value.is_not("a millisecond or more"))?.min(LONGEST_TIME))
    }

    fn describe(&self) -> String {
        format!("{}, above 0", Delay(self.0).describe())
    }

    fn spell(&self, value: &Value) -> String {
        spell_number(value)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Size;

impl Kind for Size {
    type Output = u64;

    fn parse(&self, value: &Value) -> Result<u64, Error> {
        value.size_bytes()
    }

    fn describe(&self) -> String {
        "bytes, or with k, m, g or t".into()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Text;

impl Kind for Text {
    type Output = String;

    fn parse(&self, value: &Value) -> Result<String, Error> {
        Ok(value.trimmed().to_owned())
    }

    fn describe(&self) -> String {
        "text".into()
    }
}

/// Text with a grammar of its own, which the code that uses it reads.
#[derive(Clone, Copy)]
pub(crate) struct Written(pub(crate) &'static str);

impl Kind for Written {
    type Output = Value;
    const BLANK_IS_A_VALUE: bool = true;

    fn parse(&self, value: &Value) -> Result<Value, Error> {
        Ok(value.clone())
    }

    fn describe(&self) -> String {
        self.0.into()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct List;

impl Kind for List {
    type Output = Vec<String>;
    const BLANK_IS_A_VALUE: bool = true;

    fn parse(&self, value: &Value) -> Result<Vec<String>, Error> {
        Ok(value.list().map(str::to_owned).collect())
    }

    fn describe(&self) -> String {
        "a list".into()
    }

    fn spell(&self, value: &Value) -> String {
        Vec::from_iter(value.list()).join(",")
    }
}

/// One local folder or more, made absolute.
#[derive(Clone, Copy)]
pub(crate) struct Folders;

impl Kind for Folders {
    type Output = Vec<PathBuf>;

    fn parse(&self, value: &Value) -> Result<Vec<PathBuf>, Error> {
        let mut folders = Vec::new();
        for item in value.list() {
            let refusal = |expected| Err(value.with_text(item).is_not(expected));
            let path = item.strip_prefix("file://").filter(|path| path.starts_with('/'));
            let path = path.or_else(|| item.strip_prefix("file:")).unwrap_or(item);
            if path.contains("${") {
                return refusal("a folder: it refers to a key or variable that is not set");
            }
            match std::path::absolute(path) {
                Ok(folder) if folders.contains(&folder) => {}
                Ok(folder) if !path.contains("://") => folders.push(folder),
                _ => return refusal("a local folder"),
            }
        }
        if folders.is_empty() { Err(value.is_not(&self.describe())) } else { Ok(folders) }
    }

    fn describe(&self) -> String {
        "a list of folders".into()
    }

    fn spell(&self, value: &Value) -> String {
        List.spell(value)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct FileMode;

impl Kind for FileMode {
    type Output = u32;

    fn parse(&self, value: &Value) -> Result<u32, Error> {
        let mode = u32::from_str_radix(value.trimmed(), 8).ok().filter(|mode| *mode <= 0o7777);
        mode.ok_or_else(|| value.is_not(&self.describe()))
    }

    fn describe(&self) -> String {
        "an octal mode".into()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct AccessList;

impl Kind for AccessList {
    type Output = Acl;
    const BLANK_IS_A_VALUE: bool = true;

    fn parse(&self, value: &Value) -> Result<Acl, Error> {
        Ok(Acl::parse(value.text()))
    }

    fn describe(&self) -> String {
        "an ACL".into()
    }

    fn spell(&self, value: &Value) -> String {
        if Acl::parse(value.text()) == Acl::everyone() { "*" } else { value.text() }.to_owned()
    }
}

/// One of a few words, in any letter case.
#[derive(Clone, Copy)]
pub(crate) struct OneOf<T: 'static>(pub(crate) &'static [(&'static str, T)]);

impl<T> OneOf<T> {
    fn find(&self, value: &Value) -> Option<&(&str, T)> {
        self.0.iter().find(|(word, _)| word.eq_ignore_ascii_case(value.trimmed()))
    }
}

impl<T: Copy + Sync> Kind for OneOf<T> {
    type Output = T;

    fn parse(&self, value: &Value) -> Result<T, Error> {
        self.find(value).map(|(_, choice)| *choice).ok_or_else(|| value.is_not(&self.describe()))
    }

    fn describe(&self) -> String {
        Vec::from_iter(self.0.iter().map(|(word, _)| *word)).join(" or ")
    }

    fn spell(&self, value: &Value) -> String {
        self.find(value).map_or(value.trimmed(), |(word, _)| word).to_owned()
    }
}

/// Decimal, without Java's `f`.
pub(crate) fn spell_number(value: &Value) -> String {
    match (value.integer(), value.trimmed()) {
        (Ok(number), _) => number.to_string(),
        (Err(_), text) => text.trim_end_matches(['f', 'F']).to_owned(),
    }
}
