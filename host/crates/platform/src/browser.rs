//! Where a browser is found, and what it has to work with.

use std::path::Path;

/// Where Google Chrome is installed, as a name on `PATH` or a full path.
pub const CHROME: &[&str] = if cfg!(target_os = "macos") {
    &["/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"]
} else {
    &["google-chrome", "google-chrome-stable", "/opt/google/chrome/chrome"]
};

/// Where other builds are installed, in order of preference.
pub const CHROMIUM: &[&str] = if cfg!(target_os = "macos") {
    &[
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
        "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
        "chromium",
    ]
} else {
    &["chromium", "chromium-browser", "chrome", "microsoft-edge", "/snap/bin/chromium"]
};

/// The command that installs one.
pub const INSTALL_CHROMIUM: &str = if cfg!(target_os = "macos") {
    "brew install --cask google-chrome"
} else {
    "apt install chromium, dnf install chromium, or your system's like"
};

/// The vendor and renderer that WebGL reports in place of the software renderer's.
pub const COMMON_GPU: (&str, &str) = if cfg!(target_os = "macos") {
    ("Google Inc. (Apple)", "ANGLE (Apple, ANGLE Metal Renderer: Apple M1, Unspecified Version)")
} else {
    ("Google Inc. (Intel)", "ANGLE (Intel, Mesa Intel(R) UHD Graphics 630 (CFL GT2), OpenGL 4.6)")
};

/// Whether editing shortcuts use Command, and are carried out by the system's menus.
pub const USES_COMMAND_KEY: bool = cfg!(target_os = "macos");

/// Whether a window can be shown.
pub fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !cfg!(target_os = "linux") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

/// Whether the browser can draw on a graphics card.
pub fn has_gpu() -> bool {
    !cfg!(target_os = "linux") || ["/dev/dri", "/dev/nvidia0"].iter().any(|p| Path::new(p).exists())
}
