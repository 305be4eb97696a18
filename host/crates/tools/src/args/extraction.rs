//! The parameters that shape a page's content.

use schemars::JsonSchema;
use scrapehost_model::Result;
use scrapehost_pipeline::url_controls::apply_controls;
use scrapehost_pipeline::{ExtractOptions, Format, PluginChoice};
use scrapehost_plugins::PluginHost;
use serde::{Deserialize, Serialize};
use serde_json::json;

const MAX_ANCHOR_CHARS: usize = 300;

// Those of the tools that read a whole page by default.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WholePageArgs {
    #[serde(default)]
    extraction_type: Format,
    /// One entry per match. Takes ::text and ::attr(name).
    css_selector: Option<String>,
    /// False keeps <head>, scripts and hidden text.
    #[serde(default = "scrapehost_schema::default_true")]
    main_content_only: bool,
    /// Reply budget (40000).
    pub max_chars: Option<usize>,
    #[serde(flatten)]
    choice: PluginChoice,
}

impl WholePageArgs {
    pub fn to_extract_options(&self, plugins: &PluginHost) -> Result<ExtractOptions> {
        let mut options = ExtractOptions::new(plugins, &self.choice)?;
        if self.extraction_type != Format::default() {
            options.set_option("format", self.extraction_type);
            options.adapter_options.insert("format".into(), json!(self.extraction_type));
        }
        options.set_option("main_content_only", self.main_content_only);
        if let Some(selector) = &self.css_selector {
            options.set_selector(selector);
        }
        Ok(options)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ContentScope {
    Main,
    Full,
}

// Those of `web_fetch`, which a cursor read may change.
#[derive(Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub(crate) struct ExtractionArgs {
    #[schemars(extend("default" = "text", "x-lenient" = true))]
    pub format: Option<Format>,
    /// full keeps navigation and footers.
    #[schemars(extend("default" = "main", "x-lenient" = true))]
    pub content: Option<ContentScope>,
    #[schemars(extend("default" = true))]
    pub include_links: Option<bool>,
    #[serde(default)]
    pub include_metadata: bool,
    /// An element id or heading: only that section.
    pub anchor: Option<String>,
    /// Only these: body, sections, tables, state, post, ld, images, variants, media, links, notes, files.
    #[serde(default)]
    pub parts: Vec<String>,
    /// YouTube: manifest, transcript, comments, description or all.
    pub section: Option<String>,
    /// Of a transcript.
    pub language: Option<String>,
    #[serde(flatten)]
    pub choice: PluginChoice,
}

impl ExtractionArgs {
    /// The arguments that reproduce another tool's main content in `format`.
    pub fn for_main_content(format: Format, choice: PluginChoice) -> Self {
        Self { format: Some(format), include_links: Some(false), choice, ..Self::default() }
    }

    pub fn to_extract_options(&self, plugins: &PluginHost) -> Result<ExtractOptions> {
        let args = self.with_defaults();
        let mut options = ExtractOptions::new(plugins, &args.choice)?.with_main_content();
        if let Some(format) = args.format {
            options.set_option("format", format);
            options.adapter_options.insert("format".into(), json!(format));
        }
        options.set_option("content", args.content);
        options.set_option("include_links", args.include_links);
        options.set_option("include_metadata", args.include_metadata);
        if let Some(anchor) = &args.anchor {
            let anchor: String = anchor.chars().take(MAX_ANCHOR_CHARS).collect();
            options.require_option("anchor", "anchor", anchor);
        }
        let parts = Some(args.parts.join(",")).filter(|parts| !parts.is_empty());
        let controls = [("parts", parts), ("section", args.section), ("language", args.language)];
        let controls =
            controls.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into())));
        apply_controls(controls.collect(), &mut options);
        Ok(options)
    }

    fn with_defaults(&self) -> Self {
        // A caller who asks for one section or for named parts does not want the page's links too.
        let is_narrowed = self.anchor.is_some() || !self.parts.is_empty();
        Self {
            // A named plugin keeps its own default format, since it may not support `text`.
            format: self.format.or(self.choice.plugin.is_none().then_some(Format::Text)),
            content: self.content.or(Some(ContentScope::Main)),
            include_links: self.include_links.or(Some(!is_narrowed)),
            ..self.clone()
        }
    }

    /// These arguments with those that `overrides` sets, or `None` if that changes nothing.
    pub fn merge(&self, overrides: &Self) -> Option<Self> {
        let select = |is_overridden: bool| if is_overridden { overrides } else { self };
        let merged = Self {
            format: overrides.format.or(self.format),
            content: overrides.content.or(self.content),
            include_links: overrides.include_links.or(self.include_links),
            include_metadata: overrides.include_metadata || self.include_metadata,
            anchor: select(overrides.anchor.is_some()).anchor.clone(),
            parts: select(!overrides.parts.is_empty()).parts.clone(),
            section: select(overrides.section.is_some()).section.clone(),
            language: select(overrides.language.is_some()).language.clone(),
            choice: select(overrides.choice != PluginChoice::default()).choice.clone(),
        };
        (merged.with_defaults() != self.with_defaults()).then_some(merged)
    }

    /// The same extraction over the whole page.
    pub fn to_whole_page(&self) -> Self {
        let mut args = Self { content: Some(ContentScope::Full), ..self.clone() };
        args.choice.plugin_options.shift_remove("content");
        args
    }

    /// The names of the arguments that are set.
    pub fn list_given(&self) -> impl Iterator<Item = &'static str> {
        super::launch::select_names([
            ("format", self.format.is_some()),
            ("content", self.content.is_some()),
            ("include_links", self.include_links.is_some()),
            ("include_metadata", self.include_metadata),
            ("anchor", self.anchor.is_some()),
            ("parts", !self.parts.is_empty()),
            ("section", self.section.is_some()),
            ("language", self.language.is_some()),
            ("plugin", self.choice.plugin.is_some()),
            ("plugin_options", !self.choice.plugin_options.is_empty()),
        ])
        .into_iter()
    }
}
