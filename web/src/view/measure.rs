//! What a hub adds to the planner: measuring on request, and its tokens.

use gridroom_model::version::CufftVersion;
use gridroom_state::{
    Action, State,
    hub::{Contact, Measuring},
};
use yew::prelude::*;

use super::{
    icon::Icon,
    parts::{self, button, element, remark, text},
};
use crate::{
    address,
    command::{PageCommand, Sender},
};

/// What `--allow-http` says to the commands.
const UNENCRYPTED: &str = "Send it unencrypted, since I trust this network. This address is not https, so anyone on the \
                           way can read the token; the hub's https address or an SSH tunnel is safer.";

fn token(id: &'static str, command: fn(String) -> PageCommand, send: &Sender) -> Html {
    let page = address::page();
    let is_exposed = !page.starts_with("https:") && !address::is_loopback(&page);
    parts::ask(id, "Token", "password", "Use token", is_exposed.then_some(UNENCRYPTED), send, Box::new(command))
}

/// Asks for a token, where the hub's reading is closed.
pub fn locked(state: &State, send: &Sender) -> Html {
    let Contact::Refused(why) = &state.hub().contact else { return Html::default() };
    let meanwhile = "Without a token, plans use only the bundled calibrations. The token is forgotten with this tab.";
    let said = [
        text("p", "", &format!("This hub is closed: {why}")),
        text("small", "", meanwhile),
        token("token", PageCommand::ReadToken, send),
    ];
    html! { <div id="locked" class="banner">{Icon::LOCK.view()}{element("div", "", said)}</div> }
}

/// The offer to measure the plan, and what has come of it.
#[derive(PartialEq)]
pub struct MeasureOffer {
    /// The release of a suitable agent that is connected.
    agent: Option<CufftVersion>,
    measuring: Measuring,
}

impl MeasureOffer {
    pub fn of(state: &State) -> Self {
        let agent = state.shown().answer().and_then(|answer| state.hub().offer_for(answer));
        Self { agent: agent.map(|offer| offer.cufft), measuring: state.hub().measuring.clone() }
    }

    pub fn view(&self, send: &Sender) -> Html {
        let ask = |label| self.agent.map(|_| button("small", None, label, send, Action::Measure.into()));
        let (class, message, action) = match (&self.measuring, self.agent) {
            (Measuring::Waiting, _) => ("offer", "An agent is measuring…".into(), None),
            (Measuring::Failed(why), _) => ("warning", format!("Nothing was measured: {why}"), ask("Try again")),
            (Measuring::Partial(_), _) => {
                ("note", "The node's libraries could not measure every transform.".into(), None)
            }
            (Measuring::Idle | Measuring::NeedsToken(_), None) => return Html::default(),
            (Measuring::NeedsToken(why), Some(_)) => {
                let ask = token("measure-token", PageCommand::MeasureToken, send);
                ("warning", format!("Measuring needs a token: {why}"), Some(ask))
            }
            (Measuring::Idle, Some(cufft)) => {
                let message = format!("A node with this card and cuFFT {cufft} can measure this plan.");
                ("offer", message, ask("Measure it now"))
            }
        };
        remark(class, Icon::NARROW, &message, action.unwrap_or_default())
    }
}
