//! Moves slow work off the runtime's only thread, which must stay free to see a cancel.

/// Work on at most this many bytes is over so soon that it is not worth another thread.
const SMALL: usize = 32 << 10;

/// Runs the work on another thread. It runs to its end even if the caller stops waiting.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}

/// Runs work whose cost grows with `bytes`: here if they are few, else on another thread.
pub async fn run_if_large<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if bytes <= SMALL {
        work()
    } else {
        run(work).await
    }
}
