//! Recordings, alone and together.

use gridroom_model::Verdict;
use gridroom_state::{Action, document::Text};

use crate::support::Tab;

/// A run with one array of 800 bytes for each point.
fn recording([nx, ny, nz]: [u64; 3]) -> Text {
    let text = format!(
        "{{\"recording\":1,\"grid\":[{nx},{ny},{nz}],\"ranks\":1}}\n\
         {{\"rank\":0,\"op\":\"take\",\"id\":1,\"bytes\":{}}}\n{{\"op\":\"end\",\"status\":0}}\n",
        800 * nx * ny * nz
    );
    Text { name: Some(format!("run{nx}.jsonl")), bytes: text.into_bytes() }
}

fn several() -> Vec<Text> {
    [[64, 64, 64], [97, 50, 121], [150, 131, 74], [96, 65, 81], [75, 190, 66]].map(recording).into()
}

#[test]
fn one_is_priced_as_it_ran() {
    let mut tab = Tab::new();
    tab.act(Action::Open(recording([600, 500, 400])));
    assert_eq!((tab.value("grid"), tab.answer().estimate.verdict), ("[600,500,400]".into(), Verdict::DoesNotFit));
    assert_eq!(tab.choose("card", "h200").reload().answer().estimate.verdict, Verdict::Fits);
    assert_eq!(tab.type_in("grid", "64^3").answer().estimate.verdict, Verdict::Unsupported);
}

#[test]
fn several_give_formulas_that_can_be_saved() {
    let mut tab = Tab::new();
    assert!(tab.act(Action::Learn(several())).state.notice().unwrap().starts_with("Learned from 5 recordings"));
    let answer = tab.type_in("grid", "1000^3").answer();
    assert_eq!(answer.estimate.line("Fields").unwrap().requested.get(), 800_000_000_000);
    let (name, bytes) = answer.rewritten().unwrap();
    assert!(name == "learned.toml" && String::from_utf8(bytes).unwrap().contains("800 * nx * ny * nz"));
}

#[test]
fn a_damaged_one_is_named_and_leaves_no_answer() {
    let (mut tab, mut texts) = (Tab::new(), several());
    texts[1].bytes = String::from_utf8_lossy(&texts[1].bytes).replace("\"id\":1,", "").into_bytes();
    assert_eq!(tab.act(Action::Learn(texts)).figure(), None);
    let message = &tab.state.shown().faults()[0].message;
    assert!(message.contains("run97.jsonl") && message.contains("line 2"), "{message}");
}
