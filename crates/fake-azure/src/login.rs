//! Tokens: from a fake `az`, from Entra's token endpoint, and from App Service's managed identity endpoint.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::json;

use crate::{CLIENT_SECRET, Call, Reply, TENANT};

/// A token is `fake-token,NUMBER,SCOPE`, where the number is that of its line in a log that `az` shares.
pub struct Issuer {
    log: PathBuf,
    expired_up_to: AtomicUsize,
}

impl Issuer {
    pub fn install(folder: &Path) -> Issuer {
        // A script that this process had open for writing could not be run while another thread forks.
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/src/az.sh");
        #[cfg(unix)]
        std::os::unix::fs::symlink(script, folder.join("az")).expect("room for az");
        #[cfg(windows)]
        fs::copy(script, folder.join("az"))
            .and_then(|_| fs::write(folder.join("az.cmd"), format!("@sh \"{}/az\" %*\r\n", folder.display())))
            .expect("room for az");
        Issuer { log: folder.join("issued"), expired_up_to: AtomicUsize::new(0) }
    }

    pub fn issued(&self) -> Vec<String> {
        fs::read_to_string(&self.log).unwrap_or_default().lines().map(String::from).collect()
    }

    pub fn expire_all(&self) {
        self.expired_up_to.fetch_max(self.issued().len(), Ordering::SeqCst);
    }

    pub fn accepts(&self, call: &Call) -> bool {
        let Some(("Bearer fake-token", rest)) = call.header("authorization").split_once(',') else { return false };
        let (number, scope) = rest.split_once(',').unwrap_or_default();
        let audience = match call.service {
            "dataplane" => "api://dataplane.diagnosticservices.azure.",
            "query" => "https://api.applicationinsights.",
            _ => "https://management.",
        };
        scope.starts_with(audience)
            && number.parse().is_ok_and(|number: usize| number > self.expired_up_to.load(Ordering::SeqCst))
    }

    /// It quotes the token, as a careless service might.
    pub fn refusal(&self, call: &Call) -> Reply {
        let status = if call.service == "query" { 403 } else { 401 };
        Reply::error(status, "InvalidAuthenticationToken", &format!("'{}' is not valid.", call.header("authorization")))
    }

    pub fn answer(&self, call: &Call) -> Reply {
        let refuse = |status, code: u32, why: &str| {
            let description = format!("AADSTS{code}: {why} Trace ID: 0");
            Reply::json(
                status,
                json!({ "error": "invalid_request", "error_description": description, "error_codes": [code] }),
            )
        };
        if call.path == "/msi/token" && call.header("x-identity-header") == CLIENT_SECRET {
            let (resource, expiry) = (call.parameter("resource"), jiff::Timestamp::now().as_second() + 3600);
            let token = self.issue("managed identity", &resource);
            let reply = json!({
                "access_token": token, "expires_on": expiry.to_string(), "resource": resource, "token_type": "Bearer",
            });
            return Reply::json(200, reply);
        }
        if call.path != format!("/{TENANT}/oauth2/v2.0/token") {
            return refuse(400, 90002, "Tenant not found.");
        }
        let form: HashMap<_, _> = url::form_urlencoded::parse(call.body.as_bytes()).collect();
        let proves = |proof: &&str| form.get(*proof).is_some_and(|value| value.trim() == CLIENT_SECRET);
        let Some(proof) = ["client_secret", "client_assertion"].into_iter().find(proves) else {
            return refuse(401, 7000215, "Invalid client secret provided.");
        };
        let token = self.issue(proof, &form["scope"]);
        Reply::json(
            200,
            json!({ "access_token": token, "expires_in": 3600, "ext_expires_in": 3600, "token_type": "Bearer" }),
        )
    }

    fn issue(&self, how: &str, scope: &str) -> String {
        let mut log = File::options().append(true).create(true).open(&self.log).expect("room for the log");
        log.write_all(format!("{how} {scope}\n").as_bytes()).expect("room for the log");
        format!("fake-token,{},{scope}", self.issued().len())
    }
}
