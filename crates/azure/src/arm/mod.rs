//! Resource Manager: finding apps, and reading and changing sites.

mod site;

use std::collections::HashSet;

use aiprof_core::{record::App, text::counted};
use serde_json::{Value, json};
use ureq::http::Method;

pub use self::site::{Destination, Site, SiteSettings};
use crate::{
    AppId, AppName, Audience, Azure, Error, ErrorKind, ResourceId, Result, guid, http::Request,
    ids::connection_setting, json::Lenient, query::literal,
};

const COMPONENT: &str = "the look-up of the app";
const GRAPH: &str = "the search for apps";

/// An Application Insights resource. It has no `Debug`, since it holds the connection string.
#[derive(Clone)]
pub struct Component {
    pub app_id: AppId,
    pub id: ResourceId,
    pub tenant: Option<String>,
    pub connection_string: Option<String>,
    key: Option<String>,
}

impl Component {
    fn read(resource: &Value) -> Option<Component> {
        let properties = &resource["properties"];
        let connection_string = properties["ConnectionString"].text();
        let key = connection_string.as_deref().and_then(|text| connection_setting(text, "InstrumentationKey"));
        Some(Component {
            app_id: properties["AppId"].text()?.parse().ok()?,
            id: ResourceId::component(&resource["id"].text()?)?,
            tenant: resource["tenantId"].text().and_then(|tenant| guid(&tenant)),
            key: key.or(properties["InstrumentationKey"].as_str()).and_then(guid),
            connection_string,
        })
    }

    pub fn record(&self) -> App {
        let (app_id, resource_id) = (Some(self.app_id.to_string()), Some(self.id.to_string()));
        App { app_id, resource_id, name: Some(self.id.name()), ..App::default() }
    }

    /// An instrumentation key that is given as an app ID is a common slip, so it finds its app too.
    fn answers_to(&self, name: &AppName) -> bool {
        match name {
            AppName::Id(id) => self.app_id == *id || self.key.as_deref() == Some(id.as_str()),
            AppName::Resource(id) => self.id == *id,
            AppName::Name(name) => self.id.name().to_lowercase() == name.to_lowercase(),
            AppName::Key(key) => self.key.as_ref() == Some(key),
        }
    }
}

impl Azure {
    /// Every app that this identity can see.
    pub fn components(&self) -> Result<Vec<Component>> {
        self.search("")
    }

    pub fn component(&self, name: &AppName) -> Result<Component> {
        let by_guid =
            |id| format!("tostring(properties.AppId) =~ {id} or tostring(properties.InstrumentationKey) =~ {id}");
        let condition = match name {
            AppName::Resource(id) => return self.component_at(id),
            AppName::Id(id) => by_guid(literal(id.as_str())),
            AppName::Key(key) => by_guid(literal(key)),
            AppName::Name(name) => format!("name =~ {}", literal(name)),
        };
        let mut found = self.search(&format!("| where {condition} "))?;
        found.retain(|component| component.answers_to(name));
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => Err(ErrorKind::NotFound.error(format!(
                "{name} is not among the Application Insights resources that you can see; \
                 `ai-list apps` shows those, and --tenant looks in another tenant"
            ))),
            count => {
                let ids: Vec<String> = found.iter().map(|component| component.id.to_string()).collect();
                Err(ErrorKind::Ambiguous
                    .error(format!("{count} apps are named {name}; give the resource ID of one: {}", ids.join(" or "))))
            }
        }
    }

    fn component_at(&self, id: &ResourceId) -> Result<Component> {
        let url = self.url(Audience::Arm, id.segments(), &[("api-version", "2020-02-02")]);
        let resource = self.call(Audience::Arm, Request::new(COMPONENT, Method::GET, url))?.json()?;
        Component::read(&resource).ok_or_else(|| Error::missing(COMPONENT, "id or properties.AppId"))
    }

    /// Resource Graph searches every subscription in one call, and pages by a token, so there is no link to follow.
    fn search(&self, filter: &str) -> Result<Vec<Component>> {
        let query = format!(
            "resources | where type =~ 'microsoft.insights/components' {filter}\
             | project id, name, tenantId, properties | order by id asc"
        );
        let path = ["providers", "Microsoft.ResourceGraph", "resources"];
        let url = self.url(Audience::Arm, path, &[("api-version", "2021-03-01")]);
        let (mut found, mut pages_seen) = (Vec::new(), HashSet::new());
        let mut body = json!({ "query": query, "options": { "resultFormat": "objectArray" } });
        loop {
            let request = Request::new(GRAPH, Method::POST, url.clone()).json(&body);
            let page: Value = self.call(Audience::Arm, Request { gate: Some(&self.graph_gate), ..request })?.json()?;
            let resources = page["data"].as_array().ok_or_else(|| Error::missing(GRAPH, "data"))?;
            let readable: Vec<Component> = resources.iter().filter_map(Component::read).collect();
            match resources.len() - readable.len() {
                0 => {}
                _ if readable.is_empty() => return Err(Error::missing(GRAPH, "id or properties.AppId")),
                odd => (self.http.policy.note)(format!("left out {} with no app ID", counted(odd, "resource"))),
            }
            found.extend(readable);
            match page["$skipToken"].text() {
                Some(next) if pages_seen.insert(next.clone()) => body["options"]["$skipToken"] = next.into(),
                Some(_) => return Err(Error::missing(GRAPH, "last page")),
                None => return Ok(found),
            }
        }
    }
}
