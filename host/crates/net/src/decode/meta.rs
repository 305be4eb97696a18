//! Finds the encoding that a page's `<meta>` declares, with html5ever's tokenizer.

use encoding_rs::Encoding;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer,
};
use html5ever::{TokenizerResult, tendril::StrTendril};

/// How far the HTML standard's prescan looks.
pub(super) const PRESCAN_BYTES: usize = 1024;

/// The standard has two steps. The prescan reads the start, scripts included, and a `<meta>`
/// element that the parser then finds overrides it.
pub(super) fn find_encoding(head: &str) -> Option<&'static Encoding> {
    let prescanned = &head[..head.floor_char_boundary(PRESCAN_BYTES)];
    scan(head, MetaSink { skips_raw_text: true })
        .or_else(|| scan(prescanned, MetaSink { skips_raw_text: false }))
}

fn scan(html: &str, sink: MetaSink) -> Option<&'static Encoding> {
    let input = BufferQueue::default();
    input.push_back(StrTendril::from(html));
    match Tokenizer::new(sink, Default::default()).feed(&input) {
        TokenizerResult::Script(encoding) => Some(encoding),
        _ => None,
    }
}

struct MetaSink {
    skips_raw_text: bool,
}

impl TokenSink for MetaSink {
    type Handle = &'static Encoding;

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<Self::Handle> {
        let Token::TagToken(tag @ Tag { kind: TagKind::StartTag, .. }) = token else {
            return TokenSinkResult::Continue;
        };
        match &*tag.name {
            // `Script` stops the tokenizer and returns its argument.
            "meta" => parse_meta(&tag).map_or(TokenSinkResult::Continue, TokenSinkResult::Script),
            "script" | "style" | "title" | "textarea" if self.skips_raw_text => {
                TokenSinkResult::RawData(RawKind::Rawtext)
            }
            _ => TokenSinkResult::Continue,
        }
    }
}

fn parse_meta(tag: &Tag) -> Option<&'static Encoding> {
    let get_attribute = |name: &str| {
        let attribute = tag.attrs.iter().find(|attribute| &*attribute.name.local == name)?;
        Some(attribute.value.to_ascii_lowercase())
    };
    if let Some(label) = get_attribute("charset") {
        return Encoding::for_label(label.as_bytes());
    }
    get_attribute("http-equiv").filter(|header| header == "content-type")?;
    let content = get_attribute("content")?;
    let value =
        content.split("charset").skip(1).find_map(|rest| rest.trim_start().strip_prefix('='))?;
    let value = value.trim_start();
    let label = match value.chars().next()? {
        quote @ ('"' | '\'') => value[1..].split_once(quote)?.0,
        _ => value.split(|character: char| character == ';' || character.is_whitespace()).next()?,
    };
    Encoding::for_label(label.as_bytes())
}
