//! Keeps open pages up to date.

use std::{convert::Infallible, sync::Arc};

use gridroom_model::wire::{self, FromPage, HubRefusal, RefusalCode, ToPage};

use super::{
    socket::{End, Socket},
    state::Hub,
};

pub async fn serve(hub: Arc<Hub>, mut socket: Socket) {
    let Err(end) = converse(&hub, &mut socket).await;
    socket.finish(end, ToPage::Refused).await;
}

async fn converse(hub: &Hub, socket: &mut Socket) -> Result<Infallible, End> {
    // The reader's own error could quote a misplaced token, and refusals are logged.
    let unreadable =
        |_| HubRefusal::new(RefusalCode::Malformed, r#"a page's first message is {"hello": {"token": null}}"#);
    let FromPage::Hello { token } = wire::read(&socket.greeting().await?).map_err(unreadable)?;
    socket.token = hub.authorize_reading(token).await?.map(|token| token.id);
    loop {
        // Subscribing first may repeat a change, but cannot miss one.
        let mut changes = hub.changes.subscribe();
        socket.send(&ToPage::Welcome(hub.index())).await?;
        loop {
            tokio::select! {
                change = changes.recv() => match change {
                    Ok(change) => socket.send_written(change).await?,
                    Err(_fell_behind) => break,
                },
                message = socket.receive() => {
                    message?;
                    Err(HubRefusal::new(RefusalCode::Malformed, "a page sends nothing after its hello"))?;
                }
            }
        }
    }
}
