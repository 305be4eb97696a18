//! Locating the element that shows a page's title. Bylines, dates and prices are near it.

use scrapehost_html::{Html, Node, Tag, View};

use crate::text::{normalize_words, take_prefix};

const MAX_CANDIDATES_PER_TAG: usize = 24;
const MAX_TITLE_BYTES: usize = 400;
const MAX_HEADING_NODES: usize = 100;
const MAX_SEARCHED_NODES: usize = 10_000;

/// Returns the visible heading that best matches one of the declared `titles`, or else the first
/// `<h1>` that is not the site's logo.
pub fn find_headline<'a>(html: &'a Html<'a>, view: &View<'a>, titles: &[&str]) -> Option<Node<'a>> {
    let list_headings = |tag: Tag| {
        html.body()
            .find_all(tag)
            .filter(|heading| view.shows(*heading) && heading.range().len() <= MAX_HEADING_NODES)
            .take(MAX_CANDIDATES_PER_TAG)
            .filter(|heading| !is_logo(*heading))
            .map(|heading| (heading, view.text(heading)))
            .filter(|(_, text)| !text.is_empty() && text.len() <= MAX_TITLE_BYTES)
    };
    let top_headings: Vec<_> = list_headings(Tag::H1).collect();
    let is_exact = |text: &str| titles.iter().any(|title| is_leading_part(text, title));
    if let [(heading, text)] = &top_headings[..]
        && is_exact(text)
    {
        return Some(*heading);
    }
    let normalized_titles: Vec<_> =
        titles.iter().map(|title| normalize_words(take_prefix(title, MAX_TITLE_BYTES))).collect();
    let best_match = top_headings
        .iter()
        .rev()
        .map(|(heading, text)| (*heading, count_shared_bytes(text, &normalized_titles)))
        .max_by_key(|(_, shared_bytes)| *shared_bytes)
        .filter(|(_, shared_bytes)| *shared_bytes > 0);
    // An `<h1>` that matches only a short part of the title is often the site's name.
    let min_bytes = best_match.map_or(0, |(_, shared_bytes)| shared_bytes * 2);
    let has_longer_title = titles.iter().any(|title| title.len() > min_bytes);
    let mut subheadings =
        [Tag::H2, Tag::H3].into_iter().filter(|_| has_longer_title).flat_map(list_headings);
    let subheading = subheadings.find(|(_, text)| {
        text.len() > min_bytes
            && titles.iter().any(|title| text.len() * 3 >= title.len() && title.contains(text))
    });
    subheading
        .map(|(heading, _)| heading)
        .or(best_match.map(|(heading, _)| heading))
        .or(top_headings.first().map(|(heading, _)| *heading))
        .or_else(|| find_title_text(html, view, titles))
}

/// Finds the title on a page that does not put it in a heading.
fn find_title_text<'a>(html: &'a Html<'a>, view: &View<'a>, titles: &[&str]) -> Option<Node<'a>> {
    let is_title = |node: &Node| {
        let text = node.as_text().unwrap_or_default().trim_ascii();
        (1..=MAX_TITLE_BYTES).contains(&text.len())
            && titles.iter().any(|title| text.len() * 2 >= title.len() && title.contains(text))
    };
    let is_navigation = |element: Node| {
        matches!(element.tag(), Tag::Nav | Tag::A) || element.attr_holds("class", &["crumb"])
    };
    view.nodes(html.body())
        .take(MAX_SEARCHED_NODES)
        .filter(is_title)
        .take(MAX_CANDIDATES_PER_TAG)
        .min_by_key(|node| node.ancestors().take(5).any(is_navigation))?
        .parent()
        .filter(|element| element.range().len() <= MAX_HEADING_NODES)
}

/// Whether `text` is `title`, or `title` without a suffix such as the site's name.
pub(crate) fn is_leading_part(text: &str, title: &str) -> bool {
    text.len() * 2 >= title.len() && title.starts_with(text)
}

/// Counts the bytes of the words of `text` that occur in one title, if they are most of `text`.
pub(crate) fn count_shared_bytes(text: &str, normalized_titles: &[String]) -> usize {
    let words = normalize_words(take_prefix(text, MAX_TITLE_BYTES));
    let count = |title: &String| -> usize {
        words.split(' ').filter(|word| title.contains(word)).map(|word| word.len() + 1).sum()
    };
    let shared_bytes = normalized_titles.iter().map(count).max().unwrap_or(0);
    if !words.is_empty() && shared_bytes * 2 > words.len() { shared_bytes } else { 0 }
}

/// Whether the heading links to a site's home page.
fn is_logo(heading: Node) -> bool {
    let link = heading.find(Tag::A).or(heading.parent().filter(|parent| parent.tag() == Tag::A));
    link.filter(|link| {
        link.attr("href").is_some_and(|href| !href.is_empty() && !href.starts_with('#'))
    })
    .and_then(|link| link.url("href"))
    .is_some_and(|url| !url.contains('?') && url.trim_end_matches('/').matches('/').count() <= 2)
}
