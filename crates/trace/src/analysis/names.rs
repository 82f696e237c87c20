//! From stacks of addresses to the frames that a profile shows. Each address and stack is worked out once.

use std::{rc::Rc, sync::Arc};

use aiprof_core::profile::{AppCode, CallTree, Category, Frame, FrameId, Marker, method_of};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{cause::Sites, roles::Role};
use crate::{
    bytes::Utf16,
    recording::{ByTypeAndStack, Code, CodeName, StackId, Stacks, Symbols},
};

/// EventPipe keeps this many frames from the innermost, and does not say when there were more.
const EVENT_PIPE_DEPTH: usize = 100;
/// As does ETW.
const ETW_DEPTH: usize = 192;

const TASK: &str = "System.Threading.Tasks.Task.";
const SOCKET_CALL: &str = "System.Net.Sockets.SocketPal.";

/// One address of a stack, named.
#[derive(Clone)]
pub struct Named {
    pub id: FrameId,
    pub name: Arc<str>,
    pub role: Role,
    pub is_app: bool,
    pub address: u64,
}

/// A stack, named.
pub struct Stack {
    /// Outermost first.
    pub all: Vec<Named>,
    /// Whether its outer end is lost.
    pub cut: bool,
    /// The role of the innermost frame that says what the thread is doing.
    pub leaf: Role,
    pub has_app_code: bool,
    pub on_pool: bool,
    /// Whether it ends in a copy by a method that allocates strings itself, which is `String.Concat` or its like, inlined.
    pub copies_strings: bool,
}

pub struct Names {
    pub symbols: Symbols,
    pub stacks: Rc<Stacks>,
    /// Holds the interned frames, and the tree of the profile that is being built.
    pub tree: CallTree,
    pub event_pipe: bool,
    pub sites: Sites,
    app_code: AppCode,
    string_makers: FxHashSet<FrameId>,
    by_address: FxHashMap<u64, Named>,
    by_code: FxHashMap<Code, Named>,
    by_stack: FxHashMap<StackId, Rc<Stack>>,
}

impl Names {
    pub fn new(symbols: Symbols, stacks: Rc<Stacks>, app_code: AppCode, event_pipe: bool) -> Names {
        Names {
            symbols,
            stacks,
            tree: CallTree::default(),
            app_code,
            event_pipe,
            sites: Sites::default(),
            string_makers: FxHashSet::default(),
            by_address: FxHashMap::default(),
            by_code: FxHashMap::default(),
            by_stack: FxHashMap::default(),
        }
    }

    /// Notes which of the app's methods allocate strings with no call in between. To be called before any stack is named.
    pub fn find_string_makers(&mut self, allocations: &ByTypeAndStack) {
        let string = allocations.types.iter().position(|name| Utf16(name).is("System.String"));
        for (_, stack) in allocations.amounts.keys().filter(|(kind, _)| Some(*kind) == string) {
            let allocator = self.stacks.get(*stack).first().copied().map(|address| self.address(address));
            self.string_makers.extend(allocator.filter(|frame| frame.is_app).map(|frame| frame.id));
        }
    }

    pub fn stack(&mut self, id: StackId) -> Rc<Stack> {
        if let Some(stack) = self.by_stack.get(&id) {
            return Rc::clone(stack);
        }
        let stacks = Rc::clone(&self.stacks);
        let all: Vec<Named> = stacks.get(id).iter().rev().map(|&address| self.address(address)).collect();
        let stack = Rc::new(Stack {
            cut: [if self.event_pipe { EVENT_PIPE_DEPTH } else { ETW_DEPTH }, Stacks::MAX_DEPTH].contains(&all.len()),
            leaf: leaf_role(&all),
            has_app_code: all.iter().any(|frame| frame.is_app),
            on_pool: all.iter().any(|frame| matches!(frame.role, Role::Dispatch | Role::Continuation)),
            copies_strings: (all.iter().rev().take(3).position(|frame| self.string_makers.contains(&frame.id)))
                .is_some_and(|depth| depth > 0 && all[all.len() - depth].name.contains(".Memmove")),
            all,
        });
        self.by_stack.insert(id, Rc::clone(&stack));
        stack
    }

    fn address(&mut self, address: u64) -> Named {
        if let Some(named) = self.by_address.get(&address) {
            return named.clone();
        }
        let code = self.symbols.find(address);
        let named = self.by_code.entry(code).or_insert_with(|| {
            let CodeName { module, function, interface } = self.symbols.name(code);
            let (frame, role) = match (function, module) {
                (Some(mut function), module) => {
                    function.replace_range(interface, "");
                    let frame = Frame::method(module.as_deref(), &function, &self.app_code);
                    let role = Role::of(&frame.name, function.split('(').next().unwrap_or_default());
                    (frame, role)
                }
                (None, Some(module)) => (Frame::native(&module), Role::Unnamed),
                (None, None) => (Marker::UnknownCode.into(), Role::Unnamed),
            };
            Named {
                id: self.tree.intern(&frame),
                is_app: frame.category == Category::App,
                name: frame.name,
                role,
                address,
            }
        });
        let named = Named { address, ..named.clone() };
        self.by_address.insert(address, named.clone());
        named
    }
}

impl Stack {
    /// The frames that were called since the thread last took up a continuation or, if asked, a task.
    ///
    /// The flag is true when that moment is not in what is left of a cut stack.
    pub fn since_resuming(&self, or_task: bool) -> (&[Named], bool) {
        let resumes = |frame: &Named| match frame.role {
            Role::Continuation | Role::Dispatch => true,
            Role::TaskEntry => or_task,
            _ => false,
        };
        match self.all.iter().rposition(resumes) {
            Some(at) => (&self.all[at + 1..], false),
            None => (&self.all, self.cut),
        }
    }

    /// The outermost async method or method of the app's, which tells one work item from another.
    pub fn entry(&self) -> Option<&Named> {
        self.all.iter().find(|frame| frame.role == Role::StateMachine || frame.is_app).filter(|_| !self.cut)
    }

    /// The async methods that were finishing or yielding when a wait ended on this stack, callers first.
    ///
    /// There are several when they await each other with no task between them, as with an async iterator.
    pub fn completers(&self) -> impl Iterator<Item = &Named> {
        let outward = self.all.iter().rev().skip_while(|frame| is_task_machinery(frame));
        let linked = outward.take_while(|frame| {
            frame.role == Role::StateMachine || is_task_machinery(frame) && !frame.name.starts_with(TASK)
        });
        linked.filter(|frame| frame.role == Role::StateMachine)
    }

    pub fn contains(&self, frame: FrameId) -> bool {
        self.all.iter().any(|named| named.id == frame)
    }

    pub fn innermost_app_method(&self) -> Option<&str> {
        let (frames, _) = self.since_resuming(false);
        frames.iter().rfind(|frame| frame.is_app).map(|frame| method_of(&frame.name))
    }
}

fn leaf_role(frames: &[Named]) -> Role {
    let is_telling = |frame: &Named| !matches!(frame.role, Role::Unnamed | Role::Stub | Role::Tracing);
    let Some(at) = frames.iter().rposition(is_telling) else { return Role::Unnamed };
    let (callers, leaf, stubs) = (&frames[..at], &frames[at], &frames[at + 1..]);
    match leaf.role {
        // A pool thread waits for work through the same calls as any other, so only their caller can tell.
        Role::Blocking => {
            let caller = callers.iter().rfind(|frame| !matches!(frame.role, Role::Blocking | Role::Stub));
            if caller.is_some_and(|caller| caller.role == Role::Idle) { Role::Idle } else { Role::Blocking }
        }
        // In hot code, all that lies between a blocking socket call and its caller is inlined.
        _ if stubs.iter().any(|stub| stub.name.starts_with(SOCKET_CALL)) && !is_async_socket_code(leaf) => {
            Role::Blocking
        }
        role => role,
    }
}

fn is_async_socket_code(frame: &Named) -> bool {
    frame.name.contains(".Sockets.") && frame.name.contains("Async")
}

/// Drops the inner frames of an event's stack that only wrote the event, or started the task that it is about.
pub fn without_event_writing(frames: &[Named]) -> &[Named] {
    let end = frames.iter().rposition(|frame| !is_task_machinery(frame));
    &frames[..end.map_or(0, |last| last + 1)]
}

fn is_task_machinery(frame: &Named) -> bool {
    frame.role.is_hidden()
        || matches!(frame.role, Role::Tracing | Role::Unnamed | Role::Stub)
        || frame.name.starts_with("System.Runtime.CompilerServices.")
        || frame.name.starts_with(TASK)
        || frame.name.starts_with("System.Threading.Tasks.Sources.")
}
