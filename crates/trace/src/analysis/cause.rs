//! Telling a thread that runs from one that waits, when its sample does not say.

use aiprof_core::profile::Cause;
use rustc_hash::FxHashSet;

use super::{
    names::{Named, Names, Stack},
    roles::Role,
    stillness,
};
use crate::recording::{Process, Run, StackId, State, is_kernel_address};

/// The parts of .NET whose methods wait, so that the JIT may have inlined a wait into one.
const WAITING_NAMESPACES: [&str; 7] =
    ["Threading.", "Net.", "IO.", "Data.", "Console", "Diagnostics.Process", "Collections.Concurrent."];

/// What the whole trace shows of the addresses at which threads stopped.
#[derive(Default)]
pub struct Sites {
    /// Waits that no name gives away.
    waits: FxHashSet<u64>,
    /// Where the runtime reported contention for a lock. Empty if it may not have been asked to.
    contended: FxHashSet<u64>,
}

impl Names {
    pub fn find_sites(&mut self, process: &Process) {
        let mut site = |stack: &StackId| Some(self.stack(*stack).site()?.address);
        let contended = process.runtime.contention.keys().filter_map(&mut site).collect();
        // A thread that allocates stands still for the GC, which counts as CPU time.
        let allocators = process.runtime.allocations.amounts.keys().map(|(_, stack)| self.stacks.get(*stack).first());
        let allocators: FxHashSet<u64> = allocators.flatten().copied().collect();
        let waits = stillness::waiting_sites(process, |run| {
            let stack = self.stack(run.stack);
            stack.site().map(|site| site.address).filter(|site| stack.may_hide_a_wait() && !allocators.contains(site))
        });
        self.sites = Sites { waits, contended };
    }

    /// The kind of time that a run is, or `None` for a thread that waits for work.
    pub fn cause(&mut self, run: &Run) -> Option<Cause> {
        let stack = self.stack(run.stack);
        let is_among = |sites: &FxHashSet<u64>| stack.site().is_some_and(|site| sites.contains(&site.address));
        // Being sampled sends a thread down a lock's slow path, even when the lock is free.
        let is_free = || !self.sites.contended.is_empty() && !is_among(&self.sites.contended);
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
            (State::External, _) if is_among(&self.sites.waits) || stack.is_parked_after(run.samples) => {
                Some(Cause::Blocked)
            }
            _ => Some(Cause::Cpu),
        }
    }
}

impl Stack {
    /// The call at which the thread stopped: the innermost frame that is not itself a part of waiting.
    fn site(&self) -> Option<&Named> {
        let is_caller = |frame: &&Named| !matches!(frame.role, Role::Unnamed | Role::Stub | Role::Locking);
        self.all.iter().rfind(is_caller).or(self.all.last())
    }

    fn enters_monitor(&self) -> bool {
        self.all.iter().rev().take(3).any(|frame| frame.name.starts_with("System.Threading.Monitor."))
    }

    /// Whether it ends in native code that stays put for long, and yet computes.
    fn computes(&self) -> bool {
        let computes =
            |frame: &Named| ["Cryptography.", "Compression.", ".PollGC"].iter().any(|part| frame.name.contains(part));
        self.all.iter().rev().take(3).any(computes)
    }

    fn may_hide_a_wait(&self) -> bool {
        let in_dotnet = self.site().and_then(|site| site.name.strip_prefix("System."));
        !matches!(self.leaf, Role::Idle | Role::Blocking)
            && in_dotnet.is_none_or(|name| WAITING_NAMESPACES.iter().any(|start| name.starts_with(start)))
            && !self.computes()
    }

    /// Whether this many samples at the very same addresses are enough to mean a wait.
    ///
    /// They never are in the app's own code, whose tight loops stay put as well.
    fn is_parked_after(&self, samples: u32) -> bool {
        const WITH_NO_NAMES: u32 = 8;
        const IN_THE_FRAMEWORK: u32 = 1000;

        match samples {
            ..WITH_NO_NAMES => false,
            WITH_NO_NAMES..IN_THE_FRAMEWORK => self.all.iter().rev().take(3).all(|frame| frame.role == Role::Unnamed),
            _ => self.all.last().is_none_or(|leaf| !leaf.is_app) && !self.computes(),
        }
    }
}
