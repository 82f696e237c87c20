//! What a node of the call tree stands for.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::{AppCode, source_name};

/// Whose code a frame is or, for a leaf, how its parent spent the time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Category {
    App,
    Framework,
    Cpu,
    Await,
    Blocked,
}

impl Category {
    /// The kind of time, if this is a leaf's category.
    pub fn cause(self) -> Option<Cause> {
        match self {
            Category::App | Category::Framework => None,
            Category::Cpu => Some(Cause::Cpu),
            Category::Await => Some(Cause::Await),
            Category::Blocked => Some(Cause::Blocked),
        }
    }
}

/// A kind of time. As a number, it indexes arrays that are ordered like [`Cause::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Cpu,
    Await,
    Blocked,
}

impl Cause {
    pub const ALL: [Cause; 3] = [Cause::Cpu, Cause::Await, Cause::Blocked];
}

/// A frame that stands for something other than a method. Its name is in parentheses, which no method's is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Marker {
    GcPause,
    Jit,
    Exception,
    CopyingStrings,
    LockContention,
    WaitingForCore,
    Queued,
    UnknownCode,
    StackCut,
    NotSampled,
}

impl Marker {
    pub const fn name(self) -> &'static str {
        match self {
            Marker::GcPause => "(GC pause)",
            Marker::Jit => "(JIT compiling)",
            Marker::Exception => "(throwing an exception)",
            Marker::CopyingStrings => "(copying strings)",
            Marker::LockContention => "(lock contention)",
            Marker::WaitingForCore => "(waiting for a core)",
            Marker::Queued => "(queued for a thread)",
            Marker::UnknownCode => "(unknown code)",
            Marker::StackCut => "(stack cut short)",
            Marker::NotSampled => "(not sampled)",
        }
    }
}

/// A method, a marker or a kind of time.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Frame {
    pub name: Arc<str>,
    pub module: Option<Arc<str>>,
    pub category: Category,
}

impl Frame {
    /// A frame that is nobody's method, such as the root.
    pub fn named(name: &str) -> Frame {
        Frame { name: name.into(), module: None, category: Category::Framework }
    }

    /// The leaf for a kind of time, under the portal's name for it.
    pub fn leaf(cause: Cause) -> &'static Frame {
        static LEAVES: LazyLock<[Frame; 3]> = LazyLock::new(|| {
            [("CPU_TIME", Category::Cpu), ("AWAIT_TIME", Category::Await), ("BLOCKED_TIME", Category::Blocked)]
                .map(|(name, category)| Frame { category, ..Frame::named(name) })
        });
        &LEAVES[cause as usize]
    }

    /// A managed method, from the compiler's name for it: `Namespace.Type.Method`, with or without arguments.
    pub fn method(module: Option<&str>, compiled_name: &str, app_code: &AppCode) -> Frame {
        let name = source_name(compiled_name);
        Frame { category: app_code.category(module, &name), name: name.into(), module: module.map(Arc::from) }
    }

    /// Code of which only the module is known, as PerfView spells it.
    pub fn native(module: &str) -> Frame {
        Frame { module: Some(module.into()), ..Frame::named(&format!("{module}!?")) }
    }

    /// A frame as the service labels it: `Module!Method(arguments)`, inside `OTHER <<…>>` for framework code.
    pub fn from_label(label: &str, app_code: &AppCode) -> Frame {
        let label = label.trim();
        if let Some(leaf) = Cause::ALL.map(Frame::leaf).into_iter().find(|leaf| label.starts_with(&*leaf.name)) {
            return leaf.clone();
        }
        let folded = label.strip_prefix("OTHER <<").and_then(|rest| rest.strip_suffix(">>"));
        match folded.unwrap_or(label).split_once('!') {
            Some(("?", _)) => Marker::UnknownCode.into(),
            Some((module, "?")) => Frame::native(module),
            Some((module, method)) => {
                let mut frame = Frame::method(Some(module), method, app_code);
                if folded.is_some() {
                    frame.category = app_code.chosen(Some(module), &frame.name).unwrap_or(Category::Framework);
                }
                frame
            }
            None => Frame::named(folded.unwrap_or(label)),
        }
    }
}

impl From<Marker> for Frame {
    fn from(marker: Marker) -> Frame {
        Frame::named(marker.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn service_labels() {
        for (label, name, category) in [
            ("Shop!Shop.Orders+<LoadAsync>d__3.MoveNext()", "Shop.Orders.LoadAsync", Category::App),
            ("OTHER <<Acme!Acme.Db.Run(class System.Func`2<!!0,bool>)>>", "Acme.Db.Run", Category::Framework),
            ("Npgsql!Npgsql.NpgsqlCommand.Execute()", "Npgsql.NpgsqlCommand.Execute", Category::Framework),
            ("ntdll!?", "ntdll!?", Category::Framework),
            ("AWAIT_TIME", "AWAIT_TIME", Category::Await),
        ] {
            let frame = Frame::from_label(label, &AppCode::default());
            assert_eq!((&*frame.name, frame.category), (name, category));
        }
    }
}
