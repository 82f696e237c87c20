//! A test double for the Azure services that aiprof calls: real HTTP servers on loopback, one port each.
//!
//! It refuses what the services are known to refuse, and can be scripted with latency and faults. It shares no code
//! with the clients, so that a mistake in one does not hide in the other.

mod arm;
mod blob;
mod dataplane;
mod faults;
mod http;
mod login;
mod query;
mod tls;
mod trees;
mod world;

use std::{
    ffi::OsString,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard},
};

use tempfile::TempDir;

use self::faults::Script;
pub use self::{
    faults::Fault,
    http::{Call, Reply},
    world::*,
};

const SERVICES: [&str; 5] = ["dataplane", "query", "arm", "blob", "login"];

/// The services. They run until the process ends.
pub struct FakeAzure {
    state: Arc<State>,
    folder: TempDir,
}

struct State {
    world: Mutex<World>,
    script: Mutex<Script>,
    calls: Mutex<Vec<Call>>,
    urls: Vec<String>,
    issuer: login::Issuer,
    analyses: trees::Analyses,
    load: query::Load,
}

impl FakeAzure {
    pub fn start(world: World) -> FakeAzure {
        let folder = TempDir::new().expect("a scratch folder");
        let tls = tls::server_config(&folder.path().join("ca.pem"));
        // The sign-in library takes only https.
        let listeners =
            SERVICES.map(|service| http::Listener::new((world.https || service == "login").then(|| tls.clone())));
        let state = Arc::new(State {
            urls: listeners.iter().map(http::Listener::url).collect(),
            issuer: login::Issuer::install(folder.path()),
            world: world.into(),
            script: Mutex::default(),
            calls: Mutex::default(),
            analyses: Default::default(),
            load: Default::default(),
        });
        SERVICES.into_iter().zip(listeners).for_each(|(service, listener)| listener.serve(service, state.clone()));
        FakeAzure { state, folder }
    }

    /// The variables that point the tools here, but for PATH, which has to start with [`FakeAzure::az_folder`].
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        vec![
            ("AIPROF_DATAPLANE_URL", self.url("dataplane").into()),
            ("AIPROF_QUERY_URL", self.url("query").into()),
            ("AIPROF_ARM_URL", self.url("arm").into()),
            ("AZURE_AUTHORITY_HOST", self.url("login").into()),
            ("SSL_CERT_FILE", self.folder.path().join("ca.pem").into()),
            ("APP", APP_ID.into()),
            ("APP_RESOURCE", component_id(APP_NAME).into()),
            ("SITE", SITE_ID.into()),
        ]
    }

    /// A folder with an `az` that hands out this fake's tokens.
    pub fn az_folder(&self) -> PathBuf {
        self.folder.path().into()
    }

    pub fn url(&self, service: &str) -> &str {
        self.state.url(service)
    }

    pub fn newest_blob_url(&self) -> String {
        let mut world = self.world();
        let id = world.newest().artifact_id.clone();
        blob::signed_url(&mut world, self.url("blob"), &id)
    }

    /// What it holds, to read or to change. Calls wait while this is held.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.state.world()
    }

    /// Has the next `times` calls that match `pattern` meet `fault`. See [`Call::matches`].
    pub fn fail(&self, pattern: &str, times: usize, fault: Fault) {
        self.fail_after(0, pattern, times, fault);
    }

    /// Like [`FakeAzure::fail`], once `spared` such calls have passed.
    pub fn fail_after(&self, spared: usize, pattern: &str, times: usize, fault: Fault) {
        self.state.script.lock().unwrap().add(pattern, spared..spared.saturating_add(times), fault);
    }

    /// Has a `share` of all calls meet one of `faults`, chosen by a seeded generator.
    pub fn fail_at_random(&self, seed: u64, share: f64, faults: Vec<Fault>) {
        self.state.script.lock().unwrap().random = Some((fastrand::Rng::with_seed(seed), share, faults));
    }

    pub fn stop_failing(&self) {
        *self.state.script.lock().unwrap() = Script::default();
    }

    /// The calls so far that match `pattern`.
    pub fn calls(&self, pattern: &str) -> Vec<Call> {
        self.state.calls.lock().unwrap().iter().filter(|call| call.matches(pattern)).cloned().collect()
    }

    /// What each token so far was asked for with.
    pub fn sign_ins(&self) -> Vec<String> {
        self.state.issuer.issued()
    }

    /// The most queries that have been in hand at once.
    pub fn most_queries_at_once(&self) -> usize {
        self.state.load.most()
    }
}

impl State {
    fn url(&self, service: &str) -> &str {
        &self.urls[SERVICES.iter().position(|known| *known == service).expect("a known service")]
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    fn answer(&self, call: &Call) -> Reply {
        match call.service {
            "login" => self.issuer.answer(call),
            "blob" => blob::answer(&self.world(), call),
            _ if !self.issuer.accepts(call) => self.issuer.refusal(call),
            "dataplane" => dataplane::answer(self, call),
            "query" => query::answer(self, call),
            _ => arm::answer(&mut self.world(), call),
        }
    }
}
