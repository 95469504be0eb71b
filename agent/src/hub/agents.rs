//! Connected agents, and the requests to measure that go to them.

use std::{convert::Infallible, sync::Arc};

use gridroom::messages::{FromAgent, ToAgent};
use gridroom_model::wire::{self, HubRefusal, MeasureRequest};
use tokio::sync::{mpsc, oneshot};

use super::{
    fleet::AgentId,
    socket::{End, Socket},
    state::Hub,
    store::Token,
    switchboard::{Call, Measurement, unavailable},
};

pub async fn serve(hub: Arc<Hub>, mut socket: Socket, token: Token) {
    socket.token = Some(token.id);
    let (id, calls) = hub.switchboard.connect();
    let Err(end) = converse(&hub, &mut socket, id, calls, &token).await;
    hub.switchboard.disconnect(id);
    hub.change_fleet(|fleet| fleet.leave(id));
    tracing::info!(agent = id.0, "agent left");
    socket.finish(end, ToAgent::Refused).await;
}

async fn converse(
    hub: &Hub,
    socket: &mut Socket,
    agent_id: AgentId,
    mut calls: mpsc::Receiver<Call>,
    token: &Token,
) -> Result<Infallible, End> {
    let mut waiting: Option<(u64, oneshot::Sender<Measurement>)> = None;
    let mut text = socket.greeting().await?;
    loop {
        let answered = match wire::read(&text)? {
            FromAgent::Hello(agent) => {
                agent.check()?;
                tracing::info!(
                    agent = agent_id.0,
                    node = agent.node,
                    card = agent.card,
                    token = token.name,
                    "agent joined"
                );
                hub.change_fleet(|fleet| fleet.join(agent_id, agent));
                socket.send(&ToAgent::Welcome {}).await?;
                None
            }
            FromAgent::Measured { id, readings } => Some((id, Ok(readings))),
            FromAgent::Declined { id, refusal } => Some((id, Err(refusal))),
        };
        if let Some((id, answer)) = answered
            && let Some((_, caller)) = waiting.take_if(|(asked, _)| *asked == id)
        {
            hub.switchboard.set_silent(agent_id, false);
            let _ = caller.send(answer);
        }
        text = loop {
            tokio::select! {
                text = socket.receive() => break text?,
                Some(Call { request, answer }) = calls.recv() => {
                    if waiting.as_ref().is_some_and(|(_, caller)| !caller.is_closed()) {
                        let _ = answer.send(Err(unavailable("it is measuring for someone else")));
                        continue;
                    }
                    let id = hub.switchboard.next_number();
                    hub.switchboard.set_silent(agent_id, true);
                    socket.send(&ToAgent::Measure { id, request }).await?;
                    waiting = Some((id, answer));
                }
            }
        };
    }
}

/// Has one of the suitable agents answer `request`.
pub async fn measure(hub: &Hub, request: MeasureRequest, token: &Token) -> Measurement {
    request.check()?;
    let suitable: Vec<_> = hub.with_fleet(|fleet| {
        let agents = fleet.agents().filter(|(_, agent)| agent.measures && request.suits(&agent.card, agent.cufft));
        agents.map(|(id, agent)| (id, agent.node.clone())).collect()
    });
    if suitable.is_empty() {
        return Err(nobody_suits(hub, &request));
    }
    hub.switchboard.admit(token.id)?;
    let (node, readings) = hub.switchboard.ask(&request, suitable).await?;
    hub.counters.measurements.add_one();
    tracing::info!(node, plans = request.plans.len(), token = token.name, "measured");
    Ok(readings)
}

fn nobody_suits(hub: &Hub, request: &MeasureRequest) -> HubRefusal {
    let describe = |card: &str, cufft| format!("{card} with cuFFT {cufft}");
    let wanted = request.cufft.map_or_else(|| request.card.clone(), |cufft| describe(&request.card, cufft));
    let offers = hub.with_fleet(|fleet| fleet.offers());
    let offers: Vec<_> = offers.iter().map(|offer| describe(&offer.card, offer.cufft)).collect();
    let remedy = match offers.is_empty() {
        true => "run `gridroom agent --allow-measure` on such a node".to_owned(),
        false => format!("there are agents for {}", offers.join(", ")),
    };
    unavailable(format!("no connected agent measures {wanted}; {remedy}"))
}
