//! Resource Manager and Resource Graph.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{APP_ID, APP_NAME, Call, Reply, Site, TENANT, World, component_id, connection_string, query::read_literal};

/// Small, so that a few apps take several pages.
const PAGE: usize = 2;

pub fn answer(world: &mut World, call: &Call) -> Reply {
    let (path, version) = (call.path.to_lowercase(), call.parameter("api-version"));
    let found = match (call.method.as_str(), version.as_str()) {
        ("POST", "2021-03-01") if path == "/providers/microsoft.resourcegraph/resources" => search(world, &call.json()),
        ("GET", "2020-02-02") => components(world)
            .find(|it| it["id"].as_str().unwrap().to_lowercase() == path)
            .map(|it| Reply::json(200, it)),
        (_, "2025-05-01") => {
            path.strip_prefix(&world.site.id.to_lowercase()).and_then(|route| site(&mut world.site, route, call))
        }
        _ => Some(Reply::error(400, "InvalidApiVersionParameter", "No such API version.")),
    };
    found.unwrap_or_else(|| Reply::error(404, "ResourceNotFound", "No such resource."))
}

fn components(world: &World) -> impl Iterator<Item = Value> {
    let others = world
        .other_apps
        .iter()
        .map(|(id, app_id)| (id.clone(), app_id.as_str(), format!("InstrumentationKey={app_id}")));
    [(component_id(APP_NAME), APP_ID, connection_string())].into_iter().chain(others).map(
        |(id, app_id, connection_string)| {
            let properties =
                json!({ "AppId": app_id, "ApplicationId": "not-the-app-id", "ConnectionString": connection_string });
            json!({ "name": id.rsplit('/').next(), "id": id, "tenantId": TENANT, "properties": properties })
        },
    )
}

/// It keeps the resources that hold the string that the query last compares with.
fn search(world: &World, body: &Value) -> Option<Reply> {
    let query = body["query"].as_str()?.strip_prefix("resources | where type =~ 'microsoft.insights/components' ")?;
    let wanted = match query.split_once("=~ ") {
        Some((_, literal)) => read_literal(literal)?.0.to_lowercase(),
        None => String::new(),
    };
    let found: Vec<Value> = components(world).filter(|it| it.to_string().to_lowercase().contains(&wanted)).collect();
    let skip = body["options"]["$skipToken"].as_str().map_or(Some(0), |token| token.parse().ok())?;
    let mut page = json!({ "data": found.iter().skip(skip).take(PAGE).collect::<Vec<_>>() });
    if skip + PAGE < found.len() {
        page["$skipToken"] = (skip + PAGE).to_string().into();
    }
    Some(Reply::json(200, page))
}

fn site(site: &mut Site, route: &str, call: &Call) -> Option<Reply> {
    let properties = match (call.method.as_str(), route) {
        ("GET", "") => json!({ "reserved": site.linux, "sku": site.tier }),
        ("GET", "/config/web") => json!({ "alwaysOn": site.always_on }),
        ("PATCH", "/config/web") => {
            site.always_on = call.json()["properties"]["alwaysOn"].as_bool()?;
            json!({ "alwaysOn": site.always_on })
        }
        ("POST", "/config/appsettings/list") if call.header("content-length").is_empty() => {
            return Some(Reply::empty(411));
        }
        ("POST", "/config/appsettings/list") => site.settings.clone().into(),
        ("PUT", "/config/appsettings") => {
            let settings = call.json()["properties"].as_object()?.clone();
            if settings.keys().map(|key| key.to_lowercase()).collect::<HashSet<_>>().len() < settings.len() {
                return Some(Reply::error(409, "Conflict", "Two settings have the same name."));
            }
            site.settings = settings;
            site.settings.clone().into()
        }
        ("GET", "/continuouswebjobs/applicationinsightsprofiler3") => json!({ "status": site.web_job? }),
        _ => return None,
    };
    Some(Reply::json(200, json!({ "kind": if site.linux { "app,linux" } else { "app" }, "properties": properties })))
}
