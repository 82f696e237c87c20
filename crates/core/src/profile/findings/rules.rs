//! The patterns that findings are named after.

use std::sync::LazyLock;

use crate::profile::{
    Cause::{self, Await, Blocked, Cpu},
    Marker,
};

pub struct Rule {
    pub name: &'static str,
    /// The kinds of time that count as evidence.
    pub causes: &'static [Cause],
    /// How the names of its frames start.
    frames: &'static [&'static str],
    /// Empty for a rule that is no finding, and only keeps later ones from matching.
    pub advice: &'static str,
}

pub static SEQUENTIAL_AWAITS: Rule = Rule {
    name: "sequential_awaits",
    causes: &[Await],
    frames: &[],
    advice: "A loop awaits one call at a time. Batch the calls, or start them together and await Task.WhenAll.",
};

/// The first that matches wins, so a pause inside a serialiser is the pause, and LINQ inside one is the serialiser.
pub static RULES: [Rule; 14] = [
    Rule {
        name: "gc_pause",
        causes: &[Cpu, Blocked],
        frames: &[
            Marker::GcPause.name(),
            "System.GC.Collect",
            "WKS::gc_heap::garbage_collect",
            "WKS::GCHeap::GarbageCollect",
            "WKS::GCHeap::WaitUntilGCComplete",
            "SVR::GCHeap::GarbageCollect",
            "SVR::GCHeap::WaitUntilGCComplete",
            "SVR::gc_heap::wait_for_gc_done",
        ],
        advice: "The garbage collector paused the request. `ai-inspect` shows which methods allocate most.",
    },
    Rule {
        name: "jit",
        causes: &[Cpu, Blocked],
        frames: &[Marker::Jit.name(), "PreStubWorker", "CILJit::compileMethod", "MethodDesc::DoPrestub"],
        advice: "Code was compiled during the request. Warm the app up, publish it ReadyToRun, or cache generated code.",
    },
    Rule {
        name: "exceptions",
        causes: &[Cpu],
        frames: &[
            Marker::Exception.name(),
            "System.Runtime.EH.",
            "System.Runtime.ExceptionServices.ExceptionDispatchInfo.Throw",
            "System.ThrowHelper.Throw",
            "System.Exception.",
            "IL_Throw",
        ],
        advice: "Throwing is slow. Test first, or use a Try method such as TryParse, where failure is expected.",
    },
    Rule {
        name: "thread_pool_queue",
        causes: &[Await],
        frames: &[Marker::Queued.name()],
        advice: "Work waits for a pool thread. Look for blocked threads in other requests, or for a lack of cores.",
    },
    Rule {
        name: "waiting_for_workers",
        causes: &[Blocked],
        frames: &[
            "System.Threading.Tasks.Parallel.",
            "System.Linq.Parallel",
            "System.Collections.Concurrent.BlockingCollection.",
        ],
        advice: "",
    },
    Rule {
        name: "sql_wait",
        causes: &[Await, Blocked],
        frames: &[
            "Microsoft.Data.",
            "System.Data.",
            "Microsoft.EntityFrameworkCore.",
            "Npgsql.",
            "MySql",
            "Oracle",
            "Dapper.",
            "NHibernate.",
        ],
        advice: "The request waits for the database. Check the query's plan, its number of rows and the connection pool.",
    },
    Rule {
        name: "http_wait",
        causes: &[Await, Blocked],
        frames: &[
            "System.Net.Http.",
            "System.Net.HttpWebRequest.",
            "System.Net.WebClient.",
            "Grpc.Net.Client.",
            "RestSharp.",
        ],
        advice: "The request waits for another service. Look at that dependency, and cache or overlap the calls.",
    },
    Rule {
        name: "sync_over_async",
        causes: &[Blocked],
        frames: &[
            "System.Threading.Tasks.Task.Wait",
            "System.Threading.Tasks.Task.InternalWait",
            "System.Threading.Tasks.Task.GetResultCore",
            "System.Threading.Tasks.Task.get_Result",
            "System.Threading.Tasks.Task.SpinThenBlockingWait",
            "System.Runtime.CompilerServices.TaskAwaiter.HandleNonSuccess",
            "System.Runtime.CompilerServices.TaskAwaiter.GetResult",
        ],
        advice: "A thread blocks on a task (.Result, .Wait or GetResult), which starves the pool. Await it instead.",
    },
    Rule {
        name: "lock_contention",
        causes: &[Await, Blocked],
        frames: &[
            Marker::LockContention.name(),
            "System.Threading.Monitor.Enter",
            "System.Threading.Monitor.TryEnter",
            "System.Threading.Monitor.ReliableEnter",
            "System.Threading.Lock.",
            "System.Threading.ReaderWriterLock",
            "System.Threading.SemaphoreSlim.Wait",
            "System.Threading.SpinLock.",
            "JIT_Mon",
            "AwareLock::",
        ],
        advice: "The request waits for a lock. Hold it for less time, do no I/O under it, or split it.",
    },
    Rule {
        name: "sleep",
        causes: &[Blocked],
        frames: &["System.Threading.Thread.Sleep", "ThreadNative::Sleep"],
        advice: "Thread.Sleep holds a pool thread. Await Task.Delay, or wait for the event instead of polling.",
    },
    Rule {
        name: "serialization",
        causes: &[Cpu],
        frames: &[
            "System.Text.Json.",
            "Newtonsoft.Json.",
            "System.Xml.Serialization.",
            "System.Runtime.Serialization.",
            "MessagePack.",
            "ProtoBuf.",
            "Google.Protobuf.",
            "YamlDotNet.",
            "ServiceStack.Text.",
            "CsvHelper.",
        ],
        advice: "Serialising takes CPU. Send or read less, cache the result, and reuse the serialiser's options.",
    },
    Rule {
        name: "regex",
        causes: &[Cpu],
        frames: &["System.Text.RegularExpressions."],
        advice: "A regular expression takes CPU. Reuse one instance, use [GeneratedRegex], and check it for backtracking.",
    },
    Rule {
        name: "string_concatenation",
        causes: &[Cpu],
        frames: &["System.String.Concat", Marker::CopyingStrings.name()],
        advice: "Each concatenation copies the whole string. Build it with a StringBuilder or string.Join.",
    },
    Rule {
        name: "linq_sorting",
        causes: &[Cpu],
        frames: &[
            "System.Linq.Enumerable",
            "System.Linq.Ordered",
            "System.Linq.Lookup",
            "System.Linq.Buffer",
            "System.Array.Sort",
            "System.MemoryExtensions.Sort",
            "System.Collections.Generic.List.Sort",
            "System.Collections.Generic.ArraySortHelper",
            "System.Collections.Generic.GenericArraySortHelper",
        ],
        advice: "LINQ or sorting takes CPU. Filter first, sort once, and use a dictionary for repeated look-ups.",
    },
];

/// Every rule's frames in order, with the rule's bit. None starts another, so one search finds the only match.
static PREFIXES: LazyLock<Vec<(&str, u32)>> = LazyLock::new(|| {
    let of_rule = |(bit, rule): (usize, &'static Rule)| rule.frames.iter().map(move |&prefix| (prefix, 1 << bit));
    let mut prefixes: Vec<_> = RULES.iter().enumerate().flat_map(of_rule).collect();
    prefixes.sort();
    prefixes
});

/// The bit of the one of [`RULES`] that names this frame, or 0.
pub fn matching(frame: &str) -> u32 {
    let before = &PREFIXES[..PREFIXES.partition_point(|(prefix, _)| *prefix <= frame)];
    before.last().filter(|(prefix, _)| frame.starts_with(prefix)).map_or(0, |(_, bit)| *bit)
}

#[test]
fn no_prefix_starts_another() {
    for pair in PREFIXES.windows(2) {
        assert!(!pair[1].0.starts_with(pair[0].0), "{pair:?}");
    }
}
