//! Takes profiles in.

use std::{convert::Infallible, sync::Arc};

use gridroom::messages::Receipt;
use gridroom_model::{
    InputError, ProfileFile,
    limits::Limit,
    wire::{self, HubRefusal},
};
use jiff::{SignedDuration, Timestamp};

use super::{
    socket::{End, Socket},
    state::Hub,
    store::{Added, Token},
};

/// Records are held in memory and sent to every page.
const RECORD_BYTES: Limit = Limit { name: "the size in bytes of the profile's record", most: 1 << 14 };
/// A time further ahead would stay the newest whatever came after it.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);

pub async fn serve(hub: Arc<Hub>, mut socket: Socket, token: Token) {
    socket.token = Some(token.id);
    let Err(end) = converse(&hub, &mut socket, &token).await;
    socket.finish(end, Receipt::Refused).await;
}

async fn converse(hub: &Arc<Hub>, socket: &mut Socket, token: &Token) -> Result<Infallible, End> {
    loop {
        let receipt = match validate(&socket.receive().await?) {
            Ok(file) => store(hub, file, token).await?,
            Err(error) => {
                let refusal = error.into();
                hub.counters.refuse(&refusal);
                Receipt::Refused(refusal)
            }
        };
        socket.send(&receipt).await?;
    }
}

fn validate(text: &str) -> Result<ProfileFile, InputError> {
    let file = ProfileFile::from_json(text)?;
    RECORD_BYTES.check(wire::write(file.record()).len() as u64)?;
    let time = &file.record().measured_at;
    match time.parse::<Timestamp>() {
        Ok(parsed) if parsed.duration_since(Timestamp::now()) < CLOCK_SKEW => Ok(file),
        Ok(_) => Err(InputError::new(format!("its time, {time}, is in the future; check the node's clock"))),
        Err(_) => Err(InputError::new(format!("its time, {time}, is not a real one"))),
    }
}

async fn store(hub: &Arc<Hub>, file: ProfileFile, token: &Token) -> Result<Receipt, HubRefusal> {
    let (profile, node, uploader) = (file.id().clone(), file.record().node.clone(), token.id);
    let added = hub.write(move |store| store.add(&file, uploader)).await?;
    if added == Added::Repair || hub.with_fleet(|fleet| fleet.damaged().contains(&profile)) {
        hub.inspect(profile.clone()).await?;
    }
    let new = added != Added::Nothing;
    hub.counters.uploads.add_one();
    tracing::info!(%profile, node, new, token = token.name, "stored");
    Ok(Receipt::Stored { profile, new })
}
