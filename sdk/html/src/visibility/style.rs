//! CSS declarations, reduced to what decides visibility, word separation and list markers.

use cssparser::color::{parse_hash_color, parse_named_color};
use cssparser::{ParseError, Parser, Token, match_ignore_ascii_case, parse_important};

use super::delimiters::{SEMICOLON, split_at_delimiter};
use crate::layout::ListStyle;
use crate::scan::byte_set;

/// A property, or the one fact about it that matters. Each is a bit of a [`PropertySet`].
pub(super) mod property {
    pub const DISPLAY: u32 = 1;
    pub const LIST_STYLE: u32 = 1 << 1;
    pub const COLOR: u32 = 1 << 2;
    pub const BACKGROUND: u32 = 1 << 3;
    pub const INVISIBLE: u32 = 1 << 4;
    pub const CONTENT_HIDDEN: u32 = 1 << 5;
    pub const TRANSPARENT: u32 = 1 << 6;
    pub const FILTERED_OUT: u32 = 1 << 7;
    pub const ZERO_FONT: u32 = 1 << 8;
    pub const OFFSCREEN_LEFT: u32 = 1 << 9;
    pub const OFFSCREEN_RIGHT: u32 = 1 << 10;
    pub const OFFSCREEN_TOP: u32 = 1 << 11;
    pub const OFFSCREEN_MARGIN: u32 = 1 << 12;
    pub const OFFSCREEN_INDENT: u32 = 1 << 13;
    pub const ZERO_HEIGHT: u32 = 1 << 14;
    pub const ZERO_MAX_HEIGHT: u32 = 1 << 15;
    pub const ZERO_WIDTH: u32 = 1 << 16;
    pub const ZERO_MAX_WIDTH: u32 = 1 << 17;
    pub const CLIPPED: u32 = 1 << 18;
    pub const CLIPPED_BY_PATH: u32 = 1 << 19;
    pub const TRANSFORMED_AWAY: u32 = 1 << 20;
    pub const CLIPS_OVERFLOW: u32 = 1 << 21;
    /// A minimum size, a flex factor or a percentage padding overrides a size of zero.
    pub const EXPANDS: u32 = 1 << 22;
    pub const ANIMATED: u32 = 1 << 23;
    /// A stroke, a shadow or a clipped background draws the glyphs.
    pub const PAINTED: u32 = 1 << 24;
    pub const POSITIONED: u32 = 1 << 25;
    pub const OUT_OF_FLOW: u32 = 1 << 26;
    pub const FLOATED: u32 = 1 << 27;
    pub const MARGIN_LEFT: u32 = 1 << 28;
    pub const MARGIN_RIGHT: u32 = 1 << 29;
    pub const PADDED: u32 = 1 << 30;
    pub const RAISED: u32 = 1 << 31;

    /// From `INVISIBLE` to `TRANSFORMED_AWAY`.
    pub const HIDING: u32 = CLIPS_OVERFLOW - INVISIBLE;
    pub const SEPARATING: u32 = OUT_OF_FLOW | FLOATED | MARGIN_LEFT | MARGIN_RIGHT | PADDED;
}
use property::*;

pub(super) type PropertySet = u32;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Display {
    /// Not declared, or a value such as `revert` or `var(--x)`.
    #[default]
    Unknown,
    None,
    Inline,
    InlineBlock,
    Block,
    /// `flex` or `grid`, whose children are blocks.
    Container,
    InlineContainer,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Color {
    #[default]
    Unknown,
    Transparent,
    Rgb(u8, u8, u8),
}

/// A declaration block, or the result of the cascade.
#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    pub declared: PropertySet,
    pub important: PropertySet,
    /// The boolean properties that are true.
    pub flags: PropertySet,
    pub display: Display,
    pub list_style: Option<ListStyle>,
    color: Color,
    background: Color,
}

/// Parses the value whose first token is given. `None` makes the declaration invalid.
type ValueParser = fn(&Token, &mut Parser, &mut Style) -> Option<PropertySet>;

impl Style {
    /// Parses a declaration block. Declarations that set none of `properties` are skipped.
    pub fn parse(css: &str, properties: PropertySet) -> Self {
        let mut style = Self::default();
        for declaration in split_at_delimiter(css, SEMICOLON) {
            style.add_declaration(declaration.trim_ascii_start(), properties);
        }
        style
    }

    fn add_declaration(&mut self, css: &str, properties: PropertySet) -> Option<()> {
        let name_end = byte_set!(0..=b',' | b'.'..=b'`' | b'{'..).find(css.as_bytes());
        let (mut input, (declared, parse_value));
        if css.as_bytes().get(name_end) == Some(&b':') {
            (declared, parse_value) = get_property(&css[..name_end])?;
            (declared & properties != 0).then_some(())?;
            input = Parser::new(&css[name_end + 1..]);
        } else {
            (!css.is_empty() && !css.starts_with("--")).then_some(())?;
            input = Parser::new(css);
            (declared, parse_value) =
                get_property(&input.expect_ident().ok()?.to_ascii_lowercase())?;
            input.expect_colon().ok()?;
        }
        let mut parsed = Self::default();
        let first = input.next().ok()?.clone();
        parsed.flags = parse_value(&first, &mut input, &mut parsed)? & declared;
        let mut is_important = false;
        if css.contains('!') {
            while input.try_parse(parse_important).inspect(|()| is_important = true).is_err()
                && input.next().is_ok()
            {}
        }
        // An inherited value is the same as no declaration.
        let is_inherited = declared & (INVISIBLE | ZERO_FONT | COLOR) != 0
            && (is_keyword(&first, &["inherit", "unset"])
                || declared == ZERO_FONT && parsed.flags == 0 && is_relative_length(&first));
        let overridden = if is_important { declared } else { declared & !self.important };
        self.copy_properties(&parsed, overridden);
        self.important |= if is_important { declared } else { 0 };
        self.declared &= if is_inherited { !overridden } else { !0 };
        Some(())
    }

    /// Overwrites `properties` with the values in `source`.
    pub fn copy_properties(&mut self, source: &Self, properties: PropertySet) {
        self.declared |= properties;
        self.flags = self.flags & !properties | source.flags & properties;
        if properties & DISPLAY != 0 {
            self.display = source.display;
        }
        if properties & LIST_STYLE != 0 {
            self.list_style = source.list_style;
        }
        if properties & COLOR != 0 {
            self.color = source.color;
        }
        if properties & BACKGROUND != 0 {
            self.background = source.background;
        }
    }

    pub fn has_any(&self, properties: PropertySet) -> bool {
        self.flags & properties != 0
    }

    /// Whether the text is transparent or has its background's color.
    pub fn has_unreadable_color(&self) -> bool {
        !self.has_any(PAINTED)
            && self.color != Color::Unknown
            && (self.color == Color::Transparent || self.color == self.background)
    }

    /// The properties whose values here can contribute to hiding an element.
    pub fn get_hiding_properties(&self) -> PropertySet {
        self.flags & HIDING
            | if self.display == Display::None { DISPLAY } else { 0 }
            | if self.has_unreadable_color() { COLOR } else { 0 }
    }
}

/// The bits that the property `name` declares, and its parser.
fn get_property(name: &str) -> Option<(PropertySet, ValueParser)> {
    let zero_size: ValueParser = |token, _, _| to_flags(is_at_most(token, 1.0));
    let offscreen: ValueParser = |token, _, _| to_flags(is_offscreen(token));
    let gap: ValueParser = |token, _, _| to_flags(is_gap(token));
    let not_none: ValueParser = |token, _, _| to_flags(!is_keyword(token, &["none", "initial"]));
    let color: ValueParser = |token, input, style| {
        style.color = parse_color(token, input);
        style.background = style.color;
        Some(0)
    };
    Some(match name {
        "display" | "all" => (DISPLAY, parse_display),
        "list-style" | "list-style-type" => (LIST_STYLE, parse_list_style),
        "color" => (COLOR, color),
        "background" | "background-color" | "background-image" => (BACKGROUND, color),
        "visibility" => {
            (INVISIBLE, |token, _, _| to_flags(is_keyword(token, &["hidden", "collapse"])))
        }
        "content-visibility" => {
            (CONTENT_HIDDEN, |token, _, _| to_flags(is_keyword(token, &["hidden"])))
        }
        "opacity" => (TRANSPARENT, |token, _, _| to_flags(is_near_zero(token))),
        "filter" => (FILTERED_OUT, |token, input, _| {
            to_flags(test_arguments(token, input, &["opacity"], is_near_zero))
        }),
        "font" | "font-size" => (ZERO_FONT, zero_size),
        "left" => (OFFSCREEN_LEFT, offscreen),
        "right" => (OFFSCREEN_RIGHT, offscreen),
        "top" => (OFFSCREEN_TOP, offscreen),
        "text-indent" => (OFFSCREEN_INDENT, offscreen),
        "height" => (ZERO_HEIGHT, zero_size),
        "max-height" => (ZERO_MAX_HEIGHT, zero_size),
        "width" => (ZERO_WIDTH, zero_size),
        "max-width" => (ZERO_MAX_WIDTH, zero_size),
        "clip" => (CLIPPED, |token, input, _| {
            to_flags(test_arguments(token, input, &["rect"], |edge| is_at_most(edge, 1.0)))
        }),
        "clip-path" => (CLIPPED_BY_PATH, |token, input, _| {
            let is_half =
                |inset: &Token| matches!(inset, Token::Percentage { unit_value: 0.5.., .. });
            to_flags(
                test_arguments(token, input, &["inset"], is_half)
                    || test_arguments(token, input, &["circle"], is_near_zero),
            )
        }),
        "transform" => (TRANSFORMED_AWAY | ANIMATED, |token, input, _| {
            let is_away = test_arguments(token, input, &["scale"], is_near_zero)
                || test_arguments(token, input, &["translatex", "translatey"], |offset| {
                    get_pixels(offset).is_some_and(|pixels| pixels <= -9000.0)
                });
            Some(if is_away { TRANSFORMED_AWAY } else { ANIMATED })
        }),
        "overflow" | "overflow-x" | "overflow-y" => (CLIPS_OVERFLOW, |token, _, _| {
            to_flags(is_keyword(token, &["hidden", "clip", "auto", "scroll"]))
        }),
        "min-height" | "min-width" | "flex" | "flex-grow" | "flex-basis" => {
            (EXPANDS, |token, _, _| (!is_at_most(token, 1.0)).then_some(EXPANDS))
        }
        "padding-top" | "padding-bottom" => {
            (EXPANDS, |token, _, _| is_proportional(token).then_some(EXPANDS))
        }
        "transition"
        | "transition-duration"
        | "transition-property"
        | "animation"
        | "animation-name"
        | "animation-delay"
        | "will-change" => (ANIMATED, not_none),
        "background-clip"
        | "-webkit-background-clip"
        | "-webkit-text-stroke"
        | "-webkit-text-fill-color"
        | "text-shadow" => (PAINTED, not_none),
        "position" => (POSITIONED | OUT_OF_FLOW, |token, _, _| {
            let is_out_of_flow = is_keyword(token, &["absolute", "fixed"]);
            Some(if is_out_of_flow {
                !0
            } else {
                to_flags(!is_keyword(token, &["static"]))? & POSITIONED
            })
        }),
        "float" => (FLOATED, not_none),
        "margin-left" | "margin-inline-start" => (MARGIN_LEFT | OFFSCREEN_MARGIN, |token, _, _| {
            Some(if is_offscreen(token) {
                OFFSCREEN_MARGIN
            } else {
                to_flags(is_gap(token))? & MARGIN_LEFT
            })
        }),
        "margin-right" | "margin-inline-end" => (MARGIN_RIGHT, gap),
        "margin-inline" => (MARGIN_LEFT | MARGIN_RIGHT, gap),
        "padding-left" | "padding-right" | "padding-inline" => (PADDED, gap),
        "margin" => (MARGIN_LEFT | MARGIN_RIGHT, parse_sides),
        "padding" => (PADDED | EXPANDS, parse_sides),
        "vertical-align" => {
            (RAISED, |token, _, _| to_flags(is_keyword(token, &["super", "top", "text-top"])))
        }
        _ => return None,
    })
}

fn to_flags(is_set: bool) -> Option<PropertySet> {
    Some(if is_set { !0 } else { 0 })
}

fn is_keyword(token: &Token, keywords: &[&str]) -> bool {
    matches!(token, Token::Ident(name) if keywords.iter().any(|keyword| name.eq_ignore_ascii_case(keyword)))
}

/// A length in pixels, at the default font size.
pub(super) fn get_pixels(token: &Token) -> Option<f32> {
    match token {
        Token::Number { value: 0.0, .. } | Token::Percentage { unit_value: 0.0, .. } => Some(0.0),
        Token::Dimension { value, unit, .. } => match_ignore_ascii_case! { unit,
            "px" | "pt" => Some(*value),
            "em" | "rem" => Some(value * 16.0),
            _ => (*value == 0.0).then_some(0.0),
        },
        _ => None,
    }
}

/// A font-relative length counts only if it is zero, since the font size is unknown.
fn is_at_most(token: &Token, limit: f32) -> bool {
    let is_absolute =
        matches!(token, Token::Dimension { unit, .. } if unit.eq_ignore_ascii_case("px"));
    get_pixels(token)
        .is_some_and(|pixels| pixels == 0.0 || is_absolute && (0.0..=limit).contains(&pixels))
}

fn is_relative_length(token: &Token) -> bool {
    matches!(token, Token::Percentage { .. })
        || matches!(token, Token::Dimension { unit, .. } if matches!(&**unit, "em" | "ex" | "ch"))
}

fn is_offscreen(token: &Token) -> bool {
    get_pixels(token).is_some_and(|pixels| pixels <= -999.0)
}

fn is_near_zero(token: &Token) -> bool {
    matches!(token, Token::Number { value, .. } | Token::Percentage { unit_value: value, .. } if *value <= 0.02)
        || get_pixels(token) == Some(0.0)
}

fn is_proportional(token: &Token) -> bool {
    matches!(token, Token::Function(_) | Token::Percentage { unit_value: 0.01.., .. })
}

/// Whether a margin or padding is about as wide as a space, or wider.
fn is_gap(token: &Token) -> bool {
    get_pixels(token).map_or(is_proportional(token), |pixels| pixels >= 3.0)
}

/// Whether `token` is one of the functions `names`, and `predicate` holds for every argument.
fn test_arguments(
    token: &Token,
    input: &mut Parser,
    names: &[&str],
    predicate: fn(&Token) -> bool,
) -> bool {
    matches!(token, Token::Function(name) if names.iter().any(|expected| name.eq_ignore_ascii_case(expected)))
        && input
            .parse_nested_block(|input| {
                while let Ok(argument) = input.next() {
                    if *argument != Token::Comma && !predicate(argument) {
                        return Err(ParseError::custom(()));
                    }
                }
                Ok::<_, ParseError<()>>(())
            })
            .is_ok()
}

/// The next token of a value, unless it starts `!important`.
fn read_component<'i>(input: &mut Parser<'i>) -> Option<Token<'i>> {
    let read = |input: &mut Parser<'i>| {
        input.next().ok().filter(|token| **token != Token::Delim('!')).cloned().ok_or(())
    };
    input.try_parse(read).ok()
}

fn parse_display(token: &Token, input: &mut Parser, style: &mut Style) -> Option<PropertySet> {
    let Token::Ident(name) = token else { return matches!(token, Token::Function(_)).then_some(0) };
    style.display = match_ignore_ascii_case! { name,
        "none" => read_component(input).is_none().then_some(Display::None)?,
        "inline" | "contents" | "ruby" | "ruby-text" | "math" => Display::Inline,
        "inline-block" | "inline-table" | "-webkit-inline-box" => Display::InlineBlock,
        "flex" | "grid" | "-webkit-flex" => Display::Container,
        "inline-flex" | "inline-grid" | "-webkit-inline-flex" => Display::InlineContainer,
        "block" | "flow-root" | "list-item" | "-webkit-box" => Display::Block,
        "inherit" | "initial" | "unset" | "revert" | "revert-layer" => Display::Unknown,
        _ => name.starts_with("table").then_some(Display::Block)?,
    };
    Some(0)
}

fn parse_list_style(token: &Token, input: &mut Parser, style: &mut Style) -> Option<PropertySet> {
    let components =
        std::iter::once(token.clone()).chain(std::iter::from_fn(|| read_component(input)));
    style.list_style = components.into_iter().find_map(|component| match component {
        Token::Ident(name) => ListStyle::from_keyword(&name),
        _ => None,
    });
    Some(0)
}

/// Parses the one to four sides of `margin` or `padding`.
fn parse_sides(top: &Token, input: &mut Parser, _: &mut Style) -> Option<PropertySet> {
    let [right, bottom, left] = [(); 3].map(|()| read_component(input));
    let right = right.as_ref().unwrap_or(top);
    let expands = is_proportional(top) || bottom.as_ref().is_some_and(is_proportional);
    Some(
        to_flags(is_gap(right))? & (MARGIN_RIGHT | PADDED)
            | to_flags(is_gap(left.as_ref().unwrap_or(right)))? & (MARGIN_LEFT | PADDED)
            | to_flags(expands)? & EXPANDS,
    )
}

/// A value with further components, such as a background with an image, is unknown.
fn parse_color(token: &Token, input: &mut Parser) -> Color {
    let channels = match token {
        Token::Ident(name) if name.eq_ignore_ascii_case("transparent") => Some((0, 0, 0, 0.0)),
        Token::Ident(name) => parse_named_color(name).ok().map(|(r, g, b)| (r, g, b, 1.0)),
        Token::Hash(digits) | Token::IDHash(digits) => parse_hash_color(digits.as_bytes()).ok(),
        Token::Function(name) => {
            let is_rgb = name.get(..3).is_some_and(|prefix| prefix.eq_ignore_ascii_case("rgb"));
            let channels = input.parse_nested_block(parse_channels).ok();
            channels.filter(|channels| is_rgb || channels.3 == 0.0)
        }
        _ => None,
    };
    match channels.filter(|_| read_component(input).is_none()) {
        Some((.., 0.0)) => Color::Transparent,
        Some((red, green, blue, 1.0)) => Color::Rgb(red, green, blue),
        _ => Color::Unknown,
    }
}

fn parse_channels(input: &mut Parser) -> Result<(u8, u8, u8, f32), ParseError<()>> {
    let (mut channels, mut count) = ([0.0, 0.0, 0.0, 1.0], 0);
    while let Ok(token) = input.next() {
        channels[count.min(3)] = match *token {
            Token::Number { value, .. } => value,
            Token::Percentage { unit_value, .. } => {
                unit_value * if count < 3 { 255.0 } else { 1.0 }
            }
            Token::Comma | Token::Delim('/') => continue,
            _ => return Err(ParseError::custom(())),
        };
        count += 1;
    }
    Ok((channels[0] as u8, channels[1] as u8, channels[2] as u8, channels[3]))
}
