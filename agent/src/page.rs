//! The planner's page, as `build.rs` put it into this binary.

/// One file of the page.
pub struct Asset {
    /// Where it lies in the site, like `index.html`.
    pub path: &'static str,
    pub content_type: &'static str,
    pub bytes: &'static [u8],
    /// The same under each content coding, the smallest first.
    pub compressed: [(&'static str, &'static [u8]); 2],
}

/// What to tell someone whose binary has no page.
pub const HOW_TO_GET: &str = "This gridroom was built without its page, because the compiler had no wasm32 target. \
     Run `rustup target add wasm32-unknown-unknown` and build it again, or run `make run` in the source tree, \
     which gets the target itself.";

/// Every file of the page, or none if this binary was built without it.
pub fn assets() -> &'static [Asset] {
    include!(concat!(env!("OUT_DIR"), "/assets.rs"))
}
