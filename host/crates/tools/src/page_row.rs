//! The result of the tools that read whole pages: one row, or one for each URL of a batch.

use std::fmt::Write;

use http::HeaderMap;
use http::header::{LOCATION, SET_COOKIE};
use scrapehost_model::{Error, WarningCode, Warnings, strip_controls};
use scrapehost_net::{parse_url, redact};
use scrapehost_pipeline::{Blocked, PageResult};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::ToolOutput;
use crate::pagination::{
    Budget, CaptureInfo, Content, Continuation, Paginator, SEPARATOR, Truncate, measure_json,
    truncate_fields,
};
use crate::reply::append_warning_block;

/// One page.
#[derive(Default, Serialize)]
pub(crate) struct PageRow {
    status: u16,
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    adapter: Option<String>,
    #[serde(flatten)]
    continuation: Option<Continuation>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    fetched_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted_chars: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked: Option<Blocked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(flatten)]
    pub warnings: Warnings,
    /// The target of a redirect that was not followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    headers: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    metadata: Map<String, Value>,
    #[serde(serialize_with = "serialize_entries")]
    pub content: Content,
}

fn serialize_entries<S: Serializer>(content: &Content, serializer: S) -> Result<S::Ok, S::Error> {
    content.entries.serialize(serializer)
}

impl Content {
    /// Removes the content from `result`, without control characters.
    pub fn take_from(result: &mut PageResult) -> Self {
        let mut content =
            Self::new(std::mem::take(&mut result.content), CaptureInfo::from_result(result));
        content.entries.iter_mut().for_each(strip_controls);
        content
    }
}

impl PageRow {
    pub fn from_result(mut result: PageResult, includes_headers: bool) -> Self {
        let content = Content::take_from(&mut result);
        let location = (result.url.as_ref().filter(|_| result.headers.contains_key(LOCATION)))
            .and_then(|url| url.join(&join_header_values(&result.headers, LOCATION.as_str())).ok());
        // Cookies are credentials.
        let header_names = result.headers.keys().filter(|name| *name != SET_COOKIE);
        let to_entry = |name: &http::HeaderName| {
            (name.to_string(), join_header_values(&result.headers, name.as_str()).into())
        };
        Self {
            status: content.info.status,
            url: content.info.url.clone(),
            fetched_truncated: content.info.fetched_truncated,
            omitted_chars: content.info.omitted_chars,
            location: location.map(|url| redact(&url).into()),
            headers: includes_headers.then(|| header_names.map(to_entry).collect()),
            metadata: result.take_metadata(),
            adapter: result.adapter,
            blocked: result.classification.blocked,
            warnings: result.warnings,
            content,
            ..Self::default()
        }
    }

    /// A batch's row for a URL that failed.
    pub fn from_error(url: &str, error: &Error) -> Self {
        Self { url: redact_input_url(url), error: Some(error.to_string()), ..Self::default() }
    }

    /// Marks a failed row as one that the batch's deadline cut off.
    pub fn mark_deadline_exceeded(&mut self) {
        self.warnings.push(WarningCode::DeadlineExceeded, "Not read before the deadline.");
    }

    /// Fits a single row into `budget`.
    pub fn truncate(&mut self, paginator: &mut Paginator<'_>, budget: Budget) {
        let mut warnings = std::mem::take(&mut self.warnings);
        truncate_rows(std::slice::from_mut(self), &mut warnings, paginator, budget);
        self.warnings.extend(warnings);
    }

    fn render(&self) -> String {
        let mut text = String::with_capacity(self.content.byte_count() + 512);
        let _ = writeln!(text, "URL: {}\nStatus: {}", self.url, self.status);
        let to_json = |fields: &Map<String, Value>| Value::from(fields.clone()).to_string();
        for (label, value) in [
            ("Adapter", self.adapter.clone()),
            ("Error", self.error.clone()),
            ("location", self.location.clone()),
            ("headers", self.headers.as_ref().map(to_json)),
        ] {
            let _ = value.map(|value| writeln!(text, "{label}: {value}"));
        }
        text += &render_page_details(&self.metadata, self.omitted_chars);
        let _ = write!(text, "{}", self.warnings);
        for (index, entry) in self.content.entries.iter().enumerate() {
            text.push_str(if index == 0 { "\n" } else { SEPARATOR });
            text.push_str(entry);
        }
        if let Some(continuation) = &self.continuation {
            let _ = write!(text, "{SEPARATOR}{continuation}");
        }
        text
    }
}

impl ToolOutput for PageRow {
    fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.warnings
    }

    fn render_text(&self) -> Vec<String> {
        vec![self.render()]
    }
}

/// The result of a bulk tool.
#[derive(Serialize)]
pub(crate) struct PageRows {
    pub result: Vec<PageRow>,
    #[serde(flatten)]
    pub warnings: Warnings,
}

impl ToolOutput for PageRows {
    fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.warnings
    }

    fn render_text(&self) -> Vec<String> {
        let mut blocks: Vec<_> = self.result.iter().map(PageRow::render).collect();
        blocks.extend(self.result.is_empty().then(|| "No URLs were given.".into()));
        append_warning_block(blocks, &self.warnings)
    }
}

/// Fits `rows` and the call's `warnings` into `budget`: first the other fields, then the content.
pub(crate) fn truncate_rows(
    rows: &mut [PageRow],
    warnings: &mut Warnings,
    paginator: &mut Paginator<'_>,
    budget: Budget,
) {
    let field_limit = budget.field_limit(rows.len());
    let fields = rows.iter_mut().flat_map(|row| -> [&mut dyn Truncate; 6] {
        [
            &mut row.url,
            &mut row.error,
            &mut row.warnings,
            &mut row.location,
            &mut row.headers,
            &mut row.metadata,
        ]
    });
    truncate_fields(fields, warnings, field_limit);

    let mut contents: Vec<_> =
        rows.iter_mut().map(|row| std::mem::take(&mut row.content)).collect();
    let envelope_bytes =
        measure_json(rows) + rows.len() * 2 + measure_json(warnings) + r#"{"result":}"#.len();
    let continuations = paginator
        .paginate(&mut Vec::from_iter(&mut contents), budget.reserve_bytes(envelope_bytes));
    for ((row, content), continuation) in rows.iter_mut().zip(contents).zip(continuations) {
        continuation.inspect(|continuation| continuation.warn_if_not_stored(&mut row.warnings));
        (row.content, row.continuation) = (content, continuation);
    }
}

/// The lines of a text block for a page's `metadata` and `omitted_chars`.
pub(crate) fn render_page_details(
    metadata: &Map<String, Value>,
    omitted_chars: Option<u64>,
) -> String {
    let mut text = String::new();
    if !metadata.is_empty() {
        let _ = writeln!(text, "metadata: {}", Value::from(metadata.clone()));
    }
    if let Some(count) = omitted_chars {
        let _ = writeln!(text, "omitted_chars: {count}");
    }
    text
}

/// A URL as a caller gave it, without credentials.
pub fn redact_input_url(url: &str) -> String {
    match parse_url(url) {
        Ok(url) => redact(&url).into(),
        // A URL that does not parse may have a password anywhere before its last `@`.
        Err(_) => url.rsplit('@').next().unwrap_or_default().into(),
    }
}

fn join_header_values(headers: &HeaderMap, name: &str) -> String {
    let values =
        headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
    values.collect::<Vec<_>>().join(", ")
}
