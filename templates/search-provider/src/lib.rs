//! A search provider: a query in, hits out.

use scrapehost_sdk::{Found, Hit, NoOptions, Result, SearchProvider};
use scrapehost_sdk::{config, export_search_provider, http};
use serde::Deserialize;

/// One result, as the endpoint gives it.
#[derive(Deserialize)]
struct Row {
    url: String,
    title: String,
    summary: String,
}

struct Plugin;

impl SearchProvider for Plugin {
    type Options = NoOptions;

    fn search(query: &str, _: NoOptions) -> Result<Found> {
        let rows: Vec<Row> = http::get(config::require("url")?).query("q", query).json()?;
        let hit =
            |Row { url, title, summary }| Hit { url, title, snippet: summary, published_at: None };
        Ok(rows.into_iter().map(hit).collect())
    }
}

export_search_provider!(Plugin);
