//! What an element's tag, role and names declare about its purpose.

use scrapehost_html::Tag;

use crate::tokens::hash_stem;

/// A set of landmarks and other meaningful elements.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Semantics(pub u32);

impl Semantics {
    pub const NAVIGATION: Self = Self(1);
    pub const HEADER: Self = Self(1 << 1);
    pub const FOOTER: Self = Self(1 << 2);
    pub const ASIDE: Self = Self(1 << 3);
    pub const MAIN: Self = Self(1 << 4);
    pub const ARTICLE: Self = Self(1 << 5);
    pub const DIALOG: Self = Self(1 << 6);
    pub const FORM: Self = Self(1 << 7);
    pub const FIGURE: Self = Self(1 << 8);
    pub const TABLE: Self = Self(1 << 9);
    pub const LIST_ITEM: Self = Self(1 << 10);
    pub const QUOTE: Self = Self(1 << 11);
    pub const CONTROL: Self = Self(1 << 12);
    pub const ARIA_HIDDEN: Self = Self(1 << 13);
    pub const HEADING: Self = Self(1 << 14);
    pub const CODE: Self = Self(1 << 15);
    pub const LINK: Self = Self(1 << 16);
    pub const BOLD: Self = Self(1 << 17);
    pub const ITALIC: Self = Self(1 << 18);
    /// A link to a part of the same page.
    pub const FRAGMENT_LINK: Self = Self(1 << 19);
    /// The landmarks, which are the lowest bits.
    pub const LANDMARKS: Self = Self((1 << 7) - 1);
    /// A link to another site.
    pub const EXTERNAL_LINK: Self = Self(1 << 20);
    /// A tab, or another control that opens a panel.
    pub const DISCLOSURE: Self = Self(1 << 21);

    /// Whether this is a landmark of the site. Inside the content, an aside or footer is a part of
    /// it, such as a verdict or a footnote.
    pub fn is_site_landmark(self, is_in_content: bool) -> bool {
        self.intersects(Self::NAVIGATION | Self::DIALOG)
            || (self.intersects(Self::ASIDE | Self::FOOTER) && !is_in_content)
    }

    pub fn from_element(tag: Tag, role: &str) -> Self {
        match (tag, role) {
            (_, "tab" | "tablist") => Self::DISCLOSURE,
            (_, "main") => Self::MAIN,
            (Tag::Nav, _) | (_, "navigation" | "menu" | "menubar" | "search") => Self::NAVIGATION,
            (Tag::Header, _) | (_, "banner") => Self::HEADER,
            (Tag::Footer, _) | (_, "contentinfo") => Self::FOOTER,
            (Tag::Dialog, _) | (_, "dialog" | "alertdialog") => Self::DIALOG,
            (Tag::Aside, _) | (_, "complementary") => Self::ASIDE,
            (Tag::Main, _) => Self::MAIN,
            (Tag::Article, _) | (_, "article") => Self::ARTICLE,
            (Tag::Button | Tag::Label | Tag::Select | Tag::Textarea, _) => Self::CONTROL,
            (Tag::Form, _) => Self::FORM,
            (Tag::Figure, _) => Self::FIGURE,
            (Tag::Table, _) => Self::TABLE,
            (Tag::Li, _) => Self::LIST_ITEM,
            (Tag::Blockquote, _) => Self::QUOTE,
            (Tag::Pre, _) => Self::CODE,
            (Tag::B | Tag::Strong, _) => Self::BOLD,
            (Tag::I | Tag::Em | Tag::Small, _) => Self::ITALIC,
            _ if tag.heading_level().is_some() => Self::HEADING,
            _ => Self(0),
        }
    }
}

/// A set of purposes that the words of a class, id or role suggest.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Hints(pub u32);

impl Hints {
    pub const NAVIGATION: Self = Self(1);
    pub const SIDEBAR: Self = Self(1 << 1);
    pub const FOOTER: Self = Self(1 << 2);
    pub const RELATED: Self = Self(1 << 3);
    pub const SHARING: Self = Self(1 << 4);
    pub const COMMENTS: Self = Self(1 << 5);
    pub const PROMOTION: Self = Self(1 << 6);
    pub const OVERLAY: Self = Self(1 << 7);
    pub const METADATA: Self = Self(1 << 8);
    pub const AUTHOR: Self = Self(1 << 9);
    pub const HEADER: Self = Self(1 << 10);
    pub const PRICE: Self = Self(1 << 11);
    pub const TAB: Self = Self(1 << 12);
    pub const TABLE_OF_CONTENTS: Self = Self(1 << 13);
    /// A class that varies between the items of one list, such as `odd`.
    pub const STATE: Self = Self(1 << 14);
    /// A product's availability, article number or chosen variant.
    pub const STOCK: Self = Self(1 << 15);
    pub const TITLE: Self = Self(1 << 16);
    pub const CAPTION: Self = Self(1 << 17);
    pub const REFERENCES: Self = Self(1 << 18);
    pub const ANSWER: Self = Self(1 << 19);
    /// The hints that name boilerplate, which are the lowest bits.
    pub const BOILERPLATE: Self = Self((1 << 10) - 1);

    #[inline]
    pub fn from_stem(stem: u32) -> Self {
        let mut slot = get_slot(stem);
        loop {
            match HINT_TABLE[slot] {
                (key, hints) if key == stem || hints.0 == 0 => return hints,
                _ => slot = (slot + 1) % HINT_TABLE.len(),
            }
        }
    }
}

macro_rules! impl_bit_set {
    ($($set:ty),*) => {$(
        impl $set {
            pub fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// The lowest `N` bits, each as 0 or 1.
            pub fn to_flags<const N: usize>(self) -> [u8; N] {
                std::array::from_fn(|bit| (self.0 >> bit & 1) as u8)
            }
        }

        impl std::ops::BitOr for $set {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $set {
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    )*};
}

impl_bit_set!(Semantics, Hints);

#[rustfmt::skip]
const HINT_WORDS: [(Hints, &[&str]); 20] = [
    (Hints::NAVIGATION, &[
        "nav", "navi", "navbar", "navigation", "navheader", "navfooter", "navpath", "navlinks",
        "subnav", "topnav", "sidenav", "mainnav", "menu", "menubar", "submenu", "mainmenu",
        "breadcrumb", "crumbs", "pagination", "pager", "paging", "prev", "previous", "next",
        "toolbar", "topbar", "skip", "search", "login",
    ]),
    (Hints::SIDEBAR, &["sidebar", "rail", "archive", "blogroll"]),
    (Hints::FOOTER, &["footer", "foot", "ft", "copyright", "colophon"]),
    (Hints::RELATED, &[
        "related", "recommended", "popular", "trending", "teaser", "teasers", "upsell", "upsells",
        "crosssell", "similar", "recent", "recently", "latest", "more", "readmore", "suggested",
        "outbrain", "taboola",
    ]),
    (Hints::SHARING, &[
        "share", "shares", "sharing", "sharedaddy", "shariff", "social", "socials", "follow",
        "print", "feedback", "like", "likes", "vote", "actions",
    ]),
    (Hints::COMMENTS, &["comment", "kommentar", "comentario", "disqus", "respond", "reply"]),
    (Hints::PROMOTION, &[
        "ad", "ads", "advert", "advertisement", "werbung", "anzeige", "sponsored", "banner", "promo",
        "promotion", "newsletter", "subscribe", "signup", "cta", "paywall", "donate", "donation",
    ]),
    (Hints::OVERLAY, &["cookie", "cookies", "consent", "gdpr", "popup", "modal", "drawer"]),
    (Hints::METADATA, &["tags", "meta", "metadata", "postmeta", "categories", "credit", "credits"]),
    (Hints::AUTHOR, &["author", "authors", "autor", "username", "creator", "byline", "bio"]),
    (Hints::HEADER, &["header", "masthead", "top", "hd"]),
    (Hints::PRICE, &["price", "prices", "pricing", "preis", "prix", "precio", "prezzo", "amount"]),
    (Hints::TAB, &["tab", "tabs", "tabbed", "tablist", "tabpanel", "accordion"]),
    (Hints::TABLE_OF_CONTENTS, &["toc", "toctree"]),
    (Hints::STOCK, &["stock", "instock", "availability", "inventory", "sku", "variant"]),
    (Hints::TITLE, &["title", "headline"]),
    (Hints::CAPTION, &["caption", "figure", "image", "photo", "picture"]),
    (Hints::REFERENCES, &["footnotes", "endnotes", "bibliography", "reflist"]),
    (Hints::ANSWER, &["answer", "answers"]),
    (Hints::STATE, &["odd", "even", "alt", "first", "last", "active", "current", "selected"]),
];

const HINT_TABLE_BITS: u32 = 10;

const fn get_slot(stem: u32) -> usize {
    (stem.wrapping_mul(0x9e37_79b1) >> (32 - HINT_TABLE_BITS)) as usize
}

/// [`HINT_WORDS`] as an open-addressed table, built at compile time since each request starts a
/// new instance.
static HINT_TABLE: [(u32, Hints); 1 << HINT_TABLE_BITS] = {
    let mut table = [(0, Hints(0)); 1 << HINT_TABLE_BITS];
    let mut groups = HINT_WORDS.as_slice();
    while let [(hints, words), other_groups @ ..] = groups {
        let mut words = *words;
        while let [word, other_words @ ..] = words {
            let stem = hash_stem(word);
            let mut slot = get_slot(stem);
            while table[slot].1.0 != 0 {
                slot = (slot + 1) % table.len();
            }
            (table[slot], words) = ((stem, *hints), other_words);
        }
        groups = other_groups;
    }
    table
};
