//! Choosing how to sign in, and saying why it failed.

use std::{str::FromStr, sync::Arc};

use aiprof_core::record::Token;
use azure_core::{
    cloud::CloudConfiguration,
    credentials::{Secret, TokenCredential},
    http::{ClientOptions, RetryOptions, Transport},
};
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertionCredentialOptions, ClientSecretCredential,
    ClientSecretCredentialOptions, ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId,
    WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};
use jiff::Timestamp;

use super::{az::TimedShell, transport::OverOurPolicy};
use crate::{Audience, Cloud, Error, ErrorKind, Result, http::Http, variable};

/// The Azure CLI is a Python program, and slow to start on a cold machine.
const AZ_SLOWNESS: u32 = 3;

/// A way to sign in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Credential {
    /// Whichever of the next three the environment is set up for. Never a managed identity, which takes a probe.
    #[default]
    Auto,
    ServicePrincipal,
    WorkloadIdentity,
    Cli,
    ManagedIdentity,
}

impl FromStr for Credential {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Credential, Self::Err> {
        match text.trim().to_ascii_lowercase().replace('_', "-").as_str() {
            "" | "auto" => Ok(Credential::Auto),
            "service-principal" => Ok(Credential::ServicePrincipal),
            "workload-identity" | "workload" => Ok(Credential::WorkloadIdentity),
            "cli" | "az" | "azure-cli" => Ok(Credential::Cli),
            "managed-identity" | "managed" => Ok(Credential::ManagedIdentity),
            _ => Err("the credentials are auto, cli, service-principal, workload-identity and managed-identity"),
        }
    }
}

impl Credential {
    fn chosen(self) -> Credential {
        let set = |name| variable(name).is_some();
        match self {
            Credential::Auto if set("AZURE_CLIENT_SECRET") => Credential::ServicePrincipal,
            Credential::Auto if set("AZURE_FEDERATED_TOKEN_FILE") => Credential::WorkloadIdentity,
            // This ends in an error, which is better than signing in as whoever last used az.
            Credential::Auto if set("AZURE_CLIENT_CERTIFICATE_PATH") => Credential::ServicePrincipal,
            Credential::Auto => Credential::Cli,
            chosen => chosen,
        }
    }
}

pub struct SignIn {
    pub cloud: Cloud,
    pub credential: Credential,
    pub tenant: Option<String>,
    pub http: Arc<Http>,
}

impl SignIn {
    /// Asks for a new token. The credential is made anew each time, because it would hand back the one it cached.
    pub fn token(&self, audience: Audience) -> Result<Token> {
        let (chosen, scope) = (self.credential.chosen(), self.cloud.scope(audience));
        (self.http.policy.log)(format!("signing in for {scope} ({chosen:?})"));
        let credential = self.credential_for(chosen)?;
        let token = futures_executor::block_on(credential.get_token(&[&scope], None));
        let token = token.map_err(|error| explain(chosen, &error))?;
        Ok(Token {
            audience: audience.name().into(),
            access_token: token.token.secret().into(),
            expires_on: Timestamp::from_second(token.expires_on.unix_timestamp()).ok(),
            app_id: None,
            cloud: Some(self.cloud.name().into()),
            extra: Default::default(),
        })
    }

    fn credential_for(&self, chosen: Credential) -> Result<Arc<dyn TokenCredential>> {
        let needed = |name: &str, value: Option<String>| {
            let next = "set it, or sign in with `az login` (which takes certificates too) and pass --credential cli";
            value.ok_or_else(|| ErrorKind::SignIn.error(format!("cannot sign in: {name} is not set; {next}")))
        };
        let from = |name| needed(name, variable(name));
        let tenant = || needed("AZURE_TENANT_ID", self.tenant.clone());
        let client_options = self.client_options(chosen == Credential::ManagedIdentity);
        let credential: azure_core::Result<Arc<dyn TokenCredential>> = match chosen {
            Credential::Auto | Credential::Cli => {
                let shell = Arc::new(TimedShell(self.http.policy.patience.saturating_mul(AZ_SLOWNESS)));
                let options = AzureCliCredentialOptions {
                    tenant_id: self.tenant.clone(),
                    executor: Some(shell),
                    subscription: None,
                };
                AzureCliCredential::new(Some(options)).map(|credential| credential as _)
            }
            Credential::ServicePrincipal => {
                let (secret, options) =
                    (Secret::new(from("AZURE_CLIENT_SECRET")?), ClientSecretCredentialOptions { client_options });
                ClientSecretCredential::new(&tenant()?, from("AZURE_CLIENT_ID")?, secret, Some(options))
                    .map(|credential| credential as _)
            }
            Credential::WorkloadIdentity => WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                token_file_path: Some(from("AZURE_FEDERATED_TOKEN_FILE")?.into()),
                tenant_id: Some(tenant()?),
                client_id: Some(from("AZURE_CLIENT_ID")?),
                credential_options: ClientAssertionCredentialOptions { client_options },
            }))
            .map(|credential| credential as _),
            Credential::ManagedIdentity => {
                let user_assigned_id = variable("AZURE_CLIENT_ID").map(UserAssignedId::ClientId);
                ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                    user_assigned_id,
                    client_options,
                }))
                .map(|credential| credential as _)
            }
        };
        credential.map_err(|error| explain(chosen, &error))
    }

    fn client_options(&self, link_local: bool) -> ClientOptions {
        let cloud = match self.cloud {
            Cloud::Public => CloudConfiguration::AzurePublic,
            Cloud::UsGov => CloudConfiguration::AzureGovernment,
            Cloud::China => CloudConfiguration::AzureChina,
        };
        ClientOptions {
            transport: Some(Transport::new(Arc::new(OverOurPolicy { http: self.http.clone(), link_local }))),
            retry: RetryOptions::none(),
            // With no cloud, the library reads this variable itself.
            cloud: variable("AZURE_AUTHORITY_HOST").is_none().then(|| cloud.into()),
            ..ClientOptions::default()
        }
    }
}

fn explain(chosen: Credential, error: &azure_core::Error) -> Error {
    let whole = error.to_string();
    let said = whole.split_once("authentication failed.").map_or(whole.as_str(), |(_, said)| said);
    let mut lines = said.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("WARNING"));
    let mut said = lines.next().unwrap_or("no reason was given").trim_start_matches("ERROR: ").to_owned();
    // The JSON parser quotes the value that it could not read, which may be a token.
    if said.contains(" at line ") && said.contains(" column ") {
        said = "the answer is not in the expected form".into();
    }
    if let Some(secret) = variable("AZURE_CLIENT_SECRET") {
        said = said.replace(&secret, "…");
    }
    let said = said.split(" Trace ID:").next().unwrap_or_default().trim_end_matches('.');
    // Entra's codes for an unknown tenant, and for a user or an application that is not in the tenant.
    let other_tenant = ["AADSTS90002", "AADSTS900023", "AADSTS50020", "AADSTS90072", "AADSTS700016"];
    let or_else = "or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET";
    ErrorKind::SignIn.error(match chosen {
        _ if other_tenant.iter().any(|code| whole.contains(code)) => {
            format!("wrong tenant ({said}); name the app's own with --tenant, and sign in to that one")
        }
        Credential::Cli if said.contains("not found on PATH") => {
            format!("cannot sign in: the Azure CLI (az) is not on PATH; install it or add its folder, {or_else}")
        }
        Credential::Cli if whole.contains("az login") && whole.contains("AADSTS") => {
            format!("the Azure CLI's sign-in no longer serves ({said}); run `az login` again")
        }
        Credential::Cli if whole.contains("az login") => format!("not signed in to Azure: run `az login`, {or_else}"),
        Credential::Auto | Credential::Cli => {
            format!("the Azure CLI gave no token ({said}); see whether `az account get-access-token` works")
        }
        Credential::ManagedIdentity => {
            format!("the managed identity gave no token ({said}); check that this host has one, and AZURE_CLIENT_ID")
        }
        Credential::ServicePrincipal | Credential::WorkloadIdentity => {
            format!("cannot sign in ({said}); check the AZURE_* variables, or pass --credential cli")
        }
    })
}
