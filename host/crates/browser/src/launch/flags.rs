//! The browser's command line.

use scrapehost_platform::{COMMON_GPU, has_gpu};
use tokio::process::Command;

use crate::{LaunchOptions, Viewport};

/// Where the services that cannot be switched off are sent. The name never resolves.
pub const NOWHERE: &str = "nowhere.invalid";
/// Chromium skips a proxy for loopback addresses unless told not to.
pub const BYPASS_NOTHING: &str = "<-loopback>";
/// The commonest desktop screen.
pub const SCREEN: Viewport = Viewport { width: 1920, height: 1080 };
const TASK_BAR_HEIGHT: u32 = 40;

const FLAGS: &[&str] = &[
    // No port is open, and the browser exits when the pipe closes, however the host ends.
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-search-engine-choice-screen",
    "--hide-crash-restore-bubble",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    // The browser asks for nothing on its own account.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-domain-reliability",
    "--disable-client-side-phishing-detection",
    "--allow-browser-signin=false",
    // Nothing goes around the checking proxy: no lookup, no direct connection, no UDP.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy",
    // Every tab works at full speed, whichever is in front.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-smooth-scrolling",
    "--force-color-profile=srgb",
    // A desktop with a mouse, and no `navigator.webdriver`.
    "--disable-blink-features=AutomationControlled",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    "--window-position=0,0",
];

const DISABLED_FEATURES: &[&str] = &[
    // Each of these starts a renderer for every window, or rebuilds one for every navigation.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "InitialWebUI",
    "WebUIReloadButton",
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    "RenderDocument",
    // These show a page without a request, and so without its checks.
    "BackForwardCache",
    "Prerender2",
    // A hung page must not share its process with another call's.
    "ProcessPerSiteUpToMainFrameThreshold",
    // Input is dropped while the previous page's paint is held.
    "PaintHolding",
    // A URL is loaded as it was given.
    "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable",
    // These call Google, some with the page's address or forms.
    "AutofillServerCommunication",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "AimEnabled",
    "AimServerEligibilityEnabled",
    "MediaRouter",
    "Translate",
];

/// Adds the flags for `options`. `proxy` serves the default context and the browser itself.
pub fn add(command: &mut Command, options: &LaunchOptions, proxy: Option<&str>) {
    let Viewport { width, height } = SCREEN;
    command.args(FLAGS).args([
        format!("--disable-features={}", DISABLED_FEATURES.join(",")),
        format!("--proxy-server={}", proxy.unwrap_or(&format!("socks5://{NOWHERE}"))),
        format!("--proxy-bypass-list={BYPASS_NOTHING}"),
        format!("--component-updater=url-source=https://{NOWHERE}"),
        format!("--gaia-url=https://{NOWHERE}"),
        format!("--google-base-url=https://{NOWHERE}"),
        format!("--gcm-checkin-url=https://{NOWHERE}"),
    ]);
    if options.headful {
        command.arg("--start-maximized");
    } else {
        command.args([
            "--headless".into(),
            format!("--screen-info={{{width}x{height} workAreaBottom={TASK_BAR_HEIGHT}}}"),
            format!("--window-size={width},{}", height - TASK_BAR_HEIGHT),
        ]);
    }
    if options.no_webgl {
        command.arg("--disable-3d-apis");
    } else if !options.headful || !has_gpu() {
        // ANGLE itself reports these names, so pages, frames and workers agree, with no script.
        command.args(["--use-angle=swiftshader-webgl", "--disable-gpu-compositing"]);
        command.env("ANGLE_GL_VENDOR", COMMON_GPU.0).env("ANGLE_GL_RENDERER", COMMON_GPU.1);
    }
}
