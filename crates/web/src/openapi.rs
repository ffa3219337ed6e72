//! An OpenAPI description of a table's routes, with schemas derived from the types of their bodies.

use std::sync::{Arc, OnceLock};

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use ironwool_model::Rule;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::xml::JSON;
use crate::{Route, Table};

/// What a route does, takes and gives.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct About {
    summary: &'static str,
    query: &'static [(&'static str, &'static str)],
    takes: Option<Document>,
    status: u16,
    gives: Option<Document>,
    streams: Option<&'static str>,
}

impl About {
    /// A route that takes no body, and answers 200 without one.
    pub fn new(summary: &'static str) -> Self {
        Self { summary, query: &[], takes: None, status: 200, gives: None, streams: None }
    }

    /// Its parameters, each with its meaning.
    pub fn query(self, query: &'static [(&'static str, &'static str)]) -> Self {
        Self { query, ..self }
    }

    /// The body of its request.
    pub fn takes(self, document: Document) -> Self {
        Self { takes: Some(document), ..self }
    }

    /// The body of its reply.
    pub fn gives(self, document: Document) -> Self {
        Self { gives: Some(document), ..self }
    }

    /// The media type of a reply that is no document.
    pub fn gives_plain(self, media_type: &'static str) -> Self {
        Self { streams: Some(media_type), ..self }
    }

    /// Its usual status.
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }
}

/// A body: a type, and what is around it.
#[derive(Clone, Copy, Debug)]
pub struct Document {
    schema: fn(&mut SchemaGenerator) -> Schema,
    /// The key that holds the value below the root, and whether it holds a list of them.
    key: Option<(&'static str, bool)>,
    /// The root in XML, and whether JSON names it too.
    root: Option<(&'static str, bool)>,
}

impl Document {
    /// `T`, in JSON alone.
    pub fn json<T: JsonSchema>() -> Self {
        Self { schema: SchemaGenerator::subschema_for::<T>, key: None, root: None }
    }

    /// `T`, which has this root in XML alone.
    pub fn bare<T: JsonSchema>(root: &'static str) -> Self {
        Self { root: Some((root, false)), ..Self::json::<T>() }
    }

    /// `{"key": T}`, which has this root in XML alone.
    pub fn field<T: JsonSchema>(root: &'static str, key: &'static str) -> Self {
        Self { key: Some((key, false)), ..Self::bare::<T>(root) }
    }

    /// `{"root": T}`.
    pub fn rooted<T: JsonSchema>(root: &'static str) -> Self {
        Self { root: Some((root, true)), ..Self::json::<T>() }
    }

    /// `{"root": {"key": T}}`.
    pub fn nested<T: JsonSchema>(root: &'static str, key: &'static str) -> Self {
        Self { key: Some((key, false)), ..Self::rooted::<T>(root) }
    }

    /// `{"root": {"item": [T]}}`.
    pub fn listed<T: JsonSchema>(root: &'static str, item: &'static str) -> Self {
        Self { key: Some((item, true)), ..Self::rooted::<T>(root) }
    }

    fn content(self, generator: &mut SchemaGenerator) -> Value {
        let holding = |key: &str, schema: &Value| json!({"type": "object", "properties": {key: schema}, "required": [key]});
        let value = (self.schema)(generator).to_value();
        let inner = match self.key {
            None => value,
            Some((key, false)) => holding(key, &value),
            Some((key, true)) => {
                json!({"type": "object", "properties": {key: {"type": "array", "items": value}}})
            }
        };
        let Some((root, is_in_json)) = self.root else {
            return json!({"application/json": {"schema": inner}});
        };
        json!({
            "application/xml": {"schema": {"allOf": [&inner], "xml": {"name": root}}},
            "application/json": {"schema": if is_in_json { holding(root, &inner) } else { inner }},
        })
    }
}

/// Why a request was refused.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes what a WebError is answered with")]
struct RemoteException {
    exception: String,
    message: String,
    java_class_name: String,
}

impl Table {
    /// Adds `/ironwool/v1/openapi.json`, which describes the routes so far that are for programs.
    /// It is written when it is first asked for.
    pub fn with_openapi(self, title: &'static str) -> Self {
        let shared = Arc::new((self.routes().to_vec(), OnceLock::new()));
        let serve = move || async move {
            let (routes, written) = &*shared;
            let text = written.get_or_init(|| Bytes::from(describe(title, routes).to_string()));
            ([(CONTENT_TYPE, JSON)], text.clone())
        };
        self.get("/ironwool/v1/openapi.json", Rule::Read, serve)
    }
}

fn describe(title: &str, routes: &[Route]) -> Value {
    let settings = SchemaSettings::draft2020_12;
    let named = settings().with(|it| it.definitions_path = "/components/schemas".into());
    let mut replies = named.for_serialize().into_generator();
    // One type may be read and written differently, so only replies' schemas have names.
    let mut requests = settings().with(|it| it.inline_subschemas = true).into_generator();
    let mut paths = json!({});
    for route in routes {
        let is_for_programs = route.about.is_some()
            || ["/ws/", "/ironwool/v1/"].iter().any(|prefix| route.path.starts_with(prefix));
        if let Some(method) = route.method.as_ref().filter(|_| is_for_programs) {
            paths[route.path.replace("{*", "{")][method.as_str().to_lowercase()] =
                operation(route, &mut requests, &mut replies);
        }
    }
    let refusal = Document::rooted::<RemoteException>("RemoteException").content(&mut replies);
    json!({
        "openapi": "3.1.0",
        "info": {"title": title, "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {
            "responses": {"Refusal": {"description": "Refused", "content": refusal}},
            "schemas": replies.take_definitions(true),
        },
    })
}

fn operation(
    route: &Route,
    requests: &mut SchemaGenerator,
    replies: &mut SchemaGenerator,
) -> Value {
    let about = route.about.unwrap_or(About::new(""));
    let in_path =
        route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_path = in_path.map(|name| {
        let name = name.trim_start_matches('*');
        json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})
    });
    let in_query = about.query.iter().map(|(name, meaning)| {
        json!({"name": name, "in": "query", "description": meaning, "schema": {"type": "string"}})
    });
    let plain = about.streams.map(|media_type| json!({ media_type: {} }));
    let mut reply = Map::from_iter([("description".to_owned(), json!("The usual answer"))]);
    let content = about.gives.map(|document| document.content(replies)).or(plain);
    reply.extend(content.map(|content| ("content".to_owned(), content)));
    let mut operation = json!({
        "summary": about.summary,
        "x-access": format!("{:?}", route.rule),
        "parameters": Vec::from_iter(in_path.chain(in_query)),
        "responses": {
            about.status.to_string(): reply,
            "default": {"$ref": "#/components/responses/Refusal"},
        },
    });
    if let Some(document) = about.takes {
        operation["requestBody"] = json!({"required": true, "content": document.content(requests)});
    }
    operation
}
