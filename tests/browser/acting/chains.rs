//! Chains as a whole: their checking and order, plugins' steps, `scrape_with_actions` and the command.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{Driver, click, fill};
use crate::browser::{images, last_request, png_size, with};
use crate::support::{
    Client, Host, Response, Site, assert_contains, repository, text_of, wait_until, wasm,
};

#[test]
fn a_whole_chain_is_checked_before_its_first_step() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        "<button onclick='log(1)' style='width: 120px; height: 40px'>Go</button>",
    );
    let faults = [
        (json!({"type": "clik"}), "Did you mean `click`"),
        (json!({"type": "click"}), "`actions[1].selector` is required"),
        (click("a[["), "not a valid CSS"),
        (click("@x1"), "not a ref"),
        (json!({"type": "wait"}), "needs `duration`"),
        (json!({"type": "wait", "duration": 30_001}), "0 to 30000"),
        (json!({"type": "press", "key": "Entr"}), "not a key"),
        (json!({"type": "navigate", "url": "file:///etc/hostname"}), "only http"),
        (json!({"type": "executeJavaScript", "script": ";".repeat(10_001)}), "limit of 10000"),
    ];
    for (fault, cause) in faults {
        assert_contains(page.error("act", json!({"actions": [click("button"), fault]})), cause);
    }
    assert_contains(page.error("act", json!({"actions": vec![click("button"); 21]})), "at most 20");
    assert_eq!(page.log(), json!([]));

    let missing = with(click("#none"), json!({"timeout": 100}));
    let stopped = page.call("act", json!({"actions": [missing, click("button")]}));
    assert_eq!(
        stopped["stats"],
        json!({"totalActions": 2, "successfulActions": 0, "failedActions": 1})
    );
    let actions = json!([missing, {"type": "snapshot"}, with(click("@e1"), json!({"captureAfter": true})), {"type": "screenshot", "selector": "@e1"}]);
    let result = page.client.result(
        "browser_session",
        page.arguments("act", json!({"actions": actions.to_string(), "continue_on_error": true})),
    );
    let data: Value = serde_json::from_str(&text_of(&result)).unwrap();
    assert_eq!((&data["success"], page.log()), (&json!(true), json!([1])));
    assert_contains(&data["capturedStates"][0]["content"], "Go");
    assert_eq!(png_size(&images(&result)[0].1), (120, 40));
    let shot = page.client.result("browser_session", page.arguments("screenshot", json!({})));
    assert_eq!(png_size(&images(&shot)[0].1), (1280, 720));
}

#[test]
fn scripts_get_arguments_and_are_stopped_at_their_limit() {
    let mut client = Client::with_flags(&["--allow-private", "--js-timeout", "2"]);
    let mut page = Driver::on(&mut client, "");
    let script =
        |text: &str| json!({"type": "executeJavaScript", "script": text, "args": [{"n": 2}, "5"]});
    let result = page.act(json!([script("return [args[0].n, await arguments[1]]")]));
    assert_eq!(result["actionResults"][0]["jsResult"], json!([2, "5"]));
    assert_contains(page.fails(script("throw new Error('Mine')")), "Error: Mine");
    assert_contains(page.fails(script("for (;;);")), "--js-timeout");
    assert_contains(page.act(json!([script("return 'x'.repeat(1e6)")])), "was cut");
}

#[test]
fn calls_on_one_session_take_turns_and_sessions_expire() {
    let site = Site::pages(&[("/", "<input>")]);
    let mut client = Client::with_flags(&["--allow-private", "--max-sessions", "2"]);
    let open = |more| with(json!({"operation": "open", "url": site.url("/")}), more);
    let ids = [json!({"activity_ttl": 10}), json!({"ttl": 30})]
        .map(|more| client.call("browser_session", open(more))["sessionId"].take());
    assert_contains(client.error("browser_session", open(json!({}))), "SESSION_LIMIT");
    assert_eq!(client.call("list_sessions", json!({}))["result"].as_array().unwrap().len(), 2);

    let act = |id: &Value, actions: Value| json!({"operation": "act", "session_id": id, "actions": actions});
    let beacon = json!({"type": "executeJavaScript", "script": "fetch('/waiting')"});
    let slow = client.begin(
        "browser_session",
        act(&ids[0], json!([beacon, {"type": "wait", "duration": 1500}, fill("input", "a")])),
    );
    wait_until("the first call has begun", || crate::browser::was_requested(&site, "/waiting"));
    let queued = ["b", "c", "d", "e", "f"]
        .map(|text| client.begin("browser_session", act(&ids[0], json!([fill("input", text)]))));
    client.call("browser_session", act(&ids[1], json!([fill("input", "c")])));
    assert_contains(client.reply(queued[4]), r#""value":"abcdef""#);
    client.reply(slow);

    let mut listed =
        || client.call("browser_session", json!({"operation": "list"}))["sessions"].take();
    wait_until("the idle one expires", || {
        listed().as_array().unwrap().iter().all(|it| it["sessionId"] != ids[0])
    });
    let snapshot = json!({"operation": "snapshot", "session_id": ids[1]});
    wait_until("the busy one expires too", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        text_of(&client.result("browser_session", snapshot.clone())).contains("SESSION_NOT_FOUND")
    });
}

#[test]
fn a_plugins_steps_are_held_to_its_grants() {
    let other = Site::pages(&[]);
    let site = Site::pages(&[(
        "/",
        "<a>Link</a><input type=file><div onpointerdown='document.title = 1' onclick='document.title = 2' style='height: 600px'>Other</div>",
    )]);
    let host = Host::new();
    host.write("uploads/note.txt", "Private");
    let mut client =
        host.mcp(&["--allow-private", "--upload-dir", "uploads", "--plugin", &wasm("wanderer")]);
    let mut page = Driver::open(&mut client, &site.url("/"));
    assert_contains(page.fails(json!({"type": "peek"})), "evaluate_scripts");
    assert_contains(page.fails(json!({"type": "leak"})), "only files that the step names");
    assert_contains(page.act(json!([{"type": "stray"}])), "was under the pointer");
    assert_eq!(page.run("return document.title"), "");

    let follow = json!({"type": "follow"});
    page.run(&format!("document.querySelector('a').href = '{}'", other.url("/")));
    assert_contains(page.fails(follow.clone()), "`hosts`");
    assert!(other.requests().is_empty());
    for url in [site.url("/?own"), format!("http://localhost:{}/", site.port)] {
        page.run(&format!("document.querySelector('a').href = '{url}'"));
        assert_eq!(page.act(json!([follow]))["url"], url);
    }
}

#[test]
fn scrape_with_actions_fills_a_form_and_extracts() {
    let site = Site::new(|request| {
        match request.path.as_str() {
        "/sent" => Response::html(format!("<title>Sent</title><h1>{}</h1><li>One<li>Two<a href=/a>A</a><img src=/i>", request.query)),
        _ => Response::html("<form action=/sent><input name=q value=old><select name=s><option>x<option>y</select><input name=c type=checkbox>
            <input name=r type=radio value=1><input name=r type=radio value=2><button>Go</button></form>"),
    }
    });
    let fields = json!([
        {"selector": "[name=q]", "value": "tide"}, {"selector": "select", "value": "y", "type": "select"},
        {"selector": "[name=c]", "value": true, "type": "checkbox"}, {"selector": "[name=r]", "value": "2", "type": "radio", "waitAfter": 0},
    ]);
    let result = Client::new().call("scrape_with_actions", json!({
        "url": site.url("/"), "actions": [{"type": "wait", "selector": "form"}, {"type": "executeJavaScript", "script": "return innerWidth"}],
        "formAutoFill": {"fields": fields, "submitSelector": "button", "waitAfterSubmit": 0},
        "formats": ["markdown", "json"], "captureIntermediateStates": true,
        "browserOptions": {"userAgent": "Tester/1", "viewportWidth": 900},
        "extractionOptions": {"includeImages": false, "selectors": {"head": "h1", "items": "li", "none": "table"}},
    }));
    assert_eq!(
        (&result["success"], &result["actionsExecuted"]),
        (&json!(true), &json!(7)),
        "{result}"
    );
    let data = &result["content"]["json"];
    assert_eq!(
        data["extracted"],
        json!({"head": "q=tide&s=y&c=on&r=2", "items": ["One", "TwoA"], "none": null})
    );
    assert_eq!(
        (&data["links"], &data["images"], &data["metadata"]["title"]),
        (&json!([site.url("/a")]), &Value::Null, &json!("Sent"))
    );
    assert_contains(&result["metadata"]["finalUrl"], "/sent?q=tide");
    assert_eq!(result["actionResults"][6]["jsResult"], 900);
    assert_eq!(result["intermediateStates"].as_array().unwrap().len(), 2);
    assert_eq!(last_request(&site, "/sent").header("user-agent"), Some("Tester/1"));
}

#[test]
fn a_failed_scrape_returns_the_page_that_it_reached_and_can_be_retried() {
    let visits = AtomicUsize::new(0);
    let site = Site::new(move |request| match request.path.as_str() {
        "/" => Response::html("<a href=/second>On</a>"),
        "/second" if visits.fetch_add(1, SeqCst) < 2 => Response::html("Second page"),
        _ => Response::html("<button>Ready</button>"),
    });
    let call = json!({"url": site.url("/"), "formats": "text", "actions": [click("a"), with(click("button"), json!({"timeout": 1500}))]});
    let mut client = Client::new();
    let result = client.result("scrape_with_actions", call.clone());
    let data: Value = serde_json::from_str(&text_of(&result)).unwrap();
    assert_eq!((&data["success"], images(&result).len()), (&json!(false), 1));
    assert_contains(&data["content"]["text"], "Second page");
    assert_contains(
        &data["error"],
        "Action 2 (click) failed: timed out waiting for `button` to be clickable: no element matches",
    );
    let data = client.call("scrape_with_actions", with(call, json!({"maxRetries": 1})));
    assert_eq!((&data["success"], &data["attempt"]), (&json!(true), &json!(2)));
}

#[test]
fn the_command_logs_in_with_the_example_and_runs_plugins_steps() {
    let login = std::fs::read_to_string(repository("examples/login/index.html")).unwrap();
    let list = "<ul></ul><button onclick=\"document.querySelector('ul').innerHTML += '<li>Item'; if (++this.value > 1) this.remove()\">More</button>";
    let (site, host) = (Site::pages(&[("/", &login), ("/list", list)]), Host::new());
    let steps = repository("examples/login/steps.json");
    let printed =
        host.run(&["browser", &site.url("/"), "--steps", steps.to_str().unwrap(), "--read"]).ok();
    let steps = serde_json::from_str::<Value>(&printed).unwrap()["steps"].take();
    assert_contains(&steps[3]["snapshot"]["tree"], "Renew");
    assert_contains(&steps[4]["content"]["markdown"], "Pontoon C");
    assert!(!printed.contains("slack water"));

    host.write("more.json", "\u{feff}[{\"type\": \"loadMore\", \"button\": \"button\", \"items\": \"li\"},\r\n{\"operation\": \"screenshot\"}]");
    let arguments =
        ["browser", &site.url("/list"), "--steps", "more.json", "--plugin", &wasm("load-more")];
    assert_contains(host.run(&arguments).ok(), "\"items\": 2");
    assert!(host.home().join("screenshot-1.png").exists());
    let visits = site.requests().len();
    assert_contains(
        host.run(&arguments[..4]).fails(2),
        "`steps[0].actions[0].type` must be one of",
    );
    assert_eq!(site.requests().len(), visits);
    host.write("more.json", r#"[{"type": "click", "selector": "@e9"}]"#);
    assert_contains(host.run(&arguments[..4]).fails(1), "@e9 is unknown");
}

#[test]
fn a_form_field_that_could_not_be_filled_is_warned_of() {
    let site = Site::pages(&[("/", "<input id=name readonly>")]);
    let form = json!({"fields": [{"selector": "#name", "value": "Quay"}]});
    let call = json!({"url": site.url("/"), "actions": [{"type": "wait", "duration": 1}], "formAutoFill": form});
    assert_contains(&Client::new().call("scrape_with_actions", call)["warnings"], "is read-only");
}
