//! Reads and writes a context's cookies over the DevTools protocol.

use chromiumoxide::cdp::browser_protocol::network::{
    CookieParam, CookiePartitionKey, CookieSameSite, TimeSinceEpoch,
};
use chromiumoxide::cdp::browser_protocol::storage::{GetCookiesParams, SetCookiesParams};
use futures_util::future::join_all;
use scrapehost_net::{Cookie, PartitionKey, SameSite};
use serde::Deserialize;

use crate::browser::with_timeout;
use crate::error::{BrowserError, Result};
use crate::scope::Scope;

#[derive(Deserialize)]
struct CookieList {
    cookies: Vec<ProtocolCookie>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProtocolCookie {
    name: String,
    value: String,
    domain: String,
    path: String,
    expires: Option<f64>,
    session: bool,
    secure: bool,
    http_only: bool,
    same_site: Option<SameSite>,
    partition_key: Option<PartitionKey>,
    #[serde(default)]
    partition_key_opaque: bool,
}

impl From<ProtocolCookie> for Cookie {
    fn from(cookie: ProtocolCookie) -> Self {
        Self {
            path: cookie.path,
            expires: cookie.expires.filter(|_| !cookie.session).map(|seconds| seconds as i64),
            secure: cookie.secure,
            http_only: cookie.http_only,
            same_site: cookie.same_site,
            partition_key: cookie.partition_key,
            ..Self::new(cookie.name, cookie.value, cookie.domain)
        }
    }
}

fn build_cookie_param(cookie: &Cookie) -> CookieParam {
    // The browser drops `SameSite=None` on a cookie that is not secure, and the cookie with it.
    let same_site = cookie.same_site.and_then(|policy| match policy {
        SameSite::Strict => Some(CookieSameSite::Strict),
        SameSite::Lax => Some(CookieSameSite::Lax),
        SameSite::None => cookie.secure.then_some(CookieSameSite::None),
    });
    CookieParam {
        domain: Some(cookie.domain.clone()),
        path: Some(cookie.path.clone()),
        // The protocol takes a time of 0 or less for a session cookie.
        expires: cookie.expires.map(|seconds| TimeSinceEpoch::new(seconds.max(1) as f64)),
        secure: Some(cookie.secure),
        http_only: Some(cookie.http_only),
        same_site,
        partition_key: (cookie.partition_key.as_ref())
            .map(|key| CookiePartitionKey::new(&key.top_level_site, key.has_cross_site_ancestor)),
        ..CookieParam::new(&cookie.name, &cookie.value)
    }
}

impl Scope {
    pub async fn get_cookies(&self) -> Result<Vec<Cookie>> {
        let command = GetCookiesParams { browser_context_id: self.id.clone().map(Into::into) };
        let list: CookieList =
            with_timeout("the browser's cookies", self.root.call_as(command)).await?;
        // An opaque partition lasts only as long as its frame.
        let cookies = list.cookies.into_iter().filter(|cookie| !cookie.partition_key_opaque);
        Ok(cookies.map(Cookie::from).collect())
    }

    /// Applies `changes`. A cookie that the browser rejects is logged and skipped.
    pub async fn update_cookies(&self, changes: &[Cookie]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        match self.send_cookies(changes).await {
            // One invalid cookie fails the whole command.
            Err(BrowserError::Protocol { .. }) => {}
            result => return result,
        }
        let results = join_all(changes.chunks(1).map(|cookie| self.send_cookies(cookie))).await;
        for (cookie, result) in changes.iter().zip(results) {
            match result {
                Err(BrowserError::Protocol { message, .. }) => tracing::warn!(
                    "the browser rejected the cookie {:?} of {:?}: {message}",
                    cookie.name,
                    cookie.domain
                ),
                result => result?,
            }
        }
        Ok(())
    }

    async fn send_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        let command = SetCookiesParams {
            cookies: cookies.iter().map(build_cookie_param).collect(),
            browser_context_id: self.id.clone().map(Into::into),
        };
        with_timeout("the browser to set cookies", self.root.call(command)).await.map(drop)
    }
}
