//! `additional_args`.

use serde_json::json;

use super::{content, last_request, reporting, seen};
use crate::net::servers::{Reply, Server, Wire};
use crate::support::{Client, Response, Site, assert_contains};

#[test]
fn additional_args_take_the_documented_options_and_name_the_rest() {
    let page = "<meta http-equiv=Content-Security-Policy content=\"script-src 'none'\"><noscript><b>x</b></noscript>".to_owned()
        + &reporting(
            "const place = await new Promise((yes, no) => navigator.geolocation.getCurrentPosition(yes, no));
             return [innerWidth, innerHeight, devicePixelRatio, navigator.maxTouchPoints, place.coords.latitude,
               matchMedia('(prefers-color-scheme: dark) and (prefers-reduced-motion) and (forced-colors)').matches, navigator.language]",
        );
    let site =
        Site::new(move |request| match (request.path.as_str(), request.header("authorization")) {
            ("/plain", _) => {
                Response::html("<p>Static</p><script>document.write('Scripted')</script>")
            }
            (_, Some("Basic bWU6cHc=")) => Response::html(page.as_str()),
            _ => Response::html("No").status(401).header("WWW-Authenticate", "Basic realm=\"r\""),
        });
    let args = json!({
        "viewport": {"width": 900, "height": 700}, "deviceScaleFactor": 2, "has_touch": true,
        "geolocation": {"latitude": 48.5, "longitude": 2}, "permissions": ["geolocation"],
        "color_scheme": "dark", "reduced_motion": "reduce", "forced_colors": "active", "locale": "it-IT",
        "bypass_csp": true, "http_credentials": {"username": "me", "password": "pw"},
        "extra_http_headers": {"X-Extra": "1"},
    });
    let mut client = Client::new();
    let found = seen(
        &mut client,
        "stealthy_fetch",
        &site.url("/"),
        json!({"locale": "de", "additional_args": args}),
    );
    assert_eq!(found, json!([900, 700, 2, 1, 48.5, true, "it-IT"]));
    assert_eq!(last_request(&site, "/").header("x-extra"), Some("1"));

    let call = |args| json!({"url": site.url("/plain"), "additional_args": args});
    let page = client.call("stealthy_fetch", call(json!({"java_script_enabled": false})));
    assert_eq!(content(&page).trim(), "Static");
    assert_contains(
        client.error("stealthy_fetch", call(json!({"record_har_path": "x"}))),
        "record_har_path",
    );
}

#[test]
fn a_phone_is_emulated_and_its_options_win_over_the_calls() {
    let script = reporting(
        "await new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)));
         return [document.documentElement.clientWidth, navigator.userAgent, navigator.userAgentData.mobile, new Date(0).getHours()]",
    );
    let fitted = script.replace("<body>", "<meta name=viewport content=width=device-width><body>");
    let site = Site::pages(&[("/wide", &script), ("/fitted", &fitted)]);
    let agent =
        "Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 Chrome/140.0.0.0 Mobile Safari/537.36";
    let options = json!({"useragent": "Other", "timezone_id": "UTC", "additional_args": {
        "is_mobile": true, "viewport": {"width": 400, "height": 800},
        "user_agent": format!("{agent}\n"), "timezone_id": " Asia/Tokyo",
    }});
    let mut client = Client::new();
    // A phone lays a page out 980 pixels wide, unless the page asks for the screen's width.
    for (path, width) in [("/wide", 980), ("/fitted", 400)] {
        let found = seen(&mut client, "stealthy_fetch", &site.url(path), options.clone());
        assert_eq!(found, json!([width, agent, true, 9]));
        assert_eq!(last_request(&site, path).header("user-agent"), Some(agent));
    }
    let forged = json!({"url": site.url("/wide"), "additional_args": {"user_agent": "A\r\nB: c"}});
    assert_contains(client.error("stealthy_fetch", forged), "one line");
}

fn untrusted_site() -> Server {
    Server::start(Wire::Tls, |request| match request.target.as_str() {
        "/robots.txt" => Reply::ok("User-agent: *\nDisallow: /private"),
        _ => Reply::ok("<p>Trusted anyway").with("content-type", "text/html"),
    })
}

#[test]
fn only_the_call_that_says_so_ignores_a_bad_certificate() {
    let (site, mut client) = (untrusted_site(), Client::new());
    let call = |ignores| json!({"url": site.url("/"), "additional_args": {"ignore_https_errors": ignores}});
    assert_contains(content(&client.call("stealthy_fetch", call(true))), "Trusted anyway");
    assert_contains(client.error("stealthy_fetch", call(false)), "certificate was rejected");
}

#[test]
fn robots_binds_a_call_that_ignores_a_bad_certificate() {
    let site = untrusted_site();
    let mut client = Client::with_flags(&["--allow-private", "--robots", "always"]);
    let args = json!({"ignore_https_errors": true});
    client.call(
        "open_session",
        json!({"session_type": "stealthy", "session_id": "s", "additional_args": args}),
    );
    // What a call that verifies could not read must not count for the next.
    client.error("fetch", json!({"url": site.url("/private")}));
    for (name, value) in [("additional_args", args), ("session_id", json!("s"))] {
        let call = |path| json!({"url": site.url(path), name: value});
        assert_contains(client.error("stealthy_fetch", call("/private")), "robots.txt");
        assert_contains(content(&client.call("stealthy_fetch", call("/"))), "Trusted anyway");
    }
    assert!(site.take().iter().all(|request| request.target != "/private"));
}
