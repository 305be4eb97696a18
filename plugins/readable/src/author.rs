//! A page's author, from JSON-LD, `<meta>` or the byline.

use scrapehost_html::{Html, Node, Tag, View};
use scrapehost_structured::json_ld::{as_slice, get_property};
use serde_json::Value;

const META_NAMES: &[&str] = &[
    "author",
    "article:author",
    "citation_author",
    "dc.creator",
    "parsely-author",
    "sailthru.author",
];
/// Words before a name. They identify a byline without any markup.
const BYLINE_PREFIXES: &[&str] = &[
    "By ",
    "By: ",
    "Written by ",
    "Written By ",
    "Posted by ",
    "Author: ",
    "Autor: ",
    "Autorin: ",
    "Auteur : ",
    "Geschrieben von ",
    "Автор: ",
    "作者：",
];
/// Words before a name that also start ordinary sentences.
const AMBIGUOUS_PREFIXES: &[&str] = &[
    "by ", "BY ", "Von ", "von ", "VON ", "Par ", "par ", "Por ", "por ", "di ", "Door ", "door ",
    "Text: ",
];
/// What follows the name in a byline.
const NAME_TERMINATORS: &[&str] =
    &["|", "·", "•", " on ", " am ", " le ", " - ", " – ", " Published", " Updated"];
const PLACEHOLDERS: &[&str] =
    &["by", "von", "author", "authors", "autor", "undefined", "null", "unknown", "follow"];
/// The last words of a label that stands in an element of its own, such as `Article by`.
const LABEL_ENDINGS: &[&str] = &[" by", " on", " von", " am", " par", " le", " the author"];
const MAX_AUTHOR_COUNT: usize = 20;
const MAX_NAME_BYTES: usize = 80;
const MAX_BYLINE_NODES: usize = 24;
/// The byline is searched in this range of nodes around the headline. Later bylines are those of
/// comments and teasers.
const NODES_BEFORE_HEADLINE: usize = 40;
const SEARCHED_NODE_COUNT: usize = 400;

/// `subjects` are the JSON-LD entities that may describe the page, the most likely first.
pub fn find_author<'a>(
    html: &'a Html<'a>,
    view: &View<'a>,
    subjects: &[&Value],
    entities: &[&Value],
    headline: Option<Node<'a>>,
) -> Option<String> {
    let join_authors = |subject: &&Value| {
        let authors = as_slice(&subject["author"]).iter().take(MAX_AUTHOR_COUNT);
        let mut names: Vec<_> = authors
            .filter_map(|author| parse_name(&get_property(author, "name", entities)?))
            .collect();
        names.dedup();
        (!names.is_empty()).then(|| names.join(", "))
    };
    subjects
        .iter()
        .find_map(join_authors)
        .or_else(|| META_NAMES.iter().find_map(|name| parse_name(&html.meta(name)?)))
        .or_else(|| find_byline(html, view, headline))
}

fn find_byline<'a>(
    html: &'a Html<'a>,
    view: &View<'a>,
    headline: Option<Node<'a>>,
) -> Option<String> {
    let has_byline_markup = |node: Node| {
        ["rel", "itemprop", "class"]
            .iter()
            .any(|name| node.attr_holds(name, &["author", "byline", "username"]))
    };
    let has_prefix = |node: Node| {
        let text = node.children().next().and_then(Node::as_text).filter(|text| text.len() < 60);
        text.is_some_and(|text| {
            BYLINE_PREFIXES.iter().any(|prefix| text.trim_start().starts_with(prefix))
        })
    };
    let has_form_control = |node: Node| {
        node.subtree().any(|node| matches!(node.tag(), Tag::Input | Tag::Label | Tag::Button))
    };
    let start = headline.map_or(html.body().index(), |headline| {
        headline.index().saturating_sub(NODES_BEFORE_HEADLINE)
    });
    (start..html.node_count())
        .map(|index| html.node(index))
        .filter(|node| view.shows(*node))
        .take(SEARCHED_NODE_COUNT)
        .filter(|node| node.is_element() && node.range().len() <= MAX_BYLINE_NODES)
        .filter(|node| (has_byline_markup(*node) || has_prefix(*node)) && !has_form_control(*node))
        .find_map(|byline| {
            let links = view.nodes(byline).filter(|node| node.tag() == Tag::A);
            links.chain([byline]).find_map(|node| parse_name(&view.text(node)))
        })
}

/// Returns the name in a byline, or `None` if the text is a sentence, a date or a placeholder.
fn parse_name(text: &str) -> Option<String> {
    let name = BYLINE_PREFIXES
        .iter()
        .chain(AMBIGUOUS_PREFIXES)
        .find_map(|prefix| text.strip_prefix(prefix))
        .unwrap_or(text);
    let end = NAME_TERMINATORS.iter().filter_map(|terminator| name.find(terminator)).min();
    let name =
        name[..end.unwrap_or(name.len())].trim_matches([' ', '"']).trim_start_matches([',', ' ']);
    let words = || name.split(' ');
    let is_sentence = name.ends_with([',', ':'])
        || words().count() > 8
        || words().filter(|word| word.len() > 3 && word.starts_with(char::is_lowercase)).count()
            > 1;
    let has_number =
        words().filter(|word| word.starts_with(|c: char| c.is_ascii_digit())).count() > 1;
    let lowercase_name = name.to_lowercase();
    let is_placeholder = PLACEHOLDERS.contains(&lowercase_name.as_str())
        || LABEL_ENDINGS.iter().any(|ending| lowercase_name.ends_with(ending));
    let is_name = name.len() <= MAX_NAME_BYTES
        && name.contains(char::is_alphabetic)
        && !name.contains("://")
        && !name.contains('%');
    (is_name && !is_sentence && !has_number && !is_placeholder).then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_the_name_in_a_byline() {
        for (text, expected) in [
            ("By Harbour Office on March 9, 2024", Some("Harbour Office")),
            ("Von Hafenamt | Politik", Some("Hafenamt")),
            ("March 9, 2024", None),
            ("About the author", None),
            ("https://example.com/harbour", None),
        ] {
            assert_eq!(parse_name(text).as_deref(), expected, "{text}");
        }
    }
}
