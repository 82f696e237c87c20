//! Calls that carry a token: it is renewed when refused, and goes to no origin but its service's.

use std::{sync::Arc, time::Duration};

use aiprof_core::record::Token;
use ureq::http::Method;
use url::Url;

use crate::{
    AppId, Audience, Cloud, Credential, Error, ErrorKind, Memo, Policy, Result,
    auth::{SignIn, Tokens},
    http::{Gate, Http, Reply, Request, redirect, require_safe},
    variable,
};

pub(crate) const MOST_REDIRECTS: usize = 5;

pub struct Settings {
    pub cloud: Cloud,
    pub credential: Credential,
    pub tenant: Option<String>,
    pub policy: Policy,
}

/// The services of one cloud, as one identity. It does no I/O until it is used.
pub struct Azure {
    pub cloud: Cloud,
    pub(crate) http: Arc<Http>,
    tokens: Tokens,
    bases: Vec<Url>,
    pub(crate) query_gate: Gate,
    pub(crate) graph_gate: Gate,
    pub(crate) cache_regions: Memo<AppId, String>,
}

impl Azure {
    pub fn new(Settings { cloud, credential, tenant, policy }: Settings) -> Result<Azure> {
        let http = Arc::new(Http::new(policy)?);
        Ok(Azure {
            cloud,
            bases: Audience::ALL.into_iter().map(|audience| base_url(cloud, audience)).collect::<Result<_>>()?,
            tokens: Tokens::new(SignIn { cloud, credential, tenant, http: http.clone() }),
            http,
            // The query API allows a user five at once. One is left for the tool before this one in the pipeline.
            query_gate: Gate::new(4, 200, Duration::from_secs(30)),
            graph_gate: Gate::new(4, 15, Duration::from_secs(5)),
            cache_regions: Memo::default(),
        })
    }

    /// Uses this token in place of signing in, for as long as it serves.
    pub fn give_token(&self, token: Token) -> Result<()> {
        self.tokens.give(token)
    }

    pub fn token(&self, audience: Audience) -> Result<Token> {
        self.tokens.get(audience).map(Arc::unwrap_or_clone)
    }

    /// A service's URL. Each segment and parameter is encoded, so that none can change the rest.
    pub(crate) fn url<'a>(
        &self,
        audience: Audience,
        path: impl IntoIterator<Item = &'a str>,
        parameters: &[(&str, &str)],
    ) -> Url {
        let mut url = self.bases[audience as usize].clone();
        url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(path);
        if !parameters.is_empty() {
            url.query_pairs_mut().extend_pairs(parameters);
        }
        url
    }

    /// Makes a call and follows its redirects. Any reply but a success is an error.
    pub(crate) fn call(&self, audience: Audience, request: Request) -> Result<Reply> {
        self.call_until(audience, request, |_| false).map(|(reply, _)| reply)
    }

    /// Like [`Azure::call`], but hands back a redirect to where `stop` says the token must not go.
    pub(crate) fn call_until(
        &self,
        audience: Audience,
        mut request: Request,
        stop: impl Fn(&Url) -> bool,
    ) -> Result<(Reply, Option<Url>)> {
        for _ in 0..=MOST_REDIRECTS {
            let reply = self.send_with_token(audience, &request)?;
            match redirect(&request.url, reply.status, &reply.headers) {
                Some(target) if !stop(&target) => request.url = target,
                target => return Ok((reply, target)),
            }
            if !matches!(reply.status, 307 | 308) && request.method == Method::POST {
                (request.method, request.body) = (Method::GET, Vec::new());
            }
        }
        Err(Error::missing(request.name, "end to its redirects"))
    }

    pub(crate) fn is_home(&self, audience: Audience, url: &Url) -> bool {
        url.origin() == self.bases[audience as usize].origin()
    }

    fn send_with_token(&self, audience: Audience, request: &Request) -> Result<Reply> {
        if !self.is_home(audience, &request.url) {
            let (name, origin) = (request.name, request.url.origin().ascii_serialization());
            return Err(ErrorKind::Malformed.error(format!(
                "{name} was sent on to another origin, {origin}, which gets no token; check --cloud and any proxy"
            )));
        }
        let send = |token: &Token| {
            self.http.send(&request.clone().header("authorization", format!("Bearer {}", token.access_token)))
        };
        let refused = |reply: &Reply| reply.status == 401 || (reply.status == 403 && audience == Audience::Query);
        let mut token = self.tokens.get(audience)?;
        let mut reply = send(&token)?;
        if refused(&reply) {
            match self.tokens.renew(audience, &token) {
                Ok(renewed) => (reply, token) = (send(&renewed)?, renewed),
                Err(error) if reply.status == 401 => return Err(error),
                // A 403 most often means what it says, which is more use than why no other token could be had.
                Err(_) => {}
            }
        }
        if !refused(&reply) {
            self.tokens.mark_accepted(audience, &token);
        }
        if reply.status < 300 || redirect(&request.url, reply.status, &reply.headers).is_some() {
            return Ok(reply);
        }
        Err(refusal(audience, request, &reply, &token.access_token))
    }
}

fn base_url(cloud: Cloud, audience: Audience) -> Result<Url> {
    let name = audience.url_variable();
    let text = variable(&name).unwrap_or_else(|| format!("https://{}", cloud.host(audience)));
    let url = Url::parse(&text).map_err(|error| format!("{error}; write it like https://host:port"));
    let url = url.and_then(|url| require_safe(&url).map(|()| url).map_err(|error| error.to_string()));
    url.map_err(|problem| ErrorKind::Input.error(format!("{name}: {problem}")))
}

fn refusal(audience: Audience, request: &Request, reply: &Reply, token: &str) -> Error {
    let (name, status) = (request.name, reply.status);
    // A complaint about a write may quote what was written, which is a site's secrets.
    let said = match request.method {
        Method::PUT => reply.complaint().0.map(|code| format!(" ({code})")).unwrap_or_default(),
        _ => reply.quote(token),
    };
    let (kind, verdict, next) = match (status, audience) {
        (401 | 403, _) if said.contains("TokenTenant") || said.contains("wrong issuer") => {
            (ErrorKind::SignIn, "wrong tenant", "name the app's own with --tenant, and sign in to that one")
        }
        (401, _) => (ErrorKind::SignIn, "the token was refused", "check --tenant and --cloud, and sign in again"),
        (403, Audience::Arm) => (ErrorKind::Denied, "no access", "ask for a role on the resource that allows it"),
        (403, _) => (
            ErrorKind::Denied,
            "no access to this app",
            "check --tenant and that the ID is the app ID, not the instrumentation key, \
             or ask for the Reader role on it (a new role can take an hour)",
        ),
        (404 | 410, _) => {
            (ErrorKind::NotFound, "not found", "check the ID, and --cloud; `ai-list apps` shows your apps")
        }
        (407, _) => (ErrorKind::Rejected, "the proxy wants a sign-in", "put the user and password in HTTPS_PROXY"),
        _ => (ErrorKind::Rejected, "the call was turned down", "if that lasts, report what `ai-profiler check` prints"),
    };
    kind.error(format!("{verdict}: {name} got {status}{said}; {next}")).with_status(status)
}
