//! The clipboard, files and storage.

use gloo::{
    timers::callback::Timeout,
    utils::{document, document_element, window},
};
use gridroom_model::{InputError, limits};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, HtmlAnchorElement, HtmlTextAreaElement, Storage, Url};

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

/// Saves `text` as a file.
pub fn download(name: &str, text: &str) -> Result<(), JsValue> {
    // With a text type, browsers add ".txt" to a name that has no ending, like HILA's `parameters`.
    let blob = gloo::file::Blob::new_with_options(text, Some("application/octet-stream"));
    let url = Url::create_object_url_with_blob(blob.as_ref())?;
    let anchor: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    anchor.set_href(&url);
    anchor.set_download(name);
    anchor.click();
    Timeout::new(60_000, move || drop(Url::revoke_object_url(&url))).forget();
    Ok(())
}

/// A user's file as text.
pub async fn read(file: &File) -> Result<String, InputError> {
    limits::INPUT_BYTES.check(file.size() as u64)?;
    let text = JsFuture::from(file.text()).await.ok().and_then(|text| text.as_string());
    text.ok_or_else(|| InputError::new("the browser cannot read it; is it a folder?"))
}

/// Something that the browser remembers, unless it is set not to.
#[derive(Clone, Copy)]
pub enum Memory {
    /// The profiles that were dropped on the page, one to a line.
    Profiles,
    Clusters,
    Theme,
    /// The hub's token, until the tab is closed.
    Token,
}

impl Memory {
    fn place(self) -> Option<(Storage, &'static str)> {
        let (storage, key) = match self {
            Self::Profiles => (window().local_storage(), "gridroom.profiles"),
            Self::Clusters => (window().local_storage(), "gridroom.clusters"),
            Self::Theme => (window().local_storage(), "gridroom.theme"),
            Self::Token => (window().session_storage(), "gridroom.token"),
        };
        Some((storage.ok()??, key))
    }

    pub fn get(self) -> Option<String> {
        let (storage, key) = self.place()?;
        storage.get_item(key).ok()?.filter(|text| !text.is_empty())
    }

    /// Says whether it will be remembered.
    pub fn set(self, text: &str) -> bool {
        self.place().is_some_and(|(storage, key)| storage.set_item(key, text).is_ok())
    }
}

/// Applies the theme that the user once chose. Without one the system's holds.
pub fn restore_theme() {
    if let Some(theme) = Memory::Theme.get() {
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
    Memory::Theme.set(theme);
}

/// Moves the keyboard to the element with this id, unfolding whatever hides it.
pub fn focus(id: &str) {
    let Some(element) = document().get_element_by_id(id) else { return };
    if let Ok(Some(fold)) = element.closest("details") {
        let _ = fold.set_attribute("open", "");
    }
    let _ = element.unchecked_into::<web_sys::HtmlElement>().focus();
}

/// What a text box or a menu holds.
pub fn value(control: Option<web_sys::EventTarget>) -> String {
    let value = control.and_then(|control| js_sys::Reflect::get(&control, &"value".into()).ok());
    value.and_then(|value| value.as_string()).unwrap_or_default()
}
