//! The hot path calls. A tree is made up from its request's phases, under a long pipeline of frames.

use std::{collections::HashMap, sync::Mutex, time::Instant};

use serde_json::{Value, json};

use crate::{APP_ID, Call, Reply, Sample, World};

const REGION: &str = "prod-westus2-fake";

/// When each analysis that has been started is ready, by location and framework setting.
#[derive(Default)]
pub struct Analyses(Mutex<HashMap<(String, bool), Instant>>);

struct Node {
    label: String,
    ms: f64,
    children: Vec<usize>,
}

pub fn answer(world: &World, analyses: &Analyses, route: &str, call: &Call) -> Reply {
    if route == "profileTreeMetadata" {
        return Reply::json(200, json!({ "redisCacheRegion": REGION }));
    }
    let (body, is_trigger) = (call.json(), call.method == "POST" && route == "profileTreeDefinitions");
    let (location, framework, region) = match is_trigger {
        true => (
            body["traceLocationId"].as_str().unwrap_or_default().into(),
            body["showFrameworkDependencies"].as_bool(),
            body["redisCacheRegion"].clone(),
        ),
        false => (call.parameter("t"), call.parameter("f").parse().ok(), call.parameter("r").into()),
    };
    let Some(framework) = framework.filter(|_| region == REGION) else {
        return Reply::error(400, "BadRequest", "The region or the framework setting is wrong.");
    };
    let Some((session, Some(sample))) = world.find(&location) else {
        return Reply::error(404, "NotFound", "No such request.");
    };

    let mut query = url::form_urlencoded::Serializer::new(String::from("api-version=2024-03-06-preview"));
    let query = query.extend_pairs([("t", &*location), ("f", &framework.to_string()), ("r", REGION)]).finish();
    let to_tree = Reply::redirect(&format!("/api/apps/{APP_ID}/profileTreeDefinitions?{query}"));
    let mut analyses = analyses.0.lock().unwrap();
    let ended = analyses.get(&(location.clone(), framework)).map(|&ready_at| Instant::now() >= ready_at);
    let ready = ended == Some(true) && !world.failing_analyses.contains(&framework);
    match route {
        _ if is_trigger => {
            analyses.entry((location, framework)).or_insert(Instant::now() + world.analysis_time);
            if ready { to_tree } else { Reply::empty(202) }
        }
        // The service has two ways to say that it is done.
        "profileTreeComputeStatus" if ready && sample.request_id.ends_with(|c| c < '8') => to_tree,
        "profileTreeComputeStatus" if ended.is_some() => {
            let status = if ready {
                "Complete"
            } else if ended == Some(true) {
                "Failed"
            } else {
                "Running"
            };
            Reply::json(200, json!({ "status": status }))
        }
        "profileTreeDefinitions" if ready => Reply::json(200, top(sample, &session.instance, world.tree_depth)),
        "profileTreeChildren" if ready => {
            let nodes = nodes(sample, world.tree_depth);
            let indices = call.parameters("c").into_iter().rev().filter_map(|index| index.parse().ok());
            Reply::json(200, indices.filter(|&index| index < nodes.len()).map(|index| spell(&nodes, index)).collect())
        }
        _ => Reply::error(404, "NotFound", "No finished analysis."),
    }
}

fn nodes(sample: &Sample, depth: usize) -> Vec<Node> {
    let mut nodes = vec![Node { label: format!("Activity {}", sample.activity), ms: 0.0, children: Vec::new() }];
    let mut add = |parent: usize, label: String, ms| {
        nodes.push(Node { label, ms, children: Vec::new() });
        let index = nodes.len() - 1;
        nodes[parent].children.push(index);
        index
    };
    let mut end = 0;
    for level in 0..if sample.phases.is_empty() { 0 } else { depth } {
        let side = add(
            end,
            format!("OTHER <<System.Linq!System.Linq.Enumerable.Step{level}(class System.Func`2<!!0,bool>)>>"),
            0.0,
        );
        add(side, "CPU_TIME".into(), sample.duration_ms * 0.02 / depth as f64);
        end = add(
            end,
            format!(
                "OTHER <<Microsoft.AspNetCore.Http!Microsoft.AspNetCore.Pipeline.Stage{level}(class HttpContext)>>"
            ),
            0.0,
        );
    }
    for (method, kind, ms) in &sample.phases {
        let frame = add(end, format!("Shop!{method}(int32,class System.String)"), 0.0);
        add(frame, format!("{}_TIME", kind.to_uppercase()), ms * 0.98);
    }
    for index in (0..nodes.len()).rev() {
        nodes[index].ms += nodes[index].children.iter().map(|&child| nodes[child].ms).sum::<f64>();
    }
    nodes
}

fn spell(nodes: &[Node], index: usize) -> Value {
    let Node { label, ms, children } = &nodes[index];
    let kind = if index == 0 { "Activity" } else { "StackFrame" };
    json!({
        "Meta": { "Label": label, "Index": index.to_string(), "Type": kind },
        "Values": { "Metric": ms },
        "ChildReferences": children.iter().map(usize::to_string).collect::<Vec<_>>(),
        "Nodes": [],
    })
}

fn top(sample: &Sample, machine: &str, depth: usize) -> Value {
    let nodes = nodes(sample, depth);
    let heaviest_child =
        |&index: &usize| nodes[index].children.iter().copied().max_by(|&a, &b| nodes[a].ms.total_cmp(&nodes[b].ms));
    let total = |leaf| nodes.iter().filter(|node| node.label == leaf).map(|node| node.ms).sum::<f64>();
    let mut root = spell(&nodes, 0);
    root["Nodes"] = nodes[0].children.iter().map(|&child| spell(&nodes, child)).collect();
    json!({
        "Nodes": [root],
        "HotPath": std::iter::successors(Some(0), heaviest_child).collect::<Vec<_>>(),
        "WallClockMSec": sample.duration_ms,
        "TotalCpuTime": total("CPU_TIME"),
        "TotalAwaitTime": total("AWAIT_TIME"),
        "TotalBlockedTime": total("BLOCKED_TIME"),
        "ActivityId": sample.activity,
        "Language": "C#",
        "MachineName": machine,
    })
}
