//! Splits the page's `<style>` elements into rules, and resolves at-rules and nesting.

use std::borrow::Cow;

use cssparser::{Parser, Token};
use rustc_hash::FxHashMap;

use super::delimiters::{
    BRACES, COMMA, SEMICOLON, find_delimiter, skip_trivia, split_at_delimiter,
};
use super::media::Condition;
use crate::scan::mentions;
use crate::select::MAX_LENGTH;
use crate::{Html, Node, Tag};

/// A page with more selectors is read without its style sheets, which hides nothing.
pub(super) const MAX_SELECTORS: usize = 250_000;
/// Blocks nested deeper are skipped.
const MAX_NESTING: usize = 16;
const UNLAYERED: u8 = u8::MAX;

/// A style rule, not yet parsed.
pub(super) struct Rule<'a> {
    pub selectors: Cow<'a, str>,
    pub declarations: &'a str,
    pub condition: Condition,
    /// The rank of its cascade layer.
    pub layer: u8,
}

#[derive(Clone)]
struct Block<'a> {
    selectors: Option<Cow<'a, str>>,
    condition: Condition,
    layer: u8,
}

#[derive(Default)]
pub(super) struct Sheet<'a> {
    /// In source order.
    pub rules: Vec<Rule<'a>>,
    /// Whether a style sheet that is not at hand may override the rules.
    pub is_partial: bool,
    layers: Vec<&'a str>,
    media_cache: FxHashMap<&'a str, Condition>,
    /// The total length of the selectors that nesting has expanded.
    expanded_bytes: usize,
}

impl<'a> Sheet<'a> {
    #[inline(never)]
    pub fn read(html: &'a Html<'a>) -> Self {
        let is_linked =
            |link: Node| link.attr_holds("rel", &["stylesheet"]) || link.attr_is("as", "style");
        let is_partial = html.root().find_all(Tag::Link).any(is_linked);
        let mut sheet = Self { is_partial, ..Self::default() };
        let mut template_end = 0;
        let mut templates = html.root().find_all(Tag::Template).peekable();
        for style in html.root().find_all(Tag::Style) {
            while let Some(template) =
                templates.next_if(|template| template.index() < style.index())
            {
                template_end = template_end.max(template.range().end);
            }
            let is_css = style.attr("type").is_none_or(|media_type| {
                media_type.is_empty() || media_type.eq_ignore_ascii_case("text/css")
            });
            let css = style.children().next().and_then(Node::as_text);
            let Some(css) = css.filter(|_| is_css && style.index() >= template_end) else {
                continue;
            };
            let condition = match style.parent().map(Node::tag) {
                Some(Tag::Head) => Condition::ALWAYS,
                Some(Tag::Noscript) => Condition::UNKNOWN,
                // The tree does not record which shadow root a style is scoped to.
                _ if html.has_shadow_roots => Condition::UNKNOWN,
                _ => Condition::ALWAYS,
            };
            let media =
                style.attr("media").map_or(Condition::ALWAYS, |media| sheet.evaluate_media(media));
            sheet.add_rules(css, condition.intersect(media));
            if sheet.is_over_limit() {
                return Self { is_partial: true, ..Self::default() };
            }
        }
        sheet
    }

    fn is_over_limit(&self) -> bool {
        self.rules.len() > MAX_SELECTORS || self.expanded_bytes > MAX_SELECTORS * 64
    }

    fn add_rules(&mut self, mut css: &'a str, condition: Condition) {
        let mut blocks = vec![Block { selectors: None, condition, layer: UNLAYERED }];
        // The depth inside a block whose content is skipped.
        let mut skipped_depth = 0;
        while !css.is_empty() && !self.is_over_limit() {
            let (text, rest) = css.split_at(find_delimiter(css.as_bytes(), BRACES));
            let opens_block = rest.starts_with('{');
            css = rest.get(1..).unwrap_or_default();
            let block = &blocks[blocks.len() - 1];
            if skipped_depth > 0 {
                skipped_depth += if opens_block { 1 } else { -1 };
            } else if opens_block {
                let prelude = self.read_statements(text, block);
                match self.open_block(prelude, block) {
                    Some(inner) if inner.condition.viewports != 0 && blocks.len() < MAX_NESTING => {
                        blocks.push(inner)
                    }
                    _ => skipped_depth = 1,
                }
            } else if blocks.len() > 1 {
                self.add_rule(text, block);
                blocks.pop();
            } else {
                self.read_statements(text, block);
                // A stray `}` becomes part of the next selector, and invalidates that rule.
                css = css.get(find_delimiter(css.as_bytes(), BRACES) + 1..).unwrap_or_default();
                skipped_depth = 1;
            }
        }
    }

    fn add_rule(&mut self, declarations: &'a str, block: &Block<'a>) {
        if let Some(selectors) = block.selectors.clone().filter(|_| !declarations.is_empty()) {
            self.expanded_bytes += selectors.len();
            let Block { condition, layer, .. } = *block;
            self.rules.push(Rule { selectors, declarations, condition, layer });
        }
    }

    /// Handles the declarations and statements in `text`, and returns the prelude that ends it.
    fn read_statements(&mut self, text: &'a str, block: &Block<'a>) -> &'a str {
        let mut prelude = skip_trivia(text);
        while block.selectors.is_some() || prelude.starts_with('@') {
            let (statement, rest) = prelude.split_at(find_delimiter(prelude.as_bytes(), SEMICOLON));
            let Some(rest) = rest.get(1..) else { break };
            self.is_partial |= statement.starts_with("@import");
            if let Some(names) = statement.strip_prefix("@layer") {
                split_at_delimiter(names, COMMA).for_each(|name| _ = self.get_layer_rank(name));
            }
            prelude = skip_trivia(rest);
        }
        self.add_rule(text[..text.len() - prelude.len()].trim_ascii(), block);
        prelude.trim_ascii_end()
    }

    /// `None` for a block that holds no style rules, such as `@keyframes`.
    fn open_block(&mut self, prelude: &'a str, outer: &Block<'a>) -> Option<Block<'a>> {
        if !prelude.starts_with('@') {
            let selectors = match &outer.selectors {
                None => Cow::Borrowed(prelude),
                Some(parent) => Cow::Owned(expand_nested_selectors(parent, prelude)?),
            };
            self.expanded_bytes += outer.selectors.as_ref().map_or(0, |_| selectors.len());
            return Some(Block { selectors: Some(selectors), ..*outer });
        }
        let mut input = Parser::new(prelude);
        let Ok(Token::AtKeyword(name)) = input.next() else { return None };
        let name = name.to_ascii_lowercase();
        let parameters = &prelude[input.position().byte_index()..];
        let mut block = outer.clone();
        block.condition = block.condition.intersect(match name.as_str() {
            "media" => self.evaluate_media(parameters),
            "supports" if !mentions(parameters, &["not", "-moz-", "-ms-", "-webkit-"]) => {
                Condition::ALWAYS
            }
            "supports" | "container" | "scope" => Condition::UNKNOWN,
            "layer" => {
                if block.layer == UNLAYERED {
                    block.layer = self.get_layer_rank(parameters);
                }
                Condition::ALWAYS
            }
            _ => return None,
        });
        Some(block)
    }

    fn evaluate_media(&mut self, query: &'a str) -> Condition {
        if self.media_cache.len() > 1024 {
            self.media_cache.clear();
        }
        *self
            .media_cache
            .entry(query)
            .or_insert_with(|| Condition::parse_media(&mut Parser::new(query)))
    }

    fn get_layer_rank(&mut self, name: &'a str) -> u8 {
        let name = name.trim_ascii();
        let rank = self.layers.iter().position(|known| *known == name && !name.is_empty());
        if rank.is_none() && self.layers.len() < usize::from(UNLAYERED) {
            self.layers.push(name);
        }
        rank.unwrap_or(self.layers.len() - 1) as u8
    }
}

/// The selectors of a nested rule, with `&` resolved. `None` if they pass [`MAX_LENGTH`].
fn expand_nested_selectors(parent: &str, nested: &str) -> Option<String> {
    let count = nested.bytes().filter(|byte| matches!(byte, b'&' | b',')).count() + 1;
    if count.saturating_mul(parent.len()).saturating_add(nested.len()) > MAX_LENGTH {
        return None;
    }
    let parent =
        if parent.contains([',', ' ', '>', '+', '~']) { &format!(":is({parent})") } else { parent };
    let expand = |selector: &str| match selector.contains('&') {
        true => selector.replace('&', parent),
        false => format!("{parent} {selector}"),
    };
    Some(split_at_delimiter(nested, COMMA).map(expand).collect::<Vec<_>>().join(","))
}
