//! Decides on each request that the browser pauses: refuses it, adds headers to it, or takes a
//! response that is not a page before the browser can display or download it.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::fetch::{
    self, AuthChallengeResponse, AuthChallengeResponseResponse as Answer, HeaderEntry,
    RequestPattern, RequestStage,
};
use chromiumoxide::cdp::browser_protocol::io;
use chromiumoxide::cdp::browser_protocol::network::{self, ErrorReason, ResourceType};
use futures_util::future::OptionFuture;
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, REFERER};
use scrapehost_net::{NetError, decode, redact};
use serde::de::IgnoredAny;
use url::Url;

use super::Tab;
use super::state::{File, Head};
use crate::RequestRules;
use crate::cdp::Session;
use crate::cdp::event::Paused;
use crate::emulation::TargetKind;
use crate::error::{BrowserError, Result};
use crate::journal::Notice;
use crate::scope::Scope;

const DISPENSABLE: [&str; 7] =
    ["Font", "Image", "Media", "Ping", "TextTrack", "CSPViolationReport", "Stylesheet"];
const PAGE_TYPES: [&str; 2] = ["text/html", "application/xhtml+xml"];
/// What else a browser shows in a tab.
const DRAWN_TYPES: [&str; 9] = [
    "text/plain",
    "application/json",
    "image/png",
    "image/jpeg",
    "image/gif",
    "image/webp",
    "image/avif",
    "image/svg+xml",
    "text/xml",
];
const READ_BYTES: i64 = 1 << 20;

/// A tab's rules for its current load.
#[derive(Clone, Default)]
pub struct Policy {
    pub rules: RequestRules,
    /// The URL that was asked for. Only its site is sent the caller's headers and credentials.
    pub site: Option<Url>,
    /// Someone will look at the tab, so whatever it can draw is left to it.
    pub draws: bool,
}

impl Policy {
    fn needs_every_request(&self) -> bool {
        self.rules.disable_resources || !self.rules.headers.is_empty()
    }

    /// What [`Self::enforce`] sends depends on these alone.
    fn demands(&self) -> [bool; 3] {
        let checks = self.rules.navigation_check.is_some();
        [self.rules.disable_resources, self.needs_every_request(), checks]
    }

    /// Has the browser pause the requests of `session` that this policy must see.
    pub fn enforce(
        &self,
        scope: &Scope,
        session: &Session,
        kind: TargetKind,
    ) -> impl Future<Output = Result<IgnoredAny>> + use<> {
        // The browser itself fetches a service worker's script, in the system's language.
        let fixes_language = kind == TargetKind::Registration && scope.options.locale.is_some();
        let all = self.needs_every_request() || scope.route.is_intercepted() || fixes_language;
        let pattern = |every_type: bool, stage| RequestPattern {
            url_pattern: None,
            resource_type: (!every_type).then_some(ResourceType::Document),
            request_stage: Some(stage),
        };
        if matches!(kind, TargetKind::Page | TargetKind::Frame) {
            // What a service worker answers is never paused.
            let sees_all = self.needs_every_request() || self.rules.navigation_check.is_some();
            session.send(network::SetBypassServiceWorkerParams::new(sees_all));
        }
        if self.rules.disable_resources {
            session.send(websockets(false));
        }
        session.call_as(fetch::EnableParams {
            patterns: Some(vec![
                pattern(all, RequestStage::Request),
                pattern(false, RequestStage::Response),
            ]),
            handle_auth_requests: Some(true),
        })
    }

    fn is_for_site(&self, url: &Url) -> bool {
        self.site.as_ref().is_some_and(|site| is_same_site(site, url))
    }
}

/// The same host and port, or a subdomain of it, and never over a less secure scheme.
fn is_same_site(site: &Url, url: &Url) -> bool {
    let (Some(own), Some(other)) = (site.host_str(), url.host_str()) else { return false };
    let own = own.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(own);
    let is_within = other.strip_suffix(own).is_some_and(|s| s.is_empty() || s.ends_with('.'));
    is_within && site.port() == url.port() && (site.scheme() == "http" || url.scheme() == "https")
}

/// Interception does not see WebSockets, but the browser can take them alone offline.
pub fn websockets(allowed: bool) -> network::EmulateNetworkConditionsByRuleParams {
    let rule = |pattern: &str| network::NetworkConditions::new(pattern, 0.0, -1.0, -1.0);
    let rules = ["ws://*:*", "wss://*:*"].map(rule).into();
    network::EmulateNetworkConditionsByRuleParams::new(!allowed, rules)
}

impl Tab {
    /// Applies `policy` from the next request on.
    pub fn set_policy(&self, policy: Policy) -> impl Future<Output = Result<()>> + use<> {
        let policy = Arc::new(policy);
        let before = std::mem::replace(&mut *self.policy.lock(), policy.clone());
        let enforcing = (before.demands() != policy.demands()).then(|| {
            if before.rules.disable_resources && !self.scope.route.is_intercepted() {
                self.session.send(websockets(true));
            }
            policy.enforce(&self.scope, &self.session, TargetKind::Page)
        });
        async move { OptionFuture::from(enforcing).await.transpose().map(drop) }
    }

    async fn decide_request(&self, session: &Session, paused: Paused) {
        let Ok(url) = Url::parse(&paused.request.url) else { return refuse(session, paused) };
        let policy = self.policy();
        if self.is_top_document(&paused) {
            if let Err(cause) = self.permit_visit(&policy, &url).await {
                return self.abort_navigation(session, paused, Some(cause.into()));
            }
        } else if policy.rules.disable_resources && DISPENSABLE.contains(&&*paused.resource_type) {
            return refuse(session, paused);
        } else if let Err(cause) = self.scope.route.permit_request(&url).await {
            self.update(|state| state.note_refusal(cause));
            return refuse(session, paused);
        }
        // The referrer is given with the navigation: a changed one would fail the request.
        let extra = policy.rules.headers.iter().filter(|(name, _)| **name != REFERER);
        let extra = extra.filter(|_| policy.is_for_site(&url)).map(|(name, value)| {
            HeaderEntry::new(name.as_str(), String::from_utf8_lossy(value.as_bytes()))
        });
        proceed(session, paused, extra.collect());
    }

    async fn permit_visit(&self, policy: &Policy, url: &Url) -> Result<(), NetError> {
        self.scope.route.permit_visit(url).await?;
        match &policy.rules.navigation_check {
            Some(check) => check.run(url).await,
            None => Ok(()),
        }
    }

    fn is_top_document(&self, paused: &Paused) -> bool {
        paused.resource_type == "Document" && paused.frame_id == self.id
    }

    /// Cancels a navigation in a way that leaves the current page in place.
    fn abort_navigation(&self, session: &Session, paused: Paused, failure: Option<BrowserError>) {
        self.update(|state| {
            (state.failure, state.is_failure_told, state.is_navigating) = (failure, false, false);
        });
        session.send(fetch::FailRequestParams::new(paused.request_id, ErrorReason::Aborted));
    }

    async fn decide_response(&self, session: &Session, paused: Paused, status: u16) {
        let head = Head::new(status, paused.response_headers.iter().map(|h| (&h.name, &h.value)));
        let is_redirect = (300..400).contains(&status) && head.headers.contains_key(LOCATION);
        if is_redirect || !self.is_top_document(&paused) {
            return proceed(session, paused, Vec::new());
        }
        let url = Url::parse(&paused.request.url).ok().as_ref().map(redact);
        let too_large = BrowserError::TooLarge {
            url: url.as_ref().map(Url::to_string).unwrap_or_default(),
            limit: self.scope.max_body_bytes,
        };
        let length = head.header(CONTENT_LENGTH).and_then(|length| length.parse().ok());
        if length > Some(self.scope.max_body_bytes) {
            return self.abort_navigation(session, paused, Some(too_large));
        }
        self.update(|state| drop(state.heads.insert(paused.network_id.clone(), head.clone())));

        let content_type = head.header(CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
        let is_one_of = |types: &[&str]| types.iter().any(|known| content_type.starts_with(known));
        let disposition = head.header(CONTENT_DISPOSITION).unwrap_or("inline");
        let is_inline = !disposition.trim_start().to_ascii_lowercase().starts_with("attachment");
        let is_shown = is_one_of(&PAGE_TYPES) || (self.policy().draws && is_one_of(&DRAWN_TYPES));
        let has_body = !matches!(status, 204 | 205);
        if is_inline && is_shown && has_body {
            return proceed(session, paused, Vec::new());
        }
        let body = match read_body(session, &paused, self.scope.max_body_bytes).await {
            Ok(Some(body)) => body,
            Ok(None) => return self.abort_navigation(session, paused, Some(too_large)),
            Err(BrowserError::Protocol { message: code, .. }) => {
                let url = url.map(String::from).unwrap_or_default();
                return self.abort_navigation(
                    session,
                    paused,
                    Some(BrowserError::Load { url, code }),
                );
            }
            Err(error) => return self.abort_navigation(session, paused, Some(error)),
        };
        let untyped = (is_inline && has_body && content_type.is_empty()).then(|| body.clone());
        let document = decode(url, head.header(CONTENT_TYPE), body);
        if let Some(body) = untyped.filter(|_| document.content_type == PAGE_TYPES[0]) {
            let mut headers = paused.response_headers;
            headers.push(HeaderEntry::new("Content-Type", PAGE_TYPES[0]));
            return session.send(fetch::FulfillRequestParams {
                response_headers: Some(headers),
                body: Some(BASE64_STANDARD.encode(body).into()),
                ..fetch::FulfillRequestParams::new(paused.request_id, status)
            });
        }
        let name = file_name(disposition, &paused.request.url).to_owned();
        let file = Arc::new(File { head, document });
        if has_body {
            let request_id = self.scope.journal.lock().keep_file(&paused.network_id, &file);
            self.note(Notice::download(&paused.request.url, &name, request_id));
        }
        self.update(|state| state.file = Some(file));
        self.abort_navigation(session, paused, None);
    }
}

/// Handles a paused request of a tab, or of one of its frames or workers.
pub fn on_request(tab: &Tab, session: &Session, paused: Paused) {
    let (tab, session) = (tab.clone(), session.clone());
    tokio::spawn(async move {
        match paused.response_status_code {
            Some(status) => tab.decide_response(&session, paused, status).await,
            None if paused.response_error_reason.is_some() => proceed(&session, paused, Vec::new()),
            None => tab.decide_request(&session, paused).await,
        }
    });
}

/// Handles a paused request of a shared or service worker.
pub fn on_worker_request(scope: &Arc<Scope>, session: &Session, paused: Paused) {
    let (scope, session) = (scope.clone(), session.clone());
    tokio::spawn(async move {
        let Ok(url) = Url::parse(&paused.request.url) else { return refuse(&session, paused) };
        if scope.route.permit_request(&url).await.is_err() {
            return refuse(&session, paused);
        }
        let language = scope.options.locale.as_ref().map(|locale| match locale.split_once('-') {
            Some((bare, _)) => {
                HeaderEntry::new("Accept-Language", format!("{locale},{bare};q=0.9"))
            }
            None => HeaderEntry::new("Accept-Language", locale),
        });
        let is_request = paused.response_status_code.is_none();
        proceed(&session, paused, language.into_iter().filter(|_| is_request).collect());
    });
}

/// Answers a request for a password once, if there is one for whoever asks.
pub fn on_challenge(scope: &Scope, tab: Option<&Tab>, session: &Session, asked: Paused) {
    let is_site =
        |tab: &Tab| Url::parse(&asked.request.url).is_ok_and(|url| tab.policy().is_for_site(&url));
    let credentials = match asked.auth_challenge.source.as_str() {
        "Proxy" => scope.route.proxy_credentials(),
        _ => scope.options.http_credentials.as_ref().filter(|_| tab.is_some_and(is_site)),
    };
    let mut is_first = true;
    if let Some(tab) = tab {
        let key = format!("{} {}", asked.auth_challenge.source, asked.request_id);
        tab.update(|state| is_first = state.challenged.insert(key));
    }
    let answer = match credentials.filter(|_| is_first) {
        Some(credentials) => AuthChallengeResponse {
            response: Answer::ProvideCredentials,
            username: Some(credentials.username.clone()),
            password: Some(credentials.password.clone()),
        },
        None => AuthChallengeResponse::new(Answer::CancelAuth),
    };
    session.send(fetch::ContinueWithAuthParams::new(asked.request_id, answer));
}

fn proceed(session: &Session, paused: Paused, mut extra: Vec<HeaderEntry>) {
    let mut command = fetch::ContinueRequestParams::new(paused.request_id);
    if !extra.is_empty() {
        let own = paused.request.headers.into_iter();
        let own = own.filter(|(name, _)| !extra.iter().any(|h| h.name.eq_ignore_ascii_case(name)));
        let mut headers: Vec<_> = own.map(|(name, value)| HeaderEntry { name, value }).collect();
        headers.append(&mut extra);
        command.headers = Some(headers);
    }
    let (continuing, session) = (session.call(command.clone()), session.clone());
    if command.headers.is_some() {
        tokio::spawn(async move {
            // A header that the browser will not send must not leave the request paused for good.
            if continuing.await.is_err() {
                session
                    .send(fetch::FailRequestParams::new(command.request_id, ErrorReason::Failed));
            }
        });
    }
}

fn refuse(session: &Session, paused: Paused) {
    session.send(fetch::FailRequestParams::new(paused.request_id, ErrorReason::BlockedByClient));
}

/// The body of a paused response, or `None` if it passes `limit`.
async fn read_body(session: &Session, paused: &Paused, limit: usize) -> Result<Option<Vec<u8>>> {
    let take = fetch::TakeResponseBodyAsStreamParams::new(paused.request_id.clone());
    let stream = session.call(take).await?.stream;
    let mut body = Vec::new();
    loop {
        let read = io::ReadParams { size: Some(READ_BYTES), ..io::ReadParams::new(stream.clone()) };
        let chunk = session.call(read).await?;
        body.extend(crate::protocol_bytes(chunk.data, chunk.base64_encoded == Some(true)));
        if chunk.eof || body.len() > limit {
            session.send(io::CloseParams::new(stream));
            return Ok((body.len() <= limit).then_some(body));
        }
    }
}

/// The name that a download goes by, for telling the user. Nothing is saved under it.
fn file_name<'a>(disposition: &'a str, url: &'a str) -> &'a str {
    let given = disposition.split_once("filename=").and_then(|(_, rest)| rest.split(';').next());
    let last_segment = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    given.or(last_segment).unwrap_or_default().trim_matches([' ', '"'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_stay_with_the_site_that_was_asked_for() {
        let same = |site, url| is_same_site(&Url::parse(site).unwrap(), &Url::parse(url).unwrap());
        assert!(same("http://shop.test/", "https://www.shop.test/a"));
        assert!(same("https://www.shop.test/", "https://api.shop.test/"));
        assert!(!same("https://shop.test/", "http://shop.test/"));
        assert!(!same("https://shop.test/", "https://myshop.test/"));
        assert!(!same("https://shop.test/", "https://shop.test:8443/"));
        assert!(!same("https://www.test/", "https://other.test/"));
    }
}
