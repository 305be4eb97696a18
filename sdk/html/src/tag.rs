//! Element names as small integers, with the categories that the HTML standard puts them in.

use crate::scan::chunk;
use crate::tree::Span;

/// The standard's "special" category, which ends a search for a misnested end tag.
pub(crate) const SPECIAL: u8 = 1;
/// Bounds the standard's default scope.
pub(crate) const SCOPE: u8 = 1 << 1;
/// Has no content and no end tag.
pub(crate) const VOID: u8 = 1 << 2;
/// A block whose start tag closes an open paragraph and does nothing else.
pub(crate) const GROUP: u8 = 1 << 3;
/// Any other block.
const BLOCK: u8 = 1 << 4;
/// Reopened after a misnested end tag.
pub(crate) const FORMATTING: u8 = 1 << 5;
/// May leave out its end tag.
pub(crate) const IMPLIED_END: u8 = 1 << 6;
/// Breaks out of SVG and MathML.
pub(crate) const ENDS_FOREIGN: u8 = 1 << 7;

macro_rules! tags {
    ($($tag:ident $name:literal $($flag:ident)*,)*) => {
        /// What a node is. Elements that no code here treats specially are [`Tag::Other`].
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Tag {
            /// A text node.
            Text,
            /// Any other HTML element.
            Other,
            /// An element inside `<svg>` or `<math>`.
            Foreign,
            /// An element inside `<svg>` or `<math>` that holds HTML, such as `<foreignObject>`.
            ForeignHost,
            $(#[doc = concat!("`<", $name, ">`")] $tag,)*
        }

        const NAMED: &[Tag] = &[$(Tag::$tag),*];
        const NAMES: &[&str] = &["", "", "", "", $($name),*];
        const FLAGS: &[u8] = &[0, 0, 0, SPECIAL | SCOPE, $(0 $(| $flag)*),*];
    };
}

tags! {
    A "a" FORMATTING,
    Address "address" SPECIAL GROUP,
    Applet "applet" SPECIAL SCOPE,
    Area "area" SPECIAL VOID,
    Article "article" SPECIAL GROUP,
    Aside "aside" SPECIAL GROUP,
    Audio "audio",
    B "b" FORMATTING ENDS_FOREIGN,
    Base "base" SPECIAL VOID,
    Basefont "basefont" SPECIAL VOID,
    Bgsound "bgsound" SPECIAL VOID,
    Big "big" FORMATTING ENDS_FOREIGN,
    Blockquote "blockquote" SPECIAL GROUP ENDS_FOREIGN,
    Body "body" SPECIAL BLOCK ENDS_FOREIGN,
    Br "br" SPECIAL VOID ENDS_FOREIGN,
    Button "button" SPECIAL,
    Canvas "canvas",
    Caption "caption" SPECIAL SCOPE BLOCK,
    Center "center" SPECIAL GROUP ENDS_FOREIGN,
    Cite "cite",
    Code "code" FORMATTING ENDS_FOREIGN,
    Col "col" SPECIAL VOID,
    Colgroup "colgroup" SPECIAL,
    Datalist "datalist",
    Dd "dd" SPECIAL BLOCK IMPLIED_END ENDS_FOREIGN,
    Del "del",
    Details "details" SPECIAL GROUP,
    Dialog "dialog" GROUP,
    Dir "dir" SPECIAL GROUP,
    Div "div" SPECIAL GROUP ENDS_FOREIGN,
    Dl "dl" SPECIAL GROUP ENDS_FOREIGN,
    Dt "dt" SPECIAL BLOCK IMPLIED_END ENDS_FOREIGN,
    Em "em" FORMATTING ENDS_FOREIGN,
    Embed "embed" SPECIAL VOID ENDS_FOREIGN,
    Fieldset "fieldset" SPECIAL GROUP,
    Figcaption "figcaption" SPECIAL GROUP,
    Figure "figure" SPECIAL GROUP,
    Font "font" FORMATTING,
    Footer "footer" SPECIAL GROUP,
    Form "form" SPECIAL BLOCK,
    Frame "frame" SPECIAL VOID,
    Frameset "frameset" SPECIAL,
    H1 "h1" SPECIAL BLOCK ENDS_FOREIGN,
    H2 "h2" SPECIAL BLOCK ENDS_FOREIGN,
    H3 "h3" SPECIAL BLOCK ENDS_FOREIGN,
    H4 "h4" SPECIAL BLOCK ENDS_FOREIGN,
    H5 "h5" SPECIAL BLOCK ENDS_FOREIGN,
    H6 "h6" SPECIAL BLOCK ENDS_FOREIGN,
    Head "head" SPECIAL ENDS_FOREIGN,
    Header "header" SPECIAL GROUP,
    Hgroup "hgroup" SPECIAL GROUP,
    Hr "hr" SPECIAL VOID BLOCK ENDS_FOREIGN,
    Html "html" SPECIAL SCOPE,
    I "i" FORMATTING ENDS_FOREIGN,
    Iframe "iframe" SPECIAL,
    Image "image",
    Img "img" SPECIAL VOID ENDS_FOREIGN,
    Input "input" SPECIAL VOID,
    Kbd "kbd",
    Keygen "keygen" SPECIAL VOID,
    Label "label",
    Legend "legend" BLOCK,
    Li "li" SPECIAL BLOCK IMPLIED_END ENDS_FOREIGN,
    Link "link" SPECIAL VOID,
    Listing "listing" SPECIAL BLOCK ENDS_FOREIGN,
    Main "main" SPECIAL GROUP,
    Marquee "marquee" SPECIAL SCOPE,
    Math "math",
    Menu "menu" SPECIAL GROUP ENDS_FOREIGN,
    Meta "meta" SPECIAL VOID ENDS_FOREIGN,
    Nav "nav" SPECIAL GROUP,
    Nobr "nobr" FORMATTING ENDS_FOREIGN,
    Noembed "noembed" SPECIAL,
    Noframes "noframes" SPECIAL,
    Noscript "noscript" SPECIAL,
    Object "object" SPECIAL SCOPE,
    Ol "ol" SPECIAL GROUP ENDS_FOREIGN,
    Optgroup "optgroup" IMPLIED_END,
    SelectOption "option" IMPLIED_END,
    P "p" SPECIAL GROUP IMPLIED_END ENDS_FOREIGN,
    Param "param" SPECIAL VOID,
    Picture "picture",
    Plaintext "plaintext" SPECIAL BLOCK,
    Pre "pre" SPECIAL BLOCK ENDS_FOREIGN,
    Q "q",
    Rb "rb" IMPLIED_END,
    Rp "rp" IMPLIED_END,
    Rt "rt" IMPLIED_END,
    Rtc "rtc" IMPLIED_END,
    Ruby "ruby" ENDS_FOREIGN,
    S "s" FORMATTING ENDS_FOREIGN,
    Samp "samp",
    Script "script" SPECIAL,
    Search "search" SPECIAL GROUP,
    Section "section" SPECIAL GROUP,
    Select "select" SPECIAL SCOPE,
    Slot "slot",
    Small "small" FORMATTING ENDS_FOREIGN,
    Source "source" SPECIAL VOID,
    Span "span" ENDS_FOREIGN,
    Strike "strike" FORMATTING ENDS_FOREIGN,
    Strong "strong" FORMATTING ENDS_FOREIGN,
    Style "style" SPECIAL,
    Sub "sub" ENDS_FOREIGN,
    Summary "summary" SPECIAL GROUP,
    Sup "sup" ENDS_FOREIGN,
    Svg "svg",
    Table "table" SPECIAL SCOPE BLOCK ENDS_FOREIGN,
    Tbody "tbody" SPECIAL BLOCK,
    Td "td" SPECIAL SCOPE BLOCK,
    Template "template" SPECIAL SCOPE,
    Textarea "textarea" SPECIAL,
    Tfoot "tfoot" SPECIAL BLOCK,
    Th "th" SPECIAL SCOPE BLOCK,
    Thead "thead" SPECIAL BLOCK,
    Time "time",
    Title "title" SPECIAL BLOCK,
    Tr "tr" SPECIAL BLOCK,
    Track "track" SPECIAL VOID,
    Tt "tt" FORMATTING ENDS_FOREIGN,
    U "u" FORMATTING ENDS_FOREIGN,
    Ul "ul" SPECIAL GROUP ENDS_FOREIGN,
    Var "var" ENDS_FOREIGN,
    Video "video",
    Wbr "wbr" SPECIAL VOID,
    Xmp "xmp" SPECIAL BLOCK,
}

/// From the slot of a name's key to its tag.
static TABLE: [Tag; 1024] = {
    let mut table = [Tag::Other; 1024];
    let mut index = 0;
    while index < NAMED.len() {
        let slot = slot_of(KEYS[NAMED[index] as usize]);
        assert!(matches!(table[slot], Tag::Other), "two names share a slot: find another factor");
        table[slot] = NAMED[index];
        index += 1;
    }
    table
};

/// The first eight bytes of each name.
static KEYS: [u64; NAMES.len()] = {
    let mut keys = [0; NAMES.len()];
    let mut index = 0;
    while index < keys.len() * 8 {
        let (name, place) = (NAMES[index / 8].as_bytes(), index % 8);
        if place < name.len() {
            keys[index / 8] |= (name[place] as u64) << (8 * place);
        }
        index += 1;
    }
    keys
};

const fn slot_of(key: u64) -> usize {
    (key.wrapping_mul(0x3286_4238_87ec_be87) >> 54) as usize
}

impl Tag {
    /// The tag of a name in `source`, in any case. The name is not empty.
    #[inline(always)]
    pub(crate) fn named(source: &[u8], name: Span) -> Self {
        let [word, _]: [u64; 2] = wide::bytemuck::cast(chunk(&source[name.start as usize..]));
        let word = u64::from_le(word) & u64::MAX >> (64 - 8 * name.len().min(8));
        let key = word | (word & 0x4040_4040_4040_4040) >> 1;
        let tag = TABLE[slot_of(key)];
        let is_named = KEYS[tag as usize] == key
            && tag.name().len() == name.len()
            && (name.len() <= 8
                || source[name.range()].eq_ignore_ascii_case(tag.name().as_bytes()));
        if is_named { tag } else { Self::Other }
    }

    /// Empty for the tags that stand for many names.
    pub(crate) const fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    pub(crate) fn is(self, categories: u8) -> bool {
        FLAGS[self as usize] & categories != 0
    }

    /// Whether the tag stands for many element names.
    pub(crate) fn has_custom_name(self) -> bool {
        matches!(self, Self::Other | Self::Foreign | Self::ForeignHost)
    }

    pub(crate) fn is_foreign(self) -> bool {
        matches!(self, Self::Foreign | Self::ForeignHost | Self::Svg | Self::Math)
    }

    /// Whether the element starts on a line of its own by default.
    pub fn is_block(self) -> bool {
        self.is(GROUP | BLOCK)
    }

    /// 1 for `<h1>` to 6 for `<h6>`.
    pub fn heading_level(self) -> Option<usize> {
        let level = (self as usize).wrapping_sub(Self::H1 as usize);
        (level < 6).then(|| level + 1)
    }

    /// Whether the element's content is code or data, which a browser never shows.
    pub fn is_unrendered(self) -> bool {
        use Tag::*;
        matches!(self, Script | Style | Template | Noembed | Noframes | Datalist | Iframe)
    }
}
