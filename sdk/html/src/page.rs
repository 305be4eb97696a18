//! Facts about a whole page: its title, its links, and whether scripts have yet to build it.

use rustc_hash::FxHashSet;
use serde_json::{Map, Value};

use crate::scan::{byte_set, chunk, mentions};
use crate::{Html, Node, Tag, View, write};

/// The ids of the elements that frameworks render into.
const MOUNT_POINTS: &[&str] =
    &["root", "app", "__next", "__nuxt", "___gatsby", "svelte", "react-root", "main-app"];

impl Html<'_> {
    /// An extraction's metadata: `title`, and for a crawler also `links`, `canonical` and `robots`.
    pub fn metadata(&self, for_crawler: bool) -> Map<String, Value> {
        let mut facts = vec![("title", self.title().into())];
        if for_crawler {
            facts.push(("links", Value::from(self.links())));
            facts.push(("canonical", self.canonical().into()));
            facts.push(("robots", self.meta("robots").into()));
        }
        facts
            .into_iter()
            .filter(|it| !it.1.is_null())
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    /// The text of `<title>`, if it has any.
    pub fn title(&self) -> Option<String> {
        self.root().find(Tag::Title).map(Node::text).filter(|it| !it.is_empty())
    }

    /// The content of the first `<meta>` with this `name`, `property`, `itemprop` or `http-equiv`.
    pub fn meta(&self, name: &str) -> Option<String> {
        let is_named = |meta: &Node| {
            meta.attr_is("name", name)
                || meta.attr_is("property", name)
                || meta.attr_is("itemprop", name)
                || meta.attr_is("http-equiv", name)
        };
        let contents =
            self.root().find_all(Tag::Meta).filter(is_named).filter_map(|it| it.attr("content"));
        contents.map(write::collapse).find(|it| !it.is_empty())
    }

    /// The text of each script that holds JSON-LD.
    pub fn json_ld(&self) -> impl Iterator<Item = &str> {
        let scripts = self.root().find_all(Tag::Script);
        let data = scripts.filter(|it| it.attr_is("type", "application/ld+json"));
        data.filter_map(|it| it.children().next()?.as_text())
    }

    /// The absolute address in `<link rel="canonical">`.
    pub fn canonical(&self) -> Option<String> {
        self.root().find_all(Tag::Link).find(|it| it.attr_is("rel", "canonical"))?.url("href")
    }

    /// Where `<meta http-equiv="refresh">` sends the reader.
    pub fn refresh_target(&self) -> Option<String> {
        let content = self.meta("refresh")?;
        let target = content.split_once([';', ','])?.1.trim();
        let named = target.split_once('=').filter(|it| it.0.trim().eq_ignore_ascii_case("url"));
        let target = named.map_or(target, |it| it.1).trim().trim_matches(['"', '\'']);
        (!target.is_empty()).then(|| self.resolve(target))
    }

    /// Every http and https page that this one links to, frames or refreshes to, hidden or not.
    /// Each is absolute, has no fragment, and comes once.
    pub fn links(&self) -> Vec<String> {
        let target = |node: Node| match node.tag() {
            Tag::A | Tag::Area => node.url("href"),
            Tag::Frame | Tag::Iframe => node.url("src"),
            _ => None,
        };
        let mut seen = FxHashSet::default();
        let mut links: Vec<String> =
            self.root().subtree().filter_map(target).chain(self.refresh_target()).collect();
        links.retain_mut(|url| {
            url.truncate(url.find('#').unwrap_or(url.len()));
            (url.starts_with("http://") || url.starts_with("https://")) && seen.insert(url.clone())
        });
        links
    }
}

impl View<'_> {
    /// How many characters of text the body shows. A run of white space counts as one.
    pub fn text_chars(&self) -> usize {
        let (mut count, mut after_space) = (0, true);
        for text in self.nodes(self.html.body()).filter_map(Node::as_text).map(str::as_bytes) {
            for start in (0..text.len()).step_by(16) {
                let (chunk, length) = (chunk(&text[start..]), (text.len() - start).min(16));
                let spaces = byte_set!(0..=b' ').members(chunk);
                let uncounted = byte_set!(0x80..0xc0).members(chunk)
                    | spaces & (spaces << 1 | u32::from(after_space));
                count += length - (uncounted & ((1 << length) - 1)).count_ones() as usize;
                after_space = spaces >> (length - 1) & 1 == 1;
            }
        }
        count.saturating_sub(usize::from(after_space))
    }

    /// Whether the page has little text and signs that its scripts would add the rest.
    /// A short page that is complete is not a shell.
    pub fn is_script_shell(&self) -> bool {
        const THIN: usize = 200;
        const SHORT: usize = 1000;
        let (root, body) = (self.html.root(), self.html.body());
        let mut shown = 0;
        for node in self.nodes(body) {
            shown += node.rendered_length();
            if shown >= SHORT {
                return false;
            }
        }
        let is_program = |it: &Node| {
            it.attr("type").is_none_or(|it| it.is_empty() || mentions(it, &["script", "module"]))
        };
        let scripts: Vec<Node> = root.find_all(Tag::Script).filter(is_program).collect();
        if scripts.is_empty() {
            return false;
        }
        let text = self.text(body);
        let is_waiting = |it: &str| {
            it.len() < 80 && (it.is_empty() || mentions(it, &["loading", "please wait"]))
        };
        let is_mount = |it: &Node| {
            it.attr("id").is_some_and(|id| MOUNT_POINTS.contains(&id))
                || it.tag() == Tag::Main
                || it.name() == "app-root"
        };
        let is_empty = |it: Node| it.find(Tag::Img).is_none() && is_waiting(&self.text(it));
        if body.subtree().filter(is_mount).take(8).any(is_empty) {
            return true;
        }
        let asks_for_scripts = |text: &str| {
            mentions(text, &["javascript"])
                && mentions(text, &["enable", "require", "turn on", "need"])
        };
        let builds_content = |script: &Node| {
            mentions(
                &script.raw_text(),
                &[
                    "innerhtml",
                    "document.write",
                    "textcontent",
                    "innertext",
                    "insertadjacent",
                    ".append(",
                ],
            )
        };
        shown < THIN
            && (is_waiting(&text)
                || asks_for_scripts(&text)
                || body.find_all(Tag::Noscript).any(|it| asks_for_scripts(&it.text()))
                || scripts.iter().any(builds_content)
                || body.subtree().map(Node::rendered_length).sum::<usize>() > SHORT)
    }

    /// Where the page sends the reader within seconds, if it has next to nothing else to say.
    pub fn redirect(&self) -> Option<String> {
        let is_refresh = |it: &Node| it.attr_is("http-equiv", "refresh");
        let meta = self.html.root().find_all(Tag::Meta).find(is_refresh)?;
        let delay: f32 = meta.attr("content")?.split([';', ',']).next()?.trim().parse().ok()?;
        let is_stub = delay <= 5.0
            && meta.ancestors().all(|it| it.tag() != Tag::Noscript)
            && self.text_chars() < 400;
        self.html.refresh_target().filter(|_| is_stub)
    }

    /// A warning for a page that shows next to no text, which says why and what to try.
    pub fn thin_page_warning(&self) -> Option<String> {
        let body = self.html.body();
        if let Some(url) = self.redirect() {
            return Some(format!("the page only redirects: read {url}"));
        }
        if self.is_script_shell() {
            return Some(
                "the page has little text, and its scripts may add more: read it with a browser or, if this was one, wait longer"
                    .into(),
            );
        }
        if self.nodes(body).any(Node::has_words) {
            return None;
        }
        let frame = body
            .subtree()
            .filter(|it| matches!(it.tag(), Tag::Frame | Tag::Iframe))
            .find_map(|it| it.url("src"));
        Some(match (self.html.refresh_target(), frame) {
            (Some(url), _) => format!("the page has no text and only redirects: read {url}"),
            (_, Some(url)) => format!("the page has no text outside its frames: read {url}"),
            _ if body.text().is_empty() => "the page has no text".into(),
            _ => "all of the page's text is hidden from a reader".into(),
        })
    }
}
