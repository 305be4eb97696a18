//! The Brave Search API.

use scrapehost_html::Html;
use scrapehost_sdk::http::{self, Response};
use scrapehost_sdk::{
    Error, ErrorKind, Found, Hit, Recency, Result, SearchProvider, Value, config,
    export_search_provider,
};
use serde::Deserialize;

#[derive(Deserialize)]
struct Options {
    recency: Option<Recency>,
}

#[derive(Deserialize)]
struct Reply {
    /// Absent when nothing was found.
    web: Option<Web>,
    /// Always present, which tells an empty answer from a reply of another kind.
    #[serde(rename = "query")]
    _query: serde::de::IgnoredAny,
}

#[derive(Deserialize)]
struct Web {
    results: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    url: String,
    title: String,
    description: Option<String>,
    page_age: Option<String>,
}

struct Brave;

impl SearchProvider for Brave {
    type Options = Options;

    fn search(query: &str, options: Options) -> Result<Found> {
        if query.chars().count() > 400 || query.split_whitespace().count() > 50 {
            return Err(Error::invalid_input(
                "Brave takes queries of up to 400 characters and 50 words",
            )
            .with_hint("shorten the query"));
        }
        let freshness = options.recency.map(|recency| match recency {
            Recency::Day => "pd",
            Recency::Week => "pw",
            Recency::Month => "pm",
            Recency::Year => "py",
        });
        let mut request = http::get(format!("{}/res/v1/web/search", config::require("url")?))
            .header("x-subscription-token", config::require("api_key")?)
            .header("accept", "application/json")
            .query("q", query)
            .query("count", 20);
        for (name, value) in [
            ("freshness", freshness.map(String::from)),
            ("country", config::get("country")),
            ("search_lang", config::get("language")),
        ] {
            if let Some(value) = value {
                request = request.query(name, value);
            }
        }
        let reply: Reply = accepted(request.send()?)?.json()?;
        let hits = reply.web.into_iter().flat_map(|web| web.results).map(|row| Hit {
            url: row.url,
            // Titles come as plain text, and descriptions as HTML.
            title: row.title,
            snippet: Html::parse(&row.description.unwrap_or_default()).body().text(),
            published_at: row.page_age,
        });
        Ok(hits.collect())
    }
}

/// Brave reports a bad key as 422, like any other bad parameter, so the code in the body decides.
fn accepted(reply: Response) -> Result<Response> {
    if reply.status < 400 {
        return reply.ok();
    }
    let error = &reply.json::<Value>().unwrap_or_default()["error"];
    match (error["code"].as_str(), error["detail"].as_str()) {
        (Some("SUBSCRIPTION_TOKEN_INVALID"), _) => {
            Err(Error::new(ErrorKind::Denied, "Brave rejected the API key")
                .with_hint("check api_key in [plugins.brave], or BRAVE_API_KEY"))
        }
        (_, Some(detail)) => reply.ok().map_err(|refusal| Error {
            message: format!("{}: {}", refusal.message, detail.trim_end_matches('.')),
            ..refusal
        }),
        _ => reply.ok(),
    }
}

export_search_provider!(Brave);
