//! Giving events their stacks, which arrive later and in pieces.
//!
//! The kernel half of a stack follows its event. The user half comes when the thread next leaves the kernel, and serves
//! every event since. Either half may be a key that is defined only when the kernel drops it from its cache.

use std::{
    cell::OnceCell,
    hash::{Hash, Hasher},
    rc::Rc,
};

use rustc_hash::FxHashMap;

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

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Half {
    Stack(StackId),
    Key(Key),
}

/// One use of a key. Once it has been defined, its number is used again for another stack.
#[derive(Clone)]
pub struct Key {
    number: u64,
    stack: Rc<OnceCell<StackId>>,
}

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        Rc::ptr_eq(&self.stack, &other.stack)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        Rc::as_ptr(&self.stack).hash(hasher);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Kernel,
    User,
}

/// Something that waits for its stack.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Claim {
    pid: u32,
    tid: u32,
    target: Target,
    /// Indexed by [`Side`].
    halves: [Option<Half>; 2],
}

impl Claim {
    pub fn new(pid: u32, tid: u32, target: Target) -> Claim {
        Claim { pid, tid, target, halves: [None, None] }
    }

    fn has_nothing(&self) -> bool {
        self.halves == [None, None]
    }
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
struct Undefined {
    stack: Rc<OnceCell<StackId>>,
    /// Equal claims are added up, so a long-lived key takes no more room than a short-lived one.
    claims: FxHashMap<Claim, Weight>,
}

#[derive(Default)]
pub struct Joiner {
    by_thread: FxHashMap<u32, Vec<Awaiting>>,
    undefined: FxHashMap<(Side, u64), Undefined>,
    addresses: Vec<u64>,
}

impl Joiner {
    pub fn expect(&mut self, awaiting: Awaiting, recording: &mut Recording) {
        let queue = self.by_thread.entry(awaiting.claim.tid).or_default();
        queue.push(awaiting);
        let passed_over = queue.len().checked_sub(MAX_LAG + 1).filter(|&index| queue[index].claim.has_nothing());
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
            awaiting.claim.halves[side as usize] = Some(half.clone());
        }
        // The idle and system processes have no user side.
        if side == Side::User || matches!(pid, 0 | 4) {
            for mut awaiting in queue.extract_if(.., |awaiting| !awaiting.claim.has_nothing()) {
                if side == Side::User {
                    awaiting.claim.halves[Side::User as usize] = Some(half.clone());
                }
                self.conclude(awaiting, recording);
            }
        }
        self.by_thread.insert(tid, queue);
    }

    /// The stack that the key's next definition will give.
    pub fn key(&mut self, side: Side, number: u64) -> Half {
        Half::Key(Key { number, stack: Rc::clone(&self.undefined.entry((side, number)).or_default().stack) })
    }

    pub fn define(&mut self, side: Side, number: u64, stack: StackId, recording: &mut Recording) {
        if let Some(key) = self.undefined.remove(&(side, number)) {
            key.stack.get_or_init(|| stack);
            key.claims.into_iter().for_each(|(claim, weight)| self.settle(claim, weight, recording));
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
        for (side, number) in self.undefined.keys().copied().collect::<Vec<_>>() {
            self.define(side, number, StackId::EMPTY, recording);
        }
    }

    fn conclude(&mut self, Awaiting { mut claim, weight, address, .. }: Awaiting, recording: &mut Recording) {
        if claim.has_nothing() {
            claim.halves[Side::User as usize] = Some(Half::Stack(recording.stacks.intern(address.as_slice())));
        }
        self.settle(claim, weight, recording);
    }

    fn settle(&mut self, mut claim: Claim, weight: Weight, recording: &mut Recording) {
        let mut lacking = None;
        for (side, half) in [Side::Kernel, Side::User].into_iter().zip(&mut claim.halves) {
            if let Some(Half::Key(key)) = half {
                match key.stack.get() {
                    Some(&stack) => *half = Some(Half::Stack(stack)),
                    None => lacking = Some((side, key.number)),
                }
            }
        }
        if let Some(key) = lacking {
            *self.undefined.entry(key).or_default().claims.entry(claim).or_default() += weight;
            return;
        }
        self.addresses.clear();
        for half in &claim.halves {
            if let Some(Half::Stack(stack)) = half {
                self.addresses.extend(recording.stacks.get(*stack));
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
