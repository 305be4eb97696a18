//! `web_fetch`'s screenshots: whether to take them, and what the result says about that.

use std::fmt;
use std::time::Instant;

use futures_util::future::join_all;
use schemars::JsonSchema;
use scrapehost_browser::{Screenshot, ScreenshotOptions};
use scrapehost_model::{Result, WarningCode, Warnings};
use scrapehost_pipeline::{
    Engine, EngineChoice, ExtractMode, PageRequest, PageResult, PageView, Pipeline, to_sentence,
};
use serde::{Deserialize, Serialize};

use super::VisionClient;
use super::output::PageOutput;
use crate::Image;

/// A page with fewer characters probably carries its information in images.
const THIN_TEXT_CHARS: u64 = 1500;

const SCREENSHOT_OPTIONS: ScreenshotOptions =
    ScreenshotOptions { full_page: true, jpeg_quality: Some(75), max_segments: 3, with_text: true };

#[expect(missing_docs, reason = "a doc comment would become the parameter's description")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScreenshotMode {
    Auto,
    Force,
    None,
    Analyze,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Reason {
    AutoThinText,
    Forced,
    AnalyzeRequested,
    AutoRichText,
    HttpErrorStatus,
    CaptureFailed,
    LaneUnsupported,
    BackgroundVerification,
}

/// The result fields about screenshots.
#[derive(Serialize)]
pub(super) struct ScreenshotReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    screenshot_segments: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    screenshot_analyses: Vec<Option<String>>,
    screenshot_status: &'static str,
    screenshot_reason: Reason,
}

impl fmt::Display for ScreenshotReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, analysis) in (1..).zip(&self.screenshot_analyses) {
            analysis.iter().try_for_each(|text| writeln!(f, "Segment {number}: {text}"))?;
        }
        write!(f, "Screenshot: {} (", self.screenshot_status)?;
        self.screenshot_reason.serialize(&mut *f)?;
        f.write_str(")\n")
    }
}

pub(crate) struct Screenshotter {
    pub pipeline: Pipeline,
    pub vision: VisionClient,
    pub default_mode: Option<ScreenshotMode>,
}

/// The reason to take screenshots, or as the error, the reason not to.
fn select_reason(mode: ScreenshotMode, result: &PageResult) -> Result<Reason, Reason> {
    let count_chars = || result.content.iter().map(|entry| entry.chars().count() as u64).sum();
    match mode {
        _ if result.classification.blocked.is_some() => Err(Reason::BackgroundVerification),
        _ if result.classification.error_status.is_some() => Err(Reason::HttpErrorStatus),
        _ if result.engine.is_none() || !result.source_type.contains("html") => {
            Err(Reason::LaneUnsupported)
        }
        ScreenshotMode::Force => Ok(Reason::Forced),
        ScreenshotMode::Analyze => Ok(Reason::AnalyzeRequested),
        _ if result.host_metadata.text_chars.unwrap_or_else(count_chars) < THIN_TEXT_CHARS => {
            Ok(Reason::AutoThinText)
        }
        _ => Err(Reason::AutoRichText),
    }
}

impl Screenshotter {
    /// Adds screenshots, their descriptions, or the reason for neither to `output`. `reload` is
    /// used if `result` has no open page.
    pub(super) async fn add_screenshots(
        &self,
        mode: Option<ScreenshotMode>,
        result: &mut PageResult,
        reload: PageRequest,
        deadline: Instant,
        output: &mut PageOutput,
    ) {
        let view = result.view.take();
        let mode = match mode.or(self.default_mode) {
            Some(ScreenshotMode::None) => return,
            Some(mode) => mode,
            // By default no page is loaded only for a screenshot.
            None if view.is_some() => ScreenshotMode::Auto,
            None => return,
        };
        let is_stealthy = result.engine == Some(Engine::Stealth);
        let capture = match select_reason(mode, result) {
            Ok(reason) => (self
                .take_screenshot(view, reload, is_stealthy, deadline, &mut output.warnings)
                .await)
                .map(|screenshot| (screenshot, reason)),
            Err(reason) => Err(reason),
        };
        let (screenshot, screenshot_reason) = match capture {
            Ok((screenshot, reason)) => (Some(screenshot), reason),
            Err(reason) => (None, reason),
        };
        let mut report = ScreenshotReport {
            screenshot_segments: screenshot.as_ref().map(|screenshot| screenshot.segments.len()),
            screenshot_analyses: Vec::new(),
            screenshot_status: "skipped",
            screenshot_reason,
        };
        if let Some(screenshot) = screenshot {
            output
                .warnings
                .push_all(WarningCode::Browser, screenshot.warnings.iter().map(to_sentence));
            if mode == ScreenshotMode::Analyze {
                report.screenshot_analyses =
                    self.describe_segments(screenshot, deadline, &mut output.warnings).await;
                report.screenshot_status = "analyzed";
            } else {
                output.images.extend(screenshot.segments.into_iter().map(Image::from));
                report.screenshot_status = "captured";
            }
        }
        output.screenshot = Some(report);
    }

    async fn take_screenshot(
        &self,
        view: Option<PageView>,
        mut reload: PageRequest,
        is_stealthy: bool,
        deadline: Instant,
        warnings: &mut Warnings,
    ) -> Result<Screenshot, Reason> {
        let attempt = async {
            if let Some(view) = view {
                let timeout = deadline.saturating_duration_since(Instant::now());
                return view.take_screenshot(SCREENSHOT_OPTIONS, timeout).await.map(Ok);
            }
            reload.options.engine =
                if is_stealthy { EngineChoice::Stealth } else { EngineChoice::Browser };
            reload.options.extract.mode = ExtractMode::Source;
            reload.options.fetch.browser.screenshot = Some(SCREENSHOT_OPTIONS);
            let page = self.pipeline.read(reload).await?;
            if page.classification.blocked.is_some() {
                return Ok(Err(Reason::BackgroundVerification));
            }
            warnings.extend(
                page.warnings.into_iter().filter(|warning| warning.code == WarningCode::Browser),
            );
            Ok(page.screenshot.ok_or(Reason::CaptureFailed))
        };
        attempt.await.unwrap_or_else(|error| {
            warnings.push(WarningCode::ImageFailed, format!("There is no screenshot: {error}."));
            Err(Reason::CaptureFailed)
        })
    }

    async fn describe_segments(
        &self,
        screenshot: Screenshot,
        deadline: Instant,
        warnings: &mut Warnings,
    ) -> Vec<Option<String>> {
        let descriptions = screenshot.segments.into_iter().map(async |mut segment| {
            let text = std::mem::take(&mut segment.text);
            self.vision.describe_segment(&segment.into(), &text, deadline).await
        });
        let numbered = (1..).zip(join_all(descriptions).await);
        let to_analysis = |(number, description): (usize, Result<String>)| {
            let warn = |error| {
                warnings.push(
                    WarningCode::ImageFailed,
                    format!("Segment {number} was not described: {error}."),
                )
            };
            description.map_err(warn).ok()
        };
        numbered.map(to_analysis).collect()
    }
}
