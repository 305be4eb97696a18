//! Steps beyond the standard's parse that put content where a reader would see it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arena::Arena;
use super::builder::Builder;
use super::tokens;
use crate::Tag;
use crate::tree::{NONE, Span};

/// What the parse noted for these steps.
#[derive(Default)]
pub(super) struct Pending {
    pub templates: Vec<u32>,
    pub has_shadow_roots: bool,
    /// For each open React boundary, the number of templates before it.
    boundaries: Vec<usize>,
    /// For the template that starts a boundary, the boundary's last node.
    fallback_ends: FxHashMap<u32, (u32, u32)>,
}

impl Pending {
    /// React writes `<!--$?--><template id="B:0"></template>Loading…<!--/$-->` for a late part.
    pub fn note_comment(&mut self, text: &[u8], parent: u32, last_child: u32) {
        if text.starts_with(b"$?") {
            self.boundaries.push(self.templates.len());
        } else if text.starts_with(b"$") {
            self.boundaries.push(usize::MAX);
        } else if text.starts_with(b"/$")
            && let Some(&template) = self.boundaries.pop().and_then(|it| self.templates.get(it))
        {
            self.fallback_ends.insert(template, (parent, last_child));
        }
    }
}

/// Parses a `<noscript>` that has just ended apart from the page, so that an unclosed tag in it
/// swallows nothing.
pub(super) fn parse_noscript(arena: &mut Arena, node: u32, source: Span) {
    arena.nodes.truncate(node as usize + 1);
    arena[node].end = NONE;
    tokens::feed(Builder::for_fragment(arena, node), source);
}

/// Replaces the children of each shadow host by its shadow tree, with the children in its slots.
pub(super) fn fill_slots(arena: &mut Arena) {
    // A host takes its first root only.
    let mut hosts = FxHashSet::default();
    let is_root = |&node: &u32| {
        let content = arena.get_content(node);
        arena.attr(content, "shadowrootmode").or(arena.attr(content, "shadowroot")).is_some()
            && hosts.insert(arena[node].parent)
    };
    let roots: Vec<u32> = arena.pending.templates.iter().copied().filter(is_root).collect();
    if roots.is_empty() {
        return;
    }
    arena.pending.has_shadow_roots = true;
    // A slot belongs to the nearest template around it. Parents mostly precede their children.
    let mut owners = vec![NONE; arena.nodes.len()];
    let mut slots = FxHashMap::default();
    for node in 0..arena.nodes.len() as u32 {
        let (content, parent) = (arena.get_content(node), arena[node].parent);
        let inherited = owners.get(parent as usize).copied().unwrap_or(NONE);
        owners[node as usize] = if content.tag == Tag::Template { node } else { inherited };
        if content.tag == Tag::Slot {
            let name = arena.attr(content, "name").unwrap_or_default().to_owned();
            slots.entry((inherited, name)).or_insert((node, false));
        }
    }
    for root in roots {
        let host = arena[root].parent;
        if host == NONE || matches!(arena[host].tag, Tag::Head | Tag::Html) {
            continue;
        }
        for child in arena.take_children(host).into_iter().filter(|&child| child != root) {
            let name = arena.attr(arena.get_content(child), "slot").unwrap_or_default().to_owned();
            if let Some((slot, is_filled)) = slots.get_mut(&(root, name)) {
                if !std::mem::replace(is_filled, true) {
                    arena.take_children(*slot);
                }
                arena.append(*slot, child);
            }
        }
        for child in arena.take_children(root) {
            arena.append(host, child);
        }
    }
}

/// Moves each `<div hidden id="S:0">` that React streamed to its `<template id="B:0">` or `P:0`.
pub(super) fn place_streamed(arena: &mut Arena) {
    let mut places = FxHashMap::default();
    for &template in &arena.pending.templates {
        let id = arena.attr(arena.get_content(template), "id").unwrap_or_default();
        if id.contains("B:") || id.contains("P:") {
            places.insert(id.replace("B:", "S:").replace("P:", "S:"), template);
        }
    }
    if places.is_empty() {
        return;
    }
    for node in 0..arena.nodes.len() as u32 {
        let content = arena.get_content(node);
        let id = arena.attr(content, "hidden").and_then(|_| arena.attr(content, "id"));
        let Some(place) = id.and_then(|id| places.remove(id)) else { continue };
        // React streams to the end of the page, so a part never holds its own place.
        if place > node || arena[place].parent == NONE {
            continue;
        }
        if let Some(&(parent, last)) = arena.pending.fallback_ends.get(&place)
            && parent == arena[place].parent
            && last > place
        {
            arena.drop_siblings(place, last);
        }
        for child in arena.take_children(node) {
            arena.insert_before(place, child);
        }
    }
}
