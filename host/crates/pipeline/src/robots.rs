//! Which calls obey robots.txt.

use schemars::JsonSchema;
use scrapehost_model::{WarningCode, Warnings};
use scrapehost_net::{HopCheck, Net, NetError, Robots};
use serde::Deserialize;

use crate::FetchOptions;

/// The operator's robots.txt policy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RobotsPolicy {
    /// Tools that act on pages or crawl obey it, unless a call opts out
    #[default]
    Auto,
    /// Every tool obeys it, and no call can opt out
    Always,
    /// No tool reads it, unless a call asks to
    Never,
}

/// The policy, with the cache of robots.txt files.
#[derive(Clone)]
pub struct RobotsGate {
    robots: Robots,
    policy: RobotsPolicy,
}

impl RobotsGate {
    pub(crate) fn new(net: Net, policy: RobotsPolicy) -> Self {
        Self { robots: Robots::new(net), policy }
    }

    /// The operator's policy.
    pub fn policy(&self) -> RobotsPolicy {
        self.policy
    }

    /// Whether a call that acts on pages or crawls obeys robots.txt, given its `respect_robots`.
    pub fn resolve_policy(&self, respect_robots: Option<bool>, warnings: &mut Warnings) -> bool {
        match (self.policy, respect_robots) {
            (RobotsPolicy::Always, Some(false)) => {
                warnings.push(
                    WarningCode::IgnoredParameter,
                    "`respect_robots: false` was ignored: the operator set --robots always.",
                );
                true
            }
            (RobotsPolicy::Auto, Some(false)) => {
                tracing::warn!("a call ignores robots.txt, as it set respect_robots to false");
                warnings.push(WarningCode::Robots, "robots.txt was not consulted for this call.");
                false
            }
            (policy, respect_robots) => respect_robots.unwrap_or(policy != RobotsPolicy::Never),
        }
    }

    /// The rules that bind a request with `options`, if any. robots.txt is fetched through the
    /// request's proxy, so the site never sees the address that the proxy hides.
    pub fn rules_for(&self, options: &FetchOptions) -> Option<Robots> {
        (options.obeys_robots || self.policy == RobotsPolicy::Always)
            .then(|| self.robots.via(options.proxy.clone(), !options.skips_tls_verification))
    }

    /// The check on each navigation of an interactive page, if robots.txt binds the call.
    pub fn navigation_check(
        &self,
        respect_robots: Option<bool>,
        warnings: &mut Warnings,
    ) -> Option<HopCheck> {
        let robots = self.robots.clone();
        let check = HopCheck::new(move |url| {
            let robots = robots.clone();
            async move {
                let add_code = |cause| NetError::Refused(format!("ROBOTS_DISALLOWED: {cause}"));
                robots.check(&url).await.map_err(add_code)?;
                robots.wait_turn(&url).await;
                Ok(())
            }
        });
        self.resolve_policy(respect_robots, warnings).then_some(check)
    }
}
