//! How the browser looks to a site, and what it does at a challenge.

use std::net::{TcpListener, UdpSocket};

use serde_json::json;

use super::{content, reporting, seen};
use crate::support::{Client, Response, Site, assert_contains, assert_not_contains};

const IDENTITY: &str = "async function identity() {
    const gl = new OffscreenCanvas(1, 1).getContext('webgl');
    gl.getExtension('WEBGL_debug_renderer_info');
    const hints = await navigator.userAgentData.getHighEntropyValues(['fullVersionList', 'architecture']);
    return {agent: navigator.userAgent, languages: navigator.languages, platform: navigator.platform, hints,
      zone: Intl.DateTimeFormat().resolvedOptions().timeZone, gpu: gl.getParameter(37446), driven: !!navigator.webdriver};
}";

#[test]
fn one_identity_holds_in_headers_frames_and_workers() {
    let page = reporting(&format!(
        "{IDENTITY}
         const said = port => new Promise(done => port.onmessage = event => done(event.data));
         const others = [said(window), said(new Worker('/worker')), said(new SharedWorker('/worker').port), said(new BroadcastChannel('c'))];
         navigator.serviceWorker.register('/worker');
         document.body.append(Object.assign(document.createElement('iframe'), {{src: `http://localhost:${{location.port}}/frame`}}));
         let inspected = false;
         console.debug(Object.create(new Proxy({{}}, {{ownKeys() {{ inspected = true; return [] }}}})));
         return {{all: [await identity(), ...await Promise.all(others)], inspected,
           hasFrame: outerHeight > innerHeight && screen.height > screen.availHeight, hovers: matchMedia('(hover)').matches}};"
    ));
    let site = Site::new(move |request| {
        match request.path.as_str() {
        "/frame" => Response::html(format!("<script>{IDENTITY} identity().then(it => parent.postMessage(it, '*'))</script>")),
        "/worker" => Response::new("text/javascript", format!(
            "{IDENTITY} const it = identity(); onconnect = event => it.then(it => event.ports[0].postMessage(it));
             it.then(it => (self.registration ? new BroadcastChannel('c') : self).postMessage?.(it));"
        )),
        _ => Response::html(page.as_str()),
    }
    });
    let options = json!({"locale": "pt-BR", "timezone_id": "America/Sao_Paulo"});
    let found = seen(&mut Client::new(), "stealthy_fetch", &site.url("/"), options);
    let own = &found["all"][0];
    for other in found["all"].as_array().unwrap() {
        assert_eq!(other, own);
    }
    assert_eq!(
        (&found["inspected"], &found["hasFrame"], &found["hovers"]),
        (&json!(false), &json!(true), &json!(true))
    );
    assert_eq!(own["driven"], false);
    ["Headless", "SwiftShader"].iter().for_each(|word| assert_not_contains(own, word));
    let agent = own["agent"].as_str().unwrap();
    let major = agent.split("Chrome/").nth(1).unwrap().split('.').next().unwrap();
    assert_contains(&own["hints"]["fullVersionList"], &format!("\"{major}."));
    for request in site.requests() {
        assert_eq!(request.header("user-agent"), Some(agent), "{request:?}");
        assert_eq!(request.header("accept-language"), Some("pt-BR,pt;q=0.9"), "{request:?}");
    }
}

#[test]
fn hide_canvas_changes_reads_and_allow_webgl_turns_it_off() {
    let page = reporting(
        "const canvas = document.createElement('canvas'), pen = canvas.getContext('2d');
         const shade = pen.createLinearGradient(0, 0, 300, 0);
         shade.addColorStop(0, 'red'); shade.addColorStop(1, 'blue');
         pen.fillStyle = shade; pen.fillRect(0, 0, 300, 20);
         return {url: canvas.toDataURL(), pixels: pen.getImageData(0, 0, 300, 1).data.join(), again: canvas.toDataURL(),
           source: String(canvas.toDataURL), webgl: !!document.createElement('canvas').getContext('webgl')};",
    );
    let site = Site::pages(&[("/", &page)]);
    let mut client = Client::new();
    let mut look = |options| seen(&mut client, "stealthy_fetch", &site.url("/"), options);
    let (plain, hidden) = (look(json!({})), look(json!({"hide_canvas": true})));
    assert!(plain["url"] != hidden["url"] && plain["pixels"] != hidden["pixels"]);
    assert_eq!((&hidden["again"], &hidden["source"]), (&hidden["url"], &plain["source"]));
    assert_eq!(plain["webgl"], true);
    assert_eq!(look(json!({"allow_webgl": false}))["webgl"], false);
}

#[test]
fn webrtc_sends_no_udp_and_block_webrtc_stops_relays_too() {
    let (stun, turn) =
        (UdpSocket::bind("127.0.0.1:0").unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let page = reporting(&format!(
        "const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{}'}}, {{urls: 'turn:{}?transport=tcp', username: 'u', credential: 'p'}}]}});
         peer.createDataChannel('d'); await peer.setLocalDescription();
         await new Promise(done => setTimeout(done, 1500)); return peer instanceof RTCPeerConnection;",
        stun.local_addr().unwrap(),
        turn.local_addr().unwrap(),
    ));
    stun.set_nonblocking(true).and(turn.set_nonblocking(true)).unwrap();
    let site = Site::pages(&[("/", &page)]);
    let mut client = Client::new();
    assert_eq!(
        seen(&mut client, "stealthy_fetch", &site.url("/"), json!({"block_webrtc": true})),
        true
    );
    assert!(turn.accept().is_err());
    seen(&mut client, "stealthy_fetch", &site.url("/"), json!({}));
    assert!(turn.accept().is_ok());
    assert!(stun.recv(&mut [0; 100]).is_err());
}

/// The widget: a checkbox in a closed shadow root, which tells its parent of a real click.
const WIDGET: &str = "<body style=margin:0><div id=box></div><script>setTimeout(() => {
    const root = box.attachShadow({mode: 'closed'});
    root.innerHTML = '<label style=\"display:block;margin:20px 90px\"><input type=checkbox style=opacity:0> Verify you are human</label>';
    root.querySelector('input').onclick = event => event.isTrusted && parent.postMessage('token', '*');
}, 300)</script>";
/// Puts the widget in a cross-site frame inside a closed shadow root.
const MOUNT: &str = "<div id=mount style=margin:150px></div><script>mount.attachShadow({mode: 'closed'}).innerHTML =
    `<iframe width=300 height=65 src=http://localhost:${location.port}/cdn-cgi/challenge-platform/widget></iframe>`</script>";

/// A stand-in for Cloudflare, with a path for each kind of challenge.
fn challenger() -> Site {
    Site::new(|request| {
        let kind = &request.path[1..];
        let pass = format!("() => {{ document.cookie = 'clearance={kind}'; location.reload() }}");
        let wall = |rest: String| {
            let head = format!(
                "<title>Just a moment...</title><script>window._cf_chl_opt = {{cType: '{kind}'}}</script>"
            );
            Response::html(head + &rest).status(403).header("cf-mitigated", "challenge")
        };
        match kind {
            _ if request.header("cookie") == Some(&format!("clearance={kind}")) => Response::html("The real page"),
            "non-interactive" => wall(format!("<script>setTimeout({pass}, 500)</script>")),
            "managed" => wall(format!("{MOUNT}<script>onmessage = {pass}</script>")),
            "stubborn" => wall(MOUNT.into()),
            "embedded" => Response::html(format!(
                "<form class=cf-turnstile><input type=hidden name=cf-turnstile-response></form>{MOUNT}<script>
                 onmessage = event => {{ document.forms[0][0].value = event.data; document.body.append('The real page') }}</script>"
            )),
            "plain" => Response::html("The real page"),
            _ => Response::html(WIDGET),
        }
    })
}

#[test]
fn each_kind_of_challenge_is_solved_and_one_that_stays_is_reported() {
    let site = challenger();
    let mut client = Client::new();
    for kind in ["non-interactive", "managed", "embedded", "plain"] {
        let page = client.call(
            "stealthy_fetch",
            json!({"url": site.url(&format!("/{kind}")), "solve_cloudflare": true}),
        );
        assert_contains(content(&page), "The real page");
        assert_eq!((&page["status"], &page["blocked"]), (&json!(200), &json!(null)), "{page}");
    }
    for (kind, solve) in [("/managed", false), ("/stubborn", true)] {
        let page = client
            .call("stealthy_fetch", json!({"url": site.url(kind), "solve_cloudflare": solve}));
        assert_eq!(
            (&page["status"], &page["blocked"]["vendor"]),
            (&json!(403), &json!("Cloudflare")),
            "{page}"
        );
    }
}
