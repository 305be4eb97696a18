//! `browser_session`, `scrape_with_actions` and `host browser`.

mod aiming;
mod chains;
mod navigation;
mod snapshots;
mod widgets;

use serde_json::{Value, json};

use super::with;
use crate::support::{Client, Site, text_of};

/// An open `browser_session`.
struct Driver<'a> {
    client: &'a mut Client,
    id: Value,
}

impl<'a> Driver<'a> {
    fn open(client: &'a mut Client, url: &str) -> Self {
        Self::open_with(client, url, json!({}))
    }

    #[track_caller]
    fn open_with(client: &'a mut Client, url: &str, more: Value) -> Self {
        let mut opened =
            client.call("browser_session", with(json!({"operation": "open", "url": url}), more));
        Self { client, id: opened["sessionId"].take() }
    }

    /// A session on a page of its own, in which `log(...)` adds to what [`Self::log`] gives.
    fn on(client: &'a mut Client, html: &str) -> Self {
        let page = format!(
            "<!doctype html><title>Test</title><script>logged = []; log = it => void logged.push(it)</script><body>{html}"
        );
        Self::open(client, &Site::pages(&[("/", &page)]).url("/"))
    }

    fn arguments(&self, operation: &str, more: Value) -> Value {
        with(json!({"operation": operation, "session_id": self.id}), more)
    }

    /// An operation's result, from its text, which a reply with images has too.
    #[track_caller]
    fn call(&mut self, operation: &str, more: Value) -> Value {
        let result = self.client.result("browser_session", self.arguments(operation, more));
        assert_ne!(result["isError"], true, "{}", text_of(&result));
        serde_json::from_str(&text_of(&result)).unwrap()
    }

    #[track_caller]
    fn error(&mut self, operation: &str, more: Value) -> String {
        self.client.error("browser_session", self.arguments(operation, more))
    }

    #[track_caller]
    fn tree(&mut self, more: Value) -> String {
        self.call("snapshot", more)["snapshot"]["tree"].as_str().unwrap().into()
    }

    /// The ref on the first line of a new snapshot that holds `part`.
    #[track_caller]
    fn find(&mut self, part: &str) -> String {
        let tree = self.tree(json!({}));
        let line = tree.lines().find(|line| line.contains(part) && line.contains('@'));
        line.unwrap_or_else(|| panic!("no {part} in\n{tree}"))
            .split_whitespace()
            .next()
            .unwrap()
            .into()
    }

    /// Runs actions that must succeed.
    #[track_caller]
    fn act(&mut self, actions: Value) -> Value {
        let result = self.call("act", json!({ "actions": actions }));
        assert_eq!(result["success"], true, "{result}");
        result
    }

    /// The error of an action that must fail.
    #[track_caller]
    fn fails(&mut self, action: Value) -> String {
        let result = self.call("act", json!({"actions": [with(json!({"timeout": 1500}), action)]}));
        assert_eq!(result["success"], false, "{result}");
        result["actionResults"][0]["error"].as_str().unwrap().into()
    }

    #[track_caller]
    fn click(&mut self, target: &str) -> Value {
        self.act(json!([click(target)]))
    }

    #[track_caller]
    fn run(&mut self, script: &str) -> Value {
        self.act(json!([{"type": "executeJavaScript", "script": script}]))["actionResults"][0]["jsResult"].take()
    }

    /// What the page has logged since this was last asked.
    #[track_caller]
    fn log(&mut self) -> Value {
        self.run("return logged.splice(0)")
    }

    #[track_caller]
    fn read(&mut self) -> String {
        self.call("read", json!({}))["content"]["markdown"].as_str().unwrap().into()
    }
}

fn click(target: &str) -> Value {
    json!({"type": "click", "selector": target})
}

fn fill(target: &str, text: &str) -> Value {
    json!({"type": "type", "selector": target, "text": text})
}

fn refill(target: &str, text: &str) -> Value {
    json!({"type": "type", "selector": target, "text": text, "clear": true})
}
