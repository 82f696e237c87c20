//! Giving events their stacks, which arrive later and in pieces.
//!
//! The kernel half of a stack follows its event. The user half comes when the thread next leaves the kernel, and serves
//! every event since. Either half may be a key that is defined only when the kernel drops it from its cache.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::recording::{Recording, StackId, State, Weight};

/// A thread that never leaves the kernel would otherwise collect events for ever.
const MAX_AWAITING: usize = 4096;
/// How many later events of a thread may come between an event and the first piece of its stack.
const MAX_LAG: usize = 4;

/// What is to be given a stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Unordered(State),
    Run(usize),
    Mark(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Half {
    Stack(StackId),
    Key(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Kernel,
    User,
}

/// Something that waits for its stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Claim {
    pub pid: u32,
    pub tid: u32,
    pub target: Target,
    /// Indexed by [`Side`].
    pub halves: [Option<Half>; 2],
}

/// A claim whose event is still to be followed by stack records.
pub struct Awaiting {
    pub claim: Claim,
    pub ticks: u64,
    pub weight: Weight,
    /// A sample's own address, which is its stack if it gets no other.
    pub address: Option<u64>,
}

#[derive(Default)]
pub struct Joiner {
    by_thread: FxHashMap<u32, Vec<Awaiting>>,
    /// Claims that lack only a key's definition. Equal ones are added up, so a long-lived key takes no more room.
    by_key: FxHashMap<(Side, u64), FxHashMap<Claim, Weight>>,
    /// The threads that have a kernel key among their claims in `by_thread`.
    key_users: FxHashMap<u64, FxHashSet<u32>>,
    addresses: Vec<u64>,
}

impl Joiner {
    pub fn expect(&mut self, awaiting: Awaiting, recording: &mut Recording) {
        let queue = self.by_thread.entry(awaiting.claim.tid).or_default();
        queue.push(awaiting);
        let passed_over = queue.len().checked_sub(MAX_LAG + 1).filter(|&index| queue[index].claim.halves == [None; 2]);
        let given_up = match passed_over {
            Some(index) => index..index + 1,
            None if queue.len() > MAX_AWAITING => 0..MAX_AWAITING / 2,
            None => return,
        };
        for awaiting in queue.drain(given_up).collect::<Vec<_>>() {
            self.conclude(awaiting, recording);
        }
    }

    /// Takes a piece of the stack of the thread's event at `ticks`.
    pub fn piece(&mut self, pid: u32, tid: u32, ticks: u64, side: Side, half: Half, recording: &mut Recording) {
        let Some(slot) = self.by_thread.get_mut(&tid) else { return };
        let mut queue = std::mem::take(slot);
        let recent = queue.len().saturating_sub(MAX_LAG);
        for awaiting in queue[recent..].iter_mut().filter(|awaiting| awaiting.ticks == ticks) {
            awaiting.claim.halves[side as usize] = Some(half);
            if let (Side::Kernel, Half::Key(key)) = (side, half) {
                self.key_users.entry(key).or_default().insert(tid);
            }
        }
        // The idle and system processes have no user side.
        if side == Side::User || matches!(pid, 0 | 4) {
            for mut awaiting in queue.extract_if(.., |awaiting| awaiting.claim.halves != [None; 2]) {
                if side == Side::User {
                    awaiting.claim.halves[Side::User as usize] = Some(half);
                }
                self.conclude(awaiting, recording);
            }
        }
        self.by_thread.insert(tid, queue);
    }

    /// A key is used again for another stack afterwards, so a definition settles only what is waiting for it now.
    pub fn define(&mut self, side: Side, key: u64, stack: StackId, recording: &mut Recording) {
        for (mut claim, weight) in self.by_key.remove(&(side, key)).unwrap_or_default() {
            claim.halves[side as usize] = Some(Half::Stack(stack));
            self.settle(claim, weight, recording);
        }
        let users = if side == Side::Kernel { self.key_users.remove(&key) } else { None };
        for tid in users.unwrap_or_default() {
            for awaiting in self.by_thread.get_mut(&tid).into_iter().flatten() {
                let half = &mut awaiting.claim.halves[Side::Kernel as usize];
                if *half == Some(Half::Key(key)) {
                    *half = Some(Half::Stack(stack));
                }
            }
        }
    }

    pub fn end_thread(&mut self, tid: u32, recording: &mut Recording) {
        for awaiting in self.by_thread.remove(&tid).unwrap_or_default() {
            self.conclude(awaiting, recording);
        }
    }

    pub fn finish(mut self, recording: &mut Recording) {
        for awaiting in std::mem::take(&mut self.by_thread).into_values().flatten() {
            self.conclude(awaiting, recording);
        }
        for (claim, weight) in std::mem::take(&mut self.by_key).into_values().flatten() {
            let halves = claim.halves.map(|half| half.filter(|half| matches!(half, Half::Stack(_))));
            self.settle(Claim { halves, ..claim }, weight, recording);
        }
    }

    fn conclude(&mut self, Awaiting { mut claim, weight, address, .. }: Awaiting, recording: &mut Recording) {
        if claim.halves == [None; 2] {
            claim.halves[Side::User as usize] = Some(Half::Stack(recording.stacks.intern(address.as_slice())));
        }
        self.settle(claim, weight, recording);
    }

    fn settle(&mut self, claim: Claim, weight: Weight, recording: &mut Recording) {
        self.addresses.clear();
        for (side, half) in [Side::Kernel, Side::User].into_iter().zip(claim.halves) {
            match half {
                Some(Half::Key(key)) => {
                    return *self.by_key.entry((side, key)).or_default().entry(claim).or_default() += weight;
                }
                Some(Half::Stack(stack)) => self.addresses.extend(recording.stacks.get(stack)),
                None => {}
            }
        }
        let stack = recording.stacks.intern(&self.addresses);
        let thread = recording.process(claim.pid).thread(claim.tid.into());
        match claim.target {
            Target::Unordered(state) => *thread.unordered.entry((stack, state)).or_default() += weight,
            Target::Run(index) => thread.runs[index].stack = stack,
            Target::Mark(index) => thread.marks[index].stack = stack,
        }
    }
}
