//! Does what the last segment of its URL names, with the URLs and settings in its options.

use scrapehost_sdk::http::{self, Request, Response};
use scrapehost_sdk::{
    Answer, Error, Extraction, Result, SiteAdapter, Url, config, export_site_adapter, json, log,
};
use serde::Deserialize;

#[derive(Deserialize)]
struct Options {
    urls: Vec<String>,
    /// The header that carries the key.
    header: String,
    /// Settings to read.
    names: Vec<String>,
}

struct Courier;

impl SiteAdapter for Courier {
    type Options = Options;

    fn adapt(url: Url, Options { urls, header, names }: Options) -> Result<Answer> {
        let key = config::get("key").unwrap_or_default();
        let mut requests = urls.iter().map(|url| http::get(url).header(&header, &key));
        let lines: Vec<String> = match url.segments().last().map(String::as_str) {
            Some("send") => requests.map(Request::text).collect::<Result<_>>()?,
            Some("send-all") => http::send_all(requests)?.into_iter().map(describe).collect(),
            Some("document") => {
                return Ok(requests.next().expect("a URL is given").send()?.document.into());
            }
            Some("settings") => {
                names.iter().map(|name| format!("{name}={:?}", config::get(name))).collect()
            }
            Some("leak") => {
                let post = http::post(&urls[0]).query("k", &key).header(&header, &key);
                let posts = [post.clone().form(&[("k", &key)]), post.json_body(&json!({"k": key}))];
                let replies = http::send_all(posts)?;
                let seen = format!("{key} {replies:?}");
                log::warn(&seen);
                println!("{seen}");
                vec![seen]
            }
            Some("fail") => return Err(Error::unsupported("the courier is on strike")),
            _ => return Ok(Answer::NotMine),
        };
        Ok(Extraction::text(lines.join("\n")).into())
    }
}

fn describe(reply: Result<Response>) -> String {
    reply.and_then(|reply| Ok(reply.text()?.into())).unwrap_or_else(|error| error.message)
}

export_site_adapter!(Courier);
