//! `screenshot`: an image of a page.

use schemars::JsonSchema;
use scrapehost_browser::ScreenshotOptions;
use scrapehost_model::{Error, Result, WarningCode, Warnings};
use scrapehost_net::parse_url;
use scrapehost_pipeline::{
    EngineChoice, ExtractMode, ExtractOptions, Login, PluginChoice, ReadOptions, Source,
    to_sentence,
};
use serde::{Deserialize, Serialize};

use crate::args::{LoadArgs, WaitArgs};
use crate::fetch::build_fetch_options;
use crate::pagination::{Truncate, truncate_fields};
use crate::registry::Tool;
use crate::reply::append_warning_block;
use crate::{Call, Effect, Image, PageReader, ToolOutput};

pub(crate) const DEFAULT_JPEG_QUALITY: u8 = 80;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ImageType {
    #[default]
    Png,
    Jpeg,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Screenshot {
    url: String,
    session_id: String,
    #[serde(default)]
    image_type: ImageType,
    /// A tall page comes as up to five images.
    #[serde(default)]
    full_page: bool,
    /// For jpeg.
    #[schemars(range(max = 100))]
    quality: Option<u8>,
    #[serde(flatten)]
    waits: WaitArgs,
}

#[derive(Serialize)]
pub(crate) struct ScreenshotOutput {
    url: String,
    #[serde(flatten)]
    warnings: Warnings,
    #[serde(skip)]
    images: Vec<Image>,
}

impl ToolOutput for ScreenshotOutput {
    fn warnings_mut(&mut self) -> &mut Warnings {
        &mut self.warnings
    }

    fn render_text(&self) -> Vec<String> {
        append_warning_block(vec![self.url.clone()], &self.warnings)
    }

    fn take_images(&mut self) -> Vec<Image> {
        std::mem::take(&mut self.images)
    }
}

impl Tool for Screenshot {
    const NAME: &'static str = "screenshot";
    const DESCRIPTION: &'static str = "Load a URL in a session, and return its image.";
    const EFFECT: Effect = Effect::ReadsWeb;
    type Context = PageReader;
    type Output = ScreenshotOutput;

    async fn run(self, reader: &PageReader, call: &Call) -> Result<ScreenshotOutput> {
        let jpeg_quality = match (self.image_type, self.quality) {
            (ImageType::Jpeg, quality) => quality.or(Some(DEFAULT_JPEG_QUALITY)),
            (ImageType::Png, None) => None,
            (ImageType::Png, Some(_)) => {
                return Err(Error::invalid(
                    "`quality` is for jpeg only; set `image_type`, or leave it out",
                ));
            }
        };
        let (url, owner) = (parse_url(&self.url)?, call.caller.owner.clone());
        let login = reader.pipeline.resolve_login(&owner, Some(&self.session_id), None).await?;
        let defaults = login
            .as_ref()
            .and_then(Login::session)
            .map(|session| session.config.load_options.clone());
        let mut fetch = build_fetch_options(
            None,
            LoadArgs::from(self.waits).apply_to(&defaults.unwrap_or_default())?,
        );
        fetch.browser.screenshot = Some(ScreenshotOptions {
            full_page: self.full_page,
            jpeg_quality,
            ..Default::default()
        });
        let mut extract = ExtractOptions::new(&reader.plugins, &PluginChoice::default())?;
        extract.mode = ExtractMode::Source;
        let options = ReadOptions { owner, engine: EngineChoice::Browser, fetch, login, extract };
        let result = reader.pipeline.read(options.into_request(Source::Url(url), None)).await?;

        let screenshot = result.screenshot.ok_or_else(|| {
            Error::invalid(format!(
                "the URL gives {}, which a browser downloads and does not draw; read it with `fetch`",
                result.source_type
            ))
        })?;
        let (mut url, mut warnings) =
            (result.url.map(String::from).unwrap_or_default(), result.warnings);
        warnings.push_all(WarningCode::Browser, screenshot.warnings.iter().map(to_sentence));
        truncate_fields(
            [&mut url as &mut dyn Truncate],
            &mut warnings,
            call.create_budget(None).field_limit(1),
        );
        Ok(ScreenshotOutput {
            url,
            warnings,
            images: screenshot.segments.into_iter().map(Into::into).collect(),
        })
    }
}
