//! The planner's page: one [`state::State`], changed by one reducer and mirrored in the address bar.
//!
//! It does no memory arithmetic and names no workload: figures and forms come from `gridroom-model`.

#![forbid(unsafe_code)]

mod address;
mod app;
mod browser;
mod export;
mod findings;
mod hub;
mod searcher;
mod state;
mod view;

use wasm_bindgen::prelude::wasm_bindgen;

/// Draws the page. `worker` runs a [`searcher::Searcher`].
#[wasm_bindgen]
pub fn start(worker: web_sys::Worker) {
    if let Some(root) = gloo::utils::document().get_element_by_id("app") {
        yew::Renderer::<app::App>::with_root_and_props(root, app::Props { worker }).render();
    }
}
