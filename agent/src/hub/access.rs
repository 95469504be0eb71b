//! Who may do what.

use std::net::IpAddr;

use gridroom_model::wire::{HubRefusal, RefusalCode};
use reqwest::Url;
use warp::http::{HeaderMap, HeaderName, header};

use super::{
    state::Hub,
    store::{Right, Token},
};

pub fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// The secret in a request's `Authorization` header.
pub fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, secret) = header(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.to_owned())
}

pub fn revoked() -> HubRefusal {
    HubRefusal::new(RefusalCode::Unauthorized, "this token has been revoked; ask the hub's administrator for a new one")
}

impl Hub {
    /// The token with this secret, if it has the right.
    pub async fn authorize(&self, secret: Option<String>, right: Right) -> Result<Token, HubRefusal> {
        let remedy = format!("the hub's administrator makes one with `gridroom token new --allow {right}`");
        let refusal = |code, fault: &str| HubRefusal::new(code, format!("{fault}; {remedy}"));
        let secret =
            secret.ok_or_else(|| refusal(RefusalCode::Unauthorized, &format!("a token is needed to {right}")))?;
        let token = self.read(move |store| store.token(secret.trim())).await?;
        let token = token.ok_or_else(|| refusal(RefusalCode::Unauthorized, "this hub does not know this token"))?;
        if token.revoked_at.is_some() {
            return Err(revoked());
        }
        if token.suspended {
            let message = "this token is suspended because the hub was restored from a backup; \
                           its administrator ends that with `gridroom token resume`";
            return Err(HubRefusal::new(RefusalCode::Suspended, message));
        }
        if !token.rights.contains(&right) {
            return Err(refusal(RefusalCode::Forbidden, &format!("the token `{}` may not {right}", token.name)));
        }
        Ok(token)
    }

    /// The reader's token, where reading needs one.
    pub async fn authorize_reading(&self, secret: Option<String>) -> Result<Option<Token>, HubRefusal> {
        if self.is_private { self.authorize(secret, Right::Read).await.map(Some) } else { Ok(None) }
    }

    /// Refuses what another site's page makes a browser send.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), HubRefusal> {
        let public = self.settings.public_url.as_ref();
        let host = header(headers, header::HOST).unwrap_or_default();
        let refusal = |what, name| {
            let remedy = "if that is the hub's address, start it with --public-url";
            Err(HubRefusal::new(RefusalCode::Forbidden, format!("the {what} `{name}` is not this hub's; {remedy}")))
        };
        // A stranger's site can point its own name at loopback, and would then pass the test of origins.
        if self.is_local && !host.is_empty() {
            let address = Url::parse(&format!("http://{host}")).ok();
            let name = address.as_ref().and_then(Url::host_str).unwrap_or_default();
            let is_number = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
            if !(is_number || name == "localhost" || public.and_then(Url::host_str) == Some(name)) {
                return refusal("host", host);
            }
        }
        let Some(origin) = header(headers, header::ORIGIN) else { return Ok(()) };
        let is_own = origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host));
        if is_own || public.is_some_and(|url| url.origin().ascii_serialization() == origin) {
            return Ok(());
        }
        refusal("origin", origin)
    }
}
