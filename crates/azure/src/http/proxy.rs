//! Which calls go through a proxy. The rules are curl's, since that is what company networks are set up for.
//!
//! ureq's own would send loopback calls to the proxy, and would not read `example.com` as covering its subdomains.

use ureq::Proxy;
use url::Url;

use crate::{ErrorKind, Result, variable};

pub struct Proxying {
    no_proxy: String,
}

impl Proxying {
    pub fn from_environment() -> Result<Option<(Proxying, Proxy)>> {
        let first = |names: &[&'static str]| names.iter().find_map(|&name| Some((name, variable(name)?)));
        let Some((name, url)) = first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]) else {
            return Ok(None);
        };
        let proxy = Proxy::new(&url).map_err(|_| {
            ErrorKind::Input.error(format!("{name} is not a proxy's URL; write it like http://proxy.example:8080"))
        })?;
        let no_proxy = first(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1.to_ascii_lowercase();
        Ok(Some((Proxying { no_proxy }, proxy)))
    }

    /// Plain http never is covered: it is loopback, and the proxy would see the token.
    pub fn cover(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let exempts = |entry: &str| {
            let domain = entry.trim_start_matches(['*', '.']);
            let is_under =
                |name: &str| name.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
            entry == "*"
                || (!domain.is_empty() && [host.trim_matches(['[', ']']), &with_port].into_iter().any(is_under))
        };
        url.scheme() == "https" && !self.no_proxy.split([',', ';', ' ']).any(exempts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_a_domain_and_what_is_under_it() {
        let url = "https://api.shop.example/x".parse().unwrap();
        let proxied = |no_proxy: &str| Proxying { no_proxy: no_proxy.into() }.cover(&url);
        assert!(
            !["*", "shop.example", "a, .shop.example", "*.example", "api.shop.example:443"].into_iter().any(proxied)
        );
        assert!(["", ",", "hop.example", "api.shop", "shop.example:8443"].into_iter().all(proxied));
    }
}
