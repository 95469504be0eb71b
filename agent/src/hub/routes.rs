//! Answers HTTP requests. `docs/protocol.md` lists the routes.

use std::{sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, TryStreamExt, stream::BoxStream};
use gridroom_model::{
    Link,
    limits::{self, Limit},
    profile::ProfileId,
    wire::{self, HubRefusal, LongLink, RefusalCode, ShortLink, route},
};
use hyper::{body::Bytes, upgrade::OnUpgrade};
use serde::de::DeserializeOwned;
use warp::{
    Buf, Filter,
    filters::{BoxedFilter, path::FullPath},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header, response::Builder},
};

use super::{
    access, agents, assets,
    health::Health,
    metrics, pages,
    response::{HTML, JSON, Response, TEXT, build, content, json, no_route, refused},
    socket,
    state::Hub,
    store::{Condition, Right, link_code},
    uploads,
};
use crate::page;

const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; \
                      img-src 'self' data: blob:; connect-src 'self'; worker-src 'self'; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'";
const BODY_TIME: Duration = Duration::from_secs(20);
/// It must fit in a `Location` header that a proxy will pass on.
const SHORTENED_CHARACTERS: Limit = Limit { name: "the length of a link to shorten", most: 3500 };

type Body = BoxStream<'static, Result<Bytes, warp::Error>>;

struct HttpRequest {
    method: Method,
    path: FullPath,
    headers: HeaderMap,
    upgrade: Option<OnUpgrade>,
    body: Body,
}

/// One filter takes every request, so that each refusal has the protocol's form and not warp's.
pub fn filter(hub: Arc<Hub>) -> BoxedFilter<(Response,)> {
    let health = Arc::new(Health::default());
    warp::method()
        .and(warp::path::full())
        .and(warp::header::headers_cloned())
        .and(warp::ext::optional())
        .and(warp::body::stream().map(boxed))
        .then(move |method, path, headers, upgrade, body| {
            respond(Arc::clone(&hub), Arc::clone(&health), HttpRequest { method, path, headers, upgrade, body })
        })
        .boxed()
}

fn boxed(body: impl Stream<Item = Result<impl Buf, warp::Error>> + Send + 'static) -> Body {
    body.map_ok(|mut chunk| chunk.copy_to_bytes(chunk.remaining())).boxed()
}

async fn respond(hub: Arc<Hub>, health: Arc<Health>, request: HttpRequest) -> Response {
    let mut response = dispatch(&hub, &health, request).await.unwrap_or_else(|refusal| {
        if refusal.code != RefusalCode::NotFound {
            hub.counters.refuse(&refusal);
        }
        refused(&refusal)
    });
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn dispatch(hub: &Arc<Hub>, health: &Health, request: HttpRequest) -> Result<Response, HubRefusal> {
    let HttpRequest { method, path, headers, upgrade, body } = request;
    hub.check_site(&headers)?;
    let (path, secret) = (path.as_str().trim_start_matches('/'), access::bearer(&headers));
    let shared = Arc::clone(hub);
    let handshake = match (method, path) {
        (Method::GET, route::LIVE) => {
            socket::accept(hub, &headers, upgrade, wire::MESSAGE_BYTES, |socket| pages::serve(shared, socket))
        }
        (Method::GET, route::UPLOAD) => {
            let token = hub.authorize(secret, Right::Upload).await?;
            socket::accept(hub, &headers, upgrade, limits::PROFILE_BYTES, |socket| {
                uploads::serve(shared, socket, token)
            })
        }
        (Method::GET, route::AGENT) => {
            let token = hub.authorize(secret, Right::Upload).await?;
            socket::accept(hub, &headers, upgrade, wire::MESSAGE_BYTES, |socket| agents::serve(shared, socket, token))
        }
        (Method::POST, route::MEASURE) => {
            let token = hub.authorize(secret, Right::Measure).await?;
            return Ok(json(&agents::measure(hub, read_body(body).await?, &token).await?));
        }
        (Method::POST, route::LINKS) => {
            hub.authorize_reading(secret).await?;
            return Ok(json(&shorten(hub, read_body(body).await?).await?));
        }
        (Method::GET | Method::HEAD, "healthz") => return health.check(hub).await.map(|()| content(TEXT, "ok\n")),
        (Method::GET | Method::HEAD, _) => return get(hub, path, &headers, secret).await,
        _ => return Err(no_route(path)),
    };
    Ok(build(handshake?, ""))
}

async fn get(hub: &Arc<Hub>, path: &str, headers: &HeaderMap, secret: Option<String>) -> Result<Response, HubRefusal> {
    if let Some(name) = path.strip_prefix("profiles/") {
        hub.authorize_reading(secret).await?;
        let id: ProfileId = name.strip_suffix(".json").and_then(|id| id.parse().ok()).ok_or_else(|| no_route(path))?;
        return profile(hub, id).await;
    }
    if let Some(rest) = path.strip_prefix("s/") {
        return follow(hub, rest, headers).await;
    }
    match path {
        route::INDEX => hub.authorize_reading(secret).await.map(|_| json(&hub.index())),
        route::NODES => hub.authorize_reading(secret).await.map(|_| content(JSON, hub.nodes_json())),
        "metrics" => {
            hub.authorize_reading(secret).await.map(|_| content("text/plain; version=0.0.4", metrics::render(hub)))
        }
        "" if page::assets().is_empty() => Ok(content(TEXT, format!("{}\n", page::HOW_TO_GET))),
        "" => assets::serve("index.html", headers),
        _ => assets::serve(path, headers),
    }
}

async fn profile(hub: &Arc<Hub>, id: ProfileId) -> Result<Response, HubRefusal> {
    let asked = id.clone();
    match hub.read(move |store| store.profile_file(&asked)).await? {
        Condition::Sound(text) => Ok(content(JSON, text)),
        Condition::Absent => Err(HubRefusal::new(RefusalCode::NotFound, "this hub has no such profile")),
        Condition::Damaged => {
            if !hub.with_fleet(|fleet| fleet.damaged().contains(&id)) {
                hub.inspect(id).await?;
            }
            Err(HubRefusal::new(
                RefusalCode::Failed,
                "this hub's copy of that profile is damaged; upload its file again",
            ))
        }
    }
}

/// Answers for `s/` followed by `rest`.
async fn follow(hub: &Hub, rest: &str, headers: &HeaderMap) -> Result<Response, HubRefusal> {
    let (code, page) = (link_code(rest), "../".repeat(rest.split('/').count().min(8)));
    match hub.read(move |store| store.fragment(&code)).await? {
        Some(fragment) => Ok(build(
            Builder::new().status(StatusCode::FOUND).header(header::LOCATION, format!("{page}#{fragment}")),
            "",
        )),
        None if access::header(headers, header::ACCEPT).is_some_and(|kinds| kinds.contains("text/html")) => {
            let response = Builder::new().status(StatusCode::NOT_FOUND).header(header::CONTENT_TYPE, HTML);
            Ok(build(response, include_str!("no-link.html").replace("{page}", &page)))
        }
        None => Err(HubRefusal::new(RefusalCode::NotFound, "this hub has no such short link")),
    }
}

async fn shorten(hub: &Arc<Hub>, link: LongLink) -> Result<ShortLink, HubRefusal> {
    if !hub.settings.short_links {
        return Err(HubRefusal::new(
            RefusalCode::NotFound,
            "this hub makes no short links; --short-links turns them on",
        ));
    }
    hub.admit_link()?;
    // Written afresh, so that nothing but a plan is ever stored or redirected to.
    let fragment = Link::parse(&link.fragment)?.fragment()?;
    SHORTENED_CHARACTERS.check(fragment.len() as u64)?;
    let code = hub.write(move |store| store.shorten(&fragment)).await?;
    let code =
        code.ok_or_else(|| HubRefusal::new(RefusalCode::Failed, "this hub has no room for another short link"))?;
    Ok(ShortLink { path: format!("s/{code}") })
}

async fn read_body<T: DeserializeOwned>(mut body: Body) -> Result<T, HubRefusal> {
    let cut_short = || HubRefusal::new(RefusalCode::Malformed, "the request's body did not arrive whole");
    let read = async {
        let mut bytes = Vec::new();
        while let Some(chunk) = body.try_next().await.map_err(|_| cut_short())? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() as u64 > wire::MESSAGE_BYTES.most {
                return Err(socket::too_large(wire::MESSAGE_BYTES));
            }
        }
        Ok(wire::read(&String::from_utf8_lossy(&bytes))?)
    };
    tokio::time::timeout(BODY_TIME, read).await.map_err(|_| cut_short())?
}
