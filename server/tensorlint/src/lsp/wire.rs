//! Framing: reading messages from clients that may get them wrong, and writing whole messages from any thread.

use std::io::{BufRead, Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, InitializeParams, TextDocumentIdentifier,
};

use super::log;
use super::uris::ClientUris;

/// The longest message: the longest text, with room for its escapes.
const MOST_BODY_BYTES: u64 = 2 << 30;
/// How much of a line is searched for a header at once.
const MOST_HEADER_BYTES: u64 = 1 << 20;

/// One message from the client.
pub(super) enum Incoming {
    /// A request or a notification.
    Request(Request),
    Response(Response),
    /// To be answered with this error.
    Malformed(Id, Error),
}

/// Gives each message to `take`, until the input ends or `take` says false.
pub(super) fn read_all(input: &mut impl BufRead, mut take: impl FnMut(Incoming) -> bool) {
    while let Some(frame) = read_frame(input) {
        // Without a length, there is no telling where the next message starts.
        let is_lost = frame.is_err();
        if !take(frame.map_or_else(|reason| unparsed(reason.into()), decode)) || is_lost {
            break;
        }
    }
}

fn read_frame(input: &mut impl BufRead) -> Option<Result<Vec<u8>, &'static str>> {
    let (mut length, mut has_headers) = (None, false);
    loop {
        let mut line = Vec::new();
        input.take(MOST_HEADER_BYTES).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if line.trim().is_empty() && has_headers {
            break;
        }
        has_headers |= !line.trim().is_empty();
        if let Some(value) = line.strip_prefix("content-length:") {
            length = value.trim().parse::<u64>().ok();
        }
    }
    Some(match length {
        None => Err("a message has no valid Content-Length"),
        Some(length) if length > MOST_BODY_BYTES => Err("a message is longer than 2 GiB, the limit"),
        Some(length) => {
            let mut body = Vec::with_capacity(length.min(MOST_HEADER_BYTES) as usize);
            input.take(length).read_to_end(&mut body).ok().filter(|&count| count as u64 == length)?;
            Ok(body)
        }
    })
}

fn unparsed(reason: String) -> Incoming {
    Incoming::Malformed(Id::Null, Error { message: reason.into(), ..Error::parse_error() })
}

fn decode(body: Vec<u8>) -> Incoming {
    // Dropping an edit for one bad character would leave our text different from the editor's for good.
    let lenient = |_| serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(&body)));
    let mut message: Value = match serde_json::from_slice(&body).or_else(lenient) {
        Ok(message) => message,
        Err(error) => return unparsed(format!("a message is not JSON: {error}")),
    };
    drop(body);
    let id = message.get("id").and_then(|id| Id::deserialize(id).ok());
    let Some(method) = message.get("method").and_then(Value::as_str).map(str::to_owned) else {
        let invalid = |_| Incoming::Malformed(id.unwrap_or(Id::Null), Error::invalid_request());
        return serde_json::from_value(message).map_or_else(invalid, Incoming::Response);
    };
    if id.is_none() && message.get("id").is_some() {
        return Incoming::Malformed(Id::Null, Error::invalid_request());
    }
    let params = mend(&method, message.get_mut("params").map(Value::take).unwrap_or_default());
    if let Some(error) = id.is_none().then(|| check_notification(&method, &params)).flatten() {
        log(format_args!("ignoring `{method}`: {error}"));
    }
    let mut request = Request::build(method);
    if let Some(id) = id {
        request = request.id(id);
    }
    Incoming::Request(if params.is_null() { request } else { request.params(params) }.finish())
}

/// Turns parameters that clients really send into those that tower-lsp takes. Null stands for none.
fn mend(method: &str, mut params: Value) -> Value {
    match method {
        "shutdown" | "exit" => return Value::Null,
        "initialized" => return json!({}),
        "workspace/didChangeConfiguration" if params.get("settings").is_none() => return json!({"settings": null}),
        "initialize" => {
            // lsp-types 0.94 looks for this capability under the wrong name.
            if let Some(Value::Object(workspace)) = params.pointer_mut("/capabilities/workspace")
                && let Some(diagnostics) = workspace.remove("diagnostics")
            {
                workspace.insert("diagnostic".into(), diagnostics);
            }
            drop_unknown_values(&mut params);
        }
        _ => {}
    }
    params
}

/// A newer client may list values that our version of the protocol lacks, and the specification says to ignore those.
fn drop_unknown_values(params: &mut Value) {
    const MOST_DROPPED: usize = 256;
    for _ in 0..MOST_DROPPED {
        let Err(error) = serde_path_to_error::deserialize::<_, InitializeParams>(&*params) else { return };
        let steps: Vec<String> = error.path().iter().map(|step| step.to_string().replace(['[', ']'], "")).collect();
        let is_optional = matches!(&steps[..], [first, _, ..] if first == "capabilities") || steps == ["trace"];
        let Some((last, parents)) = steps.split_last().filter(|_| is_optional) else { return };
        let pointer: String = parents.iter().map(|step| format!("/{step}")).collect();
        match (params.pointer_mut(&pointer), last.parse::<usize>()) {
            (Some(Value::Array(values)), Ok(index)) if index < values.len() => _ = values.remove(index),
            (Some(Value::Object(fields)), _) => _ = fields.remove(last),
            _ => return,
        }
    }
}

/// Why tower-lsp will drop a notification about a document, which it does without a word.
fn check_notification(method: &str, params: &Value) -> Option<serde_json::Error> {
    match method {
        "textDocument/didOpen" => TextDocumentIdentifier::deserialize(&params["textDocument"]).err(),
        "textDocument/didChange" => DidChangeTextDocumentParams::deserialize(params).err(),
        "textDocument/didClose" => DidCloseTextDocumentParams::deserialize(params).err(),
        _ => None,
    }
}

/// Replaces each escaped half of a surrogate pair that stands alone with U+FFFD, which is as wide in UTF-16.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (taken, is_lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        mended.push_str(if is_lone { "\\ufffd" } else { &rest[..taken] });
        rest = &rest[taken..];
    }
    mended + rest
}

/// Standard output.
#[derive(Default)]
pub(super) struct Output {
    pub(super) uris: ClientUris,
}

impl Output {
    /// Writes one message. A client that has stopped reading has left, so a failure ends the process.
    pub(super) fn send(&self, message: &impl Serialize) {
        let body = match self.uris.serialize(message) {
            Ok(body) => body,
            Err(error) => return log(format_args!("cannot write a message: {error}")),
        };
        // Standard output is flushed at its last line break. A final one, which JSON allows, makes that a single write.
        let frame = format!("Content-Length: {}\r\n\r\n{body}\n", body.len() + 1);
        let mut stdout = std::io::stdout().lock();
        if stdout.write_all(frame.as_bytes()).and_then(|()| stdout.flush()).is_err() {
            std::process::exit(1);
        }
    }

    /// Writes a notification.
    pub(super) fn notify(&self, method: &'static str, params: impl Serialize) {
        #[derive(Serialize)]
        struct Notification<P> {
            jsonrpc: &'static str,
            method: &'static str,
            params: P,
        }
        self.send(&Notification { jsonrpc: "2.0", method, params });
    }
}
