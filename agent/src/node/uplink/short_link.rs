//! Asks a hub what one of its short links leads to.

use std::time::Duration;

use anyhow::{Result, anyhow};
use gridroom_model::InputError;
use reqwest::{StatusCode, Url, header};

use super::client::{block_on, http};

const PATIENCE: Duration = Duration::from_secs(20);

/// The long link behind `address`. No token is sent, and no other address is asked.
pub fn follow(address: &str) -> Result<String> {
    let address = Url::parse(address).map_err(|error| InputError::new(format!("this link is no address: {error}")))?;
    let hub = address.origin().ascii_serialization();
    let request = http(&address).build()?.get(address.clone()).timeout(PATIENCE);
    let response = block_on(async { request.send().await })?;
    let response =
        response.map_err(|error| anyhow!("cannot reach the hub at {hub}: {}", anyhow!(error).root_cause()))?;
    let place = response.headers().get(header::LOCATION).and_then(|place| address.join(place.to_str().ok()?).ok());
    match (place.filter(|place| place.fragment().is_some()), response.status()) {
        (Some(long), _) => Ok(long.into()),
        (None, StatusCode::NOT_FOUND) => {
            Err(InputError::new(format!("the hub at {hub} has no such short link")).into())
        }
        (None, status) => Err(anyhow!(
            "{hub} answered {status} and gave no plan; open the link in a browser, and copy the address that it leads to"
        )),
    }
}
