//! Media queries, evaluated for a few screen widths at once.

use cssparser::{Delimiter, ParseError, Parser, Token};

/// In CSS pixels. Text counts as hidden only if it is hidden at each width.
const VIEWPORT_WIDTHS: [f32; 4] = [1280.0, 375.0, 800.0, 1920.0];
pub(super) const VIEWPORT_COUNT: usize = VIEWPORT_WIDTHS.len();
const ALL_VIEWPORTS: u8 = (1 << VIEWPORT_COUNT) - 1;

/// When a rule applies.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Condition {
    /// A bit for each of [`VIEWPORT_WIDTHS`]. The first decides the layout.
    pub viewports: u8,
    /// False if the rule depends on something unknown. It may then show text, but not hide it.
    pub is_certain: bool,
}

impl Condition {
    pub const ALWAYS: Self = Self { viewports: ALL_VIEWPORTS, is_certain: true };
    pub const UNKNOWN: Self = Self { viewports: ALL_VIEWPORTS, is_certain: false };
    pub const NEVER: Self = Self { viewports: 0, is_certain: true };

    pub fn intersect(self, other: Self) -> Self {
        Self {
            viewports: self.viewports & other.viewports,
            is_certain: self.is_certain && other.is_certain,
        }
    }

    /// Evaluates a media query list.
    pub fn parse_media(input: &mut Parser) -> Self {
        let mut union = Self::NEVER;
        loop {
            let query = input.parse_until_before(Delimiter::Comma, parse_query);
            let query = query.unwrap_or(Self::UNKNOWN);
            union.viewports |= query.viewports;
            union.is_certain &= query.is_certain;
            if input.next().is_err() {
                return union;
            }
        }
    }
}

fn parse_query(input: &mut Parser) -> Result<Condition, ParseError<()>> {
    let (mut condition, mut is_negated) = (Condition::ALWAYS, false);
    while let Ok(token) = input.next() {
        condition = condition.intersect(match token {
            Token::Ident(name) => match name.to_ascii_lowercase().as_str() {
                "only" | "and" | "all" | "screen" => continue,
                "print" | "speech" => Condition::NEVER,
                "not" => {
                    is_negated = true;
                    continue;
                }
                _ => return Err(ParseError::custom(())),
            },
            Token::ParenthesisBlock => {
                input.parse_nested_block(parse_width).unwrap_or(Condition::UNKNOWN)
            }
            _ => return Err(ParseError::custom(())),
        });
    }
    Ok(match (is_negated, condition.is_certain) {
        (false, _) => condition,
        (true, true) => Condition { viewports: !condition.viewports & ALL_VIEWPORTS, ..condition },
        (true, false) => Condition::UNKNOWN,
    })
}

/// Parses `min-width: 40em` or `width >= 40em`.
fn parse_width(input: &mut Parser) -> Result<Condition, ParseError<()>> {
    let name = input.expect_ident()?.to_ascii_lowercase();
    let is_minimum = match (name.as_str(), input.next()?) {
        ("min-width", Token::Colon) | ("width", Token::Delim('>')) => true,
        ("max-width", Token::Colon) | ("width", Token::Delim('<')) => false,
        _ => return Err(ParseError::custom(())),
    };
    _ = input.try_parse(|input| input.expect_delim('='));
    let limit = super::style::get_pixels(input.next()?).ok_or(ParseError::custom(()))?;
    let viewports = VIEWPORT_WIDTHS.iter().rev().fold(0, |bits, &width| {
        bits << 1 | u8::from(if is_minimum { width >= limit } else { width <= limit })
    });
    Ok(Condition { viewports, is_certain: true })
}
