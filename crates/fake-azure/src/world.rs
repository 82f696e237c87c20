//! What the fake holds: one app with its profiling sessions, and one site.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use md5::{Digest, Md5};
use serde_json::{Map, Value, json};

pub const APP_ID: &str = "5d1c2f0e-7a41-4c8b-9e36-0b8f6a2d4c11";
pub const APP_NAME: &str = "shop-insights";
pub const INSTRUMENTATION_KEY: &str = "11111111-2222-3333-4444-555555555555";
pub const TENANT: &str = "72f00000-0000-4000-8000-000000000001";
/// Also the federated token and the managed identity's header.
pub const CLIENT_SECRET: &str = "fake-client-secret";
pub const SITE_ID: &str =
    "/subscriptions/0a9b8c7d-1111-4222-8333-444455556666/resourceGroups/shop-rg/providers/Microsoft.Web/sites/shop-web";
pub const STAMP: &str = "westus2-fake";

pub fn component_id(name: &str) -> String {
    SITE_ID.replace("Microsoft.Web/sites/shop-web", &format!("microsoft.insights/components/{name}"))
}

pub fn connection_string() -> String {
    format!("InstrumentationKey={INSTRUMENTATION_KEY};IngestionEndpoint=https://in.example/;ApplicationId={APP_ID}")
}

pub struct World {
    pub sessions: Vec<Session>,
    /// Requests that were logged between sessions.
    pub unprofiled: Vec<Sample>,
    /// The resource and app IDs of further apps, which hold no telemetry.
    pub other_apps: Vec<(String, String)>,
    pub site: Site,
    pub https: bool,
    pub round_trip: Duration,
    pub analysis_time: Duration,
    /// The values of `showFrameworkDependencies` for which an analysis fails.
    pub failing_analyses: Vec<bool>,
    /// How many frames lie between a tree's root and the app's methods.
    pub tree_depth: usize,
    pub sends_md5: bool,
    /// A blob URL is good until this changes.
    pub signing_key: u32,
    /// Blob URLs to hand out in place of the fake's own, in turn. The last one is repeated.
    pub foreign_blob_urls: Vec<String>,
}

/// One trace file.
#[derive(Clone)]
pub struct Session {
    pub artifact_id: String,
    pub start: Timestamp,
    pub role: String,
    pub instance: String,
    /// What its events call the instance, if not what the listing does.
    pub alias: Option<String>,
    pub trigger: &'static str,
    pub format: &'static str,
    pub zipped: bool,
    pub id_listed: bool,
    pub agent: Agent,
    /// Whether its `ServiceProfilerIndex` event has come.
    pub indexed: bool,
    /// It is still listed, but cannot be downloaded.
    pub expired: bool,
    pub blob: Blob,
    pub samples: Vec<Sample>,
}

/// How a session's events name it.
#[derive(Clone, Copy, PartialEq)]
pub enum Agent {
    V1,
    /// A v1 location, with a v2 one as its context.
    Both,
    V2,
}

/// One request.
#[derive(Clone)]
pub struct Sample {
    pub request_id: String,
    pub operation_id: String,
    pub operation: String,
    pub timestamp: Timestamp,
    pub duration_ms: f64,
    pub result_code: u16,
    /// Whether telemetry sampling kept its row in `requests`.
    pub logged: bool,
    pub activity: String,
    /// The start that the trace file has for it.
    pub traced_start: Timestamp,
    /// Method, kind of time, and milliseconds.
    pub phases: Vec<(String, String, f64)>,
}

#[derive(Clone)]
pub struct Blob {
    pub bytes: Arc<[u8]>,
    md5: Arc<OnceLock<String>>,
}

pub struct Site {
    pub id: String,
    pub linux: bool,
    pub tier: &'static str,
    pub always_on: bool,
    pub web_job: Option<&'static str>,
    pub settings: Map<String, Value>,
}

impl World {
    /// Sessions every `gap`, on two instances that start in the same second, with small blobs of filler.
    pub fn of_filler(count: usize, gap: SignedDuration) -> World {
        let newest = Timestamp::from_second(Timestamp::now().as_second() - 3600).unwrap()
            + SignedDuration::from_nanos(831_409_300);
        let start = |n: usize| newest - gap * (n / 2) as i32 - SignedDuration::from_millis(400) * (n % 2) as i32;
        let mut sessions: Vec<Session> = (0..count).map(|n| Session::filler(n, start(n))).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut sessions);
        let settings =
            json!({ "APPLICATIONINSIGHTS_CONNECTION_STRING": connection_string(), "DB_PASSWORD": "keep-me-private" });
        let settings = serde_json::from_value(settings).unwrap();
        World {
            sessions,
            unprofiled: Vec::new(),
            other_apps: Vec::new(),
            site: Site { id: SITE_ID.into(), linux: false, tier: "Standard", always_on: true, web_job: None, settings },
            https: false,
            round_trip: Duration::ZERO,
            analysis_time: Duration::ZERO,
            failing_analyses: Vec::new(),
            tree_depth: 24,
            sends_md5: true,
            signing_key: 0,
            foreign_blob_urls: Vec::new(),
        }
    }

    /// 24 sessions over three days. The newest is a real recording of the Shop app, and has the slowest requests.
    pub fn shop() -> World {
        let mut world = World::of_filler(24, SignedDuration::from_hours(6));
        world.newest().load_recording("shop-net10-otel");
        world
    }

    pub fn newest(&mut self) -> &mut Session {
        self.sessions.iter_mut().max_by_key(|session| session.start).expect("a session")
    }

    /// The session that a location names, and the request if it names one.
    pub(crate) fn find(&self, location: &str) -> Option<(&Session, Option<&Sample>)> {
        let fields: Vec<&str> = location.split('|').collect();
        let session = self.sessions.iter().filter(|session| !session.expired).find(|session| match fields[..] {
            ["v1", STAMP, APP_ID, instance, pid, start, ..] => {
                pid != "0" && instance == session.instance && start == ticks(session.start)
            }
            ["v2", STAMP, APP_ID, "Profile", id, _, ..] => id == session.bare_id(),
            _ => false,
        })?;
        let sample =
            session.samples.iter().find(|sample| location == session.v1(sample) || location == session.v2(sample));
        (sample.is_some() || fields.len() == 6).then_some((session, sample))
    }
}

impl Session {
    /// The `n`th of a repeatable series that has every kind of agent and listing in it.
    pub fn filler(n: usize, start: Timestamp) -> Session {
        let mut rng = fastrand::Rng::with_seed(n as u64);
        let id = format!("{:032x}", rng.u128(..));
        let mut bytes = vec![0; 20_000 + n];
        rng.fill(&mut bytes);
        bytes[..4].copy_from_slice(b"PK\x03\x04");
        let sample = |k: usize| {
            let (timestamp, duration_ms) =
                (start + SignedDuration::from_secs(5 + 35 * k as i64), f64::from(rng.u32(50..600)) / 10.0);
            Sample {
                request_id: format!("{:016x}", rng.u64(..)),
                operation_id: format!("{:032x}", rng.u128(..)),
                operation: ["GET /orders", "GET /orders/{id}", "POST /basket"][k].into(),
                timestamp,
                duration_ms,
                result_code: if n % 8 == 2 && k == 2 { 500 } else { 200 },
                logged: (n, k) != (3, 1),
                activity: format!("/#1874/1/{}/", 100 * n + k),
                traced_start: timestamp,
                phases: vec![("Shop.Orders.LoadHistory".into(), "await".into(), duration_ms * 0.9)],
            }
        };
        Session {
            artifact_id: [&id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..]].join("-"),
            start,
            role: if n % 6 == 5 { "shop-worker" } else { "shop-web" }.into(),
            instance: format!("web-{}", n % 2),
            alias: None,
            trigger: if n % 12 == 7 { "CPU" } else { "Sampling" },
            format: "Nettrace",
            zipped: true,
            id_listed: n.is_multiple_of(4),
            agent: [Agent::Both, Agent::V1, Agent::V2][n % 3],
            indexed: true,
            expired: false,
            blob: bytes.into(),
            samples: (0..3).map(sample).collect(),
        }
    }

    /// Makes it one of the recordings in `tests/fixtures`, with every request of that one's truth file.
    pub fn load_recording(&mut self, name: &str) {
        let read = |extension| fs::read(fixtures().join(format!("{name}.{extension}"))).expect("a fixture");
        let truth: Value = serde_json::from_slice(&read("truth.json")).unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let time = |value: &Value| text(value).parse::<Timestamp>().unwrap();
        let sample = |request: &Value| Sample {
            request_id: text(&request["request_id"]),
            operation_id: text(&request["operation_id"]),
            operation: format!("{} {}", text(&request["method"]), text(&request["route"])),
            timestamp: self.start + time(&request["start_utc"]).duration_since(time(&truth["trace_start_utc"])),
            duration_ms: request["wall_ms"].as_f64().unwrap(),
            result_code: 200,
            logged: true,
            activity: text(&request["activity_path"]),
            traced_start: time(&request["start_utc"]),
            phases: (request["phases"].as_array().unwrap().iter())
                .map(|phase| (text(&phase["method"]), text(&phase["kind"]), phase["ms"].as_f64().unwrap()))
                .collect(),
        };
        self.samples = truth["requests"].as_array().unwrap().iter().map(sample).collect();
        self.blob = read("nettrace.zip").into();
    }

    pub fn bare_id(&self) -> String {
        self.artifact_id.replace('-', "")
    }

    /// The location that the sample's event carries.
    pub fn location(&self, sample: &Sample) -> String {
        if self.agent == Agent::V2 { self.v2(sample) } else { self.v1(sample) }
    }

    pub fn v1(&self, sample: &Sample) -> String {
        format!("v1|{STAMP}|{APP_ID}|{}|{}|{}|{}", self.instance, sample.pid(), ticks(self.start), sample.span())
    }

    pub fn v2(&self, sample: &Sample) -> String {
        format!("v2|{STAMP}|{APP_ID}|Profile|{}||{}|{}", self.bare_id(), sample.pid(), sample.span())
    }
}

impl Sample {
    fn pid(&self) -> &str {
        self.activity.trim_start_matches(['/', '#']).split('/').next().unwrap_or("1")
    }

    fn span(&self) -> String {
        let stop = self.traced_start + SignedDuration::from_secs_f64(self.duration_ms / 1000.0);
        format!("{}|{}|{}", self.activity, ticks(self.traced_start), ticks(stop))
    }
}

impl Blob {
    /// In base 64.
    pub fn md5(&self) -> &str {
        self.md5.get_or_init(|| BASE64_STANDARD.encode(Md5::digest(&self.bytes)))
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Blob {
        Blob { bytes: bytes.into(), md5: Arc::default() }
    }
}

/// A time as .NET writes it, with seven decimals.
pub(crate) fn ticks(time: Timestamp) -> String {
    format!("{time:.7}")
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures")
}
