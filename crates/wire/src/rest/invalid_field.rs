//! Why a body that is well formed is refused.

/// A field of a body whose value cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Bad {field}: {problem}")]
pub struct InvalidField {
    field: String,
    problem: String,
}

pub(super) fn invalid<E: ToString>(field: impl ToString) -> impl FnOnce(E) -> InvalidField {
    move |problem| InvalidField { field: field.to_string(), problem: problem.to_string() }
}
