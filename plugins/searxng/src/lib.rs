//! A SearXNG instance's JSON API.

use scrapehost_sdk::{
    Error, ErrorKind, Found, Hit, Result, SearchProvider, config, export_search_provider, http,
};
use serde::Deserialize;

#[derive(Deserialize)]
struct Options {
    /// SearXNG names the periods as the host does.
    recency: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    results: Vec<Row>,
    /// Each an engine's name and the reason.
    unresponsive_engines: Option<Vec<Vec<String>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
    published_date: Option<String>,
}

struct SearXng;

impl SearchProvider for SearXng {
    type Options = Options;

    fn search(query: &str, options: Options) -> Result<Found> {
        // People paste the address of a results page too.
        let typed = config::require("url")?;
        let instance = typed.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        let url = format!("{}/search", instance.trim_end_matches("/search"));
        let mut request = http::get(url).query("q", query).query("format", "json");
        for (name, value) in [
            ("time_range", options.recency),
            ("engines", config::get("engines")),
            ("language", config::get("language")),
        ] {
            if let Some(value) = value {
                request = request.query(name, value);
            }
        }
        let reply = request.send()?;
        if reply.status == 403 {
            return Err(Error::new(
                ErrorKind::Denied,
                "SearXNG refused to answer in JSON (HTTP 403)",
            )
            .with_hint("add `json` to search.formats in the instance's settings.yml"));
        }
        let Reply { results, unresponsive_engines } = reply.ok()?.json()?;
        let mut found: Found = results.into_iter().filter_map(hit).collect();

        let silent: Vec<_> = unresponsive_engines.iter().flatten().map(|e| e.join(": ")).collect();
        if !silent.is_empty() {
            let problem = format!("SearXNG's engines did not answer ({})", silent.join("; "));
            if found.hits.is_empty() {
                return Err(
                    Error::new(ErrorKind::Unavailable, problem).with_hint("try again later")
                );
            }
            found.warnings.push(format!("Some of {problem}."));
        }
        Ok(found)
    }
}

fn hit(row: Row) -> Option<Hit> {
    Some(Hit {
        url: row.url?,
        title: row.title.unwrap_or_default(),
        snippet: row.content.unwrap_or_default(),
        published_at: row.published_date,
    })
}

export_search_provider!(SearXng);
