//! Why a job died.

use gridroom_model::explain::KnownMessage;
use gridroom_state::{Action, Answer, Log, Same};
use yew::prelude::*;

use super::{
    icon::Icon,
    parts::{button, element, panel, remark, text},
};
use crate::command::Sender;

pub fn log((log, answer): &(Same<Log>, Option<Same<Answer>>), send: &Sender) -> Html {
    let diagnosis = &log.diagnosis;
    let quote = |found: &KnownMessage| text("pre", "", &found.text);
    let note = |message: &str| remark("note", Icon::NOTE, message, Html::default());
    let sizes = diagnosis.finding.as_ref().and_then(|found| found.figures.summary());
    let grounds = format!("{}{}", diagnosis.grounds(), sizes.map(|sizes| format!(": {sizes}")).unwrap_or_default());
    let mut content =
        vec![element("div", "result", [text("strong", "", diagnosis.cause.label()), text("span", "aside", &grounds)])];
    content.extend(diagnosis.finding.iter().map(quote));
    content.extend(diagnosis.asides().flat_map(|(heading, found)| [text("p", "aside", &heading), quote(found)]));
    let mut remarks: Vec<_> = diagnosis.advice.iter().map(|advice| note(advice)).collect();
    match answer.as_ref().and_then(|answer| log.against(answer)) {
        Some(against) => {
            let (class, icon) =
                if against.is_contradicted { ("warning", Icon::WARNING) } else { ("note", Icon::NARROW) };
            remarks.extend(against.remarks.iter().map(|said| remark(class, icon, said, Html::default())));
            let alone = "The verdict and the counts below are by the plan alone.";
            remarks.extend(against.is_contradicted.then(|| remark(class, icon, alone, Html::default())));
        }
        None => remarks.push(note("Drop the run's input file too, for its estimate and the fewest GPUs.")),
    }
    content.push(element("ul", "remarks", remarks));
    let close = button("small", None, "Close the log", send, Action::Explain(None).into());
    panel(
        "log",
        log.name.as_deref().unwrap_or("The pasted log"),
        element("div", "tools", [close]),
        content.into_iter().collect(),
    )
}
