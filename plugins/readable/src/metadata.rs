//! A page's title, author, date, language, image and description.
//!
//! Each is taken from the first source that has it: JSON-LD, `<meta>`, then the page's markup.

use scrapehost_html::{Html, View};
use scrapehost_structured::date::{PageDate, WORK_TYPES, find_page_date};
use scrapehost_structured::json_ld::{self, get_property, get_text, has_type};
use scrapehost_structured::{find_headline, read_language_tag};
use serde_json::Value;

use crate::author::find_author;

/// How many entities of one type are read. Each may reference any other, which costs a search.
const MAX_ENTITIES_PER_TYPE: usize = 8;
const MAX_HEADLINE_BYTES: usize = 300;
const TITLE_SEPARATORS: &[&str] = &[" | ", " - ", " – ", " — ", " · ", " :: ", " » "];

pub struct PageMetadata {
    pub title: Option<String>,
    pub author: Option<String>,
    /// As `2024-03-09`.
    pub date: Option<String>,
    /// Whether `date` is that of the last change, because the page states no day of publication.
    is_modification_date: bool,
    pub language: Option<String>,
    pub image: Option<String>,
    pub description: Option<String>,
    pub json_ld: Vec<Value>,
}

impl PageMetadata {
    pub fn read<'a>(html: &'a Html<'a>, view: &View<'a>) -> Self {
        let scripts = json_ld::parse_scripts(html);
        let entities = json_ld::list_entities(&scripts);
        let list_typed = |types: &'static [&str]| {
            entities
                .iter()
                .copied()
                .filter(move |entity| has_type(entity, types))
                .take(MAX_ENTITIES_PER_TYPE)
        };
        let subjects: Vec<&Value> =
            [WORK_TYPES, &["VideoObject"], &["Product", "ProductGroup"], &["Page"]]
                .into_iter()
                .flat_map(list_typed)
                .collect();
        let find_meta = |names: &[&str]| names.iter().find_map(|name| html.meta(name));

        let declared_titles = [
            list_typed(WORK_TYPES).find_map(|work| get_text(&work["headline"])),
            find_meta(&["og:title", "twitter:title"]),
            html.title(),
        ];
        let titles: Vec<&str> = declared_titles.iter().flatten().map(String::as_str).collect();
        let headline = find_headline(html, view, &titles);
        let date = find_page_date(html, view, &entities, headline);
        let image = find_meta(&["og:image", "og:image:url", "twitter:image"]).or_else(|| {
            subjects.iter().find_map(|subject| get_property(&subject["image"], "url", &entities))
        });
        Self {
            title: select_title(html, headline.map(|headline| view.text(headline)), &titles),
            author: find_author(html, view, &subjects, &entities, headline),
            date: date
                .map(|(PageDate::Published(date) | PageDate::Modified(date))| date.to_string()),
            is_modification_date: matches!(date, Some(PageDate::Modified(_))),
            language: read_language_tag(html),
            image: image.map(|link| html.resolve(&link)),
            description: find_meta(&["description", "og:description", "twitter:description"]),
            json_ld: scripts,
        }
    }

    /// Lists the fields that have a value, by their names in the extraction's metadata.
    pub fn list_fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let fields = [
            ("title", self.title.as_deref()),
            ("author", self.author.as_deref()),
            ("date", self.date.as_deref()),
            ("date_type", self.is_modification_date.then_some("modified")),
            ("language", self.language.as_deref()),
            ("image", self.image.as_deref()),
            ("description", self.description.as_deref()),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    pub fn into_entries(self) -> Vec<(String, Value)> {
        let mut entries: Vec<_> =
            self.list_fields().map(|(name, value)| (name.to_owned(), value.into())).collect();
        if !self.json_ld.is_empty() {
            entries.push(("json_ld".to_owned(), self.json_ld.into()));
        }
        entries
    }
}

/// Returns the headline if the declared titles confirm it, or else the first of them without the
/// site's name.
fn select_title(html: &Html, headline: Option<String>, declared: &[&str]) -> Option<String> {
    let Some(title) = declared.first() else { return headline };
    let site_name = html.meta("og:site_name").map(|name| name.to_lowercase());
    let is_site_name =
        |text: &str| site_name.as_ref().is_some_and(|name| *name == text.to_lowercase());
    let is_confirmed = |headline: &String| {
        let (words, titles) = (headline.to_lowercase(), declared.join(" ").to_lowercase());
        let shared_count = words.split(' ').filter(|word| titles.contains(word)).count();
        shared_count * 2 > words.split(' ').count()
    };
    let strip_site_name = |title: &'_ str| -> String {
        let stripped = TITLE_SEPARATORS.iter().find_map(|separator| {
            let (head, tail) = title.rsplit_once(separator)?;
            let is_suffix = is_site_name(tail) || (*separator == " | " && tail.len() < head.len());
            is_suffix.then_some(head).or(is_site_name(head).then_some(tail))
        });
        stripped.unwrap_or(title).to_owned()
    };
    headline
        .filter(|headline| {
            headline.len() < MAX_HEADLINE_BYTES && is_confirmed(headline) && !is_site_name(headline)
        })
        .or_else(|| {
            Some(strip_site_name(
                declared.iter().find(|title| !is_site_name(title)).unwrap_or(title),
            ))
        })
}
