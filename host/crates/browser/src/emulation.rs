//! Sets up each page, frame and worker while the browser holds it, before any script of its own runs.

use chromiumoxide::cdp::browser_protocol::{emulation, network, page, security, target};
use chromiumoxide::cdp::js_protocol::runtime;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::ContextOptions;
use crate::cdp::Session;
use crate::error::{BrowserError, Result};
use crate::scope::Scope;
use crate::tab::intercept::{self, Policy};

/// How much of its responses a tab keeps for the request log, in all and of each.
const KEPT_BYTES: (i64, i64) = (64 << 20, 16 << 20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    Page,
    /// A frame that has a process of its own.
    Frame,
    /// A worker of one page, which also intercepts its requests.
    Worker,
    /// A shared or service worker.
    SharedWorker,
    /// A service worker again, as the child of the page that registers it. Only on this session
    /// does the browser hold back the request for its script.
    Registration,
}

/// Commands already sent, whose failure fails the set-up.
struct Steps<'a> {
    session: &'a Session,
    replies: Vec<BoxFuture<'static, Result<IgnoredAny>>>,
}

impl Steps<'_> {
    fn require<C: Serialize + chromiumoxide::Method + 'static>(&mut self, command: C) {
        self.replies.push(self.session.call_as(command).boxed());
    }
}

/// Sends the whole set-up and lets the target run. The future tells whether it all took.
pub fn set_up(
    scope: &Scope,
    session: &Session,
    kind: TargetKind,
    policy: &Policy,
) -> impl Future<Output = Result<()>> + use<> {
    let options = &scope.options;
    let mut steps = Steps { session, replies: Vec::new() };
    let (total, each) = if options.interactive { KEPT_BYTES } else { (0, 0) };
    steps.require(network::EnableParams {
        max_total_buffer_size: Some(total),
        max_resource_buffer_size: Some(each),
        max_post_data_size: Some(1),
        ..Default::default()
    });
    steps.require(scope.identity.command(options));
    // One process has one locale. Its second target is refused, and has it already.
    if let Some(locale) = &options.locale {
        session.send(emulation::SetLocaleOverrideParams { locale: Some(locale.clone()) });
    }
    let zone = options
        .timezone
        .clone()
        .map(|zone| (session.call(emulation::SetTimezoneOverrideParams::new(&zone)), zone));
    if scope.route.is_intercepted() {
        steps.require(intercept::websockets(false));
    }
    if kind != TargetKind::Worker {
        steps.replies.push(policy.enforce(scope, session, kind).boxed());
    }
    if matches!(kind, TargetKind::Page | TargetKind::Frame) {
        set_up_document(scope, &mut steps);
    } else if let Some(script) =
        scope.disguise.as_ref().filter(|_| kind != TargetKind::Registration)
    {
        session.send(runtime::EvaluateParams::new(script));
    }
    if kind == TargetKind::Page {
        set_up_window(options, &mut steps);
    }
    steps.require(attach_children());
    session.send(runtime::RunIfWaitingForDebuggerParams::default());

    async move {
        if let Some((reply, zone)) = zone
            && let Err(BrowserError::Protocol { .. }) = reply.await
        {
            return Err(BrowserError::Invalid(format!(
                "timezone_id `{zone}` is not a known zone; use an IANA name such as Europe/Berlin"
            )));
        }
        Ok(())
    }
    .then(|zone| try_join_all(steps.replies).map(|replies| zone.and(replies.map(drop))))
}

fn set_up_document(scope: &Scope, steps: &mut Steps) {
    let options = &scope.options;
    steps.require(page::EnableParams::default());
    if let Some(script) = &scope.disguise {
        steps.require(page::AddScriptToEvaluateOnNewDocumentParams {
            run_immediately: Some(true),
            ..page::AddScriptToEvaluateOnNewDocumentParams::new(script)
        });
    }
    if !options.media_features.is_empty() {
        let features = options.media_features.iter();
        let features = features.map(|(name, value)| emulation::MediaFeature::new(name, value));
        steps.require(emulation::SetEmulatedMediaParams {
            media: None,
            features: Some(features.collect()),
        });
    }
    if options.ignore_certificate_errors {
        steps.require(security::SetIgnoreCertificateErrorsParams::new(true));
    }
    if options.no_javascript {
        steps.require(emulation::SetScriptExecutionDisabledParams::new(true));
    }
    if options.bypass_csp {
        steps.require(page::SetBypassCspParams::new(true));
    }
    if options.touch {
        steps.require(emulation::SetTouchEmulationEnabledParams::new(true));
    }
    if options.interactive {
        steps.require(page::SetInterceptFileChooserDialogParams::new(true));
    }
}

fn set_up_window(options: &ContextOptions, steps: &mut Steps) {
    steps.require(emulation::SetFocusEmulationEnabledParams::new(true));
    if options.viewport.is_some() || options.device_scale_factor.is_some() || options.mobile {
        // Zero leaves a measure as it is.
        let (width, height) = options.viewport.map_or((0, 0), |size| (size.width, size.height));
        let scale = options.device_scale_factor.unwrap_or(0.0);
        steps.require(emulation::SetDeviceMetricsOverrideParams::new(
            width,
            height,
            scale,
            options.mobile,
        ));
    }
    if let Some(place) = options.geolocation {
        steps.require(emulation::SetGeolocationOverrideParams {
            latitude: Some(place.latitude),
            longitude: Some(place.longitude),
            accuracy: place.accuracy.or(Some(20.0)),
            ..Default::default()
        });
    }
}

fn attach_children() -> target::SetAutoAttachParams {
    let wanted = ["iframe", "worker", "service_worker"]
        .map(|kind| target::FilterEntry { exclude: None, r#type: Some(kind.into()) });
    target::SetAutoAttachParams {
        flatten: Some(true),
        filter: Some(target::TargetFilter::new(wanted)),
        ..target::SetAutoAttachParams::new(true, true)
    }
}

/// The script for the options that no flag or command provides. Without them, pages run untouched.
pub fn disguise(options: &ContextOptions, is_remote: bool) -> Option<String> {
    const LIBRARY: &str = concat!(
        include_str!("../scripts/stealth/disguise.js"),
        include_str!("../scripts/stealth/canvas.js"),
        include_str!("../scripts/stealth/webrtc.js"),
        include_str!("../scripts/stealth/sockets.js"),
    );
    let canvas = options.hide_canvas.then(|| format!("hideCanvas({});", fastrand::u32(..)));
    let webrtc = (options.block_webrtc || is_remote).then(|| "blockWebRtc();".to_owned());
    let sockets = is_remote.then(|| "refuseSockets();".to_owned());
    let calls: String = canvas.into_iter().chain(webrtc).chain(sockets).collect();
    (!calls.is_empty()).then(|| format!("(() => {{ 'use strict';\n{LIBRARY}\n{calls} }})()"))
}
