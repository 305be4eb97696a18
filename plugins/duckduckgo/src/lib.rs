//! DuckDuckGo's results page for browsers without JavaScript.

use scrapehost_html::{Html, Node};
use scrapehost_sdk::{
    Error, ErrorKind, Found, Hit, Recency, Result, SearchProvider, Url, config,
    export_search_provider, http,
};
use serde::Deserialize;

const MAX_QUERY_CHARS: usize = 499;

#[derive(Deserialize)]
struct Options {
    recency: Option<Recency>,
}

struct DuckDuckGo;

impl SearchProvider for DuckDuckGo {
    type Options = Options;

    fn search(query: &str, options: Options) -> Result<Found> {
        let query = without_bangs(query);
        if query.chars().count() > MAX_QUERY_CHARS {
            let message = format!("DuckDuckGo takes queries of up to {MAX_QUERY_CHARS} characters");
            return Err(Error::invalid_input(message).with_hint("shorten the query"));
        }
        let period = match options.recency {
            None => "",
            Some(Recency::Day) => "d",
            Some(Recency::Week) => "w",
            Some(Recency::Month) => "m",
            Some(Recency::Year) => "y",
        };
        let url = format!("{}/html/", config::require("url")?.trim_end_matches("/html"));
        let form = [("q", &*query), ("b", ""), ("kl", &config::require("region")?), ("df", period)];
        let reply = http::post(&url).form(&form).header("referer", &url).like_browser().send()?;

        let html = Html::parse(reply.text()?);
        let is_challenge = !html.select("#challenge-form, .anomaly-modal__title")?.is_empty();
        if is_challenge || matches!(reply.status, 202 | 403) {
            return Err(blocked(format!("its bot check (HTTP {})", reply.status)));
        }
        let results = html.select(".web-result:not(.result--ad)")?;
        let found: Found = results.into_iter().filter_map(hit).collect();
        let says_none = !html.select(".no-results")?.is_empty();
        reply.ok()?;
        if found.hits.is_empty() && !says_none {
            return Err(blocked(
                "a page that neither has results nor says that there are none".into(),
            ));
        }
        Ok(found)
    }
}

fn blocked(with: String) -> Error {
    Error::new(ErrorKind::Blocked, format!("DuckDuckGo blocked the search with {with}"))
        .with_hint("wait a few minutes, or set up the brave or searxng provider")
}

/// A word such as `!important` would redirect to another site's search.
fn without_bangs(query: &str) -> String {
    let quoted = |word: &str| match word.len() > 1 && word.starts_with('!') {
        true => format!("'{word}'"),
        false => word.to_owned(),
    };
    query.split_whitespace().map(quoted).collect::<Vec<_>>().join(" ")
}

fn hit(result: Node) -> Option<Hit> {
    let first = |css| result.select(css).ok()?.into_iter().next();
    let link = first("a.result__a")?;
    let date = first(".result__extras__url > span:not([class])").map(Node::text);
    Some(Hit {
        url: target(link.attr("href")?.into())?,
        title: link.text(),
        snippet: first(".result__snippet").map(Node::text).unwrap_or_default(),
        published_at: date.and_then(|date| Some(date.trim().split_once('T')?.0.into())),
    })
}

/// The page behind DuckDuckGo's redirect. An advert has none.
fn target(link: Url) -> Option<String> {
    let is_own = |url: &Url| url.as_str().starts_with('/') || url.host() == "duckduckgo.com";
    let url = link.query("uddg").filter(|_| is_own(&link)).map_or(link, Url::from);
    let is_advert = is_own(&url) && url.segments() == ["y.js"];
    (!is_advert && url.as_str().starts_with("http")).then(|| url.to_string())
}

export_search_provider!(DuckDuckGo);
