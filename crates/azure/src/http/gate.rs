//! Keeping within a service's published limits.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex},
    time::{Duration, Instant},
};

/// Lets calls through, no more than `at_once` together and `per_period` in any `period`.
pub struct Gate {
    at_once: usize,
    per_period: usize,
    period: Duration,
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    starts: VecDeque<Instant>,
}

/// A call's place in the gate, until it is dropped.
pub struct Turn<'a>(&'a Gate);

impl Gate {
    pub fn new(at_once: usize, per_period: usize, period: Duration) -> Gate {
        Gate { at_once, per_period, period, state: Mutex::default(), freed: Condvar::new() }
    }

    pub fn enter(&self) -> Turn<'_> {
        let mut state = self.state.lock().unwrap();
        loop {
            state.starts.retain(|start| start.elapsed() < self.period);
            if state.running < self.at_once && state.starts.len() < self.per_period {
                state.running += 1;
                state.starts.push_back(Instant::now());
                return Turn(self);
            }
            let oldest = state.starts.front().map_or(Duration::ZERO, Instant::elapsed);
            state = self.freed.wait_timeout(state, self.period.saturating_sub(oldest)).unwrap().0;
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.state.lock().unwrap().running -= 1;
        self.0.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_past_the_rate_waits_for_the_period() {
        let (period, started) = (Duration::from_millis(50), Instant::now());
        let gate = Gate::new(1, 2, period);
        (0..5).for_each(|_| drop(gate.enter()));
        assert!(started.elapsed() >= 2 * period);
    }
}
