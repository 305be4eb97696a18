//! `web_search` and `host search`. Every provider is a loopback site or a replayed recording.

mod cli;
mod merging;
mod providers;
mod versions;

use serde_json::{Value, json};

use crate::support::{Client, Host, Request, Response, Site};

fn parameter(request: &Request, name: &str) -> String {
    let sent = [request.query.as_bytes(), b"&", &request.body].concat();
    let found = url::form_urlencoded::parse(&sent).find(|(key, _)| key == name);
    found.map(|(_, value)| value.into()).unwrap_or_default()
}

fn json_reply(value: Value) -> Response {
    Response::new("application/json", value.to_string())
}

/// SearXNG's reply, with a result for each URL.
fn results<T: AsRef<str>>(urls: &[T]) -> Response {
    let row = |url: &T| json!({"url": url.as_ref(), "title": "Title", "content": "Snippet"});
    json_reply(json!({"results": urls.iter().map(row).collect::<Vec<_>>()}))
}

/// A home in which `site` stands in for every service, and only `providers` are tried, unpaced.
fn home(site: &Site, providers: &str) -> Host {
    let (host, url) = (Host::new().env("GITHUB_TOKEN", "").env("BRAVE_API_KEY", ""), site.url(""));
    let config = format!(
        "search_providers = '{providers}'\nsearch_interval = 0\n\
         [plugins]\nsearxng.url = '{url}'\nduckduckgo.url = '{url}'\nbrave.url = '{url}'\n\
         versions = {{ deps_dev_url = '{url}', github_url = '{url}' }}\n"
    );
    host.write("config.toml", config);
    host
}

/// A server whose only provider is a SearXNG that answers with `handler`.
struct Searching {
    client: Client,
    site: Site,
    _host: Host,
}

impl Searching {
    fn new(flags: &[&str], handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let site = Site::new(handler);
        let host = home(&site, "searxng");
        Self { client: host.mcp(flags), site, _host: host }
    }

    #[track_caller]
    fn search(&mut self, arguments: Value) -> Value {
        self.client.call("web_search", arguments)
    }
}

fn urls(reply: &Value) -> Vec<&str> {
    reply["results"].as_array().unwrap().iter().map(|hit| hit["url"].as_str().unwrap()).collect()
}
