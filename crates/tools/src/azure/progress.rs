//! One line on stderr that sums up the jobs in hand.
//!
//! A line for each job would move the cursor up, over what the next tool of the pipeline has just printed.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};

use crate::shell::messages::BARS;

pub struct Board<T> {
    sum_up: fn(&[&T]) -> String,
    state: Mutex<(BTreeMap<u64, T>, Option<ProgressBar>)>,
}

/// A job's part of the line, until it is dropped.
pub struct Entry<'a, T> {
    board: &'a Board<T>,
    key: u64,
}

impl<T> Board<T> {
    pub fn new(sum_up: fn(&[&T]) -> String) -> Board<T> {
        Board { sum_up, state: Mutex::default() }
    }

    pub fn enter(&self, first: T) -> Entry<'_, T> {
        let mut key = 0;
        self.change(|jobs| {
            key = jobs.last_key_value().map_or(0, |(last, _)| last + 1);
            jobs.insert(key, first);
        });
        Entry { board: self, key }
    }

    fn change(&self, change: impl FnOnce(&mut BTreeMap<u64, T>)) {
        if BARS.is_hidden() {
            return;
        }
        let (jobs, bar) = &mut *self.state.lock().unwrap();
        change(jobs);
        if !jobs.is_empty() {
            bar.get_or_insert_with(spinner).set_message((self.sum_up)(&jobs.values().collect::<Vec<_>>()));
        } else if let Some(bar) = bar.take() {
            bar.finish_and_clear();
            BARS.remove(&bar);
        }
    }
}

impl<T> Entry<'_, T> {
    pub fn set(&self, state: T) {
        self.board.change(|jobs| _ = jobs.insert(self.key, state));
    }
}

impl<T> Drop for Entry<'_, T> {
    fn drop(&mut self) {
        self.board.change(|jobs| _ = jobs.remove(&self.key));
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
    let bar = BARS.add(ProgressBar::new_spinner().with_style(style));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
