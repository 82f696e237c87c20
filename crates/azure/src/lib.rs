//! Sign-in, one HTTP policy, and a client each for the profiler dataplane, the query API, Resource Manager and blobs.
//!
//! All of it hangs off [`Azure`], which any number of threads can share.

pub mod arm;
mod auth;
mod blob;
mod client;
mod cloud;
pub mod dataplane;
mod error;
mod http;
mod ids;
mod json;
mod memo;
pub mod query;
mod resolve;
pub mod survey;
mod window;

pub use self::{
    auth::Credential,
    blob::Progress,
    client::{Azure, Settings},
    cloud::{Audience, Cloud, variable},
    error::{Error, ErrorKind, Result},
    http::Policy,
    ids::{AppId, AppName, ResourceId, guid},
    memo::Memo,
    resolve::{Resolver, same_session},
    window::Window,
};
