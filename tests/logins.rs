//! Profiles and live contexts as sources of a login for HTTP requests, through the library API.

use std::time::Duration;

use scrapehost_browser::{
    BrowserError, BrowserSettings, Context, ContextOptions, Engine, LaunchOptions, LoadOptions,
    Profile,
};
use scrapehost_net::{
    Cookie, CookieJar, GuardPolicy, Net, NetSettings, PartitionKey, Request, SameSite,
};
use tempfile::TempDir;

use crate::support::{Response, Site};

/// `/set?HEADER` sets a cookie. Every response's body is the request's cookies, sorted.
fn start_cookie_site() -> Site {
    Site::new(|request| {
        let mut cookies: Vec<_> = request.header("cookie").unwrap_or("none").split("; ").collect();
        cookies.sort();
        let response = Response::new("text/plain", cookies.join(" "));
        if request.path == "/set" {
            response.header("Set-Cookie", &request.query)
        } else {
            response
        }
    })
}

/// One process's view of the profiles in `home`.
struct Installation {
    net: Net,
    engine: Engine,
    profile: Profile,
}

impl Installation {
    fn new(home: &TempDir) -> Self {
        let guard = GuardPolicy { allow: vec!["127.0.0.1".parse().unwrap()], ..Default::default() };
        let net = Net::new(NetSettings { guard, ..NetSettings::default() });
        let settings = BrowserSettings {
            executable: None,
            allowed_executables: Vec::new(),
            remote: None,
            block_lists: Vec::new(),
            profiles_dir: home.path().into(),
            cache_dir: concat!(env!("CARGO_TARGET_TMPDIR"), "/cache").into(),
            max_body_bytes: 1 << 20,
            idle_timeout: Duration::from_secs(60),
        };
        let profile = Profile { owner: String::new(), name: "work".into() };
        Self { engine: Engine::new(net.clone(), settings), net, profile }
    }

    async fn open_session(&self, user_agent: Option<&str>) -> Context {
        let launch = LaunchOptions { profile: Some(self.profile.clone()), ..Default::default() };
        let options =
            ContextOptions { user_agent: user_agent.map(Into::into), ..Default::default() };
        self.engine.context(&launch, options).await.unwrap()
    }

    /// An HTTP request with the profile's cookies, whose changes are saved.
    async fn send_request(&self, url: String) -> String {
        let jar =
            CookieJar::from_cookies(self.engine.read_profile(&self.profile).await.unwrap().cookies);
        let request = Request { jar: Some(jar.clone()), ..Request::api(url.parse().unwrap()) };
        let response = self.net.send(request).await.unwrap();
        self.engine.update_profile(&self.profile, &jar.take_changes()).await.unwrap();
        String::from_utf8(response.body).unwrap()
    }
}

async fn load_page(context: &Context, url: String) -> String {
    let loaded = context.load(&url.parse().unwrap(), &LoadOptions::default(), None).await.unwrap();
    String::from_utf8_lossy(loaded.content.document.body.as_bytes()).into()
}

#[tokio::test]
async fn http_requests_and_later_sessions_share_a_closed_profile() {
    let (home, site) = (TempDir::new().unwrap(), start_cookie_site());
    let local = Installation::new(&home);
    let missing = local.engine.read_profile(&local.profile).await;
    assert!(matches!(missing, Err(BrowserError::ProfileNotFound(_))));

    let session = local.open_session(Some("Custom/1")).await;
    for cookie in ["kept=1;HttpOnly", "replaced=1;Max-Age=600", "deleted=1", "scoped=1;Path=/x"] {
        load_page(&session, site.url(&format!("/set?{cookie}"))).await;
    }
    session.close().await;
    assert_eq!(
        local.send_request(site.url("/set?replaced=2")).await,
        "deleted=1 kept=1 replaced=1"
    );
    local.send_request(site.url("/set?deleted=;Max-Age=0")).await;
    local.send_request(site.url("/set?added=1")).await;

    let session = local.open_session(None).await;
    assert_eq!(load_page(&session, site.url("/x")).await, "added=1 kept=1 replaced=2 scoped=1");
    load_page(&session, site.url("/set?kept=;Max-Age=0")).await;
    local.engine.shutdown().await;
    assert_eq!(local.send_request(site.url("/")).await, "added=1 replaced=2");
    let login = local.engine.read_profile(&local.profile).await.unwrap();
    assert_eq!(login.user_agent.as_deref(), Some("Custom/1"));
}

#[tokio::test]
async fn an_open_profile_is_shared_within_and_between_processes() {
    let (home, site) = (TempDir::new().unwrap(), start_cookie_site());
    let (local, other) = (Installation::new(&home), Installation::new(&home));
    let session = local.open_session(None).await;
    load_page(&session, site.url("/set?page=1")).await;
    assert_eq!(local.send_request(site.url("/set?http=1")).await, "page=1");
    assert_eq!(load_page(&session, site.url("/set?page=2")).await, "http=1 page=1");

    other.send_request(site.url("/set?http=2")).await;
    let converge = async {
        while other.send_request(site.url("/")).await != "http=2 page=2"
            || load_page(&session, site.url("/")).await != "http=2 page=2"
        {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), converge).await.unwrap();
    assert!(matches!(
        other.engine.remove_profile(&other.profile),
        Err(BrowserError::ProfileInUse(_))
    ));
    local.engine.shutdown().await;
}

#[tokio::test]
async fn a_password_like_parameter_of_the_site_stays_in_the_base_url() {
    let (local, site) =
        (Installation::new(&TempDir::new().unwrap()), Site::pages(&[("/", "<p>Join")]));
    let context = local.engine.context(&Default::default(), Default::default()).await.unwrap();
    let url = site.url("/?passwordless=true&pwd=Zm9v").parse().unwrap();
    let loaded = context.load(&url, &LoadOptions::default(), None).await.unwrap();
    assert_eq!(loaded.content.document.url, Some(url));
    local.engine.shutdown().await;
}

#[tokio::test]
async fn a_profile_without_login_json_is_migrated() {
    let (home, site) = (TempDir::new().unwrap(), start_cookie_site());
    let local = Installation::new(&home);
    let session = local.open_session(None).await;
    load_page(&session, site.url("/set?member=1")).await;
    session.close().await;
    std::fs::remove_file(home.path().join("work/login.json")).unwrap();
    let responses =
        tokio::join!(local.send_request(site.url("/")), local.send_request(site.url("/")));
    assert_eq!(responses, ("member=1".into(), "member=1".into()));
}

#[tokio::test]
async fn a_context_keeps_every_attribute_and_skips_an_invalid_cookie() {
    let local = Installation::new(&TempDir::new().unwrap());
    let context = local.engine.context(&Default::default(), Default::default()).await.unwrap();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed();
    let partition_key = Some(PartitionKey {
        top_level_site: "https://b.example".into(),
        has_cross_site_ancestor: true,
    });
    let expected = [
        Cookie { expires: Some(now + 600), http_only: true, ..Cookie::new("a", "1", ".a.example") },
        Cookie { same_site: Some(SameSite::Strict), ..Cookie::new("a", "\"2 x\"", "a.example") },
        Cookie { secure: true, ..Cookie::new("__Host-b", "3", "a.example") },
        Cookie {
            secure: true,
            partition_key,
            path: "/x".into(),
            ..Cookie::new("c", "", "a.example")
        },
    ];
    let invalid = Cookie::new("__Secure-d", "needs the secure flag", "a.example");
    context.update_cookies(&[&[invalid], &expected[..]].concat()).await.unwrap();
    let login = context.get_login().await.unwrap();
    assert_eq!(scrapehost_net::diff_cookies(&login.cookies, &expected), []);
    assert!(login.user_agent.unwrap().contains(" Chrome/"));

    context.update_cookies(&scrapehost_net::diff_cookies(&expected, &[])).await.unwrap();
    assert_eq!(context.get_login().await.unwrap().cookies, []);
    local.engine.shutdown().await;
}
