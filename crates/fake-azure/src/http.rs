//! Just enough HTTP/1.1, over a plain socket so that a connection can be cut or stalled anywhere.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    ops::Range,
    sync::Arc,
    thread,
    time::Instant,
};

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::{Fault, State};

#[derive(Clone, Debug)]
pub struct Call {
    pub service: &'static str,
    pub method: String,
    pub path: String,
    pub query: String,
    /// By name in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub at: Instant,
}

impl Call {
    /// Whether each word of `pattern` is in "service METHOD path".
    pub fn matches(&self, pattern: &str) -> bool {
        let line = format!("{} {} {}", self.service, self.method, self.path);
        pattern.split(' ').all(|word| line.contains(word))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn parameters(&self, name: &str) -> Vec<String> {
        let pairs = url::form_urlencoded::parse(self.query.as_bytes());
        pairs.filter(|(key, _)| key == name).map(|(_, value)| value.into()).collect()
    }

    pub fn parameter(&self, name: &str) -> String {
        self.parameters(name).pop().unwrap_or_default()
    }

    /// Null unless it is declared as JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body)
            .ok()
            .filter(|_| self.header("content-type").contains("json"))
            .unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    bytes: Arc<[u8]>,
    /// The part of `bytes` that is the body.
    range: Range<usize>,
}

impl Reply {
    pub fn empty(status: u16) -> Reply {
        Reply::text(status, "")
    }

    pub fn text(status: u16, body: &str) -> Reply {
        Reply::part(status, body.as_bytes().into(), 0..body.len())
    }

    pub fn json(status: u16, body: Value) -> Reply {
        Reply::text(status, &body.to_string()).header("Content-Type", "application/json")
    }

    pub fn error(status: u16, code: &str, message: &str) -> Reply {
        Reply::json(status, json!({ "error": { "code": code, "message": message } }))
    }

    pub fn redirect(to: &str) -> Reply {
        Reply::empty(302).header("Location", to)
    }

    pub(crate) fn part(status: u16, bytes: Arc<[u8]>, range: Range<usize>) -> Reply {
        Reply { status, headers: Vec::new(), bytes, range }
    }

    pub fn header(mut self, name: &str, value: &str) -> Reply {
        self.headers.push((name.into(), value.into()));
        self
    }
}

pub struct Listener {
    socket: TcpListener,
    tls: Option<Arc<ServerConfig>>,
}

impl Listener {
    pub fn new(tls: Option<Arc<ServerConfig>>) -> Listener {
        Listener { socket: TcpListener::bind("127.0.0.1:0").expect("a loopback port"), tls }
    }

    pub fn url(&self) -> String {
        format!("http{}://{}", if self.tls.is_some() { "s" } else { "" }, self.socket.local_addr().unwrap())
    }

    pub fn serve(self, service: &'static str, state: Arc<State>) {
        thread::spawn(move || {
            for socket in self.socket.incoming().flatten() {
                let (state, tls) = (state.clone(), self.tls.clone());
                thread::spawn(move || connect(socket, tls, service, &state));
            }
        });
    }
}

fn connect(socket: TcpStream, tls: Option<Arc<ServerConfig>>, service: &'static str, state: &State) -> io::Result<()> {
    socket.set_nodelay(true)?;
    // What the TCP and TLS handshakes would cost.
    let round_trip = state.world().round_trip;
    thread::sleep(2 * round_trip);
    match tls {
        Some(tls) => {
            converse(StreamOwned::new(ServerConnection::new(tls).map_err(io::Error::other)?, socket), service, state)
        }
        None => converse(socket, service, state),
    }
}

fn converse(stream: impl Read + Write, service: &'static str, state: &State) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(call) = read_call(&mut stream, service)? {
        state.calls.lock().unwrap().push(call.clone());
        let round_trip = state.world().round_trip;
        thread::sleep(round_trip);
        let fault = state.script.lock().unwrap().fault_for(&call);
        match &fault {
            Some(Fault::Reset) => break,
            Some(Fault::Stall) => return wait_for_hang_up(stream),
            Some(Fault::ExpireTokens) => state.issuer.expire_all(),
            Some(Fault::Change(change)) => change(&mut state.world()),
            _ => {}
        }
        let reply = if let Some(Fault::Reply(reply)) = &fault { reply.clone() } else { state.answer(&call) };
        let body = &reply.bytes[reply.range.clone()];
        let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let out = stream.get_mut();
        out.write_all(
            format!("HTTP/1.1 {} \r\nContent-Length: {}\r\n{headers}\r\n", reply.status, body.len()).as_bytes(),
        )?;
        match fault {
            Some(Fault::CutAfter(bytes) | Fault::StallAfter(bytes)) if !body.is_empty() => {
                out.write_all(&body[..bytes.min(body.len() - 1)]).and_then(|()| out.flush())?;
                return if matches!(fault, Some(Fault::StallAfter(_))) { wait_for_hang_up(stream) } else { Ok(()) };
            }
            Some(Fault::Corrupt) if service == "blob" => {
                out.write_all(&body.iter().map(|byte| byte ^ 1).collect::<Vec<_>>())?
            }
            _ => out.write_all(body)?,
        }
        out.flush()?;
    }
    Ok(())
}

fn wait_for_hang_up(mut stream: impl Read) -> io::Result<()> {
    io::copy(&mut stream, &mut io::sink()).map(drop)
}

fn read_call(stream: &mut impl BufRead, service: &'static str) -> io::Result<Option<Call>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let spell = |header: &httparse::Header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into());
    let headers: HashMap<String, String> = request.headers.iter().map(spell).collect();
    let mut body = String::new();
    stream
        .take(headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0))
        .read_to_string(&mut body)?;
    let target = request.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let method = request.method.unwrap_or_default().into();
    Ok(Some(Call { service, method, path: path.into(), query: query.into(), headers, body, at: Instant::now() }))
}
