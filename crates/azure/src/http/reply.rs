//! A whole reply, and what may be quoted from it.

use serde::de::DeserializeOwned;
use serde_json::{Value, error::Category};
use ureq::http::HeaderMap;
use url::Url;

use crate::{Error, ErrorKind, Result, json::Lenient};

const LONGEST_QUOTE: usize = 300;

pub struct Reply {
    /// The name of its request.
    pub name: &'static str,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// An empty body or a web page is an error, so that neither passes for an empty result.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body).trim_ascii();
        serde_json::from_slice(body).map_err(|error| {
            let problem = match body.first() {
                None => "is empty",
                Some(b'<') => "is a web page, not JSON",
                Some(_) if error.classify() == Category::Data => return Error::missing(self.name, "known shape"),
                Some(_) => "is not whole JSON",
            };
            let next = "a proxy or a network's sign-in page may be in the way, so check HTTPS_PROXY and try again";
            ErrorKind::Malformed.error(format!("the reply to {} {problem}; {next}", self.name))
        })
    }

    /// The code and the message of the innermost error in the body, which is the cause.
    pub fn complaint(&self) -> (Option<String>, Option<String>) {
        let body: Value = self.json().unwrap_or_default();
        let (mut code, mut message) = (None, None);
        let mut error = body.get("error").unwrap_or(&body);
        while error.is_object() {
            code = error["code"].text().or(error["Code"].text()).or(code);
            message = error["message"].text().or(error["Message"].text()).or(message);
            error = error.get("innererror").unwrap_or(&error["details"][0]);
        }
        (code, message)
    }

    /// The complaint in parentheses, less any word that holds `token` or a signature.
    pub fn quote(&self, token: &str) -> String {
        let (code, message) = self.complaint();
        let said = [code, message].into_iter().flatten().collect::<Vec<_>>().join(": ");
        let secret = |word: &str| word.contains(token) || word.contains("sig=") || word.contains("sig%3");
        let words: Vec<&str> = said.split_whitespace().map(|word| if secret(word) { "…" } else { word }).collect();
        let said: String = words.join(" ").chars().take(LONGEST_QUOTE).collect();
        if said.is_empty() { said } else { format!(" ({})", said.trim_end_matches('.')) }
    }
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

/// Where a reply to `from` points, if it is a redirect.
pub fn redirect(from: &Url, status: u16, headers: &HeaderMap) -> Option<Url> {
    from.join(header(headers, "location").filter(|_| matches!(status, 301..=303 | 307 | 308))?).ok()
}
