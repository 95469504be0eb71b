//! A dropped log is explained beside the plan, which stays as it is.

use gridroom_model::explain::Cause;
use gridroom_state::{Action, document::Text};

use crate::support::{CHANNEL, HMC, Tab, VORTEX};

const LOG: &str = include_str!("../../../../docs/x3d2-died.log");

fn cause(tab: &Tab) -> Option<Cause> {
    tab.state.log().map(|log| log.diagnosis.cause)
}

#[test]
fn a_log_leaves_the_plan_alone_and_is_set_beside_the_users_own() {
    let mut tab = Tab::new();
    let opening = tab.figure();
    assert_eq!(tab.drop_file("output", LOG).figure(), opening);
    assert!(tab.state.log().unwrap().against(tab.answer()).is_none());
    assert!(tab.state.answer_in_view().is_none(), "the example's verdict is not this run's");

    tab.drop_file("a.x3d", VORTEX).type_in("grid", "1024^3").type_in("gpus", "2");
    assert!(tab.state.answer_in_view().is_some());
    assert_eq!(tab.state.log().unwrap().against(tab.answer()).unwrap().buffers[0].id, "fields");
    assert_eq!(cause(tab.act(Action::Explain(None))), None);
    assert_eq!(cause(tab.act(Action::Open(Text::pasted(LOG)))), Some(Cause::GpuMemory));
}

#[test]
fn a_log_is_told_from_an_input_by_its_name_or_by_its_failure() {
    let remark = "CUDA error: out of memory";
    for (name, text, expected) in [
        ("job.o123", "step 1\n".to_owned(), Some(Cause::NotMemory)),
        ("slurm-1.out", format!("{HMC}\nCUDA error string: out of memory"), Some(Cause::GpuMemory)),
        ("a.x3d", format!("! {remark}\n{CHANNEL}"), None),
        ("a.toml", format!("workload = 'custom'\ntitle = '{remark}'"), None),
        ("notes", "step 1\n".to_owned(), None),
    ] {
        assert_eq!(cause(Tab::new().drop_file(name, &text)), expected, "{name}");
    }
}
