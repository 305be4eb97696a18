//! The parts of a page that can be asked for by name, and the lists appended to its content.

use rustc_hash::FxHashSet;
use scrapehost_html::{Draft, Format, Html, Node, Tag, View};
use scrapehost_structured::json_ld::{as_slice, get_property, get_text, has_type, list_entities};
use scrapehost_structured::state::read_state;
use scrapehost_structured::tables::read_tables;
use serde::Deserialize;
use serde_json::Value;

use crate::anchor::is_heading;
use crate::metadata::PageMetadata;

const FILE_TYPES: &str = "pdf doc docx odt rtf xls xlsx ods csv tsv ppt pptx odp epub txt zip gz tgz bz2 xz zst 7z rar tar dmg pkg exe msi deb rpm apk iso whl jar";
const MEDIA_TYPES: &str = "mp3 m4a ogg opus wav flac mp4 m4v webm mov mkv m3u8";

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Sections,
    Post,
    Ld,
    Images,
    Variants,
    Media,
    Links,
    Notes,
    Files,
    Tables,
    State,
    Body,
}

impl Part {
    /// Whether the part is JSON. Requested alone, it has no heading, so that a program can parse it.
    pub fn is_json(self) -> bool {
        matches!(self, Self::Tables | Self::State)
    }
}

/// A line of a list: a label, and the address that it stands for, if any.
type Item = (String, Option<String>);

pub struct Parts<'p, 'a> {
    pub html: &'a Html<'a>,
    /// All that the page shows.
    pub whole: &'p View<'a>,
    /// The main content, or the section that was asked for.
    pub content: &'p View<'a>,
    /// The section that `anchor` selected, if any.
    pub section: Option<&'p View<'a>>,
    pub metadata: &'p PageMetadata,
    pub format: Format,
}

impl<'a> Parts<'_, 'a> {
    /// The body and the JSON parts have a heading only if `has_heading`.
    pub fn write(&self, part: Part, has_heading: bool, warnings: &mut Vec<String>) -> String {
        match part {
            Part::Body if has_heading => {
                format!("{}\n\n{}", self.titled("Body", |_| {}), self.write(part, false, warnings))
            }
            Part::Tables if has_heading => {
                self.wrap_json("Tables", &self.write(part, false, warnings))
            }
            Part::State if has_heading => {
                self.wrap_json("State", &self.write(part, false, warnings))
            }
            Part::Tables => self.write_tables(warnings),
            Part::State => self.write_state(warnings),
            Part::Body => self.content.write_inside(self.html.body(), self.format),
            Part::Ld if self.metadata.json_ld.is_empty() => self.list("JSON-LD", Vec::new()),
            Part::Ld => self.titled("JSON-LD", |draft| {
                let scripts: Vec<_> = self.metadata.json_ld.iter().map(Value::to_string).collect();
                draft
                    .markup("<pre class=language-json>")
                    .text(&scripts.join("\n"))
                    .markup("</pre>");
            }),
            Part::Sections => self.titled("Sections", |draft| self.outline(draft)),
            Part::Post => self.list("Post", self.post()),
            Part::Images => self.list("Images", self.images()),
            Part::Variants => self.list("Variants", self.variants()),
            Part::Media => self.list("Media", self.media()),
            Part::Links => self.list("Links", self.links(|_, _| true)),
            Part::Notes => self.list("Notes", self.notes()),
            Part::Files => self.list(
                "Files",
                self.links(|link, url| {
                    link.attr("download").is_some() || has_extension(url, FILE_TYPES)
                }),
            ),
        }
    }

    pub fn write_metadata(&self) -> String {
        let line = |(name, value): (&str, &str)| {
            (format!("{}{}: {value}", name[..1].to_uppercase(), name[1..].replace('_', " ")), None)
        };
        self.list("Page metadata", self.metadata.list_fields().map(line).collect())
    }

    /// Nothing if the page has no links.
    pub fn appended_links(&self, limit: usize) -> Option<String> {
        let mut links = self.links(|_, _| true);
        if links.len() > limit {
            let more = links.drain(limit..).count();
            links.push((format!("{more} more, which the part \"links\" lists"), None));
        }
        (!links.is_empty()).then(|| self.list("Page links", links))
    }

    fn write_tables(&self, warnings: &mut Vec<String>) -> String {
        let tables = read_tables(self.html, self.section.unwrap_or(self.whole));
        warnings.extend(tables.build_warning());
        tables.json
    }

    fn write_state(&self, warnings: &mut Vec<String>) -> String {
        let state = read_state(self.html);
        warnings.extend(state.warnings);
        let mut json = "[".to_owned();
        for (index, entry) in state.entries.into_iter().enumerate() {
            let (separator, name) =
                (if index > 0 { ",\n" } else { "" }, Value::from(entry.name).to_string());
            json.extend([separator, "{\"name\":", &name, ",\"data\":", &entry.json, "}"]);
        }
        json + "]"
    }

    /// Writes JSON as a code block. It bypasses `Draft`, which would escape and parse it again.
    fn wrap_json(&self, title: &str, json: &str) -> String {
        let heading = self.titled(title, |_| {});
        match self.format {
            // No line of JSON starts with a backtick, so none can close the fence.
            Format::Markdown => format!("{heading}\n\n```json\n{json}\n```"),
            Format::Html => {
                format!("{heading}<pre>{}</pre>", json.replace('&', "&amp;").replace('<', "&lt;"))
            }
            Format::Text => format!("{heading}\n\n{json}"),
        }
    }

    fn titled(&self, title: &str, fill: impl FnOnce(&mut Draft)) -> String {
        let mut draft = Draft::default();
        fill(draft.element("h2", title));
        draft.write(self.format, None)
    }

    fn list(&self, title: &str, items: Vec<Item>) -> String {
        self.titled(title, |draft| {
            draft.markup(if items.is_empty() { "<p>None found.</p>" } else { "<ul>" });
            for (label, url) in &items {
                draft.markup("<li>");
                match url {
                    Some(url) if label.is_empty() => draft.text(url),
                    Some(url) if self.format == Format::Text => {
                        draft.text(&format!("{label}: {url}"))
                    }
                    Some(url) => draft.link(url, label),
                    None => draft.text(label),
                };
            }
        })
    }

    /// The content's nodes, and then the rest of the page's.
    fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        let body = self.html.body();
        self.content.nodes(body).chain(self.whole.nodes(body).filter(|it| !self.content.shows(*it)))
    }

    fn outline(&self, draft: &mut Draft) {
        let mut levels: Vec<usize> = Vec::new();
        for node in self.content.outermost(self.html.body(), is_heading) {
            let Some(level) = node.tag().heading_level() else { continue };
            let title = self.content.text(node);
            let title = title.trim_end_matches(['¶', ' ']);
            if title.is_empty() {
                continue;
            }
            while levels.pop_if(|it| *it > level).is_some() {
                draft.markup("</ul>");
            }
            if levels.last() != Some(&level) {
                levels.push(level);
                draft.markup("<ul>");
            }
            let wrapper = node.parent().filter(|it| it.tag() == Tag::Section);
            let id = node.subtree().chain(wrapper).find_map(|it| it.attr("id"));
            draft
                .markup("<li>")
                .text(title)
                .text(&id.map(|id| format!(" (#{id})")).unwrap_or_default());
        }
        if levels.is_empty() {
            draft.element("p", "None found.");
        }
    }

    /// What a social site declares about a post, which is often all that it shows without scripts.
    fn post(&self) -> Vec<Item> {
        let entities = list_entities(&self.metadata.json_ld);
        let post = entities
            .iter()
            .find(|it| has_type(it, &["SocialMediaPosting", "DiscussionForumPosting", "Question"]));
        let body = post.and_then(|it| get_text(&it["articleBody"]).or(get_text(&it["text"])));
        let body = body.or(self.html.meta("og:description")).or(self.metadata.description.clone());
        let metadata = self.metadata;
        let lines = [
            ("Title", &metadata.title),
            ("Author", &metadata.author),
            ("Date", &metadata.date),
            ("Text", &body),
            ("Image", &metadata.image),
        ];
        lines
            .into_iter()
            .filter_map(|(name, value)| Some((format!("{name}: {}", value.as_ref()?), None)))
            .collect()
    }

    fn links(&self, is_wanted: impl Fn(Node, &str) -> bool) -> Vec<Item> {
        let link = |node: Node<'a>| {
            let url = node.url("href").filter(|url| {
                !node.attr("href").is_some_and(|it| it.starts_with('#')) && is_wanted(node, url)
            })?;
            let described = node
                .attr("aria-label")
                .or(node.attr("title"))
                .or(node.find(Tag::Img).and_then(|it| it.attr("alt")));
            let label = Some(self.whole.text(node))
                .filter(|it| !it.is_empty())
                .or(described.map(str::to_owned));
            Some((label.unwrap_or_default().chars().take(120).collect(), url))
        };
        distinct(self.nodes().filter(|it| matches!(it.tag(), Tag::A | Tag::Area)).filter_map(link))
    }

    fn images(&self) -> Vec<Item> {
        let image = |node: Node| {
            Some((
                node.attr("alt").unwrap_or_default().to_owned(),
                self.html.resolve(node.image_source()?),
            ))
        };
        let shown =
            self.nodes().filter(|it| it.tag() == Tag::Img && !it.is_pixel()).filter_map(image);
        distinct(
            shown.chain(self.metadata.image.clone().map(|url| ("Preview image".to_owned(), url))),
        )
    }

    fn media(&self) -> Vec<Item> {
        let played = self.nodes().filter_map(|node| {
            let player = if node.tag() == Tag::Source { node.parent()? } else { node };
            let kind = match player.tag() {
                Tag::Video => "Video",
                Tag::Audio => "Audio",
                Tag::Iframe | Tag::Embed => "Embedded page",
                _ => return None,
            };
            Some((
                player.attr("title").unwrap_or(kind).to_owned(),
                node.url("data-src").or(node.url("src"))?,
            ))
        });
        let metas = [("Video", "og:video"), ("Video", "og:video:url"), ("Audio", "og:audio")];
        let declared = metas.into_iter().filter_map(|(kind, name)| {
            Some((kind.to_owned(), self.html.resolve(&self.html.meta(name)?)))
        });
        let described = list_entities(&self.metadata.json_ld)
            .into_iter()
            .filter(|it| has_type(it, &["VideoObject", "AudioObject"]))
            .filter_map(|it| {
                Some((
                    get_text(&it["name"]).unwrap_or_default(),
                    get_text(&it["contentUrl"]).or(get_text(&it["embedUrl"]))?,
                ))
            });
        let linked = self
            .links(|_, url| has_extension(url, MEDIA_TYPES))
            .into_iter()
            .filter_map(|(label, url)| Some((label, url?)));
        distinct(played.chain(declared).chain(described).chain(linked))
    }

    /// A product's variants and offers, or else the choices in its form.
    fn variants(&self) -> Vec<Item> {
        let entities = list_entities(&self.metadata.json_ld);
        let mut items = Vec::new();
        let products = entities.iter().filter(|it| has_type(it, &["Product", "ProductGroup"]));
        for product in products.flat_map(|it| {
            if it["hasVariant"].is_null() { as_slice(it) } else { as_slice(&it["hasVariant"]) }
        }) {
            let offers = as_slice(&product["offers"]).iter().flat_map(|it| {
                if it["offers"].is_null() { as_slice(it) } else { as_slice(&it["offers"]) }
            });
            let offers: Vec<&Value> = offers.collect();
            for offer in if offers.is_empty() { vec![&Value::Null] } else { offers } {
                let field = |key: &str| {
                    get_text(&offer[key]).or_else(|| get_property(&product[key], "name", &[]))
                };
                let price = field("price")
                    .or(field("lowPrice"))
                    .map(|it| format!("{it} {}", field("priceCurrency").unwrap_or_default()));
                let stock =
                    field("availability").and_then(|it| it.rsplit('/').next().map(str::to_owned));
                let words = [
                    field("name"),
                    field("color"),
                    field("size"),
                    field("sku").map(|it| format!("SKU {it}")),
                    price,
                    stock,
                ];
                items.push((
                    words.into_iter().flatten().collect::<Vec<_>>().join(", "),
                    field("url").map(|it| self.html.resolve(&it)),
                ));
            }
        }
        if items.len() <= 1 {
            let is_furniture = |it: Node| matches!(it.tag(), Tag::Header | Tag::Footer | Tag::Nav);
            for select in self
                .nodes()
                .filter(|it| it.tag() == Tag::Select && !it.ancestors().any(is_furniture))
            {
                let name = ["aria-label", "name", "id"]
                    .iter()
                    .find_map(|it| select.attr(it))
                    .unwrap_or("Choice");
                let options =
                    select.find_all(Tag::SelectOption).filter(|option| self.whole.shows(*option));
                let labels: Vec<String> = options.map(Node::text).collect();
                items.push((format!("{name}: {}", labels.join(" / ")), None));
            }
        }
        items
    }

    /// Footnotes, endnotes and call-outs.
    fn notes(&self) -> Vec<Item> {
        let is_list = |it: &Node| {
            it.attr_is("role", "doc-endnotes")
                || it.classes().any(|it| matches!(it, "footnotes" | "references" | "endnotes"))
        };
        let body = self.html.body();
        let lists: FxHashSet<usize> =
            self.whole.nodes(body).filter(is_list).map(Node::index).collect();
        let is_note = |node: Node| {
            let is_marked = node.attr("role").is_some_and(|it| {
                matches!(it, "note" | "doc-footnote" | "doc-endnote" | "doc-notice")
            }) || node.classes().any(|it| {
                matches!(it, "footnote" | "note" | "admonition" | "callout" | "sidenote")
            });
            let is_listed = node.tag() == Tag::Li
                && node.ancestors().take(2).any(|it| lists.contains(&it.index()));
            let is_numbered =
                node.attr("id").and_then(|it| it.strip_prefix("fn")).is_some_and(|it| {
                    it.starts_with(|it: char| it.is_ascii_digit() || matches!(it, ':' | '-'))
                });
            !matches!(node.tag(), Tag::A | Tag::Sup) && (is_marked || is_listed || is_numbered)
        };
        self.whole
            .outermost(body, is_note)
            .map(|it| (self.whole.write(it, Format::Text), None))
            .collect()
    }
}

fn has_extension(url: &str, types: &str) -> bool {
    let path = url.split(['?', '#']).next().unwrap_or(url);
    let extension = path
        .splitn(4, '/')
        .last()
        .filter(|_| !path.contains("://") || path.matches('/').count() > 2)
        .and_then(|it| it.rsplit_once('.'));
    extension
        .is_some_and(|(_, extension)| types.split(' ').any(|it| it.eq_ignore_ascii_case(extension)))
}

/// Each address once, with the first label that it has. Addresses that run scripts are left out.
fn distinct(items: impl Iterator<Item = (String, String)>) -> Vec<Item> {
    let is_plain = |url: &str| {
        !url.contains(':')
            || ["http:", "https:", "mailto:", "tel:", "ftp:", "file:"]
                .iter()
                .any(|it| url.starts_with(it))
    };
    let items: Vec<_> = items.filter(|it| !it.1.is_empty() && is_plain(&it.1)).collect();
    let labelled: FxHashSet<&str> =
        items.iter().filter(|it| !it.0.is_empty()).map(|it| it.1.as_str()).collect();
    let mut seen = FxHashSet::default();
    let firsts = items.iter().filter(|(label, url)| {
        (!label.is_empty() || !labelled.contains(url.as_str())) && seen.insert(url)
    });
    firsts.map(|(label, url)| (label.clone(), Some(url.clone()))).collect()
}
