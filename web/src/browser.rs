//! The clipboard, files and the theme.

use gloo::{
    timers::callback::Timeout,
    utils::{document, document_element, window},
};
use gridroom_model::{InputError, limits};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, File, HtmlAnchorElement, HtmlTextAreaElement, Url};

use crate::storage::StorageSlot;

/// Puts `text` on the clipboard, and says whether that worked.
pub async fn copy(text: &str) -> bool {
    if window().is_secure_context() {
        return JsFuture::from(window().navigator().clipboard().write_text(text)).await.is_ok();
    }
    // A hub on plain HTTP has no clipboard interface, only the older command.
    let by_command = || -> Result<bool, JsValue> {
        let holder: HtmlTextAreaElement = document().create_element("textarea")?.unchecked_into();
        holder.set_value(text);
        holder.set_class_name("unseen");
        gloo::utils::body().append_child(&holder)?;
        holder.select();
        let copied = document().unchecked_into::<web_sys::HtmlDocument>().exec_command("copy");
        holder.remove();
        copied
    };
    by_command().unwrap_or(false)
}

/// Saves `bytes` as a file.
pub fn download(name: &str, bytes: &[u8]) -> Result<(), InputError> {
    let refused = |_| InputError::new("the browser would not save the file");
    // With a text type, browsers add ".txt" to a name that has no ending, like HILA's `parameters`.
    let blob = gloo::file::Blob::new_with_options(bytes, Some("application/octet-stream"));
    let url = Url::create_object_url_with_blob(blob.as_ref()).map_err(refused)?;
    let anchor: HtmlAnchorElement = document().create_element("a").map_err(refused)?.unchecked_into();
    anchor.set_href(&url);
    anchor.set_download(name);
    anchor.click();
    Timeout::new(60_000, move || drop(Url::revoke_object_url(&url))).forget();
    Ok(())
}

pub async fn read(file: &File) -> Result<Vec<u8>, InputError> {
    let limit = if file.name().ends_with(".jsonl") { limits::RECORDING_BYTES } else { limits::INPUT_BYTES };
    limit.check(file.size() as u64)?;
    bytes(file).await
}

/// Hands on a file of any size, piece by piece. The page is painted in between.
pub async fn read_pieces(file: &File, mut take: impl FnMut(&[u8])) -> Result<(), InputError> {
    const PIECE: u64 = 1 << 21;
    for start in (0..file.size() as u64).step_by(PIECE as usize) {
        let piece = file.slice_with_f64_and_f64(start as f64, (start + PIECE) as f64);
        take(&bytes(&piece.map_err(|_| InputError::new("the browser cannot read it"))?).await?);
    }
    Ok(())
}

async fn bytes(blob: &Blob) -> Result<Vec<u8>, InputError> {
    let buffer = JsFuture::from(blob.array_buffer()).await;
    let buffer = buffer.map_err(|_| InputError::new("the browser cannot read it; is it a folder?"))?;
    Ok(js_sys::Uint8Array::new(&buffer).to_vec())
}

/// Applies the theme that the user once chose. Without one the system's holds.
pub fn restore_theme() {
    if let Some(theme) = StorageSlot::Theme.get() {
        let _ = document_element().set_attribute("data-theme", &theme);
    }
}

pub fn switch_theme() {
    let system = window().match_media("(prefers-color-scheme: dark)").ok().flatten();
    let is_dark = match document_element().get_attribute("data-theme") {
        Some(theme) => theme == "dark",
        None => system.is_some_and(|dark| dark.matches()),
    };
    let theme = if is_dark { "light" } else { "dark" };
    let _ = document_element().set_attribute("data-theme", theme);
    StorageSlot::Theme.set(theme);
}

/// What a text box or a menu holds.
pub fn value(control: Option<web_sys::EventTarget>) -> String {
    let value = control.and_then(|control| js_sys::Reflect::get(&control, &"value".into()).ok());
    value.and_then(|value| value.as_string()).unwrap_or_default()
}
