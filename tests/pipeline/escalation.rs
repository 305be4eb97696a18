//! The engine and the clearance cookies that an origin needed are remembered.

use serde_json::json;

use super::{build_page, has_cookie};
use crate::support::{Client, Response, Site, assert_contains};

const SHELL: &str = "<title>App</title><link rel=icon href='data:,'><div id=root></div><script src=/app.js></script>";

fn serve_application() -> Site {
    Site::new(|request| match request.path.as_str() {
        "/app.js" => Response::new("text/javascript", "root.innerHTML = '<h1>Rendered</h1>'"),
        "/data.json" => Response::new("application/json", "{}"),
        "/static" => build_page("Static"),
        _ => Response::html(SHELL),
    })
}

fn count_requests(site: &Site, path: &str) -> usize {
    site.requests().iter().filter(|request| request.path == path).count()
}

fn read_engine(client: &mut Client, site: &Site, path: &str) -> String {
    client.call("web_fetch", json!({"url": site.url(path), "screenshot": "none"}))["engine"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn the_second_page_of_an_origin_gets_no_challenge() {
    let site = Site::new(|request| match has_cookie(request, "clearance=granted") {
        true => build_page("Inside"),
        false => Response::html(
            "<script>document.cookie = 'clearance=granted; path=/'; location.reload()</script>",
        )
        .status(202)
        .header("x-amzn-waf-action", "challenge"),
    });
    let mut client = Client::new();
    let first_engine = read_engine(&mut client, &site, "/first");
    assert_ne!(first_engine, "http");
    assert_eq!(read_engine(&mut client, &site, "/second"), first_engine);
    assert_eq!(count_requests(&site, "/second"), 1);
    // A tool with a fixed engine is unaffected.
    assert!(client.call("get", json!({"url": site.url("/third")}))["blocked"].is_object());
}

#[test]
fn a_script_built_origin_skips_http_except_for_files() {
    let (site, other_site) = (serve_application(), serve_application());
    let mut client = Client::new();
    let engines =
        ["/first", "/second", "/data.json"].map(|path| read_engine(&mut client, &site, path));
    assert_eq!(engines, ["browser", "browser", "http"]);
    assert_eq!([count_requests(&site, "/first"), count_requests(&site, "/second")], [2, 1]);

    // An origin with a static page is not assumed to need a browser.
    let engines =
        ["/static", "/first", "/static"].map(|path| read_engine(&mut client, &other_site, path));
    assert_eq!(engines, ["http", "browser", "http"]);
}

#[test]
fn any_extractor_and_a_crawl_can_escalate() {
    let arguments = json!({"url": serve_application().url("/"), "screenshot": "none", "plugin": "selectors", "plugin_options": {"css": "h1"}});
    let mut client = Client::new();
    assert_contains(&client.call("web_fetch", arguments)["content"], "Rendered");
    let index =
        client.call("crawl", json!({"url": serve_application().url("/"), "engine": "auto"}));
    assert_contains(
        &client.call("web_fetch", json!({"cursor": index["pages"][0]["cursor"]}))["content"],
        "Rendered",
    );
}
