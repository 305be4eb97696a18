//! The cascade: which declarations of the page's style sheets and `style` attributes win.
//!
//! Elements must be visited in document order, each after its ancestors.

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{RuleIndex, get_name_slot};
use super::keys::{hash_name, is_name_byte};
use super::media::{Condition, VIEWPORT_COUNT};
use super::sheet::Sheet;
use super::style::property::*;
use super::style::{Display, PropertySet, Style};
use crate::scan::{mentions, words};
use crate::select::{RuleMatcher, RuleSelector};
use crate::tree::NONE;
use crate::{Html, Node, Tag};

const LAYOUT: PropertySet = DISPLAY | SEPARATING | RAISED;

/// Reasons to compute an element's style. Other matching rules can only override these.
const MAY_HIDE: u8 = 1;
const AFFECTS_BLOCK: u8 = 2;
const AFFECTS_INLINE: u8 = 4;
const AFFECTS_LIST: u8 = 8;
const CONTAINS_ITEMS: u8 = 16;
const UNPARSED: u8 = u8::MAX;

/// Names of states that a script ends as soon as the page has loaded.
const TRANSIENT_NAMES: &[&str] =
    &["no-js", "nojs", "no_js", "cloak", "loading", "preload", "loaded", "hydrated"];

/// An element's computed style at each viewport.
pub(super) struct Computed {
    pub styles: [Style; VIEWPORT_COUNT],
    /// How many of `styles` are set: one, unless a media query applies.
    pub style_count: usize,
    pub inline: Style,
    /// The properties that a rule for `:checked`, `:hover` or the like sets to a visible value.
    pub interactive: PropertySet,
}

pub(super) struct Cascade<'a> {
    pub sheet: Sheet<'a>,
    index: RuleIndex,
    /// Whether a rule with effects may match the current element.
    has_candidates: bool,
    /// Each rule's parsed declarations.
    styles: Vec<Option<Style>>,
    /// The specificity and entry of each rule that matches the current element.
    matched: Vec<(u32, u32)>,
    matcher: RuleMatcher,
    inline_cache: FxHashMap<&'a str, Style>,
    revealed_names: Option<FxHashSet<u32>>,
}

fn get_effects(style: &Style) -> u8 {
    let is_container = matches!(style.display, Display::Container | Display::InlineContainer);
    // A size of zero hides nothing unless overflow is clipped, and is far more common.
    let sizes = ZERO_HEIGHT | ZERO_MAX_HEIGHT | ZERO_WIDTH | ZERO_MAX_WIDTH;
    let hiding = style.get_hiding_properties();
    let may_hide = hiding & !sizes != 0 || hiding != 0 && style.has_any(CLIPS_OVERFLOW);
    let affects_block = style.display == Display::Inline;
    let affects_inline = style.declared & DISPLAY != 0 || style.has_any(SEPARATING | RAISED);
    let affects_list = style.list_style.is_some();
    u8::from(may_hide) * MAY_HIDE
        + u8::from(affects_block) * AFFECTS_BLOCK
        + u8::from(affects_inline) * AFFECTS_INLINE
        + u8::from(is_container) * CONTAINS_ITEMS
        + u8::from(affects_list) * AFFECTS_LIST
}

/// Whether `node` has a sibling that is an element or has words.
fn has_content_sibling(node: Node) -> bool {
    let is_content = |sibling: Node| sibling.is_element() || sibling.has_words();
    // A second sibling on one side counts whatever it is.
    [Node::previous_sibling, Node::next_sibling].into_iter().any(|step| {
        step(node).is_some_and(|sibling| is_content(sibling) || step(sibling).is_some())
    })
}

/// The effects that can change what is written for `node`.
#[inline(always)]
fn get_relevant_effects(node: Node) -> u8 {
    let get_item_effect = || {
        let mut children = node.child_elements().take(8).peekable();
        let has_items = children.peek().is_some_and(|first| has_content_sibling(*first))
            && children.any(|child| !child.tag().is_block());
        if has_items { CONTAINS_ITEMS } else { 0 }
    };
    let fills_block = || {
        node.parent().is_some_and(|parent| parent.tag().is_block()) && !has_content_sibling(node)
    };
    MAY_HIDE
        | match node.tag() {
            // These are written with space around them, or not at all.
            Tag::Img | Tag::Input | Tag::Br | Tag::Source | Tag::SelectOption => 0,
            Tag::Ol | Tag::Ul | Tag::Li => AFFECTS_BLOCK | AFFECTS_LIST | get_item_effect(),
            tag if tag.is_block() => AFFECTS_BLOCK | get_item_effect(),
            Tag::A if fills_block() => get_item_effect(),
            _ => AFFECTS_INLINE,
        }
}

impl<'a> Cascade<'a> {
    #[inline(never)]
    pub fn new(html: &'a Html<'a>) -> Self {
        let sheet = Sheet::read(html);
        Self {
            index: RuleIndex::new(&sheet),
            has_candidates: false,
            styles: vec![None; sheet.rules.len()],
            sheet,
            matched: Vec::new(),
            matcher: RuleMatcher::new(html),
            inline_cache: FxHashMap::default(),
            revealed_names: None,
        }
    }

    #[inline(always)]
    pub fn has_no_rules(&self) -> bool {
        self.index.entries.is_empty()
    }

    /// Makes `node` the current element.
    #[inline(always)]
    pub fn visit(&mut self, node: Node, class: &str, id: &str) {
        self.has_candidates =
            !self.has_no_rules() && self.index.visit(&self.sheet, node, class, id);
    }

    /// The style of the current element, or `None` if nothing changes its defaults.
    ///
    /// `may_be_hidden` says that something other than its own style hides the element.
    #[inline(always)]
    pub fn compute(
        &mut self,
        node: Node<'a>,
        inline: Option<&'a str>,
        may_be_hidden: bool,
    ) -> Option<Computed> {
        if !self.has_candidates && inline.is_none() {
            return None;
        }
        self.compute_from_rules(node, inline, may_be_hidden)
    }

    #[inline(never)]
    fn compute_from_rules(
        &mut self,
        node: Node<'a>,
        inline: Option<&'a str>,
        may_be_hidden: bool,
    ) -> Option<Computed> {
        let inline = inline.map(|css| self.parse_inline(css)).unwrap_or_default();
        let relevant = get_relevant_effects(node);
        self.matched.clear();
        let mut effects = self.match_rules(node, relevant, None);
        if inline.declared != 0 {
            effects |= get_effects(&inline) & relevant;
        }
        if effects == 0 && !may_be_hidden {
            return None;
        }
        let properties = if may_be_hidden || effects & MAY_HIDE != 0 {
            !0
        } else if effects & AFFECTS_LIST != 0 {
            DISPLAY | LIST_STYLE
        } else if relevant & AFFECTS_INLINE == 0 {
            DISPLAY
        } else {
            LAYOUT
        };
        // Each rule that declares `display` is relevant to an inline element, and has matched already.
        if properties != LAYOUT || self.has_separating_match() {
            self.match_rules(node, relevant, Some(properties));
        }
        if self.matcher.is_exhausted() {
            // A rule that was not matched could override those that were.
            self.index = RuleIndex::default();
            self.matched.clear();
            self.sheet.is_partial = true;
        }
        Some(self.apply_matched(inline))
    }

    fn has_separating_match(&self) -> bool {
        let mut styles = self.matched.iter().filter_map(|&(_, index)| {
            self.styles[self.index.entries[index as usize].rule as usize].as_ref()
        });
        styles.any(|style| style.has_any(SEPARATING | RAISED))
    }

    fn parse_inline(&mut self, css: &'a str) -> Style {
        if self.inline_cache.len() > 4096 {
            self.inline_cache.clear();
        }
        *self.inline_cache.entry(css).or_insert_with(|| Style::parse(css, !0))
    }

    /// Adds to `matched` the rules with `relevant` effects, and returns those effects. With
    /// `overriding`, it adds instead the other rules that declare one of those properties.
    fn match_rules(&mut self, node: Node<'a>, relevant: u8, overriding: Option<PropertySet>) -> u8 {
        let mut effects = 0;
        for position in 0..self.index.current_slots.len() {
            let slot = self.index.current_slots[position] as usize;
            let [active, passive] = self.index.slots[slot].heads;
            if active != NONE {
                effects |= self.match_list(node, (slot, 0), relevant, overriding);
            }
            // The first list may have just moved entries to the second.
            if overriding.is_some_and(|properties| properties != DISPLAY)
                && active & passive != NONE
            {
                self.match_list(node, (slot, 1), relevant, overriding);
            }
        }
        effects
    }

    /// As [`Cascade::match_rules`] for one list of a slot. It unlinks the entries that cannot match now.
    #[inline(never)]
    fn match_list(
        &mut self,
        node: Node<'a>,
        (slot, list): (usize, usize),
        relevant: u8,
        overriding: Option<PropertySet>,
    ) -> u8 {
        let RuleIndex { entries, slots, .. } = &mut self.index;
        let (mut previous, mut next) = (NONE, slots[slot].heads[list]);
        let (mut effects, mut step_count) = (0, 0);
        while let Some(entry) = entries.get_mut(next as usize) {
            let index = std::mem::replace(&mut next, entry.next);
            step_count += 1;
            let is_closed = |slot: usize| slots[slot].end as usize <= node.index();
            // The list that the entry moves to, if it leaves this one.
            let destination = 'entry: {
                if is_closed(entry.required_slot as usize) {
                    break 'entry Some(&mut slots[entry.required_slot as usize].deferred);
                }
                if entry.effects == UNPARSED {
                    let declarations = self.sheet.rules[entry.rule as usize].declarations;
                    entry.effects = get_effects(
                        self.styles[entry.rule as usize]
                            .get_or_insert_with(|| Style::parse(declarations, !0)),
                    );
                    if entry.effects == 0 {
                        break 'entry Some(&mut slots[slot].heads[1]);
                    }
                }
                let is_candidate = match (overriding, &self.styles[entry.rule as usize]) {
                    (Some(properties), Some(style)) => {
                        entry.effects & relevant == 0 && style.declared & properties != 0
                    }
                    _ => entry.effects & relevant != 0,
                };
                if is_candidate && !self.matcher.is_exhausted() {
                    if entry.selector.is_none() {
                        entry.selector = Some(Box::new(RuleSelector::parse(
                            entry.get_css(&self.sheet),
                            hash_name,
                        )));
                    }
                    let selector = entry.selector.as_ref().expect("the selector was just parsed");
                    let mut required_slots =
                        selector.required_hashes.iter().map(|&hash| get_name_slot(hash, slots));
                    if let Some(missing) = required_slots.find(|&slot| is_closed(slot)) {
                        entry.required_slot = missing as u32;
                        break 'entry Some(&mut slots[missing].deferred);
                    }
                    if self.matcher.matches(selector, node) {
                        effects |= entry.effects & relevant;
                        self.matched.push((selector.specificity, index));
                    }
                }
                None
            };
            let Some(head) = destination else {
                previous = index;
                continue;
            };
            entry.next = std::mem::replace(head, index);
            *entries
                .get_mut(previous as usize)
                .map_or(&mut slots[slot].heads[list], |entry| &mut entry.next) = next;
        }
        self.matcher.charge(step_count / 4);
        if self.matcher.is_exhausted() { MAY_HIDE } else { effects }
    }

    fn apply_matched(&mut self, inline: Style) -> Computed {
        let get_rule =
            |index: u32| &self.sheet.rules[self.index.entries[index as usize].rule as usize];
        self.matched.sort_unstable_by_key(|&(specificity, index)| {
            (get_rule(index).layer, specificity, index)
        });
        let is_uniform = self
            .matched
            .iter()
            .all(|&(_, index)| get_rule(index).condition.viewports == Condition::ALWAYS.viewports);
        let style_count = if is_uniform { 1 } else { VIEWPORT_COUNT };
        let mut computed =
            Computed { styles: Default::default(), style_count, inline, interactive: 0 };
        for (viewport, result) in computed.styles[..style_count].iter_mut().enumerate() {
            // For important declarations, the order of layers is reversed.
            let (mut layer, mut locked) = (0, 0);
            for &(_, index) in &self.matched {
                let (entry, rule) = (&self.index.entries[index as usize], get_rule(index));
                let (Some(selector), Some(style)) =
                    (&entry.selector, &self.styles[entry.rule as usize])
                else {
                    continue;
                };
                if rule.condition.viewports >> viewport & 1 == 0 {
                    continue;
                }
                if std::mem::replace(&mut layer, rule.layer) != rule.layer {
                    locked = result.important;
                }
                let mut properties =
                    style.declared & !locked & (style.important | !result.important);
                if selector.is_interactive {
                    computed.interactive |= style.declared & !style.get_hiding_properties();
                    continue;
                }
                if entry.effects & MAY_HIDE != 0
                    && mentions(entry.get_css(&self.sheet), TRANSIENT_NAMES)
                    || !rule.condition.is_certain
                {
                    properties &= !style.get_hiding_properties();
                }
                result.copy_properties(style, properties);
                result.important |= style.important & properties;
            }
            result
                .copy_properties(&inline, inline.declared & (inline.important | !result.important));
        }
        computed
    }

    /// Whether a rule that names `class` or `id` undoes a fade or a collapse, as `.card.loaded` may.
    pub fn has_revealing_rule(&mut self, class: &str, id: &str) -> bool {
        const REVERSIBLE: PropertySet =
            INVISIBLE | TRANSPARENT | ZERO_HEIGHT | ZERO_MAX_HEIGHT | TRANSFORMED_AWAY;
        let names = self.revealed_names.get_or_insert_with(|| {
            let rules = self.sheet.rules.iter().filter(|rule| {
                mentions(rule.declarations, &["visib", "opac", "height", "transform", "anim"]) && {
                    let style = Style::parse(rule.declarations, REVERSIBLE | ANIMATED);
                    style.declared & (REVERSIBLE | ANIMATED) != 0 && !style.has_any(REVERSIBLE)
                }
            });
            let names = rules.flat_map(|rule| rule.selectors.split(['.', '#']).skip(1));
            names
                .map(|name| {
                    hash_name(&name[..name.bytes().take_while(|&byte| is_name_byte(byte)).count()])
                })
                .collect()
        });
        words(class).chain(words(id)).any(|name| names.contains(&hash_name(name)))
    }
}
