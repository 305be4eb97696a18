//! Crawling in a browser.

use serde_json::json;

use super::{hits, html, page, paths, with_url};
use crate::support::{Client, Response, Site, assert_contains, text_of};

const BUILDS_A_LINK: &str = "<body><script>document.body.innerHTML = '<p>Built by a script. <a href=next>Next</a>'</script>";

#[test]
fn a_browser_finds_the_links_that_scripts_build_and_keeps_the_same_bounds() {
    let site = Site::new(|request| match request.path.as_str() {
        "/robots.txt" => Response::new("text/plain", "User-agent: *\nDisallow: /docs/private"),
        "/docs/" => Response::html(BUILDS_A_LINK),
        "/docs/next" => page(request, &["old", "away", "jump", "detour", "gone"]),
        "/docs/old" => Response::redirect("/docs/new"),
        "/docs/new" => Response::html(html("new", &["old"])),
        "/docs/away" => Response::redirect("/blog"),
        "/docs/jump" => Response::html("<script>location = '/blog'</script>"),
        "/docs/detour" => Response::redirect("/docs/private"),
        _ => Response::not_found(),
    });
    let mut client = Client::new();
    let plain = client.call("crawl", with_url(&site, "/docs/", json!({})));
    assert_eq!(paths(&plain), ["/docs/"]);
    assert_contains(&plain["pages"][0]["warnings"], "browser");

    for engine in ["browser", "stealth"] {
        let result = client.call("crawl", with_url(&site, "/docs/", json!({"engine": engine})));
        assert_eq!(paths(&result), ["/docs/", "/docs/new", "/docs/next"], "{result}");
        assert_eq!(result["skipped"], json!({"out_of_scope": 2, "robots": 1}));
        assert_contains(&result["failed"], "status 404");
        let front = client.result("web_fetch", json!({"cursor": result["pages"][0]["cursor"]}));
        assert_contains(text_of(&front), "Built by a script.");
    }
    assert_eq!(hits(&site, "/blog") + hits(&site, "/docs/private"), 0);
}

#[test]
fn a_browser_sends_the_password_and_backs_off() {
    let site = Site::new(|request| match (request.header("authorization"), &*request.path) {
        (None, _) => Response::html("").status(401).header("WWW-Authenticate", "Basic realm=a"),
        (_, "/next") => Response::html("<p>Slow down").status(429).header("Retry-After", "3600"),
        _ => page(request, &["/next"]),
    });
    let url = site.url("/").replace("//", "//me:hunter2@");
    let result = Client::new().call("crawl", json!({"url": url, "engine": "browser"}));
    assert_eq!((paths(&result), &result["stopped"]), (vec!["/"], &json!("rate_limited")));
}
