//! Holds the tree builder to html5ever on seeded tag soup.

use std::collections::BTreeMap;

use crate::Node;

/// A tree as one line. White space is left out, since ours drops it in `<head>` and in tables.
#[derive(Default)]
struct Outline(String);

/// html5ever keeps a template's content elsewhere, and a `<noscript>`'s as text.
fn is_opaque(name: &str) -> bool {
    matches!(name, "template" | "noscript")
}

impl Outline {
    fn text(&mut self, text: &str) {
        self.0.extend(text.split_ascii_whitespace());
    }

    fn open<'a>(&mut self, name: &str, attributes: impl Iterator<Item = (&'a str, &'a str)>) {
        let mut sorted = BTreeMap::new();
        for (name, value) in attributes {
            sorted.entry(name.to_ascii_lowercase()).or_insert(value);
        }
        self.0 += &format!("<{} {sorted:?}>", name.to_ascii_lowercase());
    }

    fn ours(&mut self, node: Node) {
        let Some(text) = node.as_text() else {
            self.open(node.name(), node.attrs());
            node.children().filter(|_| !is_opaque(node.name())).for_each(|child| self.ours(child));
            return self.0.push_str("</>");
        };
        self.text(text);
    }

    fn theirs(&mut self, element: scraper::ElementRef) {
        self.open(element.value().name(), element.value().attrs());
        for child in element.children().filter(|_| !is_opaque(element.value().name())) {
            match scraper::ElementRef::wrap(child) {
                Some(child) => self.theirs(child),
                None => self.text(child.value().as_text().map_or("", |it| it)),
            }
        }
        self.0.push_str("</>");
    }
}

fn outlines(source: &str) -> (String, String) {
    let (mut ours, mut theirs) = (Outline::default(), Outline::default());
    ours.ours(super::build(source, false).flatten().root());
    theirs.theirs(scraper::Html::parse_document(source).root_element());
    (ours.0, theirs.0)
}

const TAGS: &str = "a b i em nobr p p div span li ul dd dt h1 h2 pre table table tr td td th tbody caption \
    colgroup col form button select option optgroup input br hr img object ruby rt body html head title \
    script style textarea noscript iframe svg math my-tag My-Tag DIV";
const PIECES: &[&str] = &[
    "x",
    "y z",
    " ",
    "\r\n",
    "é",
    "&amp;",
    "&notit;",
    "&#x41",
    "<",
    "&",
    "<!-- c -->",
    "<!>",
    "<p id=1 ID=2>",
    "<a href='?a=1&copy=2&lt;'>",
    "<b class=\"c\r\nd\">",
    "<path/>",
    "<p title='é&amp;&quot;x' id=\"&amp\">",
    "<input type=hidden>",
    "<u a=b c=&lt; d=e/ f= g=>",
    "<a href='?a&lt=1&lt&gt;&#39;'>",
    "&#65;&#x80;&#0;&#xd800;&nbsp;",
    "<!--->",
    "<!-- > --!>",
    "</styles></STYLE >",
    "<BlockQuote><figcaptions>",
    "<i a b=c/d e = 'f'g>",
    "<svg><foreignObject><p>f</p></foreignObject>",
    "<svg><![CDATA[<b>]]></svg>",
    "<template><td>t</template>",
    "<script><!--<script></script>--></script>",
];

#[test]
fn builds_the_tree_that_html5ever_builds() {
    let tags: Vec<&str> = TAGS.split_whitespace().collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..4000 {
        let mut source = String::from(if random.bool() { "<!doctype html>" } else { "" });
        for _ in 0..random.usize(1..16) {
            let tag = random.choice(&tags).unwrap();
            source += &match random.u8(..8) {
                0..4 => format!("<{tag}>"),
                4..6 => format!("</{tag}>"),
                _ => random.choice(PIECES).unwrap().to_string(),
            };
        }
        let (ours, theirs) = outlines(&source);
        assert_eq!(ours, theirs, "{source}");
    }
}
