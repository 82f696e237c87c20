//! The one way onto the network. Every client's time-outs, retries, proxy, certificates and logging are these.

mod gate;
mod proxy;
mod reply;
mod retry;

use std::{
    collections::HashMap,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use ureq::{
    Agent, Body,
    http::{self, Method, Response},
    tls::{RootCerts, TlsConfig},
};
use url::{Host, Origin, Url};
use uuid::Uuid;

use self::proxy::Proxying;
pub use self::{
    gate::Gate,
    reply::{Reply, header, redirect},
    retry::{Attempt, Fault, Retry},
};
use crate::{ErrorKind, Result};

const REQUEST_ID: &str = "x-ms-client-request-id";
/// The query API's largest reply is about 100 MiB.
const LARGEST_REPLY: u64 = 256 << 20;
/// Enough idle connections that no job has to shake hands twice.
const POOL_SIZE: usize = 128;

/// How hard to try, and whom to tell.
#[derive(Clone, Copy)]
pub struct Policy {
    /// How often a failed call is made again.
    pub retries: u32,
    /// How long a service may stay silent.
    pub patience: Duration,
    /// Hears of each call. It never gets a query string, a header or a body.
    pub log: fn(String),
    /// Hears of long waits.
    pub note: fn(String),
}

#[derive(Clone)]
pub struct Request<'a> {
    /// What messages call it, such as "the trace listing".
    pub name: &'static str,
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Multiplies the policy's patience, for a service that thinks before it answers.
    pub slowness: u32,
    pub deadline: Option<Instant>,
    pub gate: Option<&'a Gate>,
    /// For a managed identity's endpoint, which is plain http on the host's own link.
    pub link_local: bool,
}

impl Request<'_> {
    pub fn new(name: &'static str, method: Method, url: Url) -> Self {
        let (headers, body) = Default::default();
        Request { name, method, url, headers, body, slowness: 1, deadline: None, gate: None, link_local: false }
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn json(self, body: &serde_json::Value) -> Self {
        Request { body: body.to_string().into_bytes(), ..self.header("content-type", "application/json") }
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }
}

pub struct Http {
    pub policy: Policy,
    direct: Agent,
    proxying: Option<(Proxying, Agent)>,
    /// One thread's `Retry-After` holds back the others too.
    paused_until: Mutex<HashMap<Origin, Instant>>,
}

impl Http {
    pub fn new(policy: Policy) -> Result<Http> {
        let proxying = Proxying::from_environment()?.map(|(rules, proxy)| (rules, agent(Some(proxy))));
        Ok(Http { policy, direct: agent(None), proxying, paused_until: Mutex::default() })
    }

    /// Makes a call until it gets a whole reply that trying again would not change. It follows no redirect.
    pub fn send(&self, request: &Request) -> Result<Reply> {
        let mut retry = Retry::new(self.policy);
        loop {
            let turn = request.gate.map(Gate::enter);
            // Silence is caught sooner than this. It is for a reply that trickles.
            let longest = retry.patience(request).saturating_mul(10);
            let outcome = self.attempt(request, &retry, Some(longest)).and_then(|response| {
                let (head, mut body) = response.into_parts();
                let body = body.with_config().limit(LARGEST_REPLY).read_to_vec()?;
                Ok(Reply { name: request.name, status: head.status.as_u16(), headers: head.headers, body })
            });
            drop(turn);
            match outcome {
                Ok(reply) => return Ok(reply),
                Err(fault) => retry.wait_after(request, fault)?,
            }
        }
    }

    /// Makes a call once, and leaves its body to be read.
    pub fn attempt(&self, request: &Request, retry: &Retry, longest_body: Option<Duration>) -> Attempt<Response<Body>> {
        let url = &request.url;
        if !request.link_local {
            require_safe(url).map_err(Fault::Fatal)?;
        }
        let paused_until = self.paused_until.lock().unwrap().get(&url.origin()).copied();
        if let Some(until) = paused_until {
            thread::sleep(request.deadline.unwrap_or(until).min(until).saturating_duration_since(Instant::now()));
        }
        let agent = match &self.proxying {
            Some((rules, proxied)) if !request.link_local && rules.cover(url) => proxied,
            _ => &self.direct,
        };
        let mut builder = http::Request::builder().method(&request.method).uri(url.as_str());
        builder = builder.header(REQUEST_ID, Uuid::new_v4().to_string());
        for (name, value) in request.headers.iter().filter(|(name, _)| name != REQUEST_ID) {
            builder = builder.header(name, value);
        }
        let patience = Some(retry.patience(request));
        let started = Instant::now();
        let outcome = builder.body(request.body.as_slice()).map_err(ureq::Error::from).and_then(|call| {
            let call = agent.configure_request(call).timeout_resolve(patience).timeout_connect(patience);
            let call = call.timeout_per_write(patience).timeout_per_read(patience).timeout_recv_response(patience);
            let call = call.timeout_recv_body(longest_body).build();
            if request.method == Method::GET { agent.run(call.map(|_| ())) } else { agent.run(call) }
        });
        let answer = outcome.as_ref().map_or("no reply".into(), |response| response.status().as_u16().to_string());
        let (origin, ms) = (url.origin().ascii_serialization(), started.elapsed().as_millis());
        (self.policy.log)(format!("{} {origin}{}: {answer} in {ms} ms", request.method, url.path()));

        let response = outcome?;
        let Some(fault) = Fault::of_status(&response) else { return Ok(response) };
        if let Some(pause) = fault.pause() {
            let until = Instant::now() + pause;
            let mut pauses = self.paused_until.lock().unwrap();
            pauses.entry(url.origin()).and_modify(|known| *known = until.max(*known)).or_insert(until);
        }
        Err(fault)
    }
}

fn agent(proxy: Option<ureq::Proxy>) -> Agent {
    let config = Agent::config_builder()
        .user_agent(concat!("aiprof/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .proxy(proxy)
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(POOL_SIZE)
        .max_idle_connections_per_host(POOL_SIZE);
    config.build().new_agent()
}

/// Refuses a URL that would carry a token or a signature across a network in the clear.
pub fn require_safe(url: &Url) -> Result<()> {
    let loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if url.scheme() == "https" || (url.scheme() == "http" && loopback) {
        return Ok(());
    }
    let (scheme, host) = (url.scheme(), url.host_str().unwrap_or_default());
    Err(ErrorKind::Input.error(format!("{scheme}://{host} is not https, and plain http is for loopback only")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_only() {
        let safe = |url: &str| require_safe(&url.parse().unwrap()).is_ok();
        assert!(["https://a.example", "http://localhost:1", "http://127.0.0.2", "http://[::1]"].into_iter().all(safe));
        let risky = ["http://a.example", "http://127.0.0.1.example", "http://localhost@a.example", "ftp://localhost"];
        assert!(!risky.into_iter().any(safe));
    }
}
