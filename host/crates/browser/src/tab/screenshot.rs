//! Screenshots, cut and scaled to sizes that models accept.

use chromiumoxide::cdp::browser_protocol::page::{
    BringToFrontParams, CaptureScreenshotFormat, CaptureScreenshotParams, GetLayoutMetricsParams,
    Viewport,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Tab;
use super::element::Element;
use crate::error::{BrowserError, Result};

/// Model APIs refuse a larger image once a conversation holds many.
const MAX_SIDE: f64 = 2000.0;

/// What to capture.
#[derive(Debug, Clone, Copy)]
pub struct ScreenshotOptions {
    /// The whole page, and not only what the window shows.
    pub full_page: bool,
    /// JPEG of this quality, from 0 to 100. Without one, PNG.
    pub jpeg_quality: Option<u8>,
    /// The most images that a tall page is cut into.
    pub max_segments: usize,
    /// Also read the text that each image shows.
    pub with_text: bool,
}

impl Default for ScreenshotOptions {
    fn default() -> Self {
        Self { full_page: false, jpeg_quality: None, max_segments: 5, with_text: false }
    }
}

/// A capture of a page.
#[derive(Debug, Clone, Default)]
pub struct Screenshot {
    /// Its images, from the top down.
    pub segments: Vec<Segment>,
    /// Says how it falls short of what was asked for.
    pub warnings: Vec<String>,
    /// It is of the whole page.
    pub full_page: bool,
}

impl Screenshot {
    /// What a result says of it.
    pub fn summary(&self) -> Value {
        json!({
            "format": self.segments.first().map(|it| it.media_type.trim_start_matches("image/")),
            "fullPage": self.full_page,
            "images": self.segments.len(),
            "bytes": self.segments.iter().map(|it| it.data.len()).sum::<usize>(),
        })
    }
}

/// One image.
#[derive(Debug, Clone)]
pub struct Segment {
    /// `image/png` or `image/jpeg`.
    pub media_type: &'static str,
    /// The encoded image.
    pub data: Vec<u8>,
    /// The text that starts within it, if that was asked for.
    pub text: String,
}

/// A part of the page, in CSS pixels from its top left corner.
#[derive(Clone, Copy, Deserialize)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metrics {
    css_content_size: Area,
}

impl Tab {
    /// The part of the page that the window shows.
    pub async fn viewport(&self) -> Result<Area> {
        self.top_world().await?.call("viewport", ()).await
    }

    /// Captures `element`, or else the page.
    pub async fn screenshot(
        &self,
        options: ScreenshotOptions,
        element: Option<&Element>,
    ) -> Result<Screenshot> {
        self.session.send(BringToFrontParams::default());
        if let Some(element) = element {
            element.scroll_into_view().await?;
        }
        let window = self.viewport().await?;
        let area = match element {
            Some(element) => {
                let area = element.area().await?;
                Area { x: area.x + window.x, y: area.y + window.y, ..area }
            }
            None if options.full_page => {
                tokio::try_join!(self.load_deferred("img"), self.load_deferred("iframe"))?;
                let metrics: Metrics = self.session.call_as(GetLayoutMetricsParams {}).await?;
                // A carousel can make a page many windows wide, and all else would shrink to a blur.
                let page = metrics.css_content_size;
                Area { width: page.width.min(window.width.max(MAX_SIDE)), ..page }
            }
            None => window,
        };
        if area.width < 1.0 || area.height < 1.0 {
            return Err(BrowserError::NotFound(
                "there is nothing to capture: it has no size".into(),
            ));
        }
        let world = self.top_world().await?;
        let density: f64 = world.call("pixelRatio", ()).await?;
        let is_window = element.is_none() && !options.full_page;
        let longest = if is_window { area.width.max(area.height) } else { area.width };
        let scale = (MAX_SIDE / (longest * density)).min(1.0);
        let step = (MAX_SIDE / (scale * density) + 0.001).floor();
        let bottom = area.y + area.height;
        let bands: Vec<_> = (0..options.max_segments)
            .map(|index| area.y + index as f64 * step)
            .take_while(|top| bottom - top >= 1.0)
            .map(|top| (top, bottom.min(top + step)))
            .collect();

        let mut texts: Vec<String> = match options.with_text {
            true => world.call("textInBands", (&bands,)).await?,
            false => Vec::new(),
        };
        texts.resize(bands.len(), String::new());
        let (format, media_type) = match options.jpeg_quality {
            Some(_) => (CaptureScreenshotFormat::Jpeg, "image/jpeg"),
            None => (CaptureScreenshotFormat::Png, "image/png"),
        };
        let fits =
            area.y >= window.y && bottom <= window.y + window.height && area.width <= window.width;
        let full_page = options.full_page && element.is_none();
        let mut shot = Screenshot { full_page, ..Screenshot::default() };
        for (&(y, end), text) in bands.iter().zip(texts) {
            let capture = CaptureScreenshotParams {
                format: Some(format.clone()),
                quality: options.jpeg_quality.map(Into::into),
                clip: Some(Viewport { x: area.x, y, width: area.width, height: end - y, scale }),
                capture_beyond_viewport: Some(!fits),
                ..Default::default()
            };
            let data = crate::protocol_bytes(self.session.call(capture).await?.data.into(), true);
            shot.segments.push(Segment { media_type, data, text });
        }
        let shown = step * bands.len() as f64;
        if shown + 1.0 < area.height {
            shot.warnings.push(format!(
                "the screenshot shows the top {shown:.0} of {:.0} pixels; to see the rest, scroll \
                 there in a browser_session",
                area.height
            ));
        }
        Ok(shot)
    }
}
