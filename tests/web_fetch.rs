//! `web_fetch`'s first read: main content, other types, escalation and screenshots.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{
    Client, Host, Response, Site, assert_contains, assert_not_contains, repository, text_of,
};

const SHELL: &str = "<title>App</title><link rel=icon href='data:,'><div id=root></div><script src=/app.js></script>";

fn article() -> String {
    std::fs::read_to_string(repository("examples/tides.html")).unwrap()
}

/// A shell whose script fetches its text, as single-page sites do.
fn app(paragraphs: usize) -> Site {
    Site::new(move |request| match request.path.as_str() {
        "/app.js" => Response::new(
            "text/javascript",
            "fetch('/text').then(r => r.text()).then(t => root.innerHTML = t)",
        ),
        "/text" => Response::html(format!(
            "<h1>Rendered</h1>{}",
            "<p>The tide turns about every six hours, and the current is weakest as it turns.</p>"
                .repeat(paragraphs)
        )),
        _ => Response::html(SHELL),
    })
}

fn images(result: &Value) -> Vec<image::DynamicImage> {
    let blocks =
        result["content"].as_array().unwrap().iter().filter(|block| block["type"] == "image");
    blocks
        .map(|block| {
            image::load_from_memory(
                &BASE64_STANDARD.decode(block["data"].as_str().unwrap()).unwrap(),
            )
            .unwrap()
        })
        .collect()
}

#[test]
fn an_article_comes_as_its_main_content_with_links() {
    let site = Site::pages(&[("/", &article())]);
    let mut client = Client::new();
    let mut fetch = |more: Value| {
        let mut arguments = json!({"url": site.url("/")});
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        client.call("web_fetch", arguments)
    };
    let page = fetch(json!({}));
    let fields = ["status", "content_type", "truncated", "url", "engine", "title"]
        .map(|name| page[name].clone());
    assert_eq!(
        json!(fields),
        json!([200, "text/html", false, site.url("/"), "http", "Reading a tide table"])
    );
    assert_contains(&page["content"], "two high waters a day");
    assert_contains(&page["content"], "https://harbour.example/guide/datum");
    assert_not_contains(&page["content"], "**");

    let bare = fetch(json!({"includeLinks": false, "format": "markdown"}));
    assert_contains(&bare["content"], "**two high waters a day**");
    assert_not_contains(&bare["content"], "Moorings");
    assert_contains(
        &fetch(json!({"content": "full", "include_links": false}))["content"],
        "Moorings",
    );
    assert_contains(&fetch(json!({"format": "html"}))["content"], "<table>");
    assert_contains(&fetch(json!({"includeMetadata": true}))["content"], "Language: en");

    let section = fetch(json!({"anchor": "A sample day"}));
    assert_contains(&section["content"], "04:12");
    assert_not_contains(&section["content"], "twelfths");
    let links = fetch(json!({"url": site.url("/?enri_parts=enlaces")}));
    assert_contains(&links["content"], "/guide/datum");
    assert_not_contains(&links["content"], "04:12");

    assert_contains(&fetch(json!({"format": "pdf"}))["warnings"], "the default was used");
    assert_contains(&fetch(json!({"section": "transcript"}))["warnings"], "no site adapter");
}

#[test]
fn a_feed_served_as_plain_xml_is_read_as_a_feed_and_other_xml_is_untouched() {
    const OTHER: &str = "<?xml version='1.0'?><feed><bag>Oats</bag></feed>";
    let site = Site::new(|request| match request.path.as_str() {
        "/rss" => Response::new(
            "text/xml",
            "<?xml version='1.0'?><rss version='2.0'><channel><title>Port</title><item><title>Gate reopens</title></item></channel></rss>",
        ),
        _ => Response::new("text/xml", OTHER),
    });
    let mut client = Client::new();
    let feed = client.call("web_fetch", json!({"url": site.url("/rss")}));
    assert_contains(&feed["content"], "Gate reopens");
    assert_not_contains(&feed["content"], "<item>");
    assert_eq!(client.call("web_fetch", json!({"url": site.url("/")}))["content"], OTHER);
}

#[test]
fn an_error_status_and_a_cut_download_are_results() {
    let site = Site::new(|request| match request.path.as_str() {
        "/big" => Response::new("text/plain", "x".repeat(2 << 20)),
        _ => Response::not_found(),
    });
    let mut client = Client::with_flags(&["--allow-private", "--max-body-mb", "1"]);
    assert_eq!(client.call("web_fetch", json!({"url": site.url("/gone")}))["status"], 404);
    let cut = client.call("web_fetch", json!({"url": site.url("/big")}));
    assert_eq!(cut["fetched_truncated"], true);
    assert_eq!(
        client.call("web_fetch", json!({"cursor": cut["cursor"]}))["fetched_truncated"],
        true
    );
}

#[test]
fn images_come_as_images_of_a_safe_size_and_other_files_get_a_note() {
    let site = Site::new(|request| {
        let Ok(width) = request.query.parse() else {
            return Response::new("application/zip", &b"PK\x03\x04\0\0"[..]);
        };
        let mut png = std::io::Cursor::new(Vec::new());
        image::GrayImage::new(width, 30).write_to(&mut png, image::ImageFormat::Png).unwrap();
        let length = if request.path == "/cut" { 50 } else { png.get_ref().len() };
        Response::new("image/png", &png.get_ref()[..length])
    });
    let mut client = Client::new();
    for (width, shown) in [(40, 40), (3000, 2000)] {
        let result = client.result("web_fetch", json!({"url": site.url(&format!("/?{width}"))}));
        assert!(result["structuredContent"].is_null());
        assert_eq!(images(&result)[0].width(), shown);
        assert_contains(text_of(&result), &format!("{width} by 30"));
        assert_not_contains(text_of(&result), "Warning");
    }
    assert_contains(
        &client.call("web_fetch", json!({"url": site.url("/cut?40")}))["warnings"],
        "cannot be shown",
    );
    assert_contains(
        &client.call("web_fetch", json!({"url": site.url("/")}))["warnings"],
        "application/zip",
    );
}

#[test]
fn a_shell_escalates_to_the_browser_and_a_short_page_does_not() {
    let (shell, short) = (
        app(30),
        Site::pages(&[("/", "<title>Port</title><p>Closed today.</p><script>let a = 1</script>")]),
    );
    let mut client = Client::new();
    let page = client.call("web_fetch", json!({"url": short.url("/")}));
    assert_eq!((&page["engine"], &page["content"]), (&json!("http"), &json!("Closed today.")));
    assert_eq!(short.requests().len(), 1);

    let page = client.call("web_fetch", json!({"url": shell.url("/")}));
    assert_eq!(
        (&page["engine"], &page["screenshot_reason"]),
        (&json!("browser"), &json!("auto_rich_text"))
    );
    assert_contains(&page["content"], "Rendered");
    assert!(Host::new().run(&["run", &shell.url("/")]).ok().starts_with("# Rendered"));
}

#[test]
fn a_page_that_needed_the_browser_is_pictured_without_another_load() {
    let site = app(1);
    let result = Client::new().result("web_fetch", json!({"url": site.url("/")}));
    assert_contains(text_of(&result), "Screenshot: captured (auto_thin_text)");
    // Once over HTTP, and once in the browser.
    assert_eq!(site.requests().iter().filter(|request| request.path == "/").count(), 2);
}

#[test]
fn a_page_that_only_redirects_is_passed_through() {
    let stub = |to| format!("<meta http-equiv=refresh content='0; url={to}'><p>Redirecting…");
    let site = Site::pages(&[
        ("/old", &stub("/new")),
        ("/new", "<noscript><meta http-equiv=refresh content='0;/old'></noscript><p>High water"),
        ("/ping", &stub("/pong")),
        ("/pong", &stub("/ping")),
    ]);
    let mut client = Client::new();
    let page = client.call("web_fetch", json!({"url": site.url("/old")}));
    assert_eq!((&page["url"], &page["content"]), (&json!(site.url("/new")), &json!("High water")));
    let page = client.call("web_fetch", json!({"url": site.url("/ping")}));
    assert_contains(&page["warnings"], "which was not read: more than");
}

#[test]
fn without_a_browser_the_http_result_comes_with_a_warning() {
    let mut client =
        Client::with_flags(&["--allow-private", "--executable-path", "no-such-browser"]);
    let page = client.call("web_fetch", json!({"url": app(1).url("/"), "screenshot": "force"}));
    assert_eq!(
        (&page["engine"], &page["screenshot_reason"]),
        (&json!("http"), &json!("capture_failed"))
    );
    assert_contains(
        &page["warnings"],
        "the page is built by scripts, and the browser engine could not read it",
    );
}

#[test]
fn a_challenge_escalates_as_far_as_stealth() {
    // It lets a visitor in at the third try, which is the stealth engine's.
    let visits = std::sync::atomic::AtomicUsize::new(0);
    let site = Site::new(move |request| match request.path.as_str() {
        "/" if visits.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 2 => {
            Response::html("<title>Just a moment...</title>")
                .status(403)
                .header("cf-mitigated", "challenge")
        }
        _ => Response::html("<p>Inside the harbour wall.</p>"),
    });
    let page = Client::new().call("web_fetch", json!({"url": site.url("/"), "screenshot": "none"}));
    assert_eq!(
        (&page["engine"], &page["content"]),
        (&json!("stealth"), &json!("Inside the harbour wall."))
    );
}

#[test]
fn each_screenshot_mode_says_what_it_did_and_why() {
    let tall = format!(
        "<link rel=icon href='data:,'><h1>Top of the chart</h1><div style='height:9000px'></div>{}",
        "<p>Tide and time.</p>".repeat(200)
    );
    let site = Site::new(move |request| match request.path.as_str() {
        "/thin" => Response::html("<h1>Chart</h1><canvas></canvas>"),
        "/tall" => Response::html(tall.as_str()),
        "/text" => Response::new("text/plain", "Tide"),
        "/wall" => Response::html("").status(405).header("x-amzn-waf-action", "captcha"),
        _ => Response::not_found(),
    });
    let mut client = Client::new();
    for (path, mode, outcome, count) in [
        ("/thin", "auto", "captured (auto_thin_text)", 1),
        ("/tall", "auto", "skipped (auto_rich_text)", 0),
        ("/tall", "force", "captured (forced)", 3),
        ("/gone", "force", "skipped (http_error_status)", 0),
        ("/text", "force", "skipped (lane_unsupported)", 0),
        ("/wall", "force", "skipped (background_verification)", 0),
    ] {
        let result = client.result("web_fetch", json!({"url": site.url(path), "screenshot": mode}));
        assert_contains(text_of(&result), &format!("Screenshot: {outcome}"));
        assert_eq!(images(&result).len(), count, "{path} {mode}");
    }
    assert!(client.call("web_fetch", json!({"url": site.url("/thin"), "screenshot": "none"}))["screenshot_status"].is_null());
    let windowed = client
        .call("web_fetch", json!({"url": site.url("/thin"), "screenshot": "force", "limit": 2}));
    assert_contains(&windowed["warnings"], "windowed");

    let described =
        client.call("web_fetch", json!({"url": site.url("/tall"), "screenshot": "analyze"}));
    let fields = ["screenshot_status", "screenshot_reason", "screenshot_segments"]
        .map(|name| described[name].clone());
    assert_eq!(json!(fields), json!(["analyzed", "analyze_requested", 3]));
    assert_contains(&described["screenshot_analyses"][0], "No model looked");
    assert_contains(&described["screenshot_analyses"][0], "Top of the chart");
}

#[test]
fn analysis_asks_the_operators_model_which_pages_cannot_reach() {
    let site = Site::pages(&[("/", "<h1>Chart</h1><div style='height:2500px'></div>")]);
    let calls = std::sync::atomic::AtomicUsize::new(0);
    let model = Site::new(move |_| match calls.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
        0 => Response::new("application/json", r#"{"error": "bad key hunter2"}"#).status(401),
        _ => Response::new(
            "application/json",
            r#"{"choices": [{"message": {"content": "A tide chart."}}]}"#,
        ),
    });
    let host =
        Host::new().env("SCRAPEHOST_VISION_KEY", "hunter2").env("SCRAPEHOST_SCREENSHOT", "analyze");
    let allowed = format!("127.0.0.1:{}", site.port);
    let mut client = host.mcp(&[
        "--allow-net",
        &allowed,
        "--vision-url",
        &model.url("/v1"),
        "--vision-model",
        "eyes",
    ]);
    let page = client.call("web_fetch", json!({"url": site.url("/")}));
    let analyses = page["screenshot_analyses"].as_array().unwrap();
    assert!(
        analyses.contains(&Value::Null) && analyses.contains(&json!("A tide chart.")),
        "{page}"
    );
    assert_not_contains(&page, "hunter2");

    let request = &model.requests()[0];
    assert_eq!(
        (request.path.as_str(), request.header("authorization")),
        ("/v1/chat/completions", Some("Bearer hunter2"))
    );
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    assert_eq!(body["model"], "eyes");
    assert_contains(
        &body["messages"][0]["content"][1]["image_url"]["url"],
        "data:image/jpeg;base64,",
    );
    assert_contains(client.error("web_fetch", json!({"url": model.url("/")})), "refused");
}
