//! Backups, and hubs that are restored from them.

use gridroom_model::wire::{RefusalCode, route};

use crate::{
    stand_in::{StandIn, dismiss, spawn},
    support::{Hub, profile_on, wait_until},
};

#[test]
fn a_backup_of_a_running_hub_can_be_served() {
    let hub = Hub::start(&[]);
    hub.upload(&hub.token("t", "upload"), &profile_on("2025-06-01", "n1", 0));
    let restored = hub.restored();
    assert_eq!((restored.index(), restored.nodes()), (hub.index(), hub.nodes()));
}

#[test]
fn its_tokens_work_only_once_they_are_resumed() {
    let hub = Hub::start(&[]);
    let tokens = ["kept", "lost", "spare", "dead"].map(|name| hub.token(name, "upload"));
    hub.command(&["token", "revoke", "dead"]).succeeded();
    let restored = hub.restored();
    let codes = |hub: &Hub| tokens.each_ref().map(|token| hub.socket(route::UPLOAD, token).err().map(|no| no.code));
    let (suspended, revoked) = (Some(RefusalCode::Suspended), Some(RefusalCode::Unauthorized));
    assert_eq!(codes(&hub), [None, None, None, revoked]);
    assert_eq!(codes(&restored), [suspended, suspended, suspended, revoked]);
    assert_eq!(restored.command(&["token", "list"]).succeeded().matches("suspended").count(), 3);

    restored.command(&["token", "resume", "kept", "dead"]).failed(3, "no suspended token is named `dead`");
    restored.command(&["token", "resume", "kept"]).succeeded();
    assert_eq!(codes(&restored), [None, suspended, suspended, revoked]);
    restored.command(&["token", "revoke", "lost"]).succeeded();
    assert_eq!(restored.command(&["token", "resume"]).succeeded(), "Resumed `spare`.\n");
    assert_eq!(codes(&restored), [None, revoked, None, revoked]);
}

#[test]
fn an_agent_waits_for_its_token_to_be_resumed() {
    let hub = Hub::start(&[]);
    let (token, node) = (hub.token("t", "upload"), StandIn::new("n1"));
    let restored = hub.restored();
    let agent = spawn(node.agent(&restored, &token, |_| {}));
    wait_until("it has tried again", || restored.log().matches("Suspended").count() > 2);
    restored.command(&["token", "resume"]).succeeded();
    wait_until("it has reported", || restored.index().profiles.len() == 1);
    dismiss(&restored, "t", [agent]);
}
