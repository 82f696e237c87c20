//! What certain methods of .NET say about the stack that they are in.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Ordinary,
    /// The body of an async method or iterator.
    StateMachine,
    /// Runs a continuation. What lies further out finished or yielded, and is no caller of what lies further in.
    Continuation,
    /// Runs a task's delegate.
    TaskEntry,
    /// Takes work from the thread pool's queue.
    Dispatch,
    /// Machinery that is not shown.
    Plumbing,
    /// Writes an event.
    Tracing,
    /// Does whatever its caller does: waiting or not.
    Stub,
    /// Waits.
    Blocking,
    /// Waits for a lock.
    Locking,
    /// A thread waiting for work.
    Idle,
    /// Code with no name, or only a module's.
    Unnamed,
}

impl Role {
    pub fn is_hidden(self) -> bool {
        matches!(self, Role::Continuation | Role::TaskEntry | Role::Dispatch | Role::Plumbing)
    }

    /// `name` is the method's source name, and `compiled` the runtime's.
    pub fn of(name: &str, compiled: &str) -> Role {
        let starts = |prefix: &str, rests: &[&str]| {
            name.strip_prefix(prefix).is_some_and(|rest| rests.iter().any(|start| rest.starts_with(start)))
        };
        if name.starts_with("System.Runtime.CompilerServices.") && name.contains("StateMachineBox.")
            || starts("System.", CONTINUATIONS)
        {
            Role::Continuation
        } else if starts("System.Threading.Tasks.Task.", &["ExecuteWithThreadLocal"]) {
            Role::TaskEntry
        } else if starts("System.Threading.", &["ThreadPoolWorkQueue.Dispatch"]) {
            Role::Dispatch
        } else if starts("System.", PLUMBING) {
            Role::Plumbing
        } else if starts("System.", &["Diagnostics.Tracing.", "Threading.Tasks.TplE"]) {
            Role::Tracing
        } else if starts("System.", IDLE) {
            Role::Idle
        } else if starts("System.Threading.", LOCKING) {
            Role::Locking
        } else if starts("System.Threading.", WAITING) || BLOCKING_CALLS.iter().any(|call| is_call(name, call)) {
            Role::Blocking
        } else if starts("System.", STUBS) || name.starts_with("Interop.") || name.contains("IL_STUB") {
            Role::Stub
        } else if compiled.contains(".MoveNext") && !name.ends_with(".MoveNext") && !compiled.contains("MoveNextAsync")
        {
            Role::StateMachine
        } else {
            Role::Ordinary
        }
    }
}

/// Whether `name` is that method, or the local function through which it calls native code.
fn is_call(name: &str, call: &str) -> bool {
    name.strip_prefix(call).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

const CONTINUATIONS: &[&str] = &[
    "Threading.Tasks.AwaitTaskContinuation.Run",
    "Threading.Tasks.Task.RunContinuations",
    "Threading.Tasks.Task.FinishContinuations",
    "Runtime.CompilerServices.AsyncMethodBuilderCore.MoveNextRunner.",
];

const PLUMBING: &[&str] = &[
    "Runtime.CompilerServices.Async",
    "Runtime.CompilerServices.PoolingAsync",
    "Runtime.CompilerServices.TaskAwaiter.OutputWait",
    "Runtime.CompilerServices.YieldAwaitable.YieldAwaiter.OutputCorrelation",
    "Threading.ExecutionContext.Run",
    "Threading.PortableThreadPool.WorkerThread.WorkerThreadStart",
    "Threading.Thread.PollGC",
    "Threading.Thread.StartCallback",
    "Threading.Thread.StartHelper.",
    "Threading.ThreadHelper.ThreadStart",
    "Threading._ThreadPoolWaitCallback.",
    "Threading.Tasks.Task..cctor (lambda)",
    "Threading.Tasks.Task.Execute",
    "Threading.Tasks.Task.InnerInvoke",
];

const IDLE: &[&str] = &[
    "Threading.LowLevelLifoSemaphore.Wait",
    "Threading.PortableThreadPool.IOCompletionPoller.Poll",
    "Threading.PortableThreadPool.WaitThread.WaitThreadStart",
    "Threading.PortableThreadPool.GateThread.GateThreadStart",
    "Threading.TimerQueue.TimerThread",
    "Net.Sockets.SocketAsyncEngine.EventLoop",
    "GC.RunFinalizers",
];

const LOCKING: &[&str] = &[
    "Monitor.Enter",
    "Monitor.TryEnter",
    "Monitor.ReliableEnter",
    "Lock.Enter",
    "Lock.TryEnter",
    "ReaderWriterLock.Acquire",
    "ReaderWriterLockSlim.Enter",
    "ReaderWriterLockSlim.TryEnter",
    "ReaderWriterLockSlim.WaitOn",
];

/// Inlining decides which of these is innermost, so each layer of a wait is listed.
const WAITING: &[&str] = &[
    "Barrier.SignalAndWait",
    "Condition.Wait",
    "CountdownEvent.Wait",
    "LowLevelLock.Wait",
    "LowLevelMonitor.Wait",
    "ManualResetEventSlim.Wait",
    "Monitor.ObjWait",
    "Monitor.Wait",
    "SemaphoreSlim.WaitCore",
    "Tasks.Task.InternalWait",
    "Tasks.Task.SpinThenBlockingWait",
    "Tasks.Task.SpinWait",
    "Tasks.Task.WaitAll",
    "Tasks.Task.WaitAny",
    "Thread.Join",
    "Thread.Sleep",
    "Thread.UninterruptibleSleep",
    "WaitHandle.InternalWait",
    "WaitHandle.SignalAndWait",
    "WaitHandle.Wait",
    "WaitSubsystem.",
];

/// Whole names, because each has a sibling that does not block, such as `ReceiveAsync`.
const BLOCKING_CALLS: &[&str] = &[
    "System.Threading.SemaphoreSlim.Wait",
    "System.Threading.SemaphoreSlim.WaitUntilCountOrTimeout",
    "System.Threading.Tasks.Task.Wait",
    "System.GC.WaitForPendingFinalizers",
    "System.IO.RandomAccess.ReadAtOffset",
    "System.IO.RandomAccess.WriteAtOffset",
    "System.IO.RandomAccess.ReadSyncUsingAsyncHandle",
    "System.IO.FileStream.ReadFileNative",
    "System.IO.Pipes.PipeStream.ReadCore",
    "System.IO.StdInReader.ReadStdin",
    "System.IO.FileSystemWatcher.RunningInstance.TryReadEvent",
    "System.Console.ReadKey",
    "System.ConsolePal.Read",
    "System.ConsolePal.ReadKey",
    "System.ConsolePal.WindowsConsoleStream.ReadFileNative",
    "System.Net.NameResolutionPal.TryGetAddrInfo",
    "System.Net.Sockets.Socket.Receive",
    "System.Net.Sockets.Socket.Send",
    "System.Net.Sockets.SocketAsyncContext.Accept",
    "System.Net.Sockets.SocketAsyncContext.Connect",
    "System.Net.Sockets.SocketAsyncContext.Receive",
    "System.Net.Sockets.SocketAsyncContext.ReceiveFrom",
    "System.Net.Sockets.SocketAsyncContext.Send",
    "System.Net.Sockets.SocketAsyncContext.SendTo",
    "System.Net.Sockets.SocketPal.Accept",
    "System.Net.Sockets.SocketPal.Connect",
    "System.Net.Sockets.SocketPal.Poll",
    "System.Net.Sockets.SocketPal.Receive",
    "System.Net.Sockets.SocketPal.Select",
    "System.Net.Sockets.SocketPal.Send",
    "Interop.Sys.FSync",
    "Interop.Sys.Poll",
    "Interop.Sys.PRead",
    "Interop.Sys.PWrite",
    "Interop.Sys.Read",
    "Interop.Sys.ReadStdin",
    "Interop.Sys.WaitForSocketEvents",
    "Interop.Kernel32.GetQueuedCompletionStatus",
    "Interop.Kernel32.GetQueuedCompletionStatusEx",
    "Interop.Kernel32.ReadConsole",
    "Interop.Kernel32.ReadConsoleInput",
    "Interop.Kernel32.Sleep",
    "Interop.Kernel32.WaitForSingleObject",
    "Microsoft.Data.SqlClient.SNINativeMethodWrapper.SNIReadSyncOverAsync",
    "System.Data.SqlClient.SNINativeMethodWrapper.SNIReadSyncOverAsync",
    "SNINativeMethodWrapper.SNIReadSyncOverAsync",
    "MS.Win32.UnsafeNativeMethods.GetMessageW",
];

const STUBS: &[&str] = &[
    "Net.Sockets.SocketPal.Sys",
    "Net.Sockets.SocketPal.TryComplete",
    "Threading.LowLevelSpinWaiter.",
    "Threading.SpinWait.SpinOnce",
    "Threading.Thread.SpinWait",
    "Threading.Thread.LongSpinWait",
    "Threading.Thread.Yield",
];
