//! What is read from a live page, and from responses that are not pages.

use std::io::Write;
use std::time::Duration;

use serde_json::json;

use super::content;
use crate::support::{Client, Host, Response, Site, assert_contains, assert_not_contains};

const COMPOSED: &str = r#"<!doctype html><link rel=stylesheet href=/style.css>
<p class=gone>Sheet-hidden</p><p class=ghost>Ghost <b class=shown>Undone</b></p>
<p class=far>Far-off</p><p class=tiny>Tiny</p><p class=clear>Clear</p><p class=fades>Fades in</p>
<div role=tabpanel class=gone>Second tab</div><details><summary>More</summary>Folded</details>
<p hidden class=forced>Forced</p><p class=label>Light label</p>
<p class=row><span>Left</span><span>Right</span></p>
<div id=open><i>Slotted</i><b slot=none>Unslotted</b></div><div id=closed></div>
<input type=password value=hunter2>
<iframe srcdoc="<p>Inline frame"></iframe><iframe id=far></iframe>
<iframe loading=lazy src=/lazy style="margin-top: 20000px"></iframe>
<iframe class=gone srcdoc="<p>Hidden frame"></iframe>
<script>
  document.getElementById('open').attachShadow({mode: 'open'}).innerHTML =
    '<style>.label { display: none }</style><p>Open root <slot></slot></p>';
  const outer = document.getElementById('closed').attachShadow({mode: 'closed'});
  outer.innerHTML = '<div></div>';
  outer.firstChild.attachShadow({mode: 'closed'}).innerHTML = '<p>Nested closed root \ud800</p>';
  far.src = `http://localhost:${location.port}/inner/frame`;
</script>"#;
const STYLE: &str = ".gone { display: none } .ghost { visibility: hidden } .shown { visibility: visible }
    .far { position: absolute; left: -9999px } .tiny { font-size: 0 } .clear { opacity: 0 }
    .fades { opacity: 0; transition: opacity 1s } .forced { display: block } .row { display: flex }";

#[test]
fn the_live_page_is_read_with_its_frames_and_shadow_roots_and_without_what_is_hidden() {
    let site = Site::new(|request| match request.path.as_str() {
        "/style.css" => Response::new("text/css", STYLE),
        "/lazy" => Response::html("Lazy frame"),
        "/inner/frame" => Response::html("<p>Cross-site <a href=next>link</a>"),
        _ => Response::html(COMPOSED),
    });
    let mut client = Client::new();
    let text = content(&client.call("fetch", json!({"url": site.url("/")})));
    let link = format!("[link](http://localhost:{}/inner/next)", site.port);
    let shown =
        ["Undone", "Fades in", "Second tab", "Folded", "Forced", "Light label", "Left Right"];
    let composed =
        ["Open root *Slotted*", "Nested closed root \u{fffd}", "Inline frame", "Lazy frame", &link];
    shown.iter().chain(&composed).for_each(|part| assert_contains(&text, part));
    for part in ["Sheet-hidden", "Ghost", "Far-off", "Tiny", "Clear", "Unslotted", "Hidden frame"] {
        assert_not_contains(&text, part);
    }

    let whole =
        json!({"url": site.url("/"), "main_content_only": false, "extraction_type": "html"});
    let html = content(&client.call("fetch", whole));
    assert_contains(&html, "Sheet-hidden");
    assert_not_contains(&html, "hunter2");
}

#[test]
fn other_types_are_read_from_their_bytes() {
    const JSON: &str = r#"{"a_b": "<b>é</b> & *"}"#;
    let site = Site::new(|request| match request.path.as_str() {
        "/json" => Response::new("application/json", JSON),
        "/text" => Response::new("text/plain; charset=shift_jis", *b"\x93\xfa\x96\x7b"),
        "/csv" => Response::new("text/csv", "a,b\n1,2").header("Content-Disposition", "attachment"),
        "/zip" => Response::new("application/zip", *b"PK\x03\x04\x00\xff"),
        "/untyped" => Response::raw(|socket| {
            socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n<html><script>document.write(6 * 7)</script>")
        }),
        "/empty" => Response::html("").status(404),
        "/nothing" => Response::html("").status(204),
        "/locked" => {
            Response::html("Who goes there").status(401).header("WWW-Authenticate", "Basic")
        }
        _ => Response::redirect("/json"),
    });
    let paths = ["/moved", "/text", "/csv", "/zip", "/untyped", "/empty", "/nothing", "/locked"];
    let urls = paths.map(|path| site.url(path));
    let pages = Client::new().call("bulk_fetch", json!({ "urls": urls }))["result"].take();
    let summary = |index: usize| (pages[index]["status"].as_u64().unwrap(), content(&pages[index]));
    let expected = [(200, JSON), (200, "日本"), (200, "a,b\n1,2"), (200, ""), (200, "42")];
    for (index, (status, text)) in
        expected.into_iter().chain([(404, ""), (204, ""), (401, "Who goes there")]).enumerate()
    {
        let (found, body) = summary(index);
        assert_eq!((found, body.trim()), (status, text), "{}", pages[index]);
    }
    assert_eq!(pages[0]["url"], site.url("/json"));
    assert_contains(&pages[3]["warnings"], "application/zip");
}

#[test]
fn redirects_by_script_and_refresh_are_followed_and_dialogs_do_not_stall() {
    let site = Site::new(|request| match request.path.as_str() {
        "/script" => Response::html("<body onload=\"location = '/refresh'\">Wait"),
        "/refresh" => Response::html("<meta http-equiv=refresh content='0;url=/end'>Wait"),
        _ => Response::html("<script>alert('Hello'); document.write(confirm('Sure?'))</script>")
            .status(410),
    });
    let page = Client::new().call("fetch", json!({"url": site.url("/script")}));
    assert_eq!((&page["url"], &page["status"]), (&json!(site.url("/end")), &json!(410)));
    assert_eq!(content(&page).trim(), "false");
    assert_contains(&page["warnings"], "Hello");
}

#[test]
fn a_page_that_never_finishes_gives_what_has_rendered() {
    let site = Site::new(|request| match request.path.as_str() {
        "/" => Response::html("<p>So far</p><img src=/stall>"),
        _ => Response::raw(|_| {
            std::thread::sleep(Duration::from_secs(60));
            Ok(())
        }),
    });
    let mut client = Client::new();
    let page = client.call("fetch", json!({"url": site.url("/"), "timeout": 3000}));
    assert_contains(content(&page), "So far");
    assert_contains(&page["warnings"], "not finished loading");
    assert_eq!(page["fetched_truncated"], true);
    assert_contains(
        client.error("fetch", json!({"url": site.url("/stall"), "timeout": 500})),
        "timed out",
    );
}

#[test]
fn the_body_limit_holds_for_pages_and_files() {
    let site = Site::new(|request| {
        let kind = request.query.clone();
        Response::raw(move |socket| {
            write!(socket, "HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\n\r\n")?;
            socket.write_all("<!-- filler -->".repeat(200_000).as_bytes())
        })
    });
    let mut client = Client::with_flags(&["--allow-private", "--max-body-mb", "1"]);
    for kind in ["text/html", "application/json"] {
        assert_contains(
            client.error("fetch", json!({"url": site.url(&format!("/?{kind}"))})),
            "limit of 1 MB",
        );
    }
}

#[test]
fn the_command_line_reads_with_either_engine() {
    let site = Site::new(|request| match request.path.as_str() {
        "/data" => Response::new("text/plain", "Fetched by script"),
        _ => Response::html(
            "<h1></h1><script>fetch('/data').then(r => r.text()).then(t => document.querySelector('h1').append(t))</script>",
        ),
    });
    for engine in ["browser", "stealth"] {
        let arguments = ["run", "--engine", engine, "--plugin", "markdown", &site.url("/")];
        assert_eq!(Host::new().run(&arguments).ok().trim(), "# Fetched by script");
    }
}

#[test]
fn the_layout_decides_what_is_seen_and_what_stands_apart() {
    let hiding = [
        "position: absolute; clip: rect(0, 0, 0, 0)",
        "clip-path: inset(100%)",
        "text-indent: -9999px",
        "height: 0; overflow-y: hidden",
        "transform: scale(0)",
        "position: relative; left: -9999px",
        "position: absolute; left: -9999px",
    ];
    let hidden = hiding.iter().enumerate().map(|(at, rule)| {
        format!("<style>.h{at} {{ {rule} }}</style><div style='overflow: hidden'>.<div class=h{at}>Unseen {at}</div></div>")
    });
    let html = hidden.collect::<String>()
        + r#"<style>.on { opacity: 1 !important; visibility: visible !important }
        .col { display: inline-block; width: 80px } .letter { display: inline-block } .lines { white-space: pre }</style>
        <div style="display: flex"><div style="flex: 1; width: 0; overflow: hidden">Flexed</div></div>
        <div style="height: 0; min-height: 40px; overflow: hidden">Propped</div>
        <p class=on style="opacity: 0; visibility: hidden">Overruled</p>
        <div style="position: relative; overflow: hidden; height: 30px">
          <div style="position: absolute; left: -2000px; padding-left: 2000px">Slide</div></div>
        <p><span class=col>2</span><span class=col>15</span></p><p><span class=letter>G</span><span class=letter>o</span></p>
        <div class=lines>one
two</div><p>See <x-tip id=tip></x-tip>end</p>
        <script>tip.attachShadow({mode: 'open'}).innerHTML = '<span hidden><div>Unseen tip</div></span>'</script>"#;
    let site = Site::pages(&[("/", &html)]);
    let page =
        Client::new().call("fetch", json!({"url": site.url("/"), "extraction_type": "text"}));
    assert_not_contains(content(&page), "Unseen");
    assert_contains(
        content(&page),
        "Flexed\n\nPropped\n\nOverruled\n\nSlide\n\n2 15\n\nGo\n\none\ntwo\n\nSee end",
    );
}

#[test]
fn what_a_scroll_or_a_click_reveals_is_kept_and_numbers_stay_apart() {
    let html = "<style>.grid { font-size: 0 } .grid > * { display: inline-block; font-size: 16px; width: 30% }
        .elementor-invisible { visibility: hidden } .panel { max-height: 0; overflow: hidden } .spaced { margin-right: 8px }</style>
        <div class=grid><span>Basic</span> <span>10</span> <span>25</span></div>
        <div class=elementor-invisible><p>Pricing</div>
        <button class=accordion>Question</button><div class=panel><p>Answer</div>
        <p><span class=spaced>4.5</span><span>120 reviews</span> of <span class=plain>H</span>2O";
    let site = Site::pages(&[("/", html)]);
    let page =
        Client::new().call("fetch", json!({"url": site.url("/"), "extraction_type": "text"}));
    assert_eq!(
        content(&page),
        "Basic 10 25\n\nPricing\n\nQuestion\n\nAnswer\n\n4.5 120 reviews of H2O"
    );
}
