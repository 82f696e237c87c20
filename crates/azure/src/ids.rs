//! The ways in which people name an app or a site.

use std::{fmt, str::FromStr};

use percent_encoding::percent_decode_str;
use uuid::Uuid;

use crate::{Error, ErrorKind, Result};

const LONGEST_NAME: usize = 260;

/// A GUID in lower case with hyphens, from any spelling of one. All zeros is how .NET says "none".
pub fn guid(text: &str) -> Option<String> {
    Uuid::try_parse(text.trim()).ok().filter(|guid| !guid.is_nil()).map(|guid| guid.to_string())
}

/// The GUID by which the dataplane and the query API know an app.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AppId(String);

impl AppId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for AppId {
    type Err = Error;

    fn from_str(text: &str) -> Result<AppId> {
        let problem = "its app ID is not a GUID; `ai-list apps` shows the right one";
        guid(text).map(AppId).ok_or_else(|| ErrorKind::Input.error(problem))
    }
}

impl fmt::Display for AppId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The path of a resource in Resource Manager.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ResourceId(Vec<String>);

impl ResourceId {
    /// Finds the ID of a resource of one type in a portal URL or by itself.
    fn find(text: &str, provider: &str, resource_type: &str) -> Option<ResourceId> {
        // Links to some portal blades hold the ID in JSON that is encoded twice.
        let once = percent_decode_str(text).decode_utf8_lossy();
        let text = percent_decode_str(&once).decode_utf8_lossy();
        let parts: Vec<&str> = text.split(['/', '?', '#', '"']).map(str::trim).collect();
        let fixed = [(0, "subscriptions"), (2, "resourceGroups"), (4, "providers"), (5, provider), (6, resource_type)];
        let start =
            parts.windows(8).position(|id| fixed.iter().all(|&(at, word)| id[at].eq_ignore_ascii_case(word)))?;
        let in_slot = matches!(&parts[start + 8..], [slots, _, ..] if slots.eq_ignore_ascii_case("slots"));
        let id = &parts[start..start + if in_slot { 10 } else { 8 }];
        id.iter().all(|part| is_name(part)).then(|| ResourceId(id.iter().map(|&part| part.into()).collect()))
    }

    /// An Application Insights resource.
    pub fn component(text: &str) -> Option<ResourceId> {
        ResourceId::find(text, "microsoft.insights", "components")
    }

    /// A web app, a function app or a slot of one.
    pub fn site(text: &str) -> Result<ResourceId> {
        ResourceId::find(text, "Microsoft.Web", "sites").ok_or_else(|| {
            ErrorKind::Input.error(
                "give the site's portal URL or its resource ID, \
                 /subscriptions/…/resourceGroups/…/providers/Microsoft.Web/sites/NAME[/slots/SLOT]",
            )
        })
    }

    pub fn subscription(&self) -> &str {
        &self.0[1]
    }

    pub fn group(&self) -> &str {
        &self.0[3]
    }

    /// With the slot, if it is one: `shop-web/slots/staging`.
    pub fn name(&self) -> String {
        self.0[7..].join("/")
    }

    pub(crate) fn segments(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}", self.0.join("/"))
    }
}

/// Any spelling of an app.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AppName {
    Id(AppId),
    Resource(ResourceId),
    Name(String),
    /// The instrumentation key of a connection string that is too old to hold the app ID.
    Key(String),
}

impl FromStr for AppName {
    type Err = Error;

    /// The error does not quote `text`, which may be a secret that was pasted in the wrong place.
    fn from_str(text: &str) -> Result<AppName> {
        let text = text.trim().trim_matches(['"', '\'', '`']).trim();
        let setting = |key| connection_setting(text, key).and_then(guid);
        (guid(text).or_else(|| setting("ApplicationId")).map(|id| AppName::Id(AppId(id))))
            .or_else(|| setting("InstrumentationKey").map(AppName::Key))
            .or_else(|| ResourceId::component(text).map(AppName::Resource))
            .or_else(|| (is_name(text) && !text.contains(['=', '|', ':'])).then(|| AppName::Name(text.into())))
            .ok_or_else(|| {
                ErrorKind::Input.error(
                    "that names no Application Insights resource: give its name, app ID, resource ID, \
                     connection string or portal URL; `ai-list apps` shows yours",
                )
            })
    }
}

impl fmt::Display for AppName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            AppName::Id(id) => id.fmt(f),
            AppName::Resource(id) => id.name().fmt(f),
            AppName::Name(name) => name.fmt(f),
            AppName::Key(_) => f.write_str("the app of that connection string"),
        }
    }
}

/// One value of a connection string, `Key=value;Key=value`.
pub(crate) fn connection_setting<'a>(connection_string: &'a str, key: &str) -> Option<&'a str> {
    let mut settings = connection_string.split(';').filter_map(|setting| setting.split_once('='));
    settings.find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
}

fn is_name(text: &str) -> bool {
    let forbidden = |c: char| c.is_control() || "%&\\?/<>".contains(c);
    (1..=LONGEST_NAME).contains(&text.chars().count()) && !text.contains(forbidden) && !text.ends_with('.')
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const GUID: &str = "5d1c2f0e-7a41-4c8b-9e36-0b8f6a2d4c11";
    const ID: &str = "/subscriptions/s/resourceGroups/g/providers/microsoft.insights/components/shop";

    #[test]
    fn every_spelling_of_an_app() {
        let id = AppName::Id(GUID.parse().unwrap());
        let resource = AppName::Resource(ResourceId::component(ID).unwrap());
        for (text, expected) in [
            (format!(" {{{}}}\r", GUID.to_uppercase()), &id),
            (format!("InstrumentationKey=1;IngestionEndpoint=https://x/; applicationid={GUID}"), &id),
            (format!("InstrumentationKey={GUID}"), &AppName::Key(GUID.into())),
            (format!("https://portal.azure.com/#@contoso.com/resource{ID}/performance?x=1"), &resource),
            (
                format!("https://portal.azure.com/#view/Blade/%7B%22Id%22%3A%22{}%22%7D", ID.replace('/', "%252F")),
                &resource,
            ),
            (format!("C:/Program Files/Git{ID}/"), &resource),
            ("'shop insights'".into(), &AppName::Name("shop insights".into())),
        ] {
            assert_eq!(&text.parse::<AppName>().unwrap(), expected, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_site_id_climbs_out_of_its_path(name in r"(\.|%2e|%2F|/|\?|slots|a|é){0,8}") {
            let text = format!("/subscriptions/s/resourceGroups/g/providers/Microsoft.Web/sites/{name}");
            if let Ok(id) = ResourceId::site(&text) {
                prop_assert!(id.segments().all(|part| !["", ".", ".."].contains(&part) && !part.contains(['/', '?'])));
            }
        }
    }
}
