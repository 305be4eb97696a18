use super::*;
use crate::{find_headline, json_ld};

const URL: &str = "https://news.example/tides";
const EXPECTED: Option<&str> = Some("2024-03-09");

fn read_date(source: &str, url: &str) -> Option<PageDate> {
    let html = Html::parse(source).with_url(url);
    let view = View::visible(&html);
    let scripts = json_ld::parse_scripts(&html);
    find_page_date(
        &html,
        &view,
        &json_ld::list_entities(&scripts),
        find_headline(&html, &view, &[]),
    )
}

#[track_caller]
fn assert_date(source: &str, url: &str, expected: Option<&str>) {
    let published = match read_date(source, url) {
        Some(PageDate::Published(date)) => Some(date.to_string()),
        _ => None,
    };
    assert_eq!(published.as_deref(), expected, "{source} at {url}");
}

#[test]
fn a_modification_date_alone_is_reported_as_one() {
    let expected = build_date(2025, 1, 20).map(PageDate::Modified);
    assert_eq!(read_date("<h1>Tides</h1><p>Last updated: 20 January 2025</p>", URL), expected);
}

fn build_prose() -> String {
    format!("<p>{}</p>", "The tide rises twice a day. ".repeat(40))
}

#[test]
fn reads_each_source() {
    for source in [
        r#"<script type=application/ld+json>{"@graph":[{"@type":"NewsArticle","dateModified":"2025-01-01","datePublished":"2024-03-09T08:00"}]}</script>"#,
        "<meta property=article:modified_time content=2025-01-01><meta property=article:published_time content=2024-03-09>",
        "<meta name=DC.date.issued content=20240309>",
        "<h1>Tides</h1><meta itemprop=datePublished content=2024-03-09>",
        "<h1>Tides</h1><time datetime=2024-03-09>Saturday</time>",
        "<h1>Gezeiten</h1><p>Von Hafenamt | 9. März 2024</p>",
        "<p>2024年3月9日</p><h1>潮汐</h1>",
        "<h1>Tides</h1><div class=date><b>9</b><b>Mar</b><b>2024</b></div>",
        &format!("<h1>Tides</h1>{}<p>Posted on March 9, 2024</p>", build_prose()),
    ] {
        assert_date(source, URL, EXPECTED);
    }
}

#[test]
fn reads_the_url() {
    for path in ["2024/03/09/tides", "2024/mar/09/tides", "blog/2024-03-09-tides", "20240309/tides"]
    {
        assert_date("<h1>Tides</h1>", &format!("https://news.example/{path}"), EXPECTED);
    }
    for path in ["2024/03/10-tips", "regatta-2024-03-09", "item/12345678"] {
        assert_date("<h1>Tides</h1>", &format!("https://news.example/{path}"), None);
    }
}

#[test]
fn other_dates_are_never_the_publication_date() {
    for markup in [
        "<p>Updated: <time datetime=2025-01-20>20 January 2025</time></p>",
        "<p>Aktualisiert am 20.01.2025</p>",
        "<time class=updated datetime=2025-01-20></time>",
        "<div class=comments><time datetime=2025-01-20></time></div>",
        "<div><h3><a href=/next>The harbour wall is to be raised</a></h3><p class=date>20 January 2025</p></div>",
        "<p>The regatta will be held on 20 January 2025 in the bay.</p>",
    ] {
        assert_date(&format!("<h1>Tides</h1>{markup}<p>9 March 2024</p>"), URL, EXPECTED);
        assert_date(&format!("<h1>Tides</h1>{markup}"), URL, None);
    }
    assert_date(
        "<header><nav></nav><p class=date>20 January 2025</p></header><h1>Tides</h1>",
        URL,
        None,
    );
}

#[test]
fn the_dates_of_a_list_are_not_the_date_of_the_page() {
    let source = format!(
        "<h1>News</h1>{}<p class=date>9 March 2024<p class=date>8 March 2024",
        build_prose()
    );
    assert_date(&source, URL, None);
}

#[test]
fn the_displayed_day_corrects_a_timestamp_in_utc() {
    let meta = "<meta property=article:published_time content=2024-03-10T02:00:00Z>";
    assert_date(&format!("{meta}<h1>Tides</h1><p>March 9, 2024</p>"), URL, EXPECTED);
    assert_date(&format!("{meta}<h1>Tides</h1><p>May 9, 2024</p>"), URL, Some("2024-03-10"));
}

#[test]
fn an_earlier_byline_corrects_a_deployment_time() {
    let meta = "<meta property=article:published_time content=2025-01-20T10:00:00Z>";
    assert_date(
        &format!("{meta}<h1>Tides</h1><p class=post-date>March 9, 2024</p>"),
        URL,
        EXPECTED,
    );
}
