//! The command line and the language server.

mod cli;
mod lsp;
mod memory;

use std::process::ExitCode;

/// Stack for every thread that reads or analyses. Nesting is limited to 100 levels, but unoptimised frames are large.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 32 << 20 } else { 8 << 20 };
/// Each thread takes address space, which may be capped, and more than this many gain little.
const MOST_THREADS: usize = 16;

fn main() -> ExitCode {
    // The pool can be set up only once, and nothing has touched it yet.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
    let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build_global();
    let finished = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(cli::main).map(|thread| thread.join());
    match finished {
        Ok(Ok(status)) => status,
        Ok(Err(_)) => cli::Status::Failed.into(),
        Err(error) => {
            eprintln!("error: cannot start a thread: {error}");
            cli::Status::Failed.into()
        }
    }
}
