//! One section of a page, named by an element's id or a heading's text.

use scrapehost_html::{Html, Node, Tag, View};

/// The section that `anchor` names. It is searched for in `whole`; `content` only breaks ties between
/// headings, and ends a last section.
pub fn select_section<'a>(
    html: &'a Html<'a>,
    whole: &View<'a>,
    content: &View<'a>,
    anchor: &str,
) -> Option<View<'a>> {
    let target = find_target(html, whole, content, anchor.trim())?;
    let body = html.body();
    let nodes_from = |start: usize| {
        (start..body.range().end).map(|index| html.node(index)).filter(|node| whole.shows(*node))
    };
    let find_text_from = |start: usize| nodes_from(start).find(|node| node.has_words());

    // An id may be on the heading, on something in it, on an empty marker before it, or on a wrapper.
    let first_text = find_text_from(target.index())?;
    let has_text_outside =
        |inner: Node| whole.nodes(target).any(|node| node.has_words() && !inner.contains(node));
    let range = match first_text.ancestors().find(|node| is_heading(*node)) {
        Some(heading) if !has_text_outside(heading) => {
            let level = heading.tag().heading_level();
            let ends_section =
                |node: &Node| node.tag().heading_level().is_some_and(|other| Some(other) <= level);
            let next_text = find_text_from(heading.range().end);
            let container = heading.ancestors().find(|node| {
                matches!(node.tag(), Tag::Main | Tag::Article | Tag::Section | Tag::Body)
                    && next_text.is_some_and(|text| node.contains(text))
            });
            let mut end = container.unwrap_or(body).range().end;
            if let Some(last) = content.nodes(body).filter(|_| content.shows(heading)).last() {
                end = end.min(last.range().end.max(heading.range().end));
            }
            let next_heading = nodes_from(heading.range().end).find(ends_section);
            heading.index()..next_heading.map_or(end, |next| next.index().min(end))
        }
        // A term, as in reference documentation, comes with its description.
        _ if target.tag() == Tag::Dt => {
            target.index()..target.next_element().unwrap_or(target).range().end
        }
        _ if target.contains(first_text) && target.tag().is_block() => target.range(),
        _ => {
            let next_heading = nodes_from(first_text.index()).find(|node| is_heading(*node));
            target.index()..next_heading.map_or(body.range().end, Node::index)
        }
    };
    let mut section = whole.clone();
    section.retain(range.map(|index| html.node(index)));
    Some(section)
}

fn find_target<'a>(
    html: &'a Html<'a>,
    whole: &View<'a>,
    content: &View<'a>,
    anchor: &str,
) -> Option<Node<'a>> {
    let id = anchor.trim_start_matches('#');
    let decoded = percent_encoding::percent_decode_str(id).decode_utf8_lossy();
    // Sites that render users' Markdown prefix its ids.
    let names = [id, &decoded, &format!("user-content-{decoded}")];
    let is_named = |node: &Node| {
        let name = node.attr("id").or(node.attr("name").filter(|_| node.tag() == Tag::A));
        name.is_some_and(|name| names.contains(&name))
            && node.parent().is_some_and(|parent| whole.shows(parent))
    };
    let find_heading = |is_match: &dyn Fn(&str) -> bool| {
        [content, whole].into_iter().find_map(|view| {
            view.outermost(html.body(), is_heading).find(|heading| is_match(&whole.text(*heading)))
        })
    };
    let slug = normalize_title(&decoded);
    html.body()
        .subtree()
        .find(is_named)
        .or_else(|| find_heading(&|text| text == id.trim()))
        .or_else(|| find_heading(&|text| !slug.is_empty() && normalize_title(text) == slug))
}

pub fn is_heading(node: Node) -> bool {
    node.tag().heading_level().is_some()
}

/// What a heading and its usual slug have in common: their letters and digits, in lowercase.
fn normalize_title(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
