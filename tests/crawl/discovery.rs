//! Which pages a crawl finds: links, scope, redirects, duplicates, sitemaps and limits.

use std::io::Read;

use async_compression::tokio::bufread::GzipEncoder;
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::{crawl, hits, html, linked, page, paths, with_url};
use crate::support::{Client, Request, Response, Site, assert_contains, assert_not_contains};

const DOCS: &[(&str, &[&str])] = &[
    ("/", &["/docs/", "/blog"]),
    ("/blog", &[]),
    ("/docs-old", &[]),
    (
        "/docs/",
        &["a", "a#part", "a?utm_source=x", "api/", "/blog", "/docs-old", "logo.PNG", "gone"],
    ),
    ("/docs/a", &["/docs/", "api/deep"]),
    ("/docs/api/", &["deep"]),
    ("/docs/api/deep", &["deeper"]),
    ("/docs/api/deeper", &[]),
];
const ALL_DOCS: [&str; 5] =
    ["/docs/", "/docs/a", "/docs/api/", "/docs/api/deep", "/docs/api/deeper"];

fn own_url(request: &Request, path: &str) -> String {
    format!("http://{}{path}", request.header("host").unwrap())
}

fn gzip(text: impl Read) -> Vec<u8> {
    let (text, mut packed) = (std::io::read_to_string(text).unwrap(), Vec::new());
    let mut encoder = GzipEncoder::new(text.as_bytes());
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(encoder.read_to_end(&mut packed)).unwrap();
    packed
}

#[test]
fn it_reads_each_page_below_the_start_once() {
    let site = linked(DOCS);
    let result = crawl(&site, "/docs/", json!({}));
    assert_eq!(paths(&result), ALL_DOCS);
    assert_eq!(result["complete"], true);
    assert_eq!(result["skipped"], json!({"out_of_scope": 2, "not_page": 1}));
    assert_eq!(result["failed"][0]["url"], site.url("/docs/gone"));
    assert_contains(&result["failed"][0]["error"], "404");
    assert!(ALL_DOCS.iter().all(|path| hits(&site, path) == 1));
    assert!(["/blog", "/docs-old", "/docs/logo.PNG"].iter().all(|path| hits(&site, path) == 0));
}

#[test]
fn the_scope_follows_the_start_url_unless_widened() {
    let site = linked(DOCS);
    // Nothing lies below this page, so it is one of its folder's.
    assert_eq!(paths(&crawl(&site, "/docs/a", json!({}))), ALL_DOCS);
    assert_eq!(paths(&crawl(&site, "/docs/api/", json!({}))), ALL_DOCS[2..]);
    assert_eq!(paths(&crawl(&site, "/blog", json!({}))), ["/blog"]);
    assert!(paths(&crawl(&site, "/docs/", json!({"scope": "site"}))).contains(&"/blog"));
}

#[test]
fn patterns_and_depth_narrow_it() {
    let site = linked(DOCS);
    let result = crawl(&site, "/docs/", json!({"include": "/docs/api/", "exclude": ["*er$"]}));
    assert_eq!(paths(&result), ["/docs/api/", "/docs/api/deep"]);
    assert_eq!(hits(&site, "/docs/a") + hits(&site, "/docs/api/deeper"), 0);
    assert_contains(&crawl(&site, "/docs/", json!({"include": "/api/"}))["note"], "No URL passed");
    let regex = with_url(&site, "/docs/", json!({"include": "^/docs/.*"}));
    assert_contains(Client::new().error("crawl", regex), "is not a URL pattern");

    let result = crawl(&site, "/docs/", json!({"max_depth": 1}));
    assert_eq!(paths(&result), ALL_DOCS[..3]);
    assert_eq!((&result["stopped"], &result["unvisited"]), (&json!("depth_limit"), &json!(1)));
}

#[test]
fn redirects_stay_in_scope_and_end() {
    let other = linked(&[("/docs/x", &[])]);
    let elsewhere = other.url("/docs/x");
    let site = Site::new(move |request| match request.path.as_str() {
        "/docs" => Response::redirect("/docs/"),
        "/docs/" => {
            page(request, &["old", "new", "away", "up", "loop", "chain/0", "door", &elsewhere])
        }
        "/docs/old" => Response::redirect("/docs/new"),
        "/docs/away" => Response::redirect(&elsewhere),
        "/docs/up" | "/moved/" => Response::redirect("/blog"),
        "/docs/loop" => Response::redirect("/docs/pool"),
        "/docs/pool" => Response::redirect("/docs/loop"),
        "/docs/door" if request.header("cookie").is_none() => Response::redirect("/docs/key"),
        "/docs/key" => Response::redirect("/docs/door").header("Set-Cookie", "key=1"),
        path if path.starts_with("/docs/chain/") => Response::redirect(&format!("{path}0")),
        _ => page(request, &[]),
    });
    let result = crawl(&site, "/docs", json!({}));
    assert_eq!(paths(&result), ["/docs/", "/docs/door", "/docs/new"]);
    assert_eq!(hits(&site, "/docs/new"), 1);
    assert_eq!(result["total_failed"], 2);
    assert_contains(&result["failed"], "redirect loop");
    assert_contains(&result["failed"], "more than 20 redirects");

    let error = Client::new().error("crawl", with_url(&site, "/moved/", json!({})));
    assert_contains(error, &format!("redirects to {}", site.url("/blog")));
    assert_eq!(hits(&site, "/blog") + other.requests().len(), 0);
}

#[test]
fn a_page_comes_once_and_a_wrong_canonical_url_loses_none() {
    let site = Site::new(|request| {
        let naming = |canonical: &str| {
            let page = html(&format!("{}{}", request.path, request.query), &["/"]);
            Response::html(format!("<link rel=canonical href={canonical}>{page}"))
        };
        let links = [
            "index.html",
            "copy",
            "print",
            "orphan",
            "slip",
            "ping",
            "pong",
            "slash/",
            "real?v=2",
            "real?page=2",
        ];
        match request.path.as_str() {
            "/" | "/index.html" => Response::html(html("home", &links)),
            "/copy" | "/print" | "/real" => naming("/real"),
            "/orphan" => naming("/missing"),
            "/slip" => naming("/"),
            "/ping" => naming("/pong"),
            "/pong" => naming("/ping"),
            "/slash/" => naming("/slash"),
            "/slash" => Response::redirect("/slash/"),
            _ => Response::not_found(),
        }
    });
    let result = crawl(&site, "/", json!({"concurrency": 1}));
    assert_eq!(
        paths(&result),
        ["/", "/orphan", "/pong", "/real", "/real?page=2", "/slash/", "/slip"]
    );
    assert_eq!(result["skipped"]["duplicate"], 5);
    assert_contains(&result["warnings"], "name another as canonical");
}

#[test]
fn sitemaps_add_the_pages_that_no_link_leads_to() {
    let other = linked(&[]);
    let foreign = other.url("/sitemap.xml");
    let site = Site::new(move |request| {
        let url = |path| own_url(request, path);
        let xml = |text: String| Response::new("application/xml", text);
        match request.path.as_str() {
            "/robots.txt" => {
                let maps = [url("/index.xml"), url("/lost.xml"), foreign.clone()];
                Response::new("text/plain", maps.map(|map| format!("Sitemap: {map}\n")).concat())
            }
            "/index.xml" => {
                let maps = ["/a.xml.gz", "/b.txt", "/index.xml"];
                let maps = maps.map(|map| format!("<sitemap><loc>{}</loc></sitemap>", url(map)));
                xml(format!(
                    "\u{feff}\n<?xml version='1.0'?><sitemapindex>{}</sitemapindex>",
                    maps.concat()
                ))
            }
            "/a.xml.gz" => {
                let text = format!(
                    "<s:urlset xmlns:s='x'><s:url><s:loc>\n {}?a=1&amp;b=2&c=3\n</s:loc>\
                     <i:image><i:loc>{}</i:loc></i:image></s:url>\
                     <s:url><s:loc><![CDATA[{}]]></s:loc></s:url><s:url><s:loc>{}</s:loc></s:url></s:urlset>",
                    url("/docs/query"),
                    url("/docs/image"),
                    url("/docs/cdata"),
                    url("/blog"),
                );
                Response::new("application/gzip", gzip(text.as_bytes()))
            }
            "/b.txt" => Response::new("text/plain", url("/docs/text") + "\r\n"),
            "/docs/sitemap.xml" => {
                xml(format!("<urlset><url><loc>{}</loc></url></urlset>", url("/docs/own")))
            }
            "/docs/" | "/lost.xml" => Response::not_found(),
            _ => page(request, &[]),
        }
    });
    let result = crawl(&site, "/docs/", json!({}));
    let found = ["/docs/cdata", "/docs/own", "/docs/query?a=1&b=2&c=3", "/docs/text"];
    assert_eq!(paths(&result), found);
    assert_contains(&result["warnings"], "lost.xml");
    assert_contains(&result["warnings"], "another site");
    assert_not_contains(&result["warnings"], "/sitemap.xml");
    assert_eq!((hits(&site, "/index.xml"), other.requests().len()), (1, 0));

    assert_eq!(paths(&crawl(&site, "/docs/sitemap.xml", json!({}))), ["/docs/own"]);
    let without = with_url(&site, "/docs/", json!({"sitemaps": false}));
    assert_contains(Client::new().error("crawl", without), "404");
}

#[test]
fn sitemaps_are_bounded_in_size_and_number() {
    let bomb = gzip(std::io::repeat(b' ').take(2 << 20));
    let site = Site::new(move |request| match request.path.as_str() {
        "/bomb.xml.gz" => Response::new("application/gzip", bomb.clone()),
        "/many.xml" => {
            let map = |n| format!("<sitemap><loc>{}{n}</loc></sitemap>", own_url(request, "/map?"));
            let maps: String = (0..1100).map(map).collect();
            Response::new("text/xml", format!("<sitemapindex>{maps}</sitemapindex>"))
        }
        _ => Response::new("text/xml", "<urlset/>"),
    });
    let mut client = Client::with_flags(&["--allow-private", "--max-body-mb", "1"]);
    let result = client.call("crawl", with_url(&site, "/bomb.xml.gz", json!({})));
    assert_contains(&result["warnings"], "--max-body-mb");
    let result = client.call("crawl", with_url(&site, "/many.xml", json!({})));
    assert_contains(&result["warnings"], "first 1000 sitemaps");
    assert_eq!(hits(&site, "/map"), 999);
}

/// Each month links to the next.
fn calendar(head: &'static str) -> Site {
    Site::new(move |request| {
        let month: usize = request.query.trim_start_matches("month=").parse().unwrap_or(0);
        let next = format!("/calendar?month={}", month + 1);
        Response::html(format!("{head}{}", html("calendar", &[next])))
    })
}

#[test]
fn an_endless_calendar_stops_at_a_limit_and_says_so() {
    let site = calendar("");
    let result = crawl(&site, "/", json!({"max_pages": 12}));
    assert_eq!((paths(&result).len(), hits(&site, "/calendar")), (12, 11));
    assert_eq!((&result["complete"], &result["stopped"]), (&json!(false), &json!("page_limit")));
    assert_contains(&result["note"], "match /calendar?:");
    assert_eq!(crawl(&site, "/", json!({"exclude": "/calendar?"}))["complete"], true);
    assert_eq!(crawl(&site, "/", json!({"max_pages": 500}))["stopped"], "depth_limit");

    let duplicates = calendar("<link rel=canonical href=/calendar>");
    let result = crawl(&duplicates, "/", json!({"max_pages": 3, "max_depth": 1000}));
    assert_eq!(result["stopped"], "request_limit");
}

#[test]
fn urls_past_the_number_that_it_remembers_are_dropped() {
    let site = Site::new(|request| {
        if request.path != "/sitemap.txt" {
            return page(request, &[]);
        }
        let lines = (0..100_010).map(|number| format!("{}{number}\n", own_url(request, "/")));
        Response::new("text/plain", lines.collect::<String>())
    });
    let result = crawl(&site, "/sitemap.txt", json!({"max_pages": 1}));
    assert_eq!((&result["stopped"], &result["unvisited"]), (&json!("page_limit"), &json!(99_999)));
}

#[test]
fn a_list_has_no_content_and_fetches_no_more_than_it_needs() {
    let site = linked(DOCS);
    let result = crawl(&site, "/docs/", json!({"list_only": true}));
    assert_eq!(paths(&result), ALL_DOCS);
    assert_eq!(result["pages"][0], json!({"url": site.url("/docs/"), "title": "/docs/"}));

    let wide = super::hub(50, |request| page(request, &[]));
    let result = crawl(&wide, "/", json!({"list_only": true, "max_pages": 20}));
    assert_eq!((paths(&result).len(), &result["stopped"]), (20, &json!("page_limit")));
    assert!(wide.requests().iter().all(|request| !request.path.starts_with("/p/")));
}
