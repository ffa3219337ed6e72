//! Enums whose variants have the upper-case names that YARN's users know.

/// A word that names no variant of the enum that it was parsed as.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{word:?} is not one of {}", choices.join(", "))]
pub struct UnknownName {
    pub(crate) word: String,
    pub(crate) choices: &'static [&'static str],
}

/// Declares an enum with `ALL`, `name`, `Display`, and a `FromStr` that ignores letter case.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name that Apache YARN prints.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownName;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                let named = Self::ALL.iter().find(|variant| variant.name().eq_ignore_ascii_case(word));
                named.copied().ok_or_else(|| $crate::UnknownName { word: word.to_owned(), choices: &[$($text),+] })
            }
        }
    };
}

pub(crate) use named_enum;
