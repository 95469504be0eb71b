//! The answer, and all that someone who was sent a link needs to know of it.

use gridroom_model::{Estimate, Plan, Verdict, clusters::Cluster, estimate::Doubt, phrases::extents, search};
use yew::prelude::*;

use super::{
    chart, field, hub,
    icon::Icon,
    parts::{self, button, element, paragraph, remark, text},
};
use crate::{
    app::Sender,
    browser,
    state::{Action, Fault, Shown, State},
};

pub fn answer(state: &State, send: &Sender) -> Html {
    let Shown { plan, estimate, .. } = &*state.shown;
    let Estimate { verdict, total, capacity, .. } = estimate;
    let is_priced = *verdict != Verdict::Unsupported;
    let run = format!(
        "{} · {} · {} precision",
        plan.workload.label(),
        extents(&plan.workload.rules().grid()),
        serde_json::json!(plan.run.precision).as_str().unwrap_or_default()
    );
    let heading = match plan.run.title.as_ref().or(state.source.as_ref().and_then(|source| source.name.as_ref())) {
        Some(title) => vec![text("h2", "", title), text("p", "", &run)],
        None => vec![text("h2", "", &run)],
    };
    let tools = [
        html! { <button type="button" class="small edit" onclick={|_| browser::focus("form")}>{"Edit the plan"}</button> },
        button("small", Some(Icon::PIN), "Pin to compare", send, Action::Pin.into()),
        if is_priced { chart::save("breakdown", send) } else { Html::default() },
    ];
    let figures = is_priced.then(|| {
        let rest = format!(" of {} per GPU ({})", capacity.low(), parts::percent(total.expected(), capacity.low()));
        element("p", "figures", [text("strong", "", &total.expected().to_string()), rest.into()])
    });
    let headline = html! {
        <div class="headline">
            <p id="verdict" class={verdict.name()} data-bytes={total.expected().get().to_string()}>
                {Icon::of(*verdict).view()}{verdict.label()}
            </p>
            {figures}
        </div>
    };
    let body = [
        element("header", "", [element("div", "", heading), element("div", "tools", tools)]),
        headline,
        paragraph("meaning", &meaning(plan, estimate)),
        if is_priced { chart::breakdown("breakdown", &state.shown, &[estimate]) } else { Html::default() },
        facts(plan, estimate),
        remarks(state, send),
    ];
    html! { <section id="answer" aria-label="The answer">{fault(state, send)}{hub::locked(state, send)}{element("div", "panel", body)}</section> }
}

/// The verdict in a sentence.
fn meaning(plan: &Plan, estimate: &Estimate) -> String {
    let Estimate { total, capacity, budget, .. } = *estimate;
    let margin = format!("the {}% margin", serde_json::json!(plan.target.margin())).replace(".0%", "%");
    let (spare, short) = (budget - total.high(), total.expected() - budget);
    match (estimate.verdict, &estimate.reason) {
        (_, Some(reason)) => reason.clone(),
        (Verdict::Fits, _) => format!("Even at the top of its range, {spare} is left beyond {margin}."),
        (Verdict::Borderline, _) if total.high() <= budget => "The memory is enough, but see the warning below.".into(),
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

fn facts(plan: &Plan, Estimate { basis, layout, figures, .. }: &Estimate) -> Html {
    let fact = |name, value: &str, aside: &str| {
        element("div", "", [text("dt", "", name), element("dd", "", [value.into(), text("small", "", aside)])])
    };
    let cluster = Cluster::of(&plan.target).map(|cluster| cluster.name).unwrap_or_default();
    let library = format!("cuFFT {}{}", basis.cufft, if figures.probed { ", probed for this plan" } else { "" });
    let ranks = format!("ranks as {}", extents(&layout.process_grid));
    let facts = [
        fact("Runs on", &search::allocation(plan), &cluster),
        fact("Card", &basis.card_name, if basis.borrowed_from.is_some() { "not calibrated" } else { "" }),
        if layout.local.is_empty() { Html::default() } else { fact("Fullest rank", &extents(&layout.local), &ranks) },
        fact("Calibrated", &basis.calibrated, &library),
    ];
    element("dl", "facts", facts)
}

fn remarks(state: &State, send: &Sender) -> Html {
    let estimate = state.estimate_with_warnings();
    let plain = |class, icon, message: &String| remark(class, icon, message, Html::default());
    let mut remarks: Vec<_> =
        estimate.warnings.iter().map(|warning| plain("warning", Icon::WARNING, warning)).collect();
    remarks.extend(state.shown.newer_calibration(&state.catalog).map(|newer| {
        let unpin = Action::Set(vec![("profile".into(), String::new())]);
        let message = format!("There is a newer calibration for this card, from {}.", newer.calibrated);
        remark("offer", Icon::NOTE, &message, button("small", None, "Use it", send, unpin.into()))
    }));
    remarks.extend(estimate.narrow.as_ref().map(|doubt| {
        let action = match doubt {
            Doubt::Key(key) => field::go_to("Set it", key),
            Doubt::Capacity => field::go_to("Set it", "capacity"),
            _ => Html::default(),
        };
        remark("note", Icon::NARROW, &format!("To narrow the range: {}", doubt.remedy()), action)
    }));
    remarks.extend(estimate.notes.iter().map(|note| plain("note", Icon::NOTE, note)));
    remarks.push(hub::measure(state, send));
    element("ul", "remarks", remarks)
}

/// Says that the answer below is not for what was last typed, dropped or opened.
fn fault(state: &State, send: &Sender) -> Html {
    let message = match &state.fault {
        // It stands beside its field, and a banner would shake the page at each half-typed value.
        None | Some(Fault::Field { .. }) => return Html::default(),
        Some(Fault::File { name, error }) => {
            format!("{} cannot be used: {error}", name.as_deref().unwrap_or("That text"))
        }
        Some(Fault::Link(error)) => format!("The link cannot be opened: {error}"),
    };
    let said = [paragraph("", &message), text("small", "", "The answer below is for another plan.")];
    html! {
        <div id="fault" class="banner" role="alert">
            {Icon::WARNING.view()}{element("div", "", said)}{button("small", None, "Dismiss", send, Action::Dismiss.into())}
        </div>
    }
}
