//! robots.txt: fetched once an hour for each origin, and matched against Scrapehost's own name
//! whatever browser a request passes as.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use texting_robots::Robot;
use url::{Origin, Url};

use crate::ttl_cache::TtlCache;
use crate::{HopCheck, Net, NetError, Proxy, RateLimiter, Request, redact};

const PRODUCT_TOKEN: &str = "scrapehost";
const LIFETIME: Duration = Duration::from_secs(3600);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const CACHED_ORIGINS: usize = 256;
/// RFC 9309 asks that at least 500 KiB be read.
const MAX_BYTES: usize = 512 << 10;
/// No site means more than a day, and more could overflow the clock.
const MAX_DELAY_SECONDS: f32 = 86_400.0;

type Sites = TtlCache<(Origin, Access), Arc<RobotsRules>>;

/// The robots.txt files of the sites visited. Clones share them.
#[derive(Clone)]
pub struct Robots {
    net: Net,
    access: Access,
    sites: Arc<Sites>,
}

/// How a file is fetched. It is part of the key, so that one call's dead proxy, which makes the
/// file unreadable, does not lift the rules for other calls.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Access {
    proxy: Option<Proxy>,
    verify: bool,
}

/// What one origin's robots.txt says to Scrapehost. A file that cannot be read allows everything.
pub struct RobotsRules {
    robot: Option<Robot>,
    rate_limiter: RateLimiter,
}

impl Robots {
    /// Fetches nothing until asked about a URL.
    pub fn new(net: Net) -> Self {
        Self {
            net,
            access: Access { proxy: None, verify: true },
            sites: Arc::new(TtlCache::new(CACHED_ORIGINS, LIFETIME)),
        }
    }

    /// Fetches as a call does, so that a site never sees the address that the call's proxy hides.
    pub fn via(&self, proxy: Option<Proxy>, verify: bool) -> Self {
        Self { access: Access { proxy, verify }, ..self.clone() }
    }

    /// The rules of the URL's origin.
    pub async fn rules(&self, url: &Url) -> Arc<RobotsRules> {
        let fetch = async {
            Ok::<_, Infallible>(Arc::new(RobotsRules::new(self.fetch(url).await.as_deref())))
        };
        let Ok(rules) =
            self.sites.get_or_try_init((url.origin(), self.access.clone()), fetch).await;
        rules
    }

    /// Refuses a URL that its robots.txt disallows.
    pub async fn check(&self, url: &Url) -> Result<(), NetError> {
        if self.rules(url).await.allows(url) {
            return Ok(());
        }
        Err(NetError::Robots {
            origin: url.origin().ascii_serialization(),
            path: url.path().to_owned(),
        })
    }

    /// [`Self::check`] for every hop of a request.
    pub fn hop_check(&self) -> HopCheck {
        let robots = self.clone();
        HopCheck::new(move |url| {
            let robots = robots.clone();
            async move { robots.check(&url).await }
        })
    }

    /// Waits until the origin's `Crawl-delay` has passed since the last caller's turn.
    pub async fn wait_turn(&self, url: &Url) {
        let rules = self.rules(url).await;
        if let Some(delay) = rules.crawl_delay() {
            rules.rate_limiter.acquire(delay).await;
        }
    }

    async fn fetch(&self, url: &Url) -> Option<Vec<u8>> {
        let request = Request {
            proxy: self.access.proxy.clone(),
            verify: self.access.verify,
            timeout: FETCH_TIMEOUT,
            attempts: 1,
            max_body_bytes: Some(MAX_BYTES),
            ..Request::api(redact(url).join("/robots.txt").ok()?)
        };
        let mut response =
            self.net.send(request).await.ok().filter(|response| response.status / 100 == 2)?;
        // Half a rule, such as `Disallow: /`, would say more than the whole one.
        if response.truncation.is_some() {
            response.body.truncate(memchr::memrchr(b'\n', &response.body).unwrap_or(0));
        }
        Some(response.body)
    }
}

impl RobotsRules {
    fn new(file: Option<&[u8]>) -> Self {
        Self {
            robot: file.and_then(|file| Robot::new(PRODUCT_TOKEN, file).ok()),
            rate_limiter: RateLimiter::default(),
        }
    }

    /// Whether a URL of this origin may be fetched.
    pub fn allows(&self, url: &Url) -> bool {
        self.robot.as_ref().is_none_or(|robot| {
            robot.allowed(&url[url::Position::BeforePath..url::Position::AfterQuery])
        })
    }

    /// The pause that the site asks for between requests.
    pub fn crawl_delay(&self) -> Option<Duration> {
        let seconds = self.robot.as_ref()?.delay.filter(|&seconds| seconds > 0.0)?;
        Some(Duration::from_secs_f32(seconds.min(MAX_DELAY_SECONDS)))
    }

    /// The sitemaps that the file lists, as written.
    pub fn sitemaps(&self) -> &[String] {
        self.robot.as_ref().map_or(&[], |robot| &robot.sitemaps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_group_for_scrapehost_beats_the_general_one() {
        let file = "\u{feff}User-agent: *\r\nDisallow: /\r\n\r\nUser-agent: ScrapeHost\r\nDisallow: /private\r\n\
                    Disallow: /*.pdf$\r\nAllow: /private/open\r\nCrawl-delay: 1.5\r\nSitemap: https://a.example/map.xml";
        let rules = RobotsRules::new(Some(file.as_bytes()));
        let allowed = ["/", "/private/x", "/private/open", "/a.pdf#page", "/a.pdf?x"]
            .map(|path| rules.allows(&format!("https://a.example{path}").parse().unwrap()));
        assert_eq!(allowed, [true, false, true, false, true]);
        assert_eq!(rules.crawl_delay(), Some(Duration::from_millis(1500)));
        assert_eq!(rules.sitemaps(), ["https://a.example/map.xml"]);
    }
}
