//! azure_identity's HTTP calls, made under our policy.

use std::{fmt, sync::Arc};

use azure_core::{
    error::ErrorKind,
    http::{AsyncRawResponse, Body, HttpClient, headers::Headers},
};

use crate::http::{Http, Request};

pub struct OverOurPolicy {
    pub http: Arc<Http>,
    pub link_local: bool,
}

#[async_trait::async_trait]
impl HttpClient for OverOurPolicy {
    async fn execute_request(&self, theirs: &azure_core::http::Request) -> azure_core::Result<AsyncRawResponse> {
        // Of any other kind, the library would retry what our policy has given up on.
        let failed = |message: String| azure_core::Error::with_message(ErrorKind::Credential, message);
        let method = theirs.method().as_str().parse().map_err(|_| failed("an unknown HTTP method".into()))?;
        let mut ours = Request { link_local: self.link_local, ..Request::new("sign-in", method, theirs.url().clone()) };
        for (name, value) in theirs.headers().iter() {
            ours = ours.header(name.as_str(), value.as_str());
        }
        if let Body::Bytes(bytes) = theirs.body() {
            ours.body = bytes.to_vec();
        }
        let reply = self.http.send(&ours).map_err(|error| failed(error.to_string()))?;
        Ok(AsyncRawResponse::from_bytes(reply.status.into(), Headers::new(), reply.body))
    }
}

impl fmt::Debug for OverOurPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OverOurPolicy")
    }
}
