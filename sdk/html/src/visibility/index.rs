//! The selectors of a page's style rules, in linked lists by the name that their subject needs.
//!
//! A selector that also needs a name which no open element has is deferred until one has it. Most
//! selectors of a large sheet are never parsed, and an element meets only a few.

use std::ops::Range;

use super::delimiters::{COMMA, skip_trivia, split_at_delimiter};
use super::keys::{Key, get_ancestor_hash, get_subject_key, hash_name};
use super::sheet::{MAX_SELECTORS, Sheet};
use crate::scan::words;
use crate::select::RuleSelector;
use crate::tree::NONE;
use crate::{Node, Tag};

const TAG_SLOTS: usize = 256;
const UNIVERSAL_SLOT: usize = Tag::Text as usize;

/// One selector of a rule.
pub(super) struct Entry {
    pub next: u32,
    pub rule: u32,
    /// The selector's range in the rule's selector list.
    range: Range<u32>,
    /// The slot of its subject's key, once known.
    subject_slot: u32,
    /// The slot of a name that the subject or an ancestor must have, or [`UNIVERSAL_SLOT`].
    pub required_slot: u32,
    /// The rule's effects, or all of them until it is parsed.
    pub effects: u8,
    pub selector: Option<Box<RuleSelector>>,
}

/// The lists for one tag, or for one hash of a class, id or custom element name.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// The entries with effects, then those that can only override others.
    pub heads: [u32; 2],
    /// The entries that wait for an element with this name.
    pub deferred: u32,
    /// The largest end index of a visited element with this name.
    pub end: u32,
}

#[derive(Default)]
pub(super) struct RuleIndex {
    pub entries: Vec<Entry>,
    pub slots: Vec<Slot>,
    /// The slots of the current element.
    pub current_slots: Vec<u32>,
}

impl Entry {
    pub fn get_css<'s>(&self, sheet: &'s Sheet) -> &'s str {
        let Range { start, end } = self.range;
        &sheet.rules[self.rule as usize].selectors[start as usize..end as usize]
    }
}

#[inline(always)]
pub(super) fn get_name_slot(hash: u32, slots: &[Slot]) -> usize {
    TAG_SLOTS + (hash as usize & (slots.len() - TAG_SLOTS - 1))
}

impl RuleIndex {
    pub fn new(sheet: &Sheet) -> Self {
        if sheet.rules.is_empty() {
            return Self::default();
        }
        let slot_count = TAG_SLOTS + (sheet.rules.len() * 2).max(1024).next_power_of_two();
        let mut index = Self {
            entries: Vec::with_capacity(sheet.rules.len() * 2),
            slots: vec![Slot { heads: [NONE; 2], deferred: NONE, end: 0 }; slot_count],
            current_slots: Vec::new(),
        };
        for (rule_index, rule) in sheet.rules.iter().enumerate() {
            for selector in split_at_delimiter(&rule.selectors, COMMA) {
                if index.entries.len() == MAX_SELECTORS {
                    return Self::default();
                }
                let selector = skip_trivia(selector).trim_ascii_end();
                let required_slot = get_ancestor_hash(selector)
                    .map_or(UNIVERSAL_SLOT, |hash| get_name_slot(hash, &index.slots));
                let start = selector.as_ptr().addr() - rule.selectors.as_ptr().addr();
                let deferred = &mut index.slots[required_slot].deferred;
                index.entries.push(Entry {
                    next: std::mem::replace(deferred, index.entries.len() as u32),
                    rule: rule_index as u32,
                    range: start as u32..(start + selector.len()) as u32,
                    subject_slot: NONE,
                    required_slot: required_slot as u32,
                    effects: u8::MAX,
                    selector: None,
                });
            }
        }
        index.slots[UNIVERSAL_SLOT].end = u32::MAX;
        index.activate_entries(sheet, UNIVERSAL_SLOT);
        index
    }

    /// Moves the deferred entries of `slot` to the lists of their subjects.
    #[inline(never)]
    fn activate_entries(&mut self, sheet: &Sheet, slot: usize) {
        let mut next = std::mem::replace(&mut self.slots[slot].deferred, NONE);
        while let Some(entry) = self.entries.get_mut(next as usize) {
            let index = std::mem::replace(&mut next, entry.next);
            if entry.subject_slot == NONE {
                entry.subject_slot = match get_subject_key(entry.get_css(sheet)) {
                    None => continue,
                    Some(Key::Name(hash)) => get_name_slot(hash, &self.slots),
                    Some(Key::Tag(tag)) => tag as usize,
                    Some(Key::Universal) => UNIVERSAL_SLOT,
                } as u32;
            }
            let head =
                &mut self.slots[entry.subject_slot as usize].heads[usize::from(entry.effects == 0)];
            entry.next = std::mem::replace(head, index);
        }
    }

    /// Makes `node` the current element. Returns whether a rule with effects may match it.
    #[inline(never)]
    pub fn visit(&mut self, sheet: &Sheet, node: Node, class: &str, id: &str) -> bool {
        self.current_slots.clear();
        self.current_slots.push(UNIVERSAL_SLOT as u32);
        self.current_slots.push(node.tag() as u32);
        let end = node.range().end as u32;
        for name in words(class) {
            self.add_name(sheet, name, end);
        }
        if !id.is_empty() {
            self.add_name(sheet, id, end);
        }
        if node.tag() == Tag::Other {
            self.add_name(sheet, node.name(), end);
        }
        self.current_slots.iter().any(|&slot| self.slots[slot as usize].heads[0] != NONE)
    }

    #[inline(always)]
    fn add_name(&mut self, sheet: &Sheet, name: &str, end: u32) {
        let index = get_name_slot(hash_name(name), &self.slots);
        let slot = &mut self.slots[index];
        slot.end = slot.end.max(end);
        if slot.deferred != NONE {
            self.activate_entries(sheet, index);
        }
        self.current_slots.push(index as u32);
    }
}
