//! The HTTP engine. Retries, redirects, the guard, cookies and limits are written here once, above
//! a transport that makes one exchange.

mod body;
mod failure;
mod headers;
mod hop;
mod profile;
mod request;
mod response;
mod transport;

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

pub(crate) use hop::Hop;
pub use profile::Profile;
pub use request::{BodyBudget, HopCheck, Redirects, Request};
pub use response::{Response, Truncation};
use transport::Channel;
pub(crate) use transport::{Clients, Reply};

use crate::net::Route;
use crate::{CookieJar, Net, NetError};

/// Longer waits are cut to this, so that adding one to the clock cannot overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

impl Net {
    /// Sends a request. Any status is a response, and so is a body that was cut short.
    pub async fn send(&self, request: Request) -> Result<Response, NetError> {
        let jar = request.jar.clone().unwrap_or_default();
        let delay = request.retry_delay.min(LONGEST_WAIT);
        let mut attempts_left = if request.method.is_safe() { request.attempts.max(1) } else { 1 };
        let mut partial = None;
        loop {
            let profile = fastrand::choice(&request.impersonate);
            let attempt =
                Attempt { net: self, request: &request, jar: &jar, profile, began_public: None };
            // Boxed, or the transports' state would swell the future of every caller.
            let outcome = match Box::pin(attempt.run()).await {
                Ok(response) if !matches!(response.truncation, Some(Truncation::Broken(_))) => {
                    return Ok(response);
                }
                Err(error) if !error.is_transient() => return Err(error),
                outcome => outcome,
            };
            attempts_left -= 1;
            let out_of_time =
                request.deadline.is_some_and(|end| std::time::Instant::now() + delay >= end);
            if attempts_left == 0 || out_of_time {
                return outcome.or_else(|error| partial.ok_or(error));
            }
            partial = outcome.ok().or(partial);
            tokio::time::sleep(delay).await;
        }
    }
}

/// One try at a request, from its first URL to its last body.
struct Attempt<'a> {
    net: &'a Net,
    request: &'a Request,
    jar: &'a CookieJar,
    profile: Option<&'a Profile>,
    /// Whether the first URL was public, once that is known.
    began_public: Option<bool>,
}

impl Attempt<'_> {
    async fn run(mut self) -> Result<Response, NetError> {
        let (request, shared, start) = (self.request, &self.net.0, Instant::now());
        let deadline = start + request.timeout.min(LONGEST_WAIT);
        let deadline = request.deadline.map_or(deadline, |end| deadline.min(end.into()));
        let timed_out =
            |hop: &Hop| NetError::Timeout { target: hop.target(), after: deadline - start };
        let limit = request.max_body_bytes.unwrap_or(usize::MAX).min(shared.max_body_bytes);
        let mut hop = Hop::first(request)?;
        loop {
            let reply =
                timeout_at(deadline, self.exchange(&hop)).await.map_err(|_| timed_out(&hop))??;
            self.jar.store_response_cookies(&hop.url, &reply.headers);
            let (status, location) =
                (reply.status, hop.location(reply.status, &reply.headers).cloned());
            let response = match location {
                // Nobody reads the body of a redirect, so a slow or endless one must not hold us up.
                Some(_) => Response {
                    status,
                    url: hop.url.clone(),
                    headers: reply.headers,
                    body: vec![],
                    truncation: None,
                },
                None => {
                    body::read(
                        hop.url.clone(),
                        reply,
                        limit,
                        deadline,
                        request.body_budget.as_deref(),
                    )
                    .await
                }
            };
            if let Some(recording_store) = &shared.recording_store {
                recording_store.record(&hop, &response).await?;
            }
            match (location, &response.truncation) {
                (Some(location), _) => hop.follow(status, &location)?,
                (None, Some(Truncation::Deadline)) if response.body.is_empty() => {
                    return Err(timed_out(&hop));
                }
                (None, Some(Truncation::Broken(cause))) if response.body.is_empty() => {
                    return Err(NetError::Broken { target: hop.target(), cause: cause.clone() });
                }
                (None, _) => return Ok(response),
            }
        }
    }

    /// Checks one hop and sends it.
    async fn exchange(&mut self, hop: &Hop<'_>) -> Result<Reply, NetError> {
        let (net, request) = (self.net, self.request);
        if let Some(check) = &request.check {
            check.run(&hop.url).await?;
        }
        let route =
            net.route(&net.guard().with(&request.allow), &hop.url, request.proxy.as_ref()).await?;
        let began_public = *self.began_public.get_or_insert(route.site.public);
        if request.redirects == Redirects::Safe && began_public && !route.site.public {
            return Err(NetError::UnsafeRedirect(hop.target()));
        }
        if let Some(recording_store) =
            net.0.recording_store.as_ref().filter(|recording_store| recording_store.is_replaying())
        {
            return recording_store.replay(hop).await;
        }
        let chrome = Profile::default();
        let browser = self.profile.or(request.stealthy_headers.then_some(&chrome));
        let headers = headers::compose(
            &hop.url,
            hop.own_headers(self.jar)?,
            browser,
            request.stealthy_headers,
        );
        net.0.clients.send(self.channel(hop, route)?, hop, headers).await
    }

    fn channel(&self, hop: &Hop, route: Route) -> Result<Channel, NetError> {
        let Request { verify, http3, .. } = *self.request;
        let tls = hop.url.scheme() == "https";
        if http3 && (!tls || route.proxy.is_some()) {
            let obstacle = if tls { "cannot go through a proxy" } else { "needs an https URL" };
            return Err(NetError::Invalid(format!(
                "HTTP/3 {obstacle}; set http3 to false to reach {}",
                hop.target()
            )));
        }
        // Without TLS, a profile is only its headers.
        Ok(Channel { route, tls, profile: self.profile.filter(|_| tls).cloned(), verify, http3 })
    }
}
