//! One line on stderr that sums up the jobs in hand.
//!
//! A line for each job would move the cursor up, over what the next tool of the pipeline has just printed.

use std::{
    collections::BTreeMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use crate::shell::messages::BARS;

/// About how long the next tool takes to print a record that it has been sent.
const TIME_TO_PRINT: Duration = Duration::from_millis(300);

pub struct Board<T> {
    sum_up: fn(&[&T]) -> String,
    makes_way: bool,
    state: Mutex<State<T>>,
}

struct State<T> {
    jobs: BTreeMap<u64, T>,
    line: Option<ProgressBar>,
    busy_since: Option<Instant>,
    hidden_until: Option<Instant>,
}

/// A job's part of the line, until it is dropped.
pub struct Entry<'a, T> {
    board: &'a Board<T>,
    key: u64,
}

impl<T> Board<T> {
    pub fn new(sum_up: fn(&[&T]) -> String) -> Board<T> {
        let state = State { jobs: BTreeMap::new(), line: None, busy_since: None, hidden_until: None };
        Board { sum_up, makes_way: false, state: state.into() }
    }

    /// Clears the line for a moment whenever a job ends, so that it is not left above what the next tool prints.
    pub fn making_way(self) -> Board<T> {
        Board { makes_way: true, ..self }
    }

    pub fn enter(&self, first: T) -> Entry<'_, T> {
        let mut key = 0;
        self.change(|state| {
            key = state.jobs.last_key_value().map_or(0, |(last, _)| last + 1);
            state.jobs.insert(key, first);
        });
        Entry { board: self, key }
    }

    fn change(&self, change: impl FnOnce(&mut State<T>)) {
        if BARS.is_hidden() {
            return;
        }
        let state = &mut *self.state.lock().unwrap();
        change(state);
        if !state.jobs.is_empty() && state.hidden_until < Some(Instant::now()) {
            let elapsed = state.busy_since.get_or_insert_with(Instant::now).elapsed();
            let line = state.line.get_or_insert_with(|| spinner(elapsed));
            line.set_message((self.sum_up)(&state.jobs.values().collect::<Vec<_>>()));
        } else if let Some(line) = state.line.take() {
            line.finish_and_clear();
            BARS.remove(&line);
        }
    }
}

impl<T> Entry<'_, T> {
    pub fn set(&self, progress: T) {
        self.board.change(|state| _ = state.jobs.insert(self.key, progress));
    }
}

impl<T> Drop for Entry<'_, T> {
    fn drop(&mut self) {
        self.board.change(|state| {
            state.jobs.remove(&self.key);
            state.hidden_until = self.board.makes_way.then(|| Instant::now() + TIME_TO_PRINT);
        });
    }
}

fn spinner(elapsed: Duration) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
    let bar = BARS.add(ProgressBar::new_spinner().with_style(style).with_elapsed(elapsed));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
