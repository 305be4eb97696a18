//! Every connection that Scrapehost makes: the address guard, the HTTP engine, robots.txt and the
//! browser's checking proxy.
//!
//! Names are resolved once, by the [`Guard`], and the transports are pinned to what it checked. The
//! alternative, a guard inside each client's resolver, misses IP literals and the hosts file.

mod block_page;
mod checking;
mod cookies;
mod decode;
mod engine;
mod error;
mod glob;
mod guard;
mod net;
mod proxy;
mod rate_limiter;
mod recording;
mod robots;
mod socket;
mod ttl_cache;
mod url_key;
mod urls;

pub use block_page::BlockPage;
pub use checking::{CheckingOptions, CheckingProxy, HostFilter};
pub use cookies::{Cookie, CookieJar, PartitionKey, SameSite, diff_cookies};
pub use decode::{by_extension, decode};
pub use engine::{BodyBudget, HopCheck, Profile, Redirects, Request, Response, Truncation};
pub use error::NetError;
pub use glob::Glob;
pub use guard::{AddressClass, Guard, GuardPolicy, HostPattern, NetRule};
pub use net::{Net, NetSettings};
pub use proxy::Proxy;
pub use rate_limiter::RateLimiter;
pub use recording::{RecordingMode, replace_bytes};
pub use robots::{Robots, RobotsRules};
pub use socket::tls_connect;
pub use ttl_cache::TtlCache;
pub use url_key::{UrlKey, get_site, normalize_url};
pub use urls::{Credentials, parse_url, redact};
