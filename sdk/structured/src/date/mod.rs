//! The day on which a page's content was published.

mod displayed;
mod months;
mod parse;

use scrapehost_html::{Html, Node, Tag, View};
use serde_json::Value;
pub use time::Date;

use self::displayed::{DateSearch, DisplayedDates};
use self::parse::{build_date, find_dates, parse_compact_date, parse_declared_date};
use crate::json_ld::{as_slice, has_type};
use crate::locale::Locale;

/// The schema.org types that describe a page's main content.
pub const WORK_TYPES: &[&str] =
    &["Article", "Posting", "Recipe", "Report", "Question", "Review", "Book", "HowTo", "Episode"];
/// `<meta>` names that state the publication date, in lowercase and without punctuation.
const PUBLICATION_META_NAMES: &[&str] = &[
    "articlepublishedtime",
    "ogarticlepublishedtime",
    "ogpublishedtime",
    "articlepublished",
    "publishedtime",
    "published",
    "datepublished",
    "citationpublicationdate",
    "citationdate",
    "citationonlinedate",
    "prismpublicationdate",
    "dcdateissued",
    "dctermsissued",
    "pubdate",
    "ogpubdate",
    "publishdate",
    "publisheddate",
    "publishedat",
    "publicationdate",
    "articlepublisheddate",
    "originalpublicationdate",
    "parselypubdate",
    "sailthrudate",
    "cxenseparserecspublishtime",
    "publishtime",
];
/// `<meta>` names that some systems fill with the time of the last change, or of the request.
const GENERIC_META_NAMES: &[&str] =
    &["dctermscreated", "dcdatecreated", "datecreated", "created", "date", "dcdate", "dctermsdate"];
const MAX_META_NAME_BYTES: usize = 40;

/// The date of a page's content.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PageDate {
    /// The day of publication.
    Published(Date),
    /// The day of the last change, on a page that displays it and states no day of publication.
    Modified(Date),
}

/// Returns the page's date, or `None` if it states none or an ambiguous one.
///
/// `entities` are the page's JSON-LD entities, and `headline` is the element that shows its title.
pub fn find_page_date<'a>(
    html: &'a Html<'a>,
    view: &View<'a>,
    entities: &[&Value],
    headline: Option<Node<'a>>,
) -> Option<PageDate> {
    let locale = Locale::read(html);
    let search = DateSearch { html, view, headline, locale: &locale };
    let parse = |value: &str| parse_declared_date(value, &locale);
    let is_valid = |value: &&str| parse(value).is_some();
    let find_in_entities = |types: &[&str], key: &str| {
        let typed = entities.iter().filter(|entity| has_type(entity, types));
        typed.filter_map(|entity| as_slice(&entity[key]).first()?.as_str()).find(is_valid)
    };
    let metas = std::cell::LazyCell::new(|| list_date_metas(&search));
    let find_in_metas = |names: &[&str]| {
        names.iter().find_map(|name| {
            metas.iter().filter(|(own, _)| own == name).map(|(_, value)| *value).find(is_valid)
        })
    };

    let declared = find_in_entities(WORK_TYPES, "datePublished")
        .or_else(|| find_in_metas(PUBLICATION_META_NAMES))
        .or_else(|| find_in_entities(WORK_TYPES, "dateCreated"))
        .or_else(|| find_in_entities(&["Page"], "datePublished"));
    if let Some(timestamp) = declared {
        let date = parse(timestamp)?;
        let displayed = search.find_displayed_dates(Some(date));
        return Some(PageDate::Published(reconcile_dates(timestamp, date, &displayed)));
    }
    let displayed = search.find_displayed_dates(None);
    let url = html.canonical().unwrap_or_else(|| html.resolve(""));
    let url_date = parse_url_date(&url, &locale);
    // An address such as `/2024/03/title` rules out the dates of other months.
    let url_month = find_url_month(&url);
    let is_consistent = |date: &Date| {
        url_month.is_none_or(|month| (-1..=31).contains(&(*date - month).whole_days()))
    };
    [
        displayed.byline,
        url_date,
        find_in_metas(GENERIC_META_NAMES).and_then(parse),
        displayed.footer,
        find_in_entities(&["VideoObject"], "uploadDate")
            .and_then(parse)
            .filter(|_| html.meta("og:type").is_some_and(|kind| kind.starts_with("video"))),
    ]
    .into_iter()
    .flatten()
    .find(is_consistent)
    .map(PageDate::Published)
    .or(displayed.modification.filter(is_consistent).map(PageDate::Modified))
}

/// Chooses between a declared timestamp, whose day is `declared`, and the displayed byline.
fn reconcile_dates(timestamp: &str, declared: Date, displayed: &DisplayedDates) -> Date {
    let Some(byline) = displayed.byline else { return declared };
    // A timestamp in UTC may fall on another day than the publisher's own.
    let is_utc = ["Z", "+00:00", "+0000"].iter().any(|zone| timestamp.ends_with(zone));
    let is_late_in_day = timestamp.get(11..13).is_some_and(|hour| hour >= "12");
    let is_byline_preferred = match (byline - declared).whole_days() {
        1 => is_utc && is_late_in_day,
        -1 if is_utc => true,
        // Some systems declare the time of the last deployment, or of the request.
        difference => difference < 0 && displayed.is_byline_marked,
    };
    if is_byline_preferred { byline } else { declared }
}

/// Lists the `<meta>` elements that may state a date, with normalized names.
fn list_date_metas<'a>(search: &DateSearch<'_, 'a>) -> Vec<(String, &'a str)> {
    const MAX_META_COUNT: usize = 500;
    let read_meta = |meta: Node<'a>| {
        let content = meta.attr("content").filter(|content| {
            (6..=60).contains(&content.len()) && content.contains(|c: char| c.is_ascii_digit())
        })?;
        let name =
            ["property", "name", "itemprop"].iter().find_map(|attribute| meta.attr(attribute))?;
        let letters = name.chars().take(MAX_META_NAME_BYTES).filter(char::is_ascii_alphabetic);
        let name: String = letters.map(|c| c.to_ascii_lowercase()).collect();
        let is_date =
            PUBLICATION_META_NAMES.iter().chain(GENERIC_META_NAMES).any(|known| *known == name);
        // Microdata in the body also dates reviews, comments and embedded media.
        let scope_type =
            || meta.ancestors().find_map(|ancestor| ancestor.attr("itemtype")).unwrap_or_default();
        let is_other_item = || {
            meta.attr("itemprop").is_some()
                && (["Review", "Comment", "Object", "Answer"]
                    .iter()
                    .any(|suffix| scope_type().ends_with(suffix))
                    || search.is_in_other_content(meta))
        };
        (is_date && !is_other_item()).then_some((name, content))
    };
    search.html.root().find_all(Tag::Meta).take(MAX_META_COUNT).filter_map(read_meta).collect()
}

fn get_path(url: &str) -> &str {
    let path =
        url.split(['?', '#']).next().unwrap_or(url).splitn(4, '/').nth(3).unwrap_or_default();
    crate::text::take_prefix(path, 400)
}

/// Reads `/2024/03/09/`, `/2024/mar/09/`, `/2024-03-09-title` and `/20240309/`. A date inside a
/// title is often that of an event, and is not read.
fn parse_url_date(url: &str, locale: &Locale) -> Option<Date> {
    let path = get_path(url);
    let starts_segment = |offset: usize| offset == 0 || path[..offset].ends_with('/');
    let separated = find_dates(path, locale).find(|found| {
        let text = &path[found.range.clone()];
        // In `/2024/03/10-tips` the last number starts the title.
        let is_complete = !text.contains('/')
            || (text.matches('/').count() == 2 && !path[found.range.end..].starts_with(['-', '_']));
        starts_segment(found.range.start)
            && text.bytes().take_while(u8::is_ascii_digit).count() == 4
            && is_complete
    });
    separated.map(|found| found.date).or_else(|| {
        path.split('/')
            .filter_map(|segment| parse_compact_date(segment.split(['-', '_']).next()?))
            .find(|date| date.year() >= 1995)
    })
}

/// Returns the first day of the month in a path that contains `/2024/03/`.
fn find_url_month(url: &str) -> Option<Date> {
    let segments: Vec<&str> = get_path(url).split('/').collect();
    segments.array_windows().find_map(|[year, month]| {
        build_date(year.parse().ok()?, month.parse().ok().filter(|_| month.len() == 2)?, 1)
    })
}

#[cfg(test)]
mod tests;
