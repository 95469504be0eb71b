//! Serves the page's own files.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::LazyLock,
};

use gridroom_model::wire::HubRefusal;
use warp::http::{HeaderMap, StatusCode, header, response::Builder};

use super::{
    access,
    response::{Response, build, no_route},
};
use crate::page;

pub fn serve(path: &str, headers: &HeaderMap) -> Result<Response, HubRefusal> {
    static TAGGED: LazyLock<HashMap<&str, (&page::Asset, String)>> = LazyLock::new(|| {
        let tag = |bytes| format!("W/\"{:x}\"", BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes));
        page::assets().iter().map(|asset| (asset.path, (asset, tag(asset.bytes)))).collect()
    });
    let (asset, tag) = TAGGED.get(path).ok_or_else(|| no_route(path))?;
    let response = Builder::new().header(header::ETAG, tag).header(header::VARY, "Accept-Encoding");
    if access::header(headers, header::IF_NONE_MATCH).is_some_and(|held| held.contains(tag)) {
        return Ok(build(response.status(StatusCode::NOT_MODIFIED), ""));
    }
    let response = response.header(header::CONTENT_TYPE, asset.content_type);
    let accepted = access::header(headers, header::ACCEPT_ENCODING).unwrap_or_default().split(',');
    Ok(match asset.compressed.iter().find(|(coding, _)| accepted.clone().any(|name| name.trim() == *coding)) {
        Some((coding, bytes)) => build(response.header(header::CONTENT_ENCODING, *coding), *bytes),
        None => build(response, asset.bytes),
    })
}
