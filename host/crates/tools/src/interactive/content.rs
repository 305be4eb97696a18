//! Extracts one state of a live page in several formats, which share one budget.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use scrapehost_browser::Page;
use scrapehost_model::{Result, WarningCode, Warnings};
use scrapehost_pipeline::{
    ExtractMode, ExtractOptions, FetchedPage, Format, PageResult, PluginChoice, ReadOptions, Source,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::InteractiveContext;
use crate::args::{ContentScope, ExtractionArgs};
use crate::pagination::{Budget, CaptureInfo, Content, Continuation, Paginator, SEPARATOR};

/// An upper bound on the bytes of the warning about one truncated format.
const TRUNCATION_WARNING_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum ReadFormat {
    Markdown,
    Html,
    Text,
    Json,
}

impl ReadFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::Markdown => "markdown",
            Self::Html => "html",
            Self::Text => "text",
            Self::Json => "json",
        }
    }
}

/// The result fields that accompany a live page's content.
#[derive(Default, Serialize)]
pub(super) struct ContentDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_chars: Option<u64>,
    /// That of the first format that was truncated.
    #[serde(flatten)]
    pub continuation: Option<Continuation>,
}

/// A page in several formats, before pagination.
#[derive(Default)]
pub(super) struct FormattedPage {
    pub contents: Vec<(ReadFormat, Content)>,
    /// The plugin's metadata.
    pub metadata: Map<String, Value>,
}

impl InteractiveContext {
    /// Serialises and classifies the page, without extracting it.
    pub(super) async fn capture_page(
        &self,
        page: &Arc<Page>,
        timeout: Duration,
    ) -> Result<(PageResult, FetchedPage)> {
        let mut extract = ExtractOptions::new(&self.reader.plugins, &PluginChoice::default())?;
        extract.mode = ExtractMode::Source;
        let request = ReadOptions::new(extract)
            .into_request(Source::LivePage { page: page.clone(), timeout }, None);
        let mut result = self.reader.pipeline.read(request).await?;
        let source = result.source.take().expect("the source mode keeps the source");
        Ok((result, source))
    }

    pub(super) async fn extract_formats(
        &self,
        source: &FetchedPage,
        formats: &[ReadFormat],
        scope: Option<ContentScope>,
        choice: &PluginChoice,
        warnings: &mut Warnings,
    ) -> Result<FormattedPage> {
        let mut page = FormattedPage::default();
        for &read_format in formats {
            let format = match read_format {
                ReadFormat::Markdown => Format::Markdown,
                ReadFormat::Html => Format::Html,
                ReadFormat::Text => Format::Text,
                ReadFormat::Json => {
                    page.contents.push((read_format, self.summarize_page(source).await?));
                    continue;
                }
            };
            let mut extract = ExtractOptions::new(&self.reader.plugins, choice)?;
            extract.set_option("format", format);
            extract.adapter_options.insert("format".into(), json!(format));
            if scope == Some(ContentScope::Main) {
                extract = extract.with_main_content();
            }
            let request =
                ReadOptions::new(extract).into_request(Source::Fetched(source.clone()), None);
            let mut result = self.reader.pipeline.read(request).await?;
            let mut content = Content::take_from(&mut result);
            if content.info.omitted_chars.is_some() {
                content.source = Some(source.clone());
                content.info.extraction =
                    Some(Arc::new(ExtractionArgs::for_main_content(format, choice.clone())));
            }
            page.metadata = result.take_metadata();
            warnings.extend(result.warnings);
            page.contents.push((read_format, content));
        }
        Ok(page)
    }

    async fn summarize_page(&self, source: &FetchedPage) -> Result<Content> {
        let data = self.actions.read_page_data(source).await?;
        let summary = json!({"title": data.title(), "metadata": data.metadata(), "structuredData": data.structured_data()});
        let url = source.document.url.as_ref().map(ToString::to_string).unwrap_or_default();
        let (status, content_type) =
            (source.status().unwrap_or_default(), "application/json".into());
        Ok(Content::new(
            vec![summary.to_string()],
            CaptureInfo { url, status, content_type, ..CaptureInfo::default() },
        ))
    }
}

impl FormattedPage {
    /// Fits the contents into `budget`, and returns each as a JSON value.
    pub fn paginate(
        self,
        paginator: &mut Paginator<'_>,
        budget: Budget,
        warnings: &mut Warnings,
    ) -> (Vec<(ReadFormat, Value)>, ContentDetails) {
        let (formats, mut contents): (Vec<_>, Vec<_>) = self.contents.into_iter().unzip();
        let budget = budget.reserve_bytes(formats.len() * TRUNCATION_WARNING_BYTES);
        let continuations = paginator.paginate(&mut Vec::from_iter(&mut contents), budget);
        let mut details = ContentDetails::default();
        let mut values = Vec::new();
        for ((format, content), continuation) in
            formats.into_iter().zip(contents).zip(continuations)
        {
            details.omitted_chars = details.omitted_chars.or(content.info.omitted_chars);
            details.continuation = details.continuation.or(continuation);
            if let Some(continuation) = continuation {
                continuation.warn_if_not_stored(warnings);
                warnings.push(
                    WarningCode::ContentTruncated,
                    format!("`{}` was cut. {continuation}", format.name()),
                );
            }
            let text = content.entries.join(SEPARATOR);
            let parsed =
                (format == ReadFormat::Json).then(|| serde_json::from_str(&text).ok()).flatten();
            values.push((format, parsed.unwrap_or(text.into())));
        }
        (values, details)
    }
}

/// `formats` without repetitions.
pub(super) fn deduplicate_formats(
    formats: impl IntoIterator<Item = ReadFormat>,
) -> Vec<ReadFormat> {
    let mut distinct = Vec::new();
    for format in formats {
        if !distinct.contains(&format) {
            distinct.push(format);
        }
    }
    distinct
}
