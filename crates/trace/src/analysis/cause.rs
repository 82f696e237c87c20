//! Telling a thread that runs from one that waits, when its sample does not say.

use aiprof_core::profile::Cause;
use rustc_hash::FxHashSet;

use super::{
    names::{Named, Names, Stack},
    roles::Role,
    stillness,
};
use crate::recording::{Process, Run, State, is_kernel_address};

/// The parts of .NET whose methods wait, so that the JIT may have inlined a wait into one.
const WAITING_NAMESPACES: [&str; 7] =
    ["Threading.", "Net.", "IO.", "Data.", "Console", "Diagnostics.Process", "Collections.Concurrent."];

/// This many samples at the very same addresses are taken for a wait, when there is nothing else to go by.
const PARKED_WITH_NO_NAMES: u32 = 8;
/// And this many in the framework. The app's own tight loops stay put for any length of time.
const PARKED_IN_THE_FRAMEWORK: u32 = 1000;

/// What the whole trace shows of the addresses at which threads stopped.
#[derive(Default)]
pub struct Sites {
    /// Waits that no name gives away, if the trace can tell.
    waits: Option<FxHashSet<u64>>,
    /// Where the runtime reported contention for a lock. Empty if it may not have been asked to.
    contended: FxHashSet<u64>,
}

impl Names {
    pub fn find_sites(&mut self, process: &Process) {
        let contended = process.runtime.contention.keys().filter_map(|&stack| self.stack(stack).lock_site()).collect();
        // A thread that allocates stands still for the GC, which counts as CPU time.
        let allocators = process.runtime.allocations.amounts.keys().map(|(_, stack)| self.stacks.get(*stack).first());
        let allocators: FxHashSet<u64> = allocators.flatten().copied().collect();
        let waits = stillness::waiting_sites(process, |run| {
            let stack = self.stack(run.stack);
            stack.site().filter(|site| stack.may_hide_a_wait() && !allocators.contains(site))
        });
        self.sites = Sites { waits, contended };
    }

    /// The kind of time that a run is, or `None` for a thread that waits for work.
    pub fn cause(&mut self, run: &Run) -> Option<Cause> {
        let stack = self.stack(run.stack);
        let Sites { waits, contended } = &self.sites;
        // Being sampled sends a thread down a lock's slow path, even when the lock is free.
        let is_free = || !contended.is_empty() && stack.lock_site().is_some_and(|site| !contended.contains(&site));
        let is_hidden_wait = || match waits {
            Some(waits) => stack.site().is_some_and(|site| waits.contains(&site)),
            None => run.samples >= PARKED_WITH_NO_NAMES && stack.innermost().all(|frame| frame.role == Role::Unnamed),
        };
        match (run.state, stack.leaf) {
            (State::Running, _) if !self.event_pipe => Some(Cause::Cpu),
            (_, Role::Idle) => None,
            // The pool of .NET Framework waits for work in native code.
            (State::Waiting, Role::Unnamed)
                if stack.all.first().is_some_and(|root| !is_kernel_address(root.address, 8)) =>
            {
                None
            }
            (State::Waiting | State::Ready, _) => Some(Cause::Blocked),
            // A wait spins before it sleeps. Only ETW can tell the two apart, and for a request they are the same.
            (_, Role::Blocking) if self.event_pipe => Some(Cause::Blocked),
            (_, Role::Locking) if self.event_pipe && !(stack.enters_monitor() && is_free()) => Some(Cause::Blocked),
            (State::External, _) if is_hidden_wait() || stack.is_parked_after(run.samples) => Some(Cause::Blocked),
            _ => Some(Cause::Cpu),
        }
    }
}

impl Stack {
    fn site(&self) -> Option<u64> {
        self.all.last().map(|leaf| leaf.address)
    }

    /// The call that asks for a lock.
    fn lock_site(&self) -> Option<u64> {
        let is_caller = |frame: &&Named| !matches!(frame.role, Role::Unnamed | Role::Stub | Role::Locking);
        self.all.iter().rfind(is_caller).map(|caller| caller.address)
    }

    fn innermost(&self) -> impl Iterator<Item = &Named> {
        self.all.iter().rev().take(3)
    }

    fn enters_monitor(&self) -> bool {
        self.innermost().any(|frame| frame.name.starts_with("System.Threading.Monitor."))
    }

    /// Whether it ends in native code that stays put for long, and yet computes.
    fn computes(&self) -> bool {
        let computes =
            |frame: &Named| ["Cryptography.", "Compression.", ".PollGC"].iter().any(|part| frame.name.contains(part));
        self.innermost().any(computes)
    }

    fn may_hide_a_wait(&self) -> bool {
        let in_dotnet = self.all.last().and_then(|leaf| leaf.name.strip_prefix("System."));
        !matches!(self.leaf, Role::Idle | Role::Blocking)
            && in_dotnet.is_none_or(|name| WAITING_NAMESPACES.iter().any(|start| name.starts_with(start)))
            && !self.computes()
    }

    fn is_parked_after(&self, samples: u32) -> bool {
        samples >= PARKED_IN_THE_FRAMEWORK && self.all.last().is_none_or(|leaf| !leaf.is_app) && !self.computes()
    }
}
