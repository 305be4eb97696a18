//! Wikipedia's own search, through MediaWiki's REST API.

use scrapehost_html::Html;
use scrapehost_sdk::{
    Found, Hit, NoOptions, Result, SearchProvider, Url, config, export_search_provider, http,
};
use serde::Deserialize;

#[derive(Deserialize)]
struct Reply {
    pages: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    key: String,
    title: String,
    /// HTML, with the matching words marked.
    excerpt: String,
}

struct Wikipedia;

impl SearchProvider for Wikipedia {
    type Options = NoOptions;

    fn search(query: &str, _: NoOptions) -> Result<Found> {
        let site = format!("https://{}.wikipedia.org", config::require("language")?);
        let request = http::get(format!("{site}/w/rest.php/v1/search/page"));
        let reply: Reply = request.query("q", query).query("limit", 10).json()?;
        let hits = reply.pages.into_iter().map(|page| Hit {
            url: format!("{site}/wiki/{}", Url::encode(&page.key)),
            title: page.title,
            snippet: Html::parse(&page.excerpt).body().text(),
            published_at: None,
        });
        Ok(hits.collect())
    }
}

export_search_provider!(Wikipedia);
