//! The daemon's settings, in the two shapes of Hadoop's `/conf`.

use ironwool_settings::ShownKey;
use ironwool_web::html::Text;
use serde_json::{Value, json};

pub(crate) fn json(keys: &[ShownKey], is_single: bool) -> Value {
    let mut properties = keys
        .iter()
        .map(|shown| json!({ "key": shown.key, "value": shown.value, "resource": shown.source }));
    match is_single {
        true => json!({ "property": properties.next() }),
        false => json!({ "properties": Vec::from_iter(properties) }),
    }
}

pub(crate) fn xml(keys: &[ShownKey], is_single: bool) -> String {
    let properties = String::from_iter(keys.iter().map(|ShownKey { key, value, source }| {
        let (key, value, source) = (Text(key), Text(value), Text(source));
        format!(
            "<property><name>{key}</name><value>{value}</value><source>{source}</source></property>\n"
        )
    }));
    let head = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
    match is_single {
        true => format!("{head}\n{properties}"),
        false => format!("{head}\n<configuration>\n{properties}</configuration>\n"),
    }
}
