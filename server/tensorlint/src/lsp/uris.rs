//! Answering with URIs as the client spelled them. lsp-types parses every URI, which may change it.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::Serialize;
use serde_json::Value;
use tower_lsp::lsp_types::Url;

use super::lock;

/// The client's spelling of each document's URI that parsing changes, by the parsed one.
#[derive(Default)]
pub(super) struct ClientUris(Mutex<HashMap<String, String>>);

impl ClientUris {
    /// Takes note of the URI in the parameters of a `didOpen`.
    pub(super) fn note(&self, params: Option<&Value>) {
        let Some(sent) = params.and_then(|params| params.pointer("/textDocument/uri")?.as_str()) else { return };
        match Url::parse(sent) {
            Ok(parsed) if parsed.as_str() != sent => lock(&self.0).insert(parsed.into(), sent.into()),
            _ => lock(&self.0).remove(sent),
        };
    }

    /// `message` as JSON, with the client's spellings.
    pub(super) fn serialize(&self, message: &impl Serialize) -> serde_json::Result<String> {
        if lock(&self.0).is_empty() {
            return serde_json::to_string(message);
        }
        let mut message = serde_json::to_value(message)?;
        restore(&mut message, &lock(&self.0));
        serde_json::to_string(&message)
    }
}

fn restore(value: &mut Value, spellings: &HashMap<String, String>) {
    let sent = |parsed: String| spellings.get(&parsed).cloned().unwrap_or(parsed);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| restore(item, spellings)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("uri", Value::String(uri)) => *uri = sent(std::mem::take(uri)),
                    ("changes", Value::Object(changes)) => {
                        *changes = std::mem::take(changes).into_iter().map(|(uri, edits)| (sent(uri), edits)).collect();
                    }
                    (_, field) => restore(field, spellings),
                }
            }
        }
        _ => {}
    }
}
