//! Small profiles whose every figure is known.

use std::sync::LazyLock;

use aiprof_core::{
    profile::{AppCode, CallTree, Cause, Frame, Profile},
    record::Record,
};

use crate::support::Shell;

/// A request that spent each time under its stack, whose frames are parted by " > ".
pub fn request(operation: &str, stacks: &[(&str, f64)]) -> Profile {
    let mut tree = CallTree::new(&Frame::named(operation));
    for (stack, ms) in stacks {
        let node = stack.split(" > ").fold(CallTree::ROOT, |parent, name| tree.child(parent, &frame(name)));
        tree.add_ms(node, *ms);
    }
    let mut profile =
        Profile { operation: Some(operation.into()), count: 1, nodes: tree.nodes(), ..Profile::default() };
    profile.wall_ms = profile.nodes[0].total_ms;
    [profile.cpu_ms, profile.await_ms, profile.blocked_ms] = Cause::ALL.map(|cause| Some(profile.leaf_ms(cause)));
    profile.diagnose();
    profile
}

fn frame(name: &str) -> Frame {
    let leaf = Cause::ALL.map(Frame::leaf).into_iter().find(|leaf| *leaf.name == *name);
    let category = AppCode::default().category(None, name);
    leaf.cloned().unwrap_or(Frame { category, ..Frame::named(name) })
}

/// 100 ms: 60 awaiting, 30 deserialising, 9.5 in a GC pause and 0.5 in the host.
pub fn checkout() -> Profile {
    let host = "System.Threading.Thread.StartCallback > Microsoft.AspNetCore.Server.Run";
    let json = "Shop.Api.Checkout > System.Text.Json.JsonSerializer.Deserialize > System.Text.Json.Reader.Read";
    request(
        "GET /checkout",
        &[
            (&format!("{host} > Shop.Api.Checkout > Shop.Cart.LoadAsync > AWAIT_TIME"), 60.0),
            (&format!("{host} > {json} > CPU_TIME"), 30.0),
            (&format!("{host} > {json} > (GC pause) > BLOCKED_TIME"), 9.5),
            (&format!("{host} > CPU_TIME"), 0.5),
        ],
    )
}

/// One stack of that many different methods.
pub fn deep(depth: usize) -> Profile {
    let frames: String =
        (0..depth).map(|level| format!("Shop.Some.Rather.Long.Namespace.Walker.Level{level} > ")).collect();
    request("GET /deep", &[(&(frames + "CPU_TIME"), 50.0)])
}

pub fn ndjson<R: Into<Record>>(records: impl IntoIterator<Item = R>) -> String {
    records.into_iter().map(|record| serde_json::to_string(&record.into()).unwrap() + "\n").collect()
}

/// A shell with these records in the file `in`.
pub fn shell_with(records: impl AsRef<[u8]>) -> Shell {
    let shell = Shell::new();
    shell.write("in", records);
    shell
}

/// A shell with the profiles of the Shop app in `before`, and those of its regressed build in `after`.
pub fn shop() -> Shell {
    static PROFILES: LazyLock<[String; 2]> = LazyLock::new(|| {
        ["", "-regressed"].map(|build| {
            Shell::new().ok(&format!(r#"ai-hotpath --all "$FIXTURES/shop-net10-otel{build}.nettrace.zip""#)).stdout
        })
    });
    let shell = Shell::new();
    shell.write("before", &PROFILES[0]);
    shell.write("after", &PROFILES[1]);
    shell
}
