//! Working on several inputs side by side, with the results in input order.

use std::{
    sync::{Arc, Mutex, mpsc},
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
    let queue = Arc::new(Mutex::new((items.fuse(), announce)));
    let work = Arc::new(work);
    for _ in 0..jobs.max(1) {
        let (queue, work) = (Arc::clone(&queue), Arc::clone(&work));
        thread::spawn(move || -> Option<()> {
            loop {
                let (deliver, result) = mpsc::sync_channel(1);
                let item = {
                    let mut queue = queue.lock().ok()?;
                    let item = queue.0.next()?;
                    queue.1.send(result).ok()?;
                    item
                };
                deliver.send(work(item)).ok()?;
            }
        });
    }
    results.into_iter().map(|result| result.recv().expect("a worker panicked"))
}
