//! The structured data of a page that was acted on, read with the `selectors` plugin.

use std::collections::HashSet;

use scrapehost_model::{Error, Result};
use scrapehost_net::redact;
use scrapehost_pipeline::{
    ExtractOptions, FetchedPage, PluginChoice, ReadOptions, Source, is_html,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use url::Url;

use crate::ActionRunner;

const MAX_LISTED_URLS: usize = 200;

/// Meta tags with these words in their name hold anti-forgery tokens.
const SECRET_NAME_PARTS: [&str; 4] = ["csrf", "xsrf", "token", "nonce"];

/// A page's title, meta tags, JSON-LD, links and images.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PageData {
    title: Option<String>,
    language: Option<String>,
    canonical: Option<String>,
    base: Option<String>,
    meta_names: Vec<String>,
    meta_name_values: Vec<String>,
    meta_properties: Vec<String>,
    meta_property_values: Vec<String>,
    json_ld: Vec<String>,
    links: Vec<String>,
    images: Vec<String>,
    #[serde(skip)]
    base_url: Option<Url>,
}

impl ActionRunner {
    /// Reads the data of `page`. A page that is not HTML has none.
    pub async fn read_page_data(&self, page: &FetchedPage) -> Result<PageData> {
        let first = |css: &str| json!({"css": css, "first": true});
        let fields = json!({
            "title": first("title::text"),
            "language": first("html::attr(lang)"),
            "canonical": first("link[rel=canonical]::attr(href)"),
            "base": first("base::attr(href)"),
            "meta_names": ["meta[name][content]::attr(name)"],
            "meta_name_values": ["meta[name][content]::attr(content)"],
            "meta_properties": ["meta[property][content]::attr(property)"],
            "meta_property_values": ["meta[property][content]::attr(content)"],
            "json_ld": ["script[type='application/ld+json']::text"],
            "links": ["a[href]::attr(href)"],
            "images": ["img[src]::attr(src)"],
        });
        let mut data: PageData = self.select_fields(page, fields, false).await?;
        let base = data.base.as_deref().unwrap_or_default();
        data.base_url = page.document.url.as_ref().and_then(|url| url.join(base).ok());
        Ok(data)
    }

    /// The values of the named selectors in `fields`. A page that is not HTML has none.
    pub async fn select_fields<T: DeserializeOwned + Default>(
        &self,
        page: &FetchedPage,
        fields: Value,
        is_visible_only: bool,
    ) -> Result<T> {
        if !is_html(&page.document) {
            return Ok(T::default());
        }
        let options =
            [("fields".into(), fields), ("main_content_only".into(), is_visible_only.into())];
        let choice = PluginChoice {
            plugin: Some("selectors".into()),
            plugin_options: Map::from_iter(options),
        };
        let options = ReadOptions::new(ExtractOptions::new(&self.plugins, &choice)?);
        let result =
            self.pipeline.read(options.into_request(Source::Fetched(page.clone()), None)).await?;
        if result.classification.blocked.is_some() {
            return Ok(T::default());
        }
        serde_json::from_str(&result.content.concat()).map_err(|cause| {
            Error::invalid(format!("the `selectors` plugin did not give JSON: {cause}"))
        })
    }
}

impl PageData {
    /// The text of `<title>`.
    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or_default()
    }

    /// The language, the canonical URL and the meta tags.
    pub fn metadata(&self) -> Map<String, Value> {
        let declared = [("language", &self.language), ("canonical", &self.canonical)];
        let declared =
            declared.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let tags = (self.meta_names.iter().zip(&self.meta_name_values))
            .chain(self.meta_properties.iter().zip(&self.meta_property_values))
            .map(|(name, value)| (name.as_str(), value));
        let is_secret =
            |name: &str| SECRET_NAME_PARTS.iter().any(|part| name.to_lowercase().contains(part));
        (declared.chain(tags).filter(|(name, _)| !is_secret(name)))
            .map(|(name, value)| (name.into(), value.as_str().into()))
            .collect()
    }

    /// The JSON-LD blocks that parse.
    pub fn structured_data(&self) -> Vec<Value> {
        self.json_ld.iter().filter_map(|text| serde_json::from_str(text).ok()).collect()
    }

    /// The distinct absolute URLs of its links.
    pub fn link_urls(&self) -> Vec<String> {
        self.resolve_urls(&self.links)
    }

    /// The distinct absolute URLs of its images.
    pub fn image_urls(&self) -> Vec<String> {
        self.resolve_urls(&self.images)
    }

    fn resolve_urls(&self, references: &[String]) -> Vec<String> {
        let mut seen = HashSet::new();
        let urls =
            references.iter().filter_map(|reference| self.base_url.as_ref()?.join(reference).ok());
        let urls = urls.filter(|url| url.scheme().starts_with("http") && seen.insert(url.clone()));
        urls.take(MAX_LISTED_URLS).map(|url| redact(&url).into()).collect()
    }
}
