//! The browser and stealth engines, which are one: Chromium, driven over its DevTools protocol
//! with nothing that a page can see.
//!
//! An [`Engine`] hands out a [`Context`], which either loads URLs one by one or becomes a [`Page`] to
//! act on. Below them, `launch` runs the process, `cdp` routes messages, and `tab` follows one tab.

mod block_list;
mod browser;
mod cdp;
mod challenge;
mod context;
mod cookies;
mod emulation;
mod engine;
mod error;
mod identity;
mod journal;
mod launch;
mod load;
mod options;
mod page;
mod profile;
mod redaction;
mod route;
mod scope;
mod stub_tab;
mod tab;
mod view;

use base64::prelude::{BASE64_STANDARD, Engine as _};
/// A cookie to set, in the protocol's shape.
pub use chromiumoxide::cdp::browser_protocol::network::CookieParam as Cookie;

pub use self::context::Context;
pub use self::engine::Engine;
pub use self::error::BrowserError;
pub use self::journal::{LoggedRequest, Notice};
pub use self::load::Loaded;
pub use self::options::{
    BrowserSettings, ContextOptions, Geolocation, LaunchOptions, LoadOptions, Profile,
    RequestRules, SelectorState, Viewport,
};
pub use self::page::{
    Grants, Page, Snapshot, SnapshotOptions, Step, check_keys, destination, upload_path,
};
pub use self::profile::{LocalStorage, Login, ProfileSummary};
pub use self::tab::content::Content;
pub use self::tab::screenshot::{Screenshot, ScreenshotOptions, Segment};
pub use self::view::View;

/// The most pages that load at once.
pub const MAX_PAGES: usize = 50;

/// The bytes of a body or an image, which the protocol sends as text or as base64.
fn protocol_bytes(data: String, is_base64: bool) -> Vec<u8> {
    if is_base64 { BASE64_STANDARD.decode(data).unwrap_or_default() } else { data.into_bytes() }
}
