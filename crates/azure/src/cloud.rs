//! Where each service lives, in each of Azure's clouds.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cloud {
    #[default]
    Public,
    UsGov,
    China,
}

/// A service that takes a token. As a number, it indexes arrays that are ordered like [`Audience::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Dataplane,
    Query,
    Arm,
}

impl Cloud {
    pub fn name(self) -> &'static str {
        ["public", "usgov", "china"][self as usize]
    }

    pub(crate) fn host(self, audience: Audience) -> &'static str {
        let hosts = match self {
            Cloud::Public => {
                ["dataplane.diagnosticservices.azure.com", "api.applicationinsights.io", "management.azure.com"]
            }
            Cloud::UsGov => {
                ["dataplane.diagnosticservices.azure.us", "api.applicationinsights.us", "management.usgovcloudapi.net"]
            }
            Cloud::China => [
                "dataplane.diagnosticservices.azure.cn",
                "api.applicationinsights.azure.cn",
                "management.chinacloudapi.cn",
            ],
        };
        hosts[audience as usize]
    }

    pub(crate) fn scope(self, audience: Audience) -> String {
        let scheme = if audience == Audience::Dataplane { "api" } else { "https" };
        format!("{scheme}://{}/.default", self.host(audience))
    }

    pub fn portal(self) -> &'static str {
        ["https://portal.azure.com", "https://portal.azure.us", "https://portal.azure.cn"][self as usize]
    }
}

impl FromStr for Cloud {
    type Err = &'static str;

    /// Takes the Azure CLI's names too.
    fn from_str(text: &str) -> Result<Cloud, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "" | "public" | "azurecloud" => Ok(Cloud::Public),
            "usgov" | "azureusgovernment" => Ok(Cloud::UsGov),
            "china" | "azurechinacloud" => Ok(Cloud::China),
            _ => Err("the clouds are public, usgov and china"),
        }
    }
}

impl Audience {
    pub const ALL: [Audience; 3] = [Audience::Dataplane, Audience::Query, Audience::Arm];

    pub fn name(self) -> &'static str {
        ["dataplane", "query", "arm"][self as usize]
    }

    /// The variable that replaces the service's host.
    pub(crate) fn url_variable(self) -> String {
        format!("AIPROF_{}_URL", self.name().to_ascii_uppercase())
    }
}

impl FromStr for Audience {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Audience, Self::Err> {
        let named = |audience: &Audience| audience.name().eq_ignore_ascii_case(text.trim());
        Audience::ALL.into_iter().find(named).ok_or("the audiences are dataplane, query and arm")
    }
}

/// The value of an environment variable, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
