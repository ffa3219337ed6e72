//! The tag by which an application asks to have all its containers or none.

use std::fmt;
use std::num::NonZeroU32;

const TAG: &str = "ironwool.gang";

/// An application's wish that its first containers be granted together. It displays as its tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gang {
    /// How many, not counting the master. With `None`, all that are asked for at the time.
    pub size: Option<NonZeroU32>,
}

/// Why an application's tags describe no gang.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidGang {
    /// What follows the tag's `=` is no size.
    #[error("The tag {0:?} must be {TAG} or {TAG}=N, where N is from 1 to {max}", max = Gang::MAX_SIZE)]
    Size(String),
    /// There are several such tags.
    #[error("There is more than one {TAG} tag")]
    Repeated,
}

impl Gang {
    /// The most containers that a gang can have. They are all granted in one step.
    pub const MAX_SIZE: u32 = 10_000;

    /// The gang that these tags ask for, if any. Letter case does not count.
    pub fn of_tags<'a>(
        tags: impl IntoIterator<Item = &'a String>,
    ) -> Result<Option<Self>, InvalidGang> {
        let mut found = None;
        for tag in tags {
            let (name, size) = tag.split_once('=').map_or((&**tag, None), |(a, b)| (a, Some(b)));
            if !name.eq_ignore_ascii_case(TAG) {
                continue;
            }
            let parse = |size: &str| {
                let size = size.parse().ok().filter(|n: &NonZeroU32| n.get() <= Self::MAX_SIZE);
                size.ok_or_else(|| InvalidGang::Size(tag.clone()))
            };
            if found.replace(Self { size: size.map(parse).transpose()? }).is_some() {
                return Err(InvalidGang::Repeated);
            }
        }
        Ok(found)
    }
}

impl fmt::Display for Gang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TAG)?;
        self.size.iter().try_for_each(|size| write!(f, "={size}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gang(tags: &str) -> Result<Option<String>, InvalidGang> {
        let tags = Vec::from_iter(tags.split(',').map(str::to_owned));
        Ok(Gang::of_tags(&tags)?.map(|gang| gang.to_string()))
    }

    #[test]
    fn one_tag_names_a_gang_with_or_without_a_size() {
        assert_eq!(gang("gang,ironwool.gangway"), Ok(None));
        assert_eq!(gang("etl,Ironwool.Gang"), Ok(Some("ironwool.gang".into())));
        assert_eq!(gang("ironwool.gang=12"), Ok(Some("ironwool.gang=12".into())));
        assert_eq!(gang("ironwool.gang,ironwool.gang=2"), Err(InvalidGang::Repeated));
        for size in ["", "0", "-1", "many", "10001"] {
            let tag = format!("ironwool.gang={size}");
            assert_eq!(gang(&tag), Err(InvalidGang::Size(tag)));
        }
    }
}
