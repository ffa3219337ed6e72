//! Times as the texts that clients send and are shown.

use ironwool_model::{Refusal, RefusalKind, Timestamp};

/// In the one spelling that Apache's clients parse.
pub(crate) fn iso_8601(time: Timestamp) -> String {
    let time = jiff::Timestamp::from_millisecond(time.0).unwrap_or(jiff::Timestamp::MAX);
    time.strftime("%Y-%m-%dT%H:%M:%S%.3f+0000").to_string()
}

pub(crate) fn parse_expiry(text: &str) -> Result<Timestamp, Refusal> {
    let time = text.parse::<jiff::Timestamp>().map_err(|_| {
        let malformed = format!("The expiry {text:?} is not like 2030-01-31T18:00:00.000+0100");
        RefusalKind::Other("java.time.format.DateTimeParseException".to_owned()).because(malformed)
    })?;
    Ok(Timestamp(time.as_millisecond()))
}
