//! `crawl` and `host crawl`.

mod discovery;
mod engines;
mod folder;
mod politeness;
mod tool;

use serde_json::{Value, json};

use crate::support::{Client, Request, Response, Site};

/// A page whose title and heading are `name`, with these links.
fn html(name: &str, links: &[impl AsRef<str>]) -> String {
    let links = links.iter().map(|link| format!("<li><a href=\"{}\">link</a>", link.as_ref()));
    let links: String = links.collect();
    format!(
        "<title>{name}</title><main><h1>{name}</h1><p>All about {name}.</p><ul>{links}</ul></main>"
    )
}

/// The page that `request` asks for, named by its path.
fn page(request: &Request, links: &[&str]) -> Response {
    Response::html(html(&request.path, links))
}

/// Pages by path, each with its links, and 404 elsewhere.
fn linked(pages: &'static [(&str, &[&str])]) -> Site {
    Site::new(|request| match pages.iter().find(|(path, _)| *path == request.path) {
        Some((_, links)) => page(request, links),
        None => Response::not_found(),
    })
}

/// A front page that links to `/p/0` and so on, each of which `answer` serves.
fn hub(count: usize, answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Site {
    let links: Vec<_> = (0..count).map(|number| format!("/p/{number}")).collect();
    Site::new(move |request| match request.path.as_str() {
        "/" => Response::html(html("hub", &links)),
        path if path.starts_with("/p/") => answer(request),
        _ => Response::not_found(),
    })
}

fn with_url(site: &Site, path: &str, mut arguments: Value) -> Value {
    arguments["url"] = json!(site.url(path));
    arguments
}

#[track_caller]
fn crawl(site: &Site, path: &str, arguments: Value) -> Value {
    Client::new().call("crawl", with_url(site, path, arguments))
}

/// The paths and queries of a result's pages, sorted.
fn paths(result: &Value) -> Vec<&str> {
    let urls = result["pages"].as_array().unwrap().iter().map(|row| row["url"].as_str().unwrap());
    let mut paths: Vec<_> =
        urls.map(|url| &url[url.match_indices('/').nth(2).unwrap().0..]).collect();
    paths.sort_unstable();
    paths
}

/// How often the site was asked for `path`.
fn hits(site: &Site, path: &str) -> usize {
    site.requests().iter().filter(|request| request.path == path).count()
}
