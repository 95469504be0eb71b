//! The forms of an HTTP response.

use gridroom_model::wire::{self, HubRefusal, RefusalCode};
use hyper::body::Bytes;
use serde::Serialize;
use warp::http::{self, HeaderValue, StatusCode, header, response::Builder};

pub const JSON: &str = "application/json";
pub const HTML: &str = "text/html; charset=utf-8";
pub const TEXT: &str = "text/plain; charset=utf-8";

pub type Response = http::Response<Bytes>;

pub fn no_route(path: &str) -> HubRefusal {
    let message = match path.starts_with("api/") && !path.starts_with("api/v1/") {
        true => format!("this hub speaks version {} of the protocol; upgrade its gridroom", wire::VERSION),
        false => "this hub has no such route".to_owned(),
    };
    HubRefusal::new(RefusalCode::NotFound, message)
}

pub fn refused(refusal: &HubRefusal) -> Response {
    let mut response = json(refusal);
    *response.status_mut() = match refusal.code {
        RefusalCode::Malformed => StatusCode::BAD_REQUEST,
        RefusalCode::Unauthorized | RefusalCode::Suspended => StatusCode::UNAUTHORIZED,
        RefusalCode::Forbidden => StatusCode::FORBIDDEN,
        RefusalCode::NotFound => StatusCode::NOT_FOUND,
        RefusalCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        RefusalCode::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        RefusalCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        RefusalCode::Failed => StatusCode::INTERNAL_SERVER_ERROR,
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

pub fn json(value: &impl Serialize) -> Response {
    content(JSON, wire::write(value))
}

pub fn content(kind: &'static str, body: impl Into<Bytes>) -> Response {
    build(Builder::new().header(header::CONTENT_TYPE, kind), body)
}

pub fn build(response: Builder, body: impl Into<Bytes>) -> Response {
    response.body(body.into()).expect("the hub writes only ASCII into headers")
}
