//! An App Service site or slot, and its settings.

use serde_json::{Map, Value, json};
use ureq::http::Method;

use super::Component;
use crate::{
    Audience, Azure, Error, ErrorKind, ResourceId, Result, guid,
    http::{Reply, Request},
    ids::connection_setting,
    json::Lenient,
};

const SITE: &str = "the look-up of the site";
const CONFIG: &str = "the look-up of the site's configuration";
const SETTINGS: &str = "reading the site's settings";
const WEB_JOB: &str = "the look-up of the profiler's WebJob";

/// The settings by which the SDKs and agents learn where to report.
const DESTINATION_KEYS: [&str; 6] = [
    "APPLICATIONINSIGHTS_CONNECTION_STRING",
    "APPINSIGHTS_INSTRUMENTATIONKEY",
    "ApplicationInsights__ConnectionString",
    "ApplicationInsights:ConnectionString",
    "ApplicationInsights__InstrumentationKey",
    "ApplicationInsights:InstrumentationKey",
];

pub struct Site {
    /// Linux, or a container: no setting starts the profiler there.
    pub needs_package: bool,
    /// The plan's tier, such as `Standard`.
    pub tier: Option<String>,
}

/// A site's app settings. They hold its secrets, so this has no `Debug`. Keys have no case.
#[derive(Clone, PartialEq)]
pub struct SiteSettings(Map<String, Value>);

/// Where a site sends its telemetry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Destination {
    ThisApp,
    /// With the setting that says so.
    AnotherApp(&'static str),
    /// The setting cannot be read here, as with a Key Vault reference.
    Unknown(&'static str),
    Unset,
}

impl SiteSettings {
    pub const CONNECTION_STRING: &str = DESTINATION_KEYS[0];

    pub fn get(&self, key: &str) -> Option<String> {
        self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?.1.text()
    }

    /// A key that is there keeps its spelling, since two spellings in one write are refused.
    pub fn set(&mut self, key: &str, value: &str) {
        let known = self.0.keys().find(|name| name.eq_ignore_ascii_case(key));
        self.0.insert(known.map_or(key, String::as_str).to_owned(), value.into());
    }

    /// The keys of ours that `other` lacks or has another value for.
    pub fn not_in(&self, other: &SiteSettings) -> Vec<&str> {
        let kept =
            |key: &str| other.0.keys().any(|name| name.eq_ignore_ascii_case(key)) && other.get(key) == self.get(key);
        self.0.keys().map(String::as_str).filter(|key| !kept(key)).collect()
    }

    /// The first setting that is there decides, in the order in which the SDKs read them.
    pub fn destination(&self, app: &Component) -> Destination {
        let Some((key, value)) = DESTINATION_KEYS.into_iter().find_map(|key| Some((key, self.get(key)?))) else {
            return Destination::Unset;
        };
        let their_key = guid(connection_setting(&value, "InstrumentationKey").unwrap_or(&value));
        let their_id = connection_setting(&value, "ApplicationId").and_then(guid);
        let by_key = their_key.zip(app.key.as_ref()).map(|(theirs, ours)| theirs == *ours);
        let by_id = their_id.map(|id| id == app.app_id.as_str());
        match by_key.into_iter().chain(by_id).reduce(|key_agrees, id_agrees| key_agrees && id_agrees) {
            Some(true) => Destination::ThisApp,
            Some(false) => Destination::AnotherApp(key),
            None => Destination::Unknown(key),
        }
    }
}

impl Azure {
    pub fn site(&self, id: &ResourceId) -> Result<Site> {
        let site: Value = self.call_site(SITE, Method::GET, id, "", None)?.json()?;
        let properties = site.get("properties").ok_or_else(|| Error::missing(SITE, "properties"))?;
        let kind = site["kind"].text().unwrap_or_default().to_lowercase();
        let needs_package = properties["reserved"] == true || kind.contains("linux") || kind.contains("container");
        Ok(Site { needs_package, tier: properties["sku"].text() })
    }

    pub fn always_on(&self, id: &ResourceId) -> Result<bool> {
        let config: Value = self.call_site(CONFIG, Method::GET, id, "config/web", None)?.json()?;
        let properties = config.get("properties").ok_or_else(|| Error::missing(CONFIG, "properties"))?;
        Ok(properties["alwaysOn"].flag() == Some(true))
    }

    pub fn set_always_on(&self, id: &ResourceId) -> Result<()> {
        let body = json!({ "properties": { "alwaysOn": true } });
        self.call_site("turning Always On on", Method::PATCH, id, "config/web", Some(body)).map(drop)
    }

    pub fn site_settings(&self, id: &ResourceId) -> Result<SiteSettings> {
        let reply = self.call_site(SETTINGS, Method::POST, id, "config/appsettings/list", None).map_err(|error| {
            let message = "no right to read the site's settings (403): \
                 that takes Microsoft.Web/sites/config/list/action, which Reader lacks and Website Contributor has";
            if error.kind == ErrorKind::Denied { error.kind.error(message).with_status(403) } else { error }
        })?;
        // To take an odd reply for "no settings" would have the next write erase them all.
        match reply.json::<Value>()?.get_mut("properties").map(Value::take) {
            Some(Value::Object(settings)) => Ok(SiteSettings(settings)),
            _ => Err(Error::missing(SETTINGS, "properties")),
        }
    }

    /// Replaces every setting, and restarts the site. True if the service has only promised to.
    pub fn replace_site_settings(&self, id: &ResourceId, settings: &SiteSettings) -> Result<bool> {
        let body = json!({ "properties": settings.0 });
        Ok(self.call_site("writing the site's settings", Method::PUT, id, "config/appsettings", Some(body))?.status
            == 202)
    }

    /// The status of the WebJob that profiles a Windows site, if it is there.
    pub fn profiler_web_job(&self, id: &ResourceId) -> Result<Option<String>> {
        match self.call_site(WEB_JOB, Method::GET, id, "continuouswebjobs/ApplicationInsightsProfiler3", None) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            reply => {
                let status = reply?.json::<Value>()?["properties"]["status"].text();
                status.map(Some).ok_or_else(|| Error::missing(WEB_JOB, "properties.status"))
            }
        }
    }

    fn call_site(
        &self,
        name: &'static str,
        method: Method,
        id: &ResourceId,
        route: &str,
        body: Option<Value>,
    ) -> Result<Reply> {
        let path = id.segments().chain(route.split_terminator('/'));
        let request = Request::new(name, method, self.url(Audience::Arm, path, &[("api-version", "2025-05-01")]));
        self.call(Audience::Arm, body.iter().fold(request, Request::json))
    }
}
