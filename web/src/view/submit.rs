//! What to submit: the user's own file with the plan's values in it, and a job script.

use gridroom_model::submit;
use gridroom_state::{
    Action, Answer, Same, Shown,
    document::{File, JobText, settings},
};
use yew::prelude::*;

use super::{
    icon::Icon,
    parts::{self, button, element, panel, paragraph, prose, text},
};
use crate::command::{Export, Sender};

pub fn submit(shown: &Same<Shown>, send: &Sender) -> Html {
    let (Some(answer), document) = (shown.answer(), shown.document()) else { return Html::default() };
    let file = match &answer.file {
        Some(own) => file(own, answer, shown, send),
        None => {
            let offer = "Drop your input file on the page, and you get it back here with your changes in it and its \
                         comments kept.";
            let save = button("", Some(Icon::SAVE), "Save the plan as TOML", send, Export::Plan.into());
            [text("p", "aside", offer), save].into_iter().collect()
        }
    };
    let usual = answer.plan.workload.rules().launch().program;
    let fields = [
        ("program", "Program", JobText::Program, &document.program, &*usual),
        ("account", "Account", JobText::Account, &document.account, ""),
        ("time", "Time limit", JobText::Time, &document.time, "Like 12h"),
        ("queue", "Queue", JobText::Queue, &document.queue, "The first that takes the job"),
    ];
    let fields = fields.into_iter().map(|(id, label, which, typed, hint)| {
        html! {
            <div class="field">
                <label for={id}>{label}</label>
                <input id={id} value={typed.clone()} autocomplete="off" spellcheck="false" placeholder={hint.to_owned()}
                    oninput={send.on_input(Box::new(move |text| Action::Job(which, text).into()))} />
            </div>
        }
    });
    let guard = "Check again on the node, and stop a run that does not fit";
    let guard = parts::tick(Some("guard".into()), guard, document.guard, send, Action::Guard(!document.guard));
    let tools = [
        button("small", Some(Icon::COPY), "Copy script", send, Export::CopyScript.into()),
        button("small", Some(Icon::SAVE), &answer.script_name(), send, Export::SaveScript.into()),
    ];
    let heading = text("h3", "", &format!("{} script", answer.plan.target.scheduler().label()));
    let steps = [text("h3", "", "Input file"), file, heading, fields.collect(), guard];
    let script = match answer.script(document) {
        Ok(script) => html! { <pre id="script">{script}</pre> },
        Err(error) => paragraph("error", &format!("There is no script: {error}")),
    };
    let content = element("div", "submit", [element("div", "steps", steps), script]);
    panel("submit", "What to submit", element("div", "tools", tools), content)
}

fn file(file: &File, answer: &Answer, shown: &Shown, send: &Sender) -> Html {
    let mut changed = shown.set_over_file();
    changed.retain(|key| answer.belongs_in_file(key));
    let summary = match &changed[..] {
        [] if file.is_plan() => "Your file comes back with the hardware that you chose.".into(),
        [] => "Your file needs no change.".into(),
        _ => format!("Changed in your file: {}. Its comments are kept.", settings::list(&changed)),
    };
    let save = button("rewritten", Some(Icon::SAVE), &format!("Save {}", file.name()), send, Export::Rewritten.into());
    let steps = submit::steps(file.plan(), &answer.plan);
    let steps: Vec<_> = steps.iter().map(|step| element("li", "", [prose(&step.to_string())])).collect();
    let heading = if steps.is_empty() { Html::default() } else { text("h3", "", "What the file cannot say") };
    [paragraph("aside", &summary), save, heading, element("ul", "todo", steps)].into_iter().collect()
}
