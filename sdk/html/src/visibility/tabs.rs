//! Pairs the labels of a tab list with their panels.

use super::controls::{get_target_ids, is_control};
use crate::{Node, Tag};

const MAX_TABS: usize = 64;
const MAX_LABEL_NODES: usize = 32;
const MAX_LABEL_BYTES: usize = 120;
/// How many elements around a tab list are searched for its panels.
const MAX_CANDIDATES: usize = 400;

/// Whether a class has `tab` or `tabs` as a word, as `nav-tabs` and `TabList` do and `table` does not.
pub(crate) fn has_tab_word(class: &str) -> bool {
    let bytes = class.as_bytes();
    crate::scan::contains_trigram(class, *b"tab")
        && bytes.windows(3).enumerate().any(|(index, window)| {
            window.eq_ignore_ascii_case(b"tab")
                && (index == 0 || window[0] == b'T' || !bytes[index - 1].is_ascii_alphabetic())
                && !matches!(bytes[index + 3..], [b'l' | b'L', b'e' | b'E', ..] | [b'u', ..])
        })
}

/// A quick test that rejects most elements. It looks at the first child before any attribute.
#[inline(always)]
pub(super) fn may_be_tab_list(node: Node) -> bool {
    let first = node.child_elements().next();
    node.range().len() <= MAX_TABS * MAX_LABEL_NODES
        && first.is_some_and(|first| {
            first.range().len() <= MAX_LABEL_NODES && first.range().end + 1 < node.range().end
        })
        && (node.attr("class").is_some_and(has_tab_word) || node.attr("role") == Some("tablist"))
}

/// Each label of `list` with its panel. `None` if `list` is no tab list.
#[inline(never)]
pub(super) fn pair_tabs<'a>(
    list: Node<'a>,
    remaining_searches: &mut usize,
) -> Option<Vec<(Node<'a>, Node<'a>)>> {
    if *remaining_searches == 0 {
        return None;
    }
    let mut labels = Vec::new();
    for child in list.child_elements() {
        if child.range().len() > MAX_LABEL_NODES || labels.len() == MAX_TABS {
            return None;
        }
        let length = measure_text(child);
        if length > MAX_LABEL_BYTES || child.attr_is("role", "tabpanel") {
            return None;
        }
        labels.extend((length > 0 && is_label(child)).then_some(child));
    }
    if labels.len() < 2 {
        return None;
    }
    *remaining_searches -= 1;
    let candidates = find_candidates(list);
    let by_reference: Vec<_> = labels
        .iter()
        .filter_map(|&label| Some((label, find_referenced_panel(label, &candidates)?)))
        .collect();
    if !by_reference.is_empty() {
        return Some(by_reference);
    }
    let panels = find_panel_group(&candidates, labels.len())?;
    // Two rows of labels, as for two screen sizes, are not labels and panels.
    if panels.iter().zip(&labels).any(|(panel, label)| {
        panel.range().len() <= MAX_LABEL_NODES && panel.text() == label.text()
    }) {
        return None;
    }
    Some(labels.into_iter().zip(panels).collect())
}

fn measure_text(node: Node) -> usize {
    node.subtree().map(Node::rendered_length).sum()
}

/// Whether all the text of `node` is that of one control.
fn is_label(node: Node) -> bool {
    let is_content = |inner: Node| {
        matches!(inner.tag(), Tag::Table | Tag::Ul | Tag::Ol | Tag::Pre | Tag::Select)
    };
    if node.subtree().any(is_content) {
        return false;
    }
    match node.subtree().find(|inner| is_control(*inner) && measure_text(*inner) > 0) {
        Some(control) => measure_text(control) == measure_text(node),
        None => {
            let is_named = node.attr("class").is_some_and(has_tab_word)
                && !node.attr_holds("class", &["pane", "content"]);
            node.find(Tag::A).is_none() && (node.tag() == Tag::Li || is_named)
        }
    }
}

/// The elements that follow `list` or one of its nearest ancestors, breadth first.
fn find_candidates(list: Node<'_>) -> Vec<Node<'_>> {
    let origins = std::iter::once(list).chain(list.ancestors().take(3));
    let following = origins.flat_map(|origin| {
        std::iter::successors(origin.next_element(), |node| node.next_element()).take(MAX_TABS)
    });
    let mut candidates: Vec<_> = following.collect();
    let mut start = 0;
    for _ in 0..3 {
        let end = candidates.len();
        for index in start..end {
            let room = MAX_CANDIDATES.saturating_sub(candidates.len()).min(MAX_TABS + 1);
            candidates.extend(candidates[index].child_elements().take(room));
        }
        start = end;
    }
    candidates.retain(|node| {
        node.is_brief()
            && (matches!(
                node.tag(),
                Tag::Div
                    | Tag::Section
                    | Tag::Article
                    | Tag::Other
                    | Tag::Pre
                    | Tag::Li
                    | Tag::P
                    | Tag::Ul
            ))
    });
    candidates
}

fn find_referenced_panel<'a>(label: Node<'a>, candidates: &[Node<'a>]) -> Option<Node<'a>> {
    let attributes = || label.subtree().flat_map(|node| node.attrs().take(16));
    let targets: Vec<_> =
        attributes().flat_map(|(name, value)| get_target_ids(name, value)).take(8).collect();
    let label_id = attributes().find(|(name, _)| *name == "id").map(|(_, id)| id);
    if targets.is_empty() && label_id.is_none() {
        return None;
    }
    candidates.iter().copied().find(|panel| {
        panel.attr("id").is_some_and(|id| !id.is_empty() && targets.contains(&id))
            || label_id.is_some() && panel.attr("aria-labelledby") == label_id
    })
}

/// The nearest `count` siblings that are marked as panels, or whose parent is.
fn find_panel_group<'a>(candidates: &[Node<'a>], count: usize) -> Option<Vec<Node<'a>>> {
    let is_marked = |node: Node| {
        node.attr_is("role", "tabpanel") || node.attr("class").is_some_and(has_tab_word)
    };
    let groups = candidates.chunk_by(|left, right| left.parent() == right.parent());
    let groups = groups.filter(|group| group.len() >= count).filter_map(|group| {
        let marked: Vec<_> = group.iter().copied().filter(|node| is_marked(*node)).collect();
        let is_container = || {
            group[0]
                .parent()
                .is_some_and(|parent| candidates.contains(&parent) && is_marked(parent))
        };
        let panels = if marked.is_empty() && is_container() { group.to_vec() } else { marked };
        // Panels of one set are alike, unlike the header and the body of another widget.
        let is_alike = |panel: &Node| {
            panel.attr_is("role", "tabpanel")
                || panel.classes().next().is_none()
                || panel.classes().any(|class| panels[0].has_class(class))
        };
        (panels.len() == count && panels.iter().all(is_alike)).then_some(panels)
    });
    groups.min_by_key(|panels| panels[0].index())
}
