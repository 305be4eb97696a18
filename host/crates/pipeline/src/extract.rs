//! Selects the extractor for a document, and runs it within the memory budget.

use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use scrapehost_model::{
    Body, Document, Error, ErrorKind, Extraction, HostMetadata, Result, WarningCode, Warnings,
};
use scrapehost_plugins::{Kind, Origin, Plugin, PluginHost, Registry, resolve_options};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use crate::{PageLinks, PageResult, Pipeline};

const MAIN_CONTENT_EXTRACTOR: &str = "readable";
const WHOLE_PAGE_EXTRACTOR: &str = "markdown";
const SELECTOR_EXTRACTOR: &str = "selectors";

#[expect(missing_docs, reason = "a doc comment would become the parameter's description")]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Markdown,
    Html,
    Text,
}

/// The parameters that select a plugin, on any tool that reads a page.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct PluginChoice {
    /// See list_plugins.
    pub plugin: Option<String>,
    #[expect(missing_docs, reason = "a doc comment would become the parameter's description")]
    #[serde(default)]
    pub plugin_options: Map<String, Value>,
}

/// What to produce from a fetched document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExtractMode {
    /// The content.
    Content,
    /// The content and the links of a crawled page. An error page is not extracted, and the chosen
    /// plugin applies only to the URLs or media types that it claims.
    ContentAndLinks,
    /// The links and the title of a crawled page.
    Links,
    /// Nothing: the result has only the decoded source.
    Source,
    /// Nothing: the result has only the source, with the body as it was received.
    RawSource,
}

/// A validated choice of plugin and options, applicable to any number of documents.
#[derive(Clone)]
pub struct ExtractOptions {
    /// What to produce.
    pub mode: ExtractMode,
    /// Whether the result keeps the fetched page as its `source`.
    pub keeps_source: bool,
    /// Whether an image that no plugin reads is returned as the result's `image`.
    pub accepts_images: bool,
    /// Whether the `enri_*` controls in each URL are removed from it and applied.
    pub applies_url_controls: bool,
    /// Tool parameters for whichever site adapter reads the URL.
    pub adapter_options: Map<String, Value>,
    pub(crate) registry: Arc<Registry>,
    /// The extractor or site adapter that the caller named.
    pub(crate) plugin: Option<Arc<Plugin>>,
    pub(crate) plugin_options: Map<String, Value>,
    /// The extractor for HTML if the caller named none.
    html_extractor: Option<&'static str>,
    /// Tool parameters for whichever extractor runs.
    implicit_options: Map<String, Value>,
    /// The implicit options that must not be dropped silently, each with its tool parameter.
    required_options: Vec<(&'static str, &'static str)>,
}

impl ExtractOptions {
    /// Validates `choice`, so that a mistake in it is reported before any request is sent.
    pub fn new(plugins: &PluginHost, choice: &PluginChoice) -> Result<Self> {
        let registry = plugins.registry();
        let find_plugin = |name: &String| match registry.get(name) {
            Some(plugin) if plugin.manifest.kind == Kind::SiteAdapter => Ok(plugin.clone()),
            _ => registry.find(name, Kind::Extractor),
        };
        let plugin = choice.plugin.as_ref().map(find_plugin).transpose()?;
        if let Some(plugin) = &plugin {
            resolve_options(plugin, &choice.plugin_options, &Map::new(), &mut Warnings::default())?;
        }
        Ok(Self {
            mode: ExtractMode::Content,
            keeps_source: false,
            accepts_images: false,
            applies_url_controls: false,
            adapter_options: Map::new(),
            registry,
            plugin,
            plugin_options: choice.plugin_options.clone(),
            html_extractor: None,
            implicit_options: Map::new(),
            required_options: Vec::new(),
        })
    }

    /// Extracts only the main content of HTML, unless the caller named an extractor.
    #[must_use]
    pub fn with_main_content(self) -> Self {
        Self { html_extractor: Some(MAIN_CONTENT_EXTRACTOR), ..self }
    }

    /// Extracts the matches of `selector`, which is the tool parameter `css_selector`.
    pub fn set_selector(&mut self, selector: &str) {
        self.html_extractor = Some(SELECTOR_EXTRACTOR);
        self.require_option("css", "css_selector", selector);
    }

    /// Passes `option` to whichever extractor runs, if it declares an option of that name.
    pub fn set_option(&mut self, option: &str, value: impl Serialize) {
        self.implicit_options.insert(option.into(), json!(value));
    }

    /// As [`Self::set_option`], but warns that `parameter` was ignored if no plugin takes it.
    pub fn require_option(
        &mut self,
        option: &'static str,
        parameter: &'static str,
        value: impl Serialize,
    ) {
        self.set_option(option, value);
        self.required_options.push((option, parameter));
    }

    /// The media types that the caller's extractor claims.
    pub fn claimed_types(&self) -> &[String] {
        self.named_plugin(Kind::Extractor).map_or(&[], |plugin| &plugin.manifest.content_types)
    }

    pub(crate) fn named_plugin(&self, kind: Kind) -> Option<&Arc<Plugin>> {
        self.plugin.as_ref().filter(|plugin| plugin.manifest.kind == kind)
    }

    pub(crate) fn is_crawling(&self) -> bool {
        matches!(self.mode, ExtractMode::ContentAndLinks | ExtractMode::Links)
    }

    /// Whether HTML goes to the extractor that reports `script_shell` and `redirect`.
    pub(crate) fn reports_signals(&self) -> bool {
        let name = self.named_plugin(Kind::Extractor).map(|plugin| plugin.name());
        self.mode != ExtractMode::Links
            && name.or(self.html_extractor) == Some(MAIN_CONTENT_EXTRACTOR)
    }

    /// Warns about each required option that `plugin` does not declare.
    pub(crate) fn warn_ignored(
        &self,
        plugin: Option<&Plugin>,
        subject: &str,
        warnings: &mut Warnings,
    ) {
        for (option, parameter) in &self.required_options {
            if !plugin.is_some_and(|plugin| plugin.manifest.options.contains_key(*option)) {
                warnings.push_ignored(parameter, subject);
            }
        }
    }

    /// Whether the caller's `plugin` and `plugin_options` are meant for `document`'s extractor.
    fn applies_choice_to(&self, document: &Document) -> bool {
        match self.claimed_types() {
            _ if self.named_plugin(Kind::SiteAdapter).is_some() => false,
            _ if !self.is_crawling() => true,
            [] => is_html(document),
            claimed => claimed.contains(&document.content_type),
        }
    }

    fn select_extractor(&self, document: &Document) -> Result<Option<Arc<Plugin>>> {
        if let Some(plugin) = self.plugin.as_ref().filter(|_| self.applies_choice_to(document)) {
            return Ok(Some(plugin.clone()));
        }
        if document.body.as_bytes().is_empty() {
            return Ok(None);
        }
        let claimant = self.registry.find_by_content_type(&document.content_type);
        let uses_html_extractor = match self.html_extractor {
            Some(SELECTOR_EXTRACTOR) => is_html(document) || document.content_type.ends_with("xml"),
            // A user's plugin that claims HTML takes precedence over the tool's default.
            _ => {
                is_html(document) && claimant.is_none_or(|plugin| plugin.origin == Origin::BuiltIn)
            }
        };
        match self.html_extractor.filter(|_| uses_html_extractor) {
            Some(name) => self.registry.find(name, Kind::Extractor).map(Some),
            None => Ok(claimant.cloned()),
        }
    }
}

/// Whether `document` is HTML or XHTML.
pub fn is_html(document: &Document) -> bool {
    matches!(document.content_type.as_str(), "text/html" | "application/xhtml+xml")
}

/// The extraction stage of one request.
pub(crate) struct Extractor<'a> {
    pub pipeline: &'a Pipeline,
    pub options: &'a ExtractOptions,
    pub deadline: Option<Instant>,
}

impl Extractor<'_> {
    /// Fills `result` with the content and links of `document`, as the mode requires.
    pub async fn extract(&self, document: Arc<Document>, result: &mut PageResult) -> Result<()> {
        let options = self.options;
        let plugin = options.select_extractor(&document)?;
        // A third-party plugin's `links` option may have any meaning.
        let reports_links = options.mode == ExtractMode::ContentAndLinks
            && !options.plugin_options.contains_key("links")
            && plugin.as_ref().is_some_and(|plugin| {
                plugin.origin == Origin::BuiltIn && plugin.manifest.options.contains_key("links")
            });
        if options.is_crawling() && !reports_links && is_html(&document) {
            let mut metadata =
                self.run_builtin(WHOLE_PAGE_EXTRACTOR, "links", document.clone(), result).await?;
            result.links = PageLinks::take_from(&mut metadata).unwrap_or_default();
            result.host_metadata.title = HostMetadata::parse(&metadata).title;
        }
        let Some(plugin) = plugin else {
            self.pass_through(Arc::unwrap_or_clone(document), result);
            return Ok(());
        };
        if options.mode == ExtractMode::Links {
            return Ok(());
        }

        let subject = format!("plugin {}", plugin.name());
        options.warn_ignored(Some(&plugin), &subject, &mut result.warnings);
        let mut implicit = options.implicit_options.clone();
        implicit.extend(reports_links.then(|| ("links".into(), true.into())));
        let no_options = Map::new();
        let explicit = if options.applies_choice_to(&document) {
            &options.plugin_options
        } else {
            &no_options
        };
        let resolved = resolve_options(&plugin, explicit, &implicit, &mut result.warnings)?;
        let mut extraction = self.run_plugin(plugin, document, resolved, result).await?;
        if reports_links {
            result.links = PageLinks::take_from(&mut extraction.metadata).unwrap_or_default();
        }
        let (page_title, has_explanation) =
            (result.host_metadata.title.take(), !extraction.warnings.is_empty());
        result.set_extraction(extraction);
        result.host_metadata.title = page_title.or(result.host_metadata.title.take());
        if result.has_no_text() && !has_explanation {
            let message = format!("There is no content: {subject} gave no text.");
            result.warnings.push(WarningCode::EmptyContent, message);
        }
        Ok(())
    }

    /// Whether `document` only redirects or is a script shell, for extractors that do not say.
    pub async fn inspect(
        &self,
        document: Arc<Document>,
        result: &mut PageResult,
    ) -> Result<HostMetadata> {
        let metadata = self.run_builtin(MAIN_CONTENT_EXTRACTOR, "", document, result).await?;
        Ok(HostMetadata::parse(&metadata))
    }

    /// The metadata from the extractor `name`, with the boolean option `flag` set if it has one.
    async fn run_builtin(
        &self,
        name: &str,
        flag: &str,
        document: Arc<Document>,
        result: &mut PageResult,
    ) -> Result<Map<String, Value>> {
        let plugin = self.options.registry.find(name, Kind::Extractor)?;
        let implicit = Map::from_iter([(flag.into(), true.into())]);
        let options = resolve_options(&plugin, &Map::new(), &implicit, &mut Warnings::default())?;
        Ok(self.run_plugin(plugin, document, options, result).await?.metadata)
    }

    async fn run_plugin(
        &self,
        plugin: Arc<Plugin>,
        document: Arc<Document>,
        options: Value,
        result: &mut PageResult,
    ) -> Result<Extraction> {
        let admission = self.pipeline.memory.admit(&plugin, &document);
        let permit = match self.deadline {
            None => admission.await,
            Some(deadline) => tokio::time::timeout_at(deadline.into(), admission).await.map_err(|_| {
                let message = "the deadline passed while other large pages were being extracted; \
                               retry, or raise --memory-mb";
                Error::new(ErrorKind::Timeout, message)
            })?,
        };
        let (plugins, name) = (self.pipeline.plugins.clone(), plugin.name().to_owned());
        let is_long_running = permit.is_long_running;
        let call = async move {
            let _permit = permit;
            plugins.runtime().extract(&plugin, Arc::unwrap_or_clone(document), &options).await
        };
        let (extraction, usage) =
            if is_long_running { run_on_blocking_thread(call).await? } else { call.await? };
        result.usage.push((name, usage));
        Ok(extraction)
    }

    /// Handles a document that no plugin reads: text is returned unchanged.
    fn pass_through(&self, document: Document, result: &mut PageResult) {
        let Document { content_type, body, .. } = document;
        let warnings = &mut result.warnings;
        if !body.as_bytes().is_empty() {
            self.options.warn_ignored(None, &content_type, warnings);
            if !self.options.plugin_options.is_empty() && !self.options.is_crawling() {
                warnings.push_ignored("plugin_options", &content_type);
            }
        }
        match body {
            _ if body.as_bytes().is_empty() => {
                warnings.push(WarningCode::EmptyContent, "The body is empty.")
            }
            Body::Text(_) if self.options.mode == ExtractMode::Links => {}
            Body::Text(text) => {
                if text.trim().is_empty() {
                    warnings.push(WarningCode::EmptyContent, "The body is only white space.");
                }
                result.content = vec![text];
            }
            Body::Bytes(bytes)
                if self.options.accepts_images && content_type.starts_with("image/") =>
            {
                result.image = Some(bytes)
            }
            Body::Bytes(bytes) => warnings.push(
                WarningCode::UnsupportedContent,
                format!(
                    "No plugin reads the body as text: {} bytes of {content_type}.",
                    bytes.len()
                ),
            ),
        }
        result.content_type = content_type;
    }
}

/// Runs a CPU-bound future outside the async workers, which poll for I/O only between tasks.
/// Dropping the returned future cancels it at its next yield.
async fn run_on_blocking_thread<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> T {
    let (_cancel_on_drop, cancelled) = oneshot::channel::<()>();
    let runtime = tokio::runtime::Handle::current();
    let task = tokio::task::spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                output = future => Some(output),
                _ = cancelled => None,
            }
        })
    });
    match task.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(Some(output)) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop this future.
        Ok(None) | Err(Err(_)) => std::future::pending().await,
    }
}
