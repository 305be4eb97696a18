//! What separates two pieces of text that elements divide: nothing, a space or a decimal point.

use crate::layout::{BLOCK, RAISED, SPACED};
use crate::{Node, Tag, View};

/// Words in the class of an element that holds the fractional part of a price.
const CENTS_WORDS: &[&str] =
    &["cents", "-cent", "_cent", "fraction", "decimal", "minor", "pence", "penny", "super"];
/// Words in the class of a number that stands beside a price and is no part of it.
const OTHER_NUMBER_WORDS: &[&str] =
    &["count", "qty", "quantity", "size", "old", "was", "regular", "save"];
/// How many elements are examined on each side of a boundary.
const MAX_ELEMENTS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    /// White space and tags decide.
    Default,
    Space,
    /// The right text continues a price after this string, whatever white space lies between.
    Price(&'static str),
}

/// Two text nodes with words and no other between them.
#[derive(Clone, Copy)]
pub(super) struct Boundary<'v, 'a> {
    pub view: &'v View<'a>,
    pub left: Node<'a>,
    pub right: Node<'a>,
}

pub(super) fn is_currency(character: char) -> bool {
    matches!(character, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20c0}' | '฿' | '￥' | '円')
}

/// Whether `text` is two digits, and at most a currency sign or a footnote mark after them.
fn is_cents(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', b'0'..=b'9', ..])
        && text[2..].chars().all(|character| {
            is_currency(character) || character.is_whitespace() || character == '*'
        })
}

/// A quick test that rejects most text that [`Boundary::get_price_separator`] would.
#[inline(always)]
pub(super) fn may_continue_price(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', b'0'..=b'9', ..] | [b'.' | b',', ..])
}

impl<'a> Boundary<'_, 'a> {
    /// The elements that end at the boundary.
    fn get_closed_elements(self) -> impl Iterator<Item = Node<'a>> {
        self.left.ancestors().take(MAX_ELEMENTS).take_while(move |node| !node.contains(self.right))
    }

    /// The elements that start at the boundary and hold the right text.
    fn get_opened_elements(self) -> impl Iterator<Item = Node<'a>> {
        self.right.ancestors().take(MAX_ELEMENTS).take_while(move |node| !node.contains(self.left))
    }

    /// The visible elements that start or end at the boundary, empty ones included.
    fn get_elements(self) -> impl Iterator<Item = Node<'a>> {
        let between = (self.left.index() + 1..self.right.index()).rev().take(MAX_ELEMENTS);
        let between = between.map(move |index| self.view.html.node(index));
        self.get_closed_elements()
            .chain(between.filter(move |node| node.is_element() && self.view.shows(*node)))
    }

    fn get_following_text(self) -> Option<Node<'a>> {
        let indices = (self.right.index() + 1..self.view.html.node_count()).take(MAX_ELEMENTS / 2);
        indices
            .map(|index| self.view.html.node(index))
            .find(|node| self.view.shows(*node) && node.has_words())
    }

    /// `output` ends with the left text. `is_spaced` says that white space or a break follows it.
    #[inline(never)]
    pub fn get_separator(self, output: &str, is_spaced: bool) -> Separator {
        let (left, right) =
            (self.left.as_text().unwrap_or_default(), self.right.as_text().unwrap_or_default());
        if may_continue_price(right.trim_ascii_start())
            && let Some(separator) = self.get_price_separator(output)
        {
            return Separator::Price(separator);
        }
        if is_spaced {
            return Separator::Default;
        }
        let (last, first) =
            (left.chars().next_back().unwrap_or(' '), right.chars().next().unwrap_or(' '));
        let is_laid_out_apart = || {
            self.get_elements().any(|node| self.view.flags[node.index()] & (BLOCK | SPACED) != 0)
        };
        let is_apart = if last.is_ascii_digit() && first.is_ascii_digit() {
            is_laid_out_apart() || self.may_divide_numbers()
        } else {
            let is_single = |text: &str| text.chars().nth(1).is_none();
            let is_attached = matches!(first, '.' | ',' | ':' | ';' | '!' | '?' | '%' | ')' | ']' | '’' | '”')
                || matches!(last, '(' | '[' | '‘' | '“')
                || (is_single(left) && (is_currency(last) || matches!(last, '#' | '@')) && first.is_alphanumeric())
                // A drop cap, or a word that is animated letter by letter.
                || (is_single(left) && last.is_alphabetic() && first.is_lowercase());
            !is_attached && is_laid_out_apart()
        };
        if is_apart { Separator::Space } else { Separator::Default }
    }

    /// Whether a style sheet that is not at hand may set two runs of digits apart.
    fn may_divide_numbers(self) -> bool {
        let is_script = |node: Node| matches!(node.tag(), Tag::Sup | Tag::Sub);
        // Editors and search highlights split a number with these, and mean nothing by it.
        let is_formatting = |node: Node| {
            matches!(
                node.tag(),
                Tag::B | Tag::Strong | Tag::I | Tag::Em | Tag::U | Tag::Font | Tag::Wbr
            ) || node.name() == "mark"
                || node.attr("style").or(node.attr("lang")).is_some()
        };
        let is_styled = |node: Node| {
            let is_highlight = node.attr_holds("class", &["highlight"]);
            !is_highlight
                && (node.attr("class").is_some()
                    || matches!(node.tag(), Tag::Time | Tag::Small | Tag::Other)
                        && node.name() != "mark")
        };
        let is_between_elements = self.get_closed_elements().next().is_some()
            && self.get_opened_elements().next().is_some();
        !self.get_opened_elements().any(is_script)
            && (self.get_elements().any(is_styled)
                || is_between_elements
                    && self.view.has_linked_styles
                    && !self.get_elements().all(is_formatting))
    }

    /// What joins the right text to `output`, if the two are parts of one price.
    pub fn get_price_separator(self, output: &str) -> Option<&'static str> {
        let right = self.right.as_text()?.trim();
        // Emphasis may have closed after the number.
        let output = output.trim_end_matches(['*', ' ']);
        let tail = &output[output.ceil_char_boundary(output.len().saturating_sub(32))..];
        let stem = tail.strip_suffix(|last| matches!(last, '.' | ',') || is_currency(last));
        let number_end = stem.unwrap_or(tail).trim_end_matches('*');
        let prefix = number_end.trim_end_matches(|character: char| {
            character.is_ascii_digit() || matches!(character, '.' | ',')
        });
        let number = &number_end[prefix.len()..];
        let is_integer = number.ends_with(|last: char| last.is_ascii_digit())
            && number.split(['.', ',']).skip(1).all(|group| group.len() == 3);
        let is_structural = |node: Node| {
            node.tag().is_block() && node.tag() != Tag::Div
                || matches!(node.tag(), Tag::Br | Tag::A | Tag::Img | Tag::Input | Tag::Sub)
        };
        if !is_integer
            || self.get_elements().next().is_none()
            || self.get_elements().any(is_structural)
        {
            return None;
        }
        let following = self.get_following_text();
        let following_text = following.and_then(Node::as_text).unwrap_or_default().trim();
        let prefix = prefix.trim_end_matches(['*', ' ']);
        let is_price = prefix.ends_with(is_currency)
            || tail.ends_with(is_currency)
            || right.ends_with(is_currency)
            || following_text.chars().all(is_currency) && !following_text.is_empty()
            || self
                .right
                .ancestors()
                .take(4)
                .any(|node| node.is_brief() && node.attr_holds("class", &["price"]));
        if let Some(fraction) = right.strip_prefix(['.', ',']) {
            let is_fraction = is_cents(if fraction.is_empty() { following_text } else { fraction });
            return (is_price && is_fraction && stem.is_none()).then_some("");
        }
        let is_named = self.get_opened_elements().any(|node| node.attr_holds("class", CENTS_WORDS));
        let is_raised = self
            .get_opened_elements()
            .any(|node| node.tag() == Tag::Sup || self.view.flags[node.index()] & RAISED != 0);
        if !is_cents(right) || !is_price {
            return None;
        }
        let left = self.left.as_text()?.trim();
        if stem.is_some() {
            return (is_named || is_raised || matches!(left, "." | ",")).then_some("");
        }
        // The parent holds only the price: as a sign, units and cents, or as text with nested cents.
        let is_split_price = || {
            let Some(parent) = self.get_opened_elements().last().and_then(Node::parent) else {
                return false;
            };
            let has_text_count = |count| {
                parent.range().len() <= MAX_ELEMENTS
                    && following.is_none_or(|node| !parent.contains(node))
                    && self.view.nodes(parent).filter(|node| node.has_words()).count() == count
            };
            let has_shape = match self.get_closed_elements().next() {
                Some(_) => left == number && has_text_count(3),
                None => {
                    has_text_count(if left == number { 3 } else { 2 })
                        && parent.attr_holds("class", &["price"])
                }
            };
            prefix.ends_with(is_currency)
                && has_shape
                && !self
                    .get_opened_elements()
                    .any(|node| node.attr_holds("class", OTHER_NUMBER_WORDS))
        };
        (is_named || is_raised || is_split_price()).then_some(if number.contains('.') {
            ","
        } else {
            "."
        })
    }
}
