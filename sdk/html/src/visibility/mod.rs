//! Which nodes a reader sees or can open with a click, and how they are laid out. In doubt, a node
//! is visible.

mod cascade;
mod controls;
mod delimiters;
mod exceptions;
mod index;
mod keys;
mod media;
mod noscript;
mod sheet;
mod style;
mod tabs;

use self::cascade::{Cascade, Computed};
use self::controls::Controls;
use self::exceptions::{
    is_responsive, is_revealed_on_scroll, is_screen_reader_label, is_unrendered, wraps_page,
};
use self::style::property::*;
use self::style::{Display, PropertySet, Style};
pub(crate) use self::tabs::has_tab_word;
use self::tabs::may_be_tab_list;
use crate::tree::pack_name;
use crate::view::Tab;
use crate::{Node, Tag, View, layout};

/// The properties that hide text, are inherited, and that a descendant can reset.
const INHERITED: PropertySet = INVISIBLE | ZERO_FONT | COLOR;

/// The attributes that bear on visibility, read in one pass.
#[derive(Default)]
struct Attributes<'a> {
    class: &'a str,
    id: &'a str,
    style: Option<&'a str>,
    is_hidden: bool,
    is_aria_hidden: bool,
}

impl<'a> Attributes<'a> {
    #[inline(always)]
    fn read(node: Node<'a>) -> Self {
        const ID: u64 = pack_name(b"id");
        const CLASS: u64 = pack_name(b"class");
        const STYLE: u64 = pack_name(b"style");
        const HIDDEN: u64 = pack_name(b"hidden");
        const ARIA_HIDDEN: u64 = pack_name(b"aria-hidden");
        let mut result = Self::default();
        let strings = &node.html.strings;
        // In reverse, because the first of a repeated attribute wins.
        for attribute in node.attribute_spans().iter().rev() {
            let (name, value) = (attribute.name, || strings.get(attribute.value));
            match strings.get_name_key(name) {
                ID => result.id = value(),
                CLASS => result.class = value(),
                STYLE => result.style = Some(value()),
                HIDDEN => result.is_hidden = !value().eq_ignore_ascii_case("until-found"),
                ARIA_HIDDEN if strings.is(name, "aria-hidden") => {
                    result.is_aria_hidden = value() == "true"
                }
                _ => {}
            }
        }
        result
    }
}

/// An open element that changes what its descendants inherit.
#[derive(Clone, Copy)]
struct Scope {
    start: usize,
    end: usize,
    /// Those of [`INHERITED`] that hide text here.
    hiding: PropertySet,
    /// Whether any element may reset the font size and color, through a linked style sheet.
    is_tentative: bool,
    display: Display,
}

struct Resolver<'v, 'a> {
    view: &'v mut View<'a>,
    cascade: Cascade<'a>,
    controls: Controls<'a>,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    /// The index of the last element that reset an inherited `visibility: hidden`.
    last_revealed: usize,
    noscripts: Vec<Node<'a>>,
    /// Each element with `aria-hidden` that repeats a sibling, and that sibling.
    duplicates: Vec<(Node<'a>, Node<'a>)>,
    tabs: Vec<(Node<'a>, Node<'a>)>,
    /// The end of the last tab list, inside which no other is searched for.
    tab_list_end: usize,
    /// Bounds the work on a page that is made of tab lists. Later labels stay where they are.
    remaining_tab_searches: usize,
}

/// Takes hidden nodes out of `view`, and records the layout of the rest.
#[inline(never)]
pub(crate) fn resolve_styles(view: &mut View) {
    let html = view.html;
    let body = html.body();
    for node in html.root().children().filter(|&node| node != body) {
        view.hide(node);
    }
    let cascade = Cascade::new(html);
    let mut resolver = Resolver {
        view,
        controls: Controls::new(html, cascade.sheet.is_partial),
        cascade,
        scope: Scope {
            start: 0,
            end: usize::MAX,
            hiding: 0,
            is_tentative: false,
            display: Display::Unknown,
        },
        outer_scopes: Vec::new(),
        last_revealed: 0,
        noscripts: Vec::new(),
        duplicates: Vec::new(),
        tabs: Vec::new(),
        tab_list_end: 0,
        remaining_tab_searches: 2000 + html.strings.source.len() / 4096,
    };
    // The body's own style is ignored: pages hide it only while they load.
    for node in [html.root(), body] {
        let attributes = Attributes::read(node);
        resolver.cascade.visit(node, attributes.class, attributes.id);
    }
    resolver.resolve_descendants(body);
    noscript::show_useful(&mut resolver);
    let Resolver { view, cascade, tabs, duplicates, .. } = resolver;
    for (duplicate, twin) in duplicates {
        if view.nodes(twin).any(Node::has_words) {
            view.hide(duplicate);
        }
    }
    view.has_linked_styles = cascade.sheet.is_partial;
    let to_tab = |(label, panel): (Node, Node)| Tab {
        label: label.index(),
        panel: panel.index(),
        text: view.text(label),
    };
    let mut tabs: Vec<Tab> =
        tabs.into_iter().map(to_tab).filter(|tab| !tab.text.is_empty()).collect();
    tabs.sort_by_key(|tab| tab.panel);
    tabs.dedup_by_key(|tab| tab.panel);
    view.set_tabs(tabs);
}

impl<'a> Resolver<'_, 'a> {
    fn resolve_descendants(&mut self, root: Node<'a>) {
        let (mut index, end) = (root.index() + 1, root.range().end);
        while index < end {
            if self.scope.end <= index {
                self.close_scopes(index);
            }
            let node = root.html.node(index);
            let is_visible = match node.tag() {
                // Grids set a font size of zero to collapse white space, which still separates words.
                Tag::Text => self.scope.hiding == 0 || !node.has_words(),
                _ => self.resolve_element(node),
            };
            if is_visible {
                index += 1;
            } else {
                self.view.hide(node);
                index = node.range().end;
            }
        }
        self.close_scopes(end);
    }

    fn close_scopes(&mut self, index: usize) {
        while self.scope.end <= index
            && let Some(outer) = self.outer_scopes.pop()
        {
            let scope = std::mem::replace(&mut self.scope, outer);
            let node = self.view.html.node(scope.start);
            // An invisible cell still holds its column.
            if scope.hiding & !outer.hiding & INVISIBLE != 0
                && self.last_revealed < scope.start
                && !matches!(node.tag(), Tag::Td | Tag::Th)
            {
                self.view.hide(node);
            }
        }
    }

    /// Returns false if nothing in the element is visible.
    #[inline(always)]
    fn resolve_element(&mut self, node: Node<'a>) -> bool {
        let tag = node.tag();
        let is_ordinary = matches!(tag, Tag::A | Tag::Span | Tag::Img | Tag::I)
            || (tag.is_block() && !matches!(tag, Tag::Dialog | Tag::Title));
        if !is_ordinary {
            if tag == Tag::Noscript {
                self.noscripts.push(node);
                return false;
            }
            if is_unrendered(node) {
                return false;
            }
        }
        if matches!(tag, Tag::Div | Tag::Ul | Tag::Nav | Tag::Ol | Tag::Other)
            && node.range().len() > 4
            && may_be_tab_list(node)
        {
            self.add_tab_list(node);
        }
        // No style changes how an empty block is written.
        let is_unstyled = self.cascade.has_no_rules()
            || (node.range().len() == 1 && matches!(tag, Tag::Div | Tag::P | Tag::Li));
        if is_ordinary
            && is_unstyled
            && self.scope.hiding == 0
            && self.scope.display == Display::Unknown
            && !node.may_have(["style", "hidden", "aria-hidden"])
        {
            return true;
        }
        let attributes = Attributes::read(node);
        self.cascade.visit(node, attributes.class, attributes.id);
        let is_closed = attributes.is_hidden || (tag == Tag::Dialog && node.attr("open").is_none());
        let may_be_hidden = is_closed || self.scope.hiding != 0;
        let computed = self.cascade.compute(node, attributes.style, may_be_hidden);
        if self.scope.display != Display::Unknown || computed.is_some() {
            self.record_layout(node, computed.as_ref().map(|computed| &computed.styles[0]));
        }
        (computed.is_none()
            && !may_be_hidden
            && !attributes.is_aria_hidden
            && (is_ordinary || !holds_fallback(tag)))
            || self.resolve_visibility(node, &attributes, computed, is_closed)
    }

    fn add_tab_list(&mut self, list: Node<'a>) {
        if list.index() >= self.tab_list_end
            && let Some(pairs) = tabs::pair_tabs(list, &mut self.remaining_tab_searches)
        {
            self.tab_list_end = list.range().end;
            for (_, panel) in &pairs {
                self.view.flags[panel.index()] |= layout::TAB;
            }
            self.tabs.extend(pairs);
        }
    }

    #[inline(never)]
    fn record_layout(&mut self, node: Node<'a>, style: Option<&Style>) {
        let parent = Some(self.scope).filter(|scope| node.entry().parent as usize == scope.start);
        let parent_display = parent.map_or(Display::Unknown, |scope| scope.display);
        let is_item = matches!(parent_display, Display::Container | Display::InlineContainer);
        let style = style.copied().unwrap_or_default();
        let mut flags = match style.display {
            // The only child of an inline box stays on that box's line.
            _ if matches!(parent_display, Display::InlineBlock | Display::InlineContainer)
                && parent
                    .is_some_and(|scope| scope.end - scope.start == node.range().len() + 1) =>
            {
                0
            }
            _ if is_item || style.has_any(OUT_OF_FLOW | FLOATED) => layout::BLOCK,
            Display::Block | Display::Container => layout::BLOCK,
            Display::Inline | Display::InlineBlock | Display::InlineContainer => layout::INLINE,
            Display::None | Display::Unknown => 0,
        };
        // Code and highlights are padded for their background, even inside a word.
        if style.has_any(SEPARATING) && !matches!(node.name(), "code" | "kbd" | "mark") {
            flags |= layout::SPACED;
        }
        if matches!(node.tag(), Tag::Ol | Tag::Ul | Tag::Li) {
            flags |= style
                .list_style
                .map_or(0, |list_style| (list_style as u8) << layout::LIST_STYLE_SHIFT);
        } else if style.has_any(RAISED) && style.display != Display::InlineBlock {
            flags |= layout::RAISED;
        }
        self.view.flags[node.index()] |= flags;
    }

    #[inline(never)]
    fn resolve_visibility(
        &mut self,
        node: Node<'a>,
        attributes: &Attributes<'a>,
        computed: Option<Computed>,
        is_closed: bool,
    ) -> bool {
        let computed = computed.unwrap_or(Computed {
            styles: Default::default(),
            style_count: 1,
            inline: Style::default(),
            interactive: 0,
        });
        let styles = &computed.styles[..computed.style_count];
        // The properties that hide the element, unless it is visible at some viewport.
        let causes = styles.iter().map(|style| get_hiding_causes(node, style, is_closed));
        let mut causes = causes
            .reduce(|all, next| if all == 0 || next == 0 { 0 } else { all | next })
            .unwrap_or(0);
        let mut inherited = self.scope.hiding;
        // A class may set the size or color again, in a sheet that is not at hand.
        if !attributes.class.is_empty() || self.scope.is_tentative {
            inherited &= INVISIBLE;
        }
        for style in styles {
            inherited &= !(style.declared & INHERITED & !style.get_hiding_properties());
        }
        let own_causes =
            computed.inline.get_hiding_properties() | if is_closed { DISPLAY } else { 0 };
        if causes != 0 {
            causes &= !self.get_doubtful_causes(node, attributes, causes, own_causes);
        }
        if causes & !(ZERO_FONT | COLOR) != 0
            && self.can_open(node, causes & !computed.interactive, causes & own_causes == 0)
        {
            causes = 0;
        }
        if causes & !INHERITED != 0
            || (attributes.is_aria_hidden && self.is_decoration(node, attributes.class))
        {
            return false;
        }
        let hiding = inherited | causes | if holds_fallback(node.tag()) { COLOR } else { 0 };
        if self.scope.hiding & !hiding & INVISIBLE != 0 {
            self.last_revealed = node.index();
        }
        if node.range().len() == 1 {
            return hiding & INVISIBLE == 0 || matches!(node.tag(), Tag::Td | Tag::Th);
        }
        let display = match styles[0].display {
            display @ (Display::Container | Display::InlineContainer | Display::InlineBlock) => {
                display
            }
            _ => Display::Unknown,
        };
        if hiding != self.scope.hiding || display != Display::Unknown {
            let is_tentative = self.cascade.sheet.is_partial && causes & !own_causes != 0;
            let scope =
                Scope { start: node.index(), end: node.range().end, hiding, is_tentative, display };
            self.outer_scopes.push(std::mem::replace(&mut self.scope, scope));
        }
        true
    }

    /// Those of `causes` that a script or a linked style sheet is likely to undo.
    fn get_doubtful_causes(
        &mut self,
        node: Node<'a>,
        attributes: &Attributes,
        causes: PropertySet,
        own_causes: PropertySet,
    ) -> PropertySet {
        const REVERSIBLE: PropertySet = INVISIBLE
            | TRANSPARENT
            | FILTERED_OUT
            | ZERO_HEIGHT
            | ZERO_MAX_HEIGHT
            | ZERO_WIDTH
            | ZERO_MAX_WIDTH
            | TRANSFORMED_AWAY;
        let from_sheet = causes & !own_causes;
        let mut doubtful =
            if is_revealed_on_scroll(node) { !(DISPLAY | ZERO_FONT | COLOR) } else { 0 };
        if from_sheet != 0
            && (is_responsive(attributes.class)
                || from_sheet & DISPLAY == 0 && is_screen_reader_label(node, attributes.class))
        {
            doubtful |= from_sheet;
        }
        if from_sheet & REVERSIBLE != 0
            && causes & !(REVERSIBLE | COLOR | ZERO_FONT) == 0
            && self.controls.is_dynamic
            && (self.cascade.sheet.is_partial
                || self.cascade.has_revealing_rule(attributes.class, attributes.id))
        {
            doubtful |= from_sheet;
        }
        // A carousel is hidden until its script has initialized it.
        if from_sheet & DISPLAY != 0
            && self.controls.is_dynamic
            && node.attr_holds("class", &["carousel", "slider"])
        {
            doubtful |= DISPLAY;
        }
        doubtful
    }

    /// Whether an element with `aria-hidden` is dropped. A duplicate is, once its twin proves visible.
    fn is_decoration(&mut self, node: Node<'a>, class: &str) -> bool {
        self.duplicates.extend(exceptions::find_twin(node).map(|twin| (node, twin)));
        exceptions::is_icon_or_dialog(node, class)
    }

    /// `causes` are the hiding properties that no rule for a user action overrides.
    fn can_open(&mut self, node: Node<'a>, causes: PropertySet, is_hidden_by_rule: bool) -> bool {
        if node.tag() == Tag::Input {
            return exceptions::is_restyled_input(node);
        }
        causes == 0
            || self.view.flags[node.index()] & layout::TAB != 0
            || wraps_page(node)
            || (node.range().len() > 1 || matches!(node.tag(), Tag::Img | Tag::Iframe))
                && self.controls.opens_element(node, is_hidden_by_rule)
    }
}

/// Whether the element's content is shown only by a browser that does not support the element.
fn holds_fallback(tag: Tag) -> bool {
    matches!(tag, Tag::Iframe | Tag::Video | Tag::Audio)
}

/// The properties of `style` that hide `node` or its text.
fn get_hiding_causes(node: Node, style: &Style, is_closed: bool) -> PropertySet {
    let mut causes = style.get_hiding_properties();
    if is_closed && style.declared & DISPLAY == 0 {
        causes |= DISPLAY;
    }
    if causes == 0 {
        return 0;
    }
    let tag = node.tag();
    let is_box = style.has_any(OUT_OF_FLOW | FLOATED)
        || match style.display {
            Display::Unknown => {
                tag.is_block()
                    || tag == Tag::Other
                    || node.range().len() == 1
                    || node.attr("class").is_some()
            }
            display => display != Display::Inline,
        };
    // A table grows to fit its content, and other text overflows its box unless that is clipped.
    let is_table = matches!(tag, Tag::Table | Tag::Tbody | Tag::Tr | Tag::Td | Tag::Th);
    let is_replaced =
        matches!(tag, Tag::Img | Tag::Iframe | Tag::Input | Tag::Video | Tag::Textarea);
    if !is_replaced && (!style.has_any(CLIPS_OVERFLOW) || !is_box || is_table)
        || style.has_any(EXPANDS)
        || tag == Tag::Img && !(style.has_any(ZERO_HEIGHT) && style.has_any(ZERO_WIDTH))
    {
        causes &= !(ZERO_HEIGHT | ZERO_MAX_HEIGHT | ZERO_WIDTH | ZERO_MAX_WIDTH);
    }
    // Equal negative offsets on both sides center an element.
    if !style.has_any(POSITIONED) || style.has_any(OFFSCREEN_LEFT) && style.has_any(OFFSCREEN_RIGHT)
    {
        causes &= !(OFFSCREEN_LEFT | OFFSCREEN_RIGHT | OFFSCREEN_TOP);
    }
    // An element that is both transparent and animated fades in as the reader scrolls to it.
    if style.has_any(ANIMATED) {
        causes &= !(TRANSPARENT | FILTERED_OUT);
    }
    // Text that is indented off a background image is what the image shows.
    if style.declared & BACKGROUND != 0 {
        causes &= !OFFSCREEN_INDENT;
    }
    causes
}
