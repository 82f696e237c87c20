//! Blob storage.

use crate::{Call, Reply, Session, World};

pub fn signed_url(world: &mut World, base: &str, artifact_id: &str) -> String {
    match world.foreign_blob_urls.len() {
        0 => format!("{base}/traces/{artifact_id}?sv=2024-11-04&sp=r&sig=fake%2Bsignature{}%3D", world.signing_key),
        1 => world.foreign_blob_urls[0].clone(),
        _ => world.foreign_blob_urls.remove(0),
    }
}

pub fn answer(world: &World, call: &Call) -> Reply {
    let refuse = |status, code: &str| {
        let body = format!("<?xml version=\"1.0\"?><Error><Code>{code}</Code><Detail>{}</Detail></Error>", call.query);
        Reply::text(status, &body).header("x-ms-error-code", code)
    };
    if call.headers.contains_key("authorization")
        || call.parameter("sig") != format!("fake+signature{}=", world.signing_key)
    {
        return refuse(403, "AuthenticationFailed");
    }
    let Some(Session { blob, .. }) =
        world.sessions.iter().find(|it| !it.expired && call.path.ends_with(&it.artifact_id))
    else {
        return refuse(404, "BlobNotFound");
    };
    let (etag, length) = (format!("\"{}\"", blob.md5()), blob.bytes.len());
    if !["", &etag].contains(&call.header("if-match")) {
        return refuse(412, "ConditionNotMet");
    }
    let (reply, md5_header) = match call.header("range").strip_prefix("bytes=").and_then(|range| range.split_once('-'))
    {
        None => (Reply::part(200, blob.bytes.clone(), 0..length), "Content-MD5"),
        Some((first, last)) => {
            let (first, last) = (first.parse().unwrap_or(length), last.parse().unwrap_or(length).min(length - 1));
            if first > last {
                return refuse(416, "InvalidRange");
            }
            let reply = Reply::part(206, blob.bytes.clone(), first..last + 1);
            (reply.header("Content-Range", &format!("bytes {first}-{last}/{length}")), "x-ms-blob-content-md5")
        }
    };
    let reply = reply.header("ETag", &etag).header("Content-Type", "application/octet-stream");
    if world.sends_md5 { reply.header(md5_header, blob.md5()) } else { reply }
}
