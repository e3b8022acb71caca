//! The command line and the language server.

mod cli;
mod lsp;
mod memory;

use std::process::ExitCode;

use tensorlint_graph::parallel::STACK_BYTES;

/// Each thread takes address space, which may be capped, and more than this many gain little.
const MOST_THREADS: usize = 16;

fn main() -> ExitCode {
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

/// Starts a thread for each core. A command counts as one of them, which spares each parallel loop a hand-over.
/// The server does not, since its own thread only waits for messages.
fn start_threads(includes_this_one: bool) {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
    if includes_this_one {
        // Parallel loops use the pool of the thread that they start on. Unlike the global one, it is not waited for.
        std::mem::forget(pool.use_current_thread().build());
    } else {
        // The global pool can be set up only once, and nothing has touched it yet.
        let _ = pool.build_global();
    }
}
