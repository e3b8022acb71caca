//! The command line, run as a process in a scratch folder.

mod agreement;
mod check;
mod config;
mod explain;
mod formats;
mod real_files;

use std::path::Path;
use std::process::Command;

use serde_json::Value as Json;

const HEADER: &str = "<ir_version: 10, opset_import: [\"\" : 21]>\n";
const CLEAN: &str = "g (float[N,3] X) => (float[N,3] Y) {\n  Y = Relu (X)\n}\n";
/// An error on line 4, which leads back to line 3.
const MISMATCH: &str = "g (float[2,3] X, float[3,4] W) => (float[?,?] Y) {\n  t = Transpose <perm = [1, 0]> (X)\n  \
                        Y = MatMul (t, W)\n}\n";
/// A warning on line 3, whose fix is unsafe.
const TRUNCATING: &str = "g (int64[N] X) => (float[N] Y) <int64 two = {2}> {\n  half = Div (X, two)  # halved\n  \
                          Y = Cast <to = 1> (half)\n}\n";
/// An error whose fix is safe.
const UNSORTED: &str = "g (float[N] X) => (float[N] Y) {\n  Y = Neg (a)  # last\n  a = Relu (X)\n}\n";

struct Folder(tempfile::TempDir);

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    /// A folder with these files. Each `.onnxtxt` gets the usual header.
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for (name, text) in files {
            let (path, header) = (folder.0.path().join(name), if name.ends_with(".onnxtxt") { HEADER } else { "" });
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{header}{text}")).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, words: &str) -> Ran {
        run_in(self.0.path(), words)
    }
}

fn run_in(folder: &Path, words: &str) -> Ran {
    let done = Command::new(env!("CARGO_BIN_EXE_tensorlint")).args(words.split(' ')).current_dir(folder).output();
    let (done, text) = (done.unwrap(), |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned());
    Ran { status: done.status.code().unwrap(), out: text(&done.stdout), err: text(&done.stderr) }
}

impl Ran {
    fn json(&self) -> Json {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON in {:?}, after {:?}", self.out, self.err))
    }

    /// Each diagnostic as `FILE:LINE SEVERITY CODE`.
    fn listed(&self) -> Vec<String> {
        let line = |it: &Json| format!("{}:{} {} {}", it["file"], it["line"], it["severity"], it["code"]);
        let json = self.json();
        json["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| line(it).replace('"', "").replace("\\\\", "/"))
            .collect()
    }

    #[track_caller]
    fn is_refused_with(&self, words: &str) {
        assert!(self.status == 2 && self.err.contains(words), "status {}, and {:?}", self.status, self.err);
    }
}
