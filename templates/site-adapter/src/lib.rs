//! A site adapter: a URL in, content out.

use scrapehost_html::Html;
use scrapehost_sdk::{Answer, Extraction, Result, SiteAdapter, Url};
use scrapehost_sdk::{export_site_adapter, http, markdown};
use serde::Deserialize;

/// As declared in plugin.toml. The host checks them and fills in the defaults.
#[derive(Deserialize)]
struct Options {
    limit: usize,
}

struct Plugin;

impl SiteAdapter for Plugin {
    type Options = Options;

    fn adapt(url: Url, options: Options) -> Result<Answer> {
        let page = http::get(&url).text()?;
        let html = Html::parse(&page).with_url(url.as_str());
        let mut lines = Vec::new();
        for link in html.select("h2 a[href]")?.into_iter().take(options.limit) {
            let target = link.url("href").unwrap_or_default();
            lines.push(format!("- {}", markdown::link(&link.text(), &target)));
        }
        Ok(Extraction::markdown(lines.join("\n")).into())
    }
}

export_site_adapter!(Plugin);
