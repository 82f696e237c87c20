//! Working on several inputs side by side, with the results in input order.

use std::{
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, SyncSender},
    },
    thread,
};

/// How far the workers may run ahead of a slow result, for each of them.
const LOOK_AHEAD: usize = 16;

/// Maps `items` on up to `jobs` threads. Each result is yielded as soon as it and all before it are ready.
///
/// The threads are not joined, so that a tool whose output has closed need not wait for its input to end.
pub fn in_order<T, R: Send + 'static>(
    items: impl Iterator<Item = T> + Send + 'static,
    jobs: usize,
    work: impl Fn(T) -> R + Send + Sync + 'static,
) -> impl Iterator<Item = R> {
    let (announce, results) = mpsc::sync_channel(jobs.max(1) * LOOK_AHEAD);
    spawn_worker(Arc::new(Pool { queue: Mutex::new((items.fuse(), announce)), work }), jobs);
    results.into_iter().map(|result| result.recv().expect("a worker panicked"))
}

struct Pool<I, R, W> {
    /// Taking an item and announcing its result are one step, which is what keeps the order.
    queue: Mutex<(I, SyncSender<Receiver<R>>)>,
    work: W,
}

/// Each worker starts the next when it gets its first item, so that one input does not pay for `jobs` threads.
fn spawn_worker<I, R, W>(pool: Arc<Pool<I, R, W>>, mut jobs: usize)
where
    I: Iterator + Send + 'static,
    R: Send + 'static,
    W: Fn(I::Item) -> R + Send + Sync + 'static,
{
    thread::spawn(move || -> Option<()> {
        loop {
            let (deliver, result) = mpsc::sync_channel(1);
            let item = {
                let mut queue = pool.queue.lock().ok()?;
                let item = queue.0.next()?;
                queue.1.send(result).ok()?;
                item
            };
            if jobs > 1 {
                spawn_worker(Arc::clone(&pool), std::mem::take(&mut jobs) - 1);
            }
            deliver.send((pool.work)(item)).ok()?;
        }
    });
}
