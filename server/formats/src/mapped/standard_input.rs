//! Standard input as the file called `-`. It is read once, when it is first asked for.

use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use bytes::Bytes;

use crate::protobuf::SIZE_LIMIT;

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) fn contents() -> io::Result<Bytes> {
    static CONTENTS: OnceLock<Result<Bytes, String>> = OnceLock::new();
    let read = CONTENTS.get_or_init(|| {
        let mut bytes = Vec::new();
        // One byte more, so that the readers can tell that it is too long.
        io::stdin().take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        Ok(bytes.into())
    });
    read.clone().map_err(io::Error::other)
}
