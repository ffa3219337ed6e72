//! Conversions between the model and protobuf.
//!
//! Most are tables, from which [`message!`] writes both directions. Each row pairs a field of the
//! model with a field of the message, and names the rule in [`presence`] that says what it means
//! for that field to be absent. A field that is missing from a table does not compile.

mod admin_calls;
mod applications;
mod basics;
mod client_calls;
mod constraints;
mod container_calls;
mod containers;
mod explanations;
mod failover_calls;
mod label_calls;
mod launch;
mod long_polls;
mod marking_calls;
mod master_calls;
mod nodes;
mod presence;
mod queues;
mod reservations;
mod resources;
mod scalars;
mod submission;
#[cfg(test)]
mod tests;
mod tokens;
mod tracker_calls;

use std::fmt;

/// A value of the model that travels as a `W`.
pub(crate) trait Wire<W>: Sized {
    fn encode(self) -> W;
    fn decode(wire: W) -> Decoded<Self>;
}

pub(crate) type Decoded<T> = Result<T, InvalidMessage>;

/// A message from a peer that lacks a field, or holds a value that cannot be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidMessage {
    /// The way to the field, innermost first.
    path: Vec<&'static str>,
    problem: String,
}

impl InvalidMessage {
    /// `problem` continues a sentence that starts with the field's name.
    pub(crate) fn new(problem: impl Into<String>) -> Self {
        Self { path: Vec::new(), problem: problem.into() }
    }

    fn within(mut self, field: &'static str) -> Self {
        self.path.push(field);
        self
    }
}

impl fmt::Display for InvalidMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Vec::from_iter(self.path.iter().rev().copied()).join(".");
        match path.as_str() {
            "" => write!(f, "the message {}", self.problem),
            path => write!(f, "the field {path} {}", self.problem),
        }
    }
}

impl std::error::Error for InvalidMessage {}

/// Decodes one field of a message by a rule of [`presence`], and names the field in any error.
macro_rules! take {
    ($wire:ident.$field:ident: $rule:ident) => {
        $crate::convert::presence::$rule::decode($wire.$field)
            .map_err(|error| error.within(stringify!($field)))?
    };
    // Only prost's getters know the defaults that `proto/` declares.
    ($wire:ident.$field:ident: defaulted in $message:ty) => {
        $crate::convert::presence::required::decode(
            $wire.$field.or_else(|| Some(<$message>::default().$field().into())),
        )
        .map_err(|error| error.within(stringify!($field)))?
    };
    ($wire:ident.$field:ident: $rule:ident in $message:ty) => {
        $crate::convert::take!($wire.$field: $rule)
    };
}

/// Encodes one field of a message by a rule of [`presence`].
macro_rules! put {
    ($value:expr => $rule:ident) => {
        $crate::convert::presence::$rule::encode($value)
    };
}

/// Converts between a struct and a message. A row is `field: rule`, or `field as wire_field: rule`.
/// The fields after `also` are written and never read.
macro_rules! message {
    ($model:ty = $message:ty { $($field:ident $(as $renamed:ident)?: $rule:ident),+ $(,)? }
        $(also { $($extra:ident: $value:expr,)+ })?) => {
        $crate::convert::message!(
            @rows $model, $message, [$($field $($renamed)? $field: $rule,)+] [$($($extra: $value,)+)?]
        );
    };
    (@rows $model:ty, $message:ty, [$($field:ident $wire_field:ident $($_same:ident)?: $rule:ident,)+]
        [$($extra:ident: $value:expr,)*]) => {
        impl $crate::convert::Wire<$message> for $model {
            fn encode(self) -> $message {
                type Message = $message;
                Message {
                    $($wire_field: $crate::convert::put!(self.$field => $rule),)+
                    $($extra: $value,)*
                }
            }

            fn decode(wire: $message) -> $crate::convert::Decoded<Self> {
                Ok(Self { $($field: $crate::convert::take!(wire.$wire_field: $rule in $message),)+ })
            }
        }
    };
}

/// Converts between a bare value and a message that has it as its one field.
macro_rules! wrapped {
    ($($model:ty = $message:ty { $field:ident: $rule:ident },)+) => {$(
        impl $crate::convert::Wire<$message> for $model {
            fn encode(self) -> $message {
                type Message = $message;
                Message { $field: $crate::convert::put!(self => $rule) }
            }

            fn decode(wire: $message) -> $crate::convert::Decoded<Self> {
                Ok($crate::convert::take!(wire.$field: $rule in $message))
            }
        }
    )+};
}

/// Converts between a pair, mostly an entry of a map, and a message of two fields.
macro_rules! pairs {
    ($($model:ty = $message:ty { $key:ident: $key_rule:ident, $value:ident: $value_rule:ident },)+) => {$(
        impl $crate::convert::Wire<$message> for $model {
            fn encode(self) -> $message {
                type Message = $message;
                Message {
                    $key: $crate::convert::put!(self.0 => $key_rule),
                    $value: $crate::convert::put!(self.1 => $value_rule),
                }
            }

            fn decode(wire: $message) -> $crate::convert::Decoded<Self> {
                let key = $crate::convert::take!(wire.$key: $key_rule in $message);
                Ok((key, $crate::convert::take!(wire.$value: $value_rule in $message)))
            }
        }
    )+};
}

/// Converts between an enum and the numbers of a protobuf enum. An unknown number is an error.
macro_rules! enumeration {
    ($model:ty = $numbers:ty { $($variant:ident $(as $renamed:ident)?),+ $(,)? }) => {
        $crate::convert::enumeration!(@rows $model, $numbers, $($variant $($renamed)? $variant,)+);
    };
    (@rows $model:ty, $numbers:ty, $($variant:ident $number:ident $($_same:ident)?,)+) => {
        impl $crate::convert::Wire<i32> for $model {
            fn encode(self) -> i32 {
                match self {
                    $(Self::$variant => <$numbers>::$number.into(),)+
                }
            }

            fn decode(number: i32) -> $crate::convert::Decoded<Self> {
                type Numbers = $numbers;
                Ok(match $crate::convert::known::<Numbers>(number)? {
                    $(Numbers::$number => Self::$variant,)+
                })
            }
        }
    };
}

/// Gives requests and replies the `From` and `TryFrom` that the `protocol!` macro asks for.
macro_rules! calls {
    ($($model:ty = $message:ty,)+) => {$(
        impl From<$model> for $message {
            fn from(value: $model) -> Self {
                $crate::convert::Wire::encode(value)
            }
        }

        impl TryFrom<$message> for $model {
            type Error = $crate::InvalidMessage;

            fn try_from(wire: $message) -> Result<Self, Self::Error> {
                $crate::convert::Wire::decode(wire)
            }
        }
    )+};
}

/// [`wrapped!`] and [`calls!`] together.
macro_rules! wrapped_calls {
    ($($model:ty = $message:ty { $field:ident: $rule:ident },)+) => {
        $crate::convert::wrapped! { $($model = $message { $field: $rule },)+ }
        $crate::convert::calls! { $($model = $message,)+ }
    };
}

use {calls, enumeration, message, pairs, put, take, wrapped, wrapped_calls};

/// The variant of a protobuf enum that has this number.
fn known<E: TryFrom<i32>>(number: i32) -> Decoded<E> {
    E::try_from(number).map_err(|_| InvalidMessage::new(format!("has the unknown value {number}")))
}
