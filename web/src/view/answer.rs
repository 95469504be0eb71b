//! The answer, and all that someone who was sent a link needs to know of it.

use gridroom_model::{Estimate, Plan, Verdict, phrases::extents};
use gridroom_state::{Action, Answer, PlanFault, Probed, Same, Shown};
use yew::prelude::*;

use super::{
    chart,
    icon::Icon,
    measure,
    parts::{self, button, element, paragraph, remark, text},
    remarks,
};
use crate::{
    command::{Picture, Sender},
    focus,
};

const BREAKDOWN: Picture =
    Picture { id: "breakdown", topic: None, key: "The dashed line leaves the margin free. The whisker is the range." };

pub fn answer((answer, offer): &(Same<Answer>, measure::MeasureOffer), send: &Sender) -> Html {
    let Answer { plan, estimate, .. } = &**answer;
    let Estimate { verdict, total, capacity, .. } = estimate;
    let is_priced = *verdict != Verdict::Unsupported;
    let heading = match answer.title() {
        Some(title) => vec![text("h2", "", title), text("p", "", &answer.run())],
        None => vec![text("h2", "", &answer.run())],
    };
    let tools = [
        html! { <button type="button" class="small edit" onclick={|_| focus::go_to("form")}>{"Edit the plan"}</button> },
        button("small", Some(Icon::PIN), "Pin to compare", send, Action::Pin.into()),
        if is_priced { chart::save(BREAKDOWN, send) } else { Html::default() },
    ];
    let figures = is_priced.then(|| {
        let rest = format!(" of {} per GPU ({})", capacity.low(), parts::percent(total.expected(), capacity.low()));
        element("p", "figures", [text("strong", "", &total.expected().to_string()), rest.into()])
    });
    let conditions: String = estimate.conditions().iter().map(|condition| format!(", {condition}")).collect();
    let verdict = html! {
        <p id="verdict" class={verdict.name()} data-bytes={total.expected().get().to_string()}>
            {Icon::of(*verdict).view()}{text("strong", "", verdict.label())}{conditions}
        </p>
    };
    let body = [
        element("header", "", [element("div", "", heading), element("div", "tools", tools)]),
        element("div", "headline", [verdict, figures.unwrap_or_default()]),
        paragraph("meaning", &meaning(plan, estimate)),
        remarks::conditions(answer, send),
        if is_priced { chart::breakdown(BREAKDOWN.id, estimate, &[estimate]) } else { Html::default() },
        facts(answer),
        remarks::remarks(answer, offer.view(send), send),
    ];
    element("div", "panel", body)
}

/// What stands in the answer's place while anything is refused.
pub fn faults(shown: &Same<Shown>, send: &Sender) -> Html {
    let fault = |PlanFault { key, message }: &PlanFault| match key {
        Some(key) => {
            remark("fault", Icon::WARNING, &format!("`{key}`: {message}"), remarks::go_to("Mend it", key, send))
        }
        None => remark("fault", Icon::WARNING, message, Html::default()),
    };
    let is_refused = shown.document().is_refused();
    let dismiss =
        is_refused.then(|| button("small", None, "Go back to the last good plan", send, Action::Dismiss.into()));
    let content = [
        text("p", "aside", "Nothing can be saved or shared until this is mended."),
        element("ul", "remarks", shown.faults().iter().map(fault).collect::<Vec<_>>()),
    ];
    parts::panel("fault", "No verdict", dismiss.unwrap_or_default(), content.into_iter().collect())
}

/// The verdict in a sentence.
fn meaning(plan: &Plan, estimate: &Estimate) -> String {
    let Estimate { total, capacity, budget, .. } = *estimate;
    let margin = format!("the {}% margin", serde_json::json!(plan.target.margin())).replace(".0%", "%");
    let (spare, short) = (budget - total.high(), total.expected() - budget);
    match (estimate.verdict, &estimate.reason) {
        (_, Some(reason)) => reason.clone(),
        (Verdict::Fits, _) => format!("Even at the top of its range, {spare} is left beyond {margin}."),
        (Verdict::Borderline, _) if total.high() <= budget => "The memory is enough, but the run has a risk.".into(),
        (Verdict::Borderline, _) if total.expected() <= budget => {
            format!("It probably fits, but may need up to {}, which would not leave {margin} free.", total.high())
        }
        (Verdict::Borderline, _) if total.expected() <= capacity.low() => {
            format!("It may run, but is expected to take {short} of {margin}.")
        }
        (Verdict::Borderline, _) => format!("It probably does not fit. Leaving {margin} free takes {short} less."),
        (Verdict::DoesNotFit | Verdict::Unsupported, _) => {
            format!("Each GPU must hold {short} less, to fit with {margin} free.")
        }
    }
}

fn facts(answer: &Answer) -> Html {
    let Estimate { basis, layout, verdict, host, pool, .. } = &answer.estimate;
    let fact = |name, value: &str, aside: &str| {
        element("div", "", [text("dt", "", name), element("dd", "", [value.into(), text("small", "", aside)])])
    };
    let probed = match answer.probed() {
        Probed::Nothing => "",
        Probed::Card => ", card probed",
        Probed::Plan => ", probed for this plan",
    };
    let ranks = format!("ranks as {}", extents(&layout.process_grid));
    let host = (*verdict != Verdict::Unsupported).then(|| match host {
        None => fact("Host memory", "Not modelled", ""),
        Some(host) => {
            let aside = match host.capacity.zip(host.verdict) {
                Some((capacity, verdict)) => format!("of {capacity}: {}", verdict.label().to_lowercase()),
                None if host.shared_with_gpu => "counted on the card".into(),
                None => "not checked".into(),
            };
            fact("Host memory", &host.bytes.to_string(), &aside)
        }
    });
    let pool = pool
        .map(|pool| fact(pool.kind.label(), &format!("Holds {}", pool.holds), &format!("for {} needed", pool.bytes)));
    let facts = [
        fact("Runs on", &answer.plan.allocation(), answer.plan.target.cluster_name().unwrap_or_default()),
        fact("Card", &basis.card_name, if basis.borrowed_from.is_some() { "not calibrated" } else { "" }),
        if layout.local.is_empty() { Html::default() } else { fact("Fullest rank", &extents(&layout.local), &ranks) },
        host.unwrap_or_default(),
        pool.unwrap_or_default(),
        fact("Calibrated", &basis.calibrated, &format!("cuFFT {}{probed}", basis.cufft)),
    ];
    element("dl", "facts", facts)
}
