//! The profiler's dataplane, but for its trees.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{APP_ID, Call, Reply, Session, State, World, blob, trees, world::ticks};

/// IIS's default.
const LONGEST_QUERY: usize = 2048;

pub fn answer(state: &State, call: &Call) -> Reply {
    let Some(route) = call.path.strip_prefix(&format!("/api/apps/{APP_ID}/")) else {
        return Reply::error(403, "Forbidden", "No access to this app.");
    };
    let version = if route == "artifacts/byArtifactLocation" { "2025-03-19-preview" } else { "2024-03-06-preview" };
    if call.parameter("api-version") != version || call.header("x-ms-client-request-id").len() != 36 {
        return Reply::error(400, "BadRequest", "The API version or the request ID is wrong.");
    }
    if call.query.len() > LONGEST_QUERY {
        return Reply::empty(414);
    }
    let (mut world, not_found) = (state.world(), Reply::error(404, "NotFound", "No such trace."));
    match (call.method.as_str(), route) {
        ("GET", "artifacts/ingested") => listing(&world, call),
        ("GET", "insights/rollups") if window(call).is_some() => Reply::json(200, insights()),
        ("POST", "artifacts/byArtifactLocation") => {
            if call.json()["traceLocationId"] != call.parameter("t") {
                return Reply::error(400, "BadRequest", "The location is needed in both the query and the body.");
            }
            let Some(id) = world.find(&call.parameter("t")).map(|(it, _)| it.artifact_id.clone()) else {
                return not_found;
            };
            Reply::json(200, json!({ "downloadUrl": blob::signed_url(&mut world, state.url("blob"), &id) }))
        }
        (_, route) if route.starts_with("profileTree") => trees::answer(&world, &state.analyses, route, call),
        ("GET", route) => match route.strip_prefix("artifacts/") {
            Some(id) if world.sessions.iter().any(|session| session.artifact_id == id && !session.expired) => {
                Reply::redirect(&blob::signed_url(&mut world, state.url("blob"), id))
            }
            _ => not_found,
        },
        _ => Reply::empty(405),
    }
}

fn window(call: &Call) -> Option<std::ops::RangeInclusive<Timestamp>> {
    Some(call.parameter("startTime").parse().ok()?..=call.parameter("endTime").parse().ok()?)
}

fn listing(world: &World, call: &Call) -> Reply {
    let Some(window) = window(call).filter(|_| call.parameter("artifactKind") == "profile") else {
        return Reply::error(400, "BadRequest", "artifactKind, startTime and endTime are needed.");
    };
    let entry = |session: &Session| {
        json!({
            "artifactId": session.id_listed.then_some(&session.artifact_id),
            "triggerTime": ticks(session.start),
            "roleName": session.role,
            "roleInstance": session.instance,
            "format": session.format,
            // The agent calls every upload .etl, whatever is inside.
            "blobUri": format!("https://storage.example/upload.etl{}", if session.zipped { ".zip" } else { "" }),
            "artifactKind": "Profile",
            "trigger": session.trigger,
        })
    };
    Reply::json(200, world.sessions.iter().filter(|session| window.contains(&session.start)).map(entry).collect())
}

fn insights() -> Value {
    let insight = |category, function, parent, value| {
        json!({
            "key": function, "count": 7, "issueId": "1", "issueCategory": category, "function": function,
            "parentFunction": parent, "value": value, "criteria": 5, "relation": ">", "roleName": "shop-web",
            "traceOccurrences": 4, "timestamp": ticks(Timestamp::now()), "context": [parent, function],
        })
    };
    json!([
        insight("Memory", "JsonSerializer.Deserialize", "Catalog.GetProductCatalog", 12.0),
        insight("CPU", "String.Concat", "Invoice.BuildText", 31.5),
    ])
}
