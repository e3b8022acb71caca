//! A small editor: it keeps its own copy of the text, and waits for messages rather than for time to pass.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Only a hang takes this long.
const HANG: Duration = Duration::from_secs(120);

pub const URI: &str = "untitled:m.onnxtxt";

pub struct Client {
    pub child: Child,
    messages: Receiver<Value>,
    /// Received, and not yet asked for.
    pub unread: VecDeque<Value>,
    last_id: i64,
    pub capabilities: Value,
    /// The answer to `workspace/configuration`.
    pub configuration: Value,
    pub uri: String,
    pub text: String,
    pub version: i64,
}

impl Client {
    /// Starts a server, and sends it nothing.
    pub fn spawn() -> Client {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tensorlint"));
        command.args(["server", "--stdio"]).env("TENSORLINT_PANIC", "1");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (mut stdout, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut header = String::new();
            while stdout.read_line(&mut header).unwrap() > 0 {
                let mut body = vec![0; header.strip_prefix("Content-Length: ").unwrap().trim().parse().unwrap()];
                if stdout.read_line(&mut header).and_then(|_| stdout.read_exact(&mut body)).is_ok() {
                    let _ = sender.send(serde_json::from_slice(&body).unwrap());
                }
                header.clear();
            }
        });
        let (unread, capabilities, configuration, text) = Default::default();
        Client { child, messages, unread, last_id: 0, capabilities, configuration, uri: URI.into(), text, version: 0 }
    }

    /// Starts a server, and initializes it with these parameters.
    pub fn start(params: Value) -> Client {
        let mut client = Client::spawn();
        client.capabilities = client.result("initialize", params)["capabilities"].take();
        client.notify("initialized", json!({}));
        client
    }

    pub fn able(capabilities: Value) -> Client {
        Client::start(json!({"capabilities": capabilities}))
    }

    /// A client with no capabilities that has `text` open.
    pub fn with(text: &str) -> Client {
        Client::able(json!({})).opened(text)
    }

    pub fn opened(mut self, text: &str) -> Client {
        self.open(URI, "onnx", text);
        self
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn frame(&mut self, body: &[u8]) {
        self.write(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.frame(message.to_string().as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Sends a request, and gives its id.
    pub fn ask(&mut self, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// The first message that `is_wanted` accepts. The server's requests are answered on the way.
    pub fn wait(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(at) = self.unread.iter().position(&is_wanted) {
            return self.unread.remove(at).unwrap();
        }
        loop {
            let message =
                self.messages.recv_timeout(HANG).unwrap_or_else(|why| panic!("{why}; unread: {:?}", self.unread));
            if let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) {
                let result = match method {
                    "workspace/configuration" => json!([self.configuration]),
                    "workspace/applyEdit" => json!({"applied": true}),
                    _ => Value::Null,
                };
                self.send(json!({"id": id, "result": result}));
            }
            if is_wanted(&message) {
                return message;
            }
            self.unread.push_back(message);
        }
    }

    /// The parameters of the server's next request or notification of this method.
    pub fn expect(&mut self, method: &str) -> Value {
        self.wait(|message| message["method"] == method)["params"].take()
    }

    pub fn response(&mut self, id: impl Into<Value>) -> Value {
        let id = id.into();
        self.wait(|message| message.get("id") == Some(&id) && message.get("method").is_none())
    }

    pub fn result(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let mut response = self.response(id);
        assert!(response.get("error").is_none(), "{response}");
        response["result"].take()
    }

    pub fn error(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        self.response(id).get("error").expect("an error").clone()
    }

    pub fn open(&mut self, uri: &str, language: &str, text: &str) {
        (self.uri, self.text, self.version) = (uri.into(), text.into(), self.version + 1);
        let document = json!({"uri": uri, "languageId": language, "version": self.version, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Changes our text, and gives that as a content change.
    pub fn splice(&mut self, range: Range<usize>, text: &str) -> Value {
        let change = json!({"range": self.range(range.clone()), "text": text});
        self.text.replace_range(range, text);
        change
    }

    pub fn changed(&mut self, changes: Vec<Value>) {
        self.version += 1;
        let document = json!({"uri": self.uri, "version": self.version});
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    }

    /// Edits the first `old` to be `new`.
    pub fn replace(&mut self, old: &str, new: &str) {
        let start = self.text.find(old).unwrap();
        let change = self.splice(start..start + old.len(), new);
        self.changed(vec![change]);
    }

    /// The next diagnostics pushed for the current version.
    pub fn diagnostics(&mut self) -> Vec<Value> {
        let (uri, version) = (self.uri.clone(), self.version);
        let is_wanted = |it: &Value| it["params"]["uri"] == uri && it["params"]["version"] == version;
        list(&self.wait(is_wanted)["params"]["diagnostics"])
    }

    /// The codes of the next errors and warnings.
    pub fn faults(&mut self) -> Vec<String> {
        let faults = self.diagnostics().into_iter().filter(|found| found["severity"].as_i64() <= Some(2));
        column(&faults.collect(), "code")
    }

    fn width(&self, character: char) -> usize {
        match self.capabilities["positionEncoding"].as_str() {
            Some("utf-8") => character.len_utf8(),
            Some("utf-32") => 1,
            _ => character.len_utf16(),
        }
    }

    fn line_starts(&self) -> Vec<usize> {
        let bytes = self.text.as_bytes();
        let ends_line = |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
        [0].into_iter().chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect()
    }

    pub fn position(&self, offset: usize) -> Value {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset) - 1;
        let character: usize = self.text[starts[line]..offset].chars().map(|it| self.width(it)).sum();
        json!({"line": line, "character": character})
    }

    pub fn range(&self, range: Range<usize>) -> Value {
        json!({"start": self.position(range.start), "end": self.position(range.end)})
    }

    /// The offset of a position, which must be exact.
    pub fn offset(&self, position: &Value) -> usize {
        let mut offset = self.line_starts()[position["line"].as_u64().unwrap() as usize];
        let mut left = position["character"].as_u64().unwrap() as usize;
        while left > 0 {
            let character = self.text[offset..].chars().next().filter(|it| !"\r\n".contains(*it)).expect("in its line");
            (offset, left) = (offset + character.len_utf8(), left - self.width(character));
        }
        offset
    }

    pub fn offsets(&self, range: &Value) -> Range<usize> {
        self.offset(&range["start"])..self.offset(&range["end"])
    }

    /// The text in a range.
    pub fn slice(&self, range: &Value) -> &str {
        &self.text[self.offsets(range)]
    }

    /// The position of the `|` in `cursor`, which is otherwise a piece of the text.
    pub fn cursor(&self, cursor: &str) -> Value {
        self.position(self.text.find(&cursor.replace('|', "")).expect(cursor) + cursor.find('|').unwrap())
    }

    pub fn document(&self) -> Value {
        json!({"textDocument": {"uri": self.uri}})
    }

    /// Parameters for the document, with `more`.
    pub fn params(&self, mut more: Value) -> Value {
        more["textDocument"] = json!({"uri": self.uri});
        more
    }

    /// Makes a `textDocument/` request.
    pub fn about(&mut self, method: &str, more: Value) -> Value {
        self.result(&format!("textDocument/{method}"), self.params(more))
    }

    pub fn at(&mut self, method: &str, cursor: &str) -> Value {
        self.about(method, json!({"position": self.cursor(cursor), "context": {"includeDeclaration": true, "triggerKind": 1, "isRetrigger": false}}))
    }

    pub fn hover(&mut self, cursor: &str) -> String {
        self.at("hover", cursor)["contents"]["value"].as_str().unwrap_or_default().into()
    }

    pub fn hints(&mut self) -> Vec<Value> {
        list(&self.about("inlayHint", json!({"range": self.range(0..self.text.len())})))
    }

    pub fn actions(&mut self, cursor: &str) -> Vec<Value> {
        let range = json!({"start": self.cursor(cursor), "end": self.cursor(cursor)});
        list(&self.about("codeAction", json!({"range": range, "context": {"diagnostics": []}})))
    }

    /// The action whose title starts with `title`.
    pub fn action(&mut self, cursor: &str, title: &str) -> Value {
        let actions = self.actions(cursor);
        let found = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(title));
        found.unwrap_or_else(|| panic!("no {title:?} in {:?}", column(&actions.clone().into(), "title"))).clone()
    }

    /// Applies a workspace edit or a list of text edits, and tells the server.
    pub fn apply(&mut self, edit: &Value) {
        let edits = [edit, &edit["changes"][&self.uri], &edit["documentChanges"][0]["edits"]];
        let edits = list(edits.into_iter().find(|edits| edits.is_array()).expect("edits"));
        let changes =
            edits.iter().rev().map(|it| self.splice(self.offsets(&it["range"]), it["newText"].as_str().unwrap()));
        let changes = changes.collect();
        self.changed(changes);
    }

    pub fn act(&mut self, cursor: &str, title: &str) {
        let action = self.action(cursor, title);
        if action["edit"].is_null() {
            self.result("workspace/executeCommand", action["command"].clone());
            let request = self.expect("workspace/applyEdit");
            self.apply(&request["edit"]);
        } else {
            self.apply(&action["edit"]);
        }
    }

    /// The status with which the server ends by itself.
    pub fn exit_status(&mut self) -> Option<i32> {
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < HANG, "the server is still running");
            std::thread::sleep(Duration::from_millis(10));
        }
        self.child.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn list(value: &Value) -> Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}")).clone()
}

/// The string under `key` in each item of a list.
pub fn column(items: &Value, key: &str) -> Vec<String> {
    list(items).iter().map(|item| item[key].as_str().unwrap().into()).collect()
}

pub fn file_uri(path: &std::path::Path) -> String {
    tower_lsp::lsp_types::Url::from_file_path(path).unwrap().into()
}

#[track_caller]
pub fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "no {piece:?} in:\n{text}");
    }
}
