//! `web_fetch`: the main content of any URL, and further reads from any tool's cursor.

mod excerpts;
mod find;
mod image;
mod output;
mod screenshots;
mod view;
mod vision;

use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use scrapehost_model::relevance::count_matching_terms;
use scrapehost_model::{Error, ErrorKind, Result, WarningCode, Warnings, strip_controls};
use scrapehost_net::parse_url;
use scrapehost_pipeline::url_controls::{apply_controls, take_controls};
use scrapehost_pipeline::{EngineChoice, FetchedPage, PageResult, ReadOptions, Source};
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use self::output::{PageOutput, WebFetchOutput};
pub use self::screenshots::ScreenshotMode;
pub(crate) use self::screenshots::Screenshotter;
use self::view::{View, Window};
pub(crate) use self::vision::VisionClient;
pub use self::vision::VisionSettings;
use crate::args::{ExtractionArgs, LoginArgs, RequestArgs};
use crate::pagination::{Budget, Capture, CaptureInfo, Cursor, IndexedText};
use crate::registry::Tool;
use crate::{Call, Effect, PageReader};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct WebFetch {
    url: Option<String>,
    /// From any truncated result: reads on without fetching.
    cursor: Option<String>,
    /// Free the cursor.
    action: Option<CursorAction>,
    /// Reply budget (40000).
    max_chars: Option<i64>,
    /// Where to start: a result's next_offset_chars.
    #[schemars(extend("x-aliases" = ["offset"]))]
    offset_chars: Option<i64>,
    #[schemars(extend("x-aliases" = ["limit"]))]
    limit_chars: Option<i64>,
    #[serde(default)]
    #[schemars(length(max = 10))]
    ranges: Vec<Window>,
    /// Return only the lines with this text, and their offsets.
    find: Option<String>,
    /// What you want to know: picks the excerpts of an oversized page.
    prompt: Option<String>,
    #[serde(flatten)]
    extraction: ExtractionArgs,
    /// auto: if there is little text. analyze: descriptions, no images.
    #[schemars(extend("x-lenient" = true))]
    screenshot: Option<ScreenshotMode>,
    engine: Option<EngineChoice>,
    #[serde(flatten)]
    request: RequestArgs,
    #[serde(flatten)]
    login: LoginArgs,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CursorAction {
    Delete,
}

/// The content that a call shows a part of.
struct LoadedContent {
    capture: Arc<Capture>,
    source: Option<FetchedPage>,
    /// Its cursor, if it came from the store.
    cursor: Option<Cursor>,
}

impl Tool for WebFetch {
    const NAME: &'static str = "web_fetch";
    const DESCRIPTION: &'static str = "Read any URL: the first tool to try. Gives the main content, and uses a browser \
        only if the page needs one. Reads PDFs, feeds, images, YouTube, npm and Drive folders. Also reads on from any \
        tool's cursor.";
    const EFFECT: Effect = Effect::ReadsWeb;
    type Context = (PageReader, Screenshotter);
    type Output = WebFetchOutput;

    async fn run(
        mut self,
        (reader, screenshotter): &Self::Context,
        call: &Call,
    ) -> Result<WebFetchOutput> {
        let captures = &reader.captures;
        let cursor = self.cursor.as_deref().map(str::parse::<Cursor>).transpose()?;
        if let Some(CursorAction::Delete) = self.action {
            let cursor = cursor.ok_or_else(|| Error::invalid("`action: delete` needs `cursor`"))?;
            return Ok(WebFetchOutput::from_deletion(captures.remove(call, cursor), cursor));
        }

        // A cursor read does not fetch the URL, but the URL's controls still apply.
        let mut url = self.url.as_deref().map(parse_url);
        let mut controls = url.iter_mut().flatten().next().map(take_controls).unwrap_or_default();
        self.merge_controls(&mut controls)?;
        let mut output = PageOutput::default();
        let mut content = match cursor.and_then(|cursor| captures.get(call, cursor)) {
            Some((capture, source)) => {
                let stored = LoadedContent { capture, source, cursor };
                self.apply_extraction_args(reader, stored, &mut output.warnings).await?
            }
            None => {
                if let Some(cursor) = cursor {
                    // Another tool's content cannot be rebuilt from this call's parameters.
                    let issuer = captures.get_issuer(cursor).unwrap_or(Self::NAME.into());
                    if *issuer != *Self::NAME || url.is_none() {
                        let message = format!(
                            "the cursor has expired, or all of its content has been read. Repeat the {issuer} call that gave it"
                        );
                        return Err(Error::new(ErrorKind::NotFound, message));
                    }
                    output.mark_recovered();
                }
                let url = url.ok_or_else(|| Error::invalid("give `url` or `cursor`"))??;
                self.read_url(reader, screenshotter, call, url, controls, &mut output).await?
            }
        };
        if let Some(whole_page) =
            self.search_whole_page(reader, &content, &mut output.warnings).await?
        {
            content = whole_page;
        }

        let max_chars = to_positive(self.max_chars);
        let envelope_bytes = output.set_page(&content.capture.info, call.create_budget(max_chars));
        let create_budget = |max_chars| call.create_budget(max_chars).reserve_bytes(envelope_bytes);
        let view = self.select_view(
            &content.capture,
            cursor.is_none(),
            &create_budget,
            &mut output.warnings,
        )?;
        output.set_view(view, content, captures, call);
        Ok(WebFetchOutput::Page(output.into()))
    }
}

impl WebFetch {
    /// Moves the URL's controls that have a parameter into it, unless that is already set.
    fn merge_controls(&mut self, controls: &mut Map<String, Value>) -> Result<()> {
        let mut take =
            |name: &str| controls.remove(name).and_then(|value| value.as_str().map(str::to_owned));
        let ExtractionArgs { parts, section, language, .. } = &mut self.extraction;
        for (name, parameter) in
            [("find", &mut self.find), ("section", section), ("language", language)]
        {
            *parameter = parameter.take().or(take(name));
        }
        if let Some(control) = take("parts").filter(|_| parts.is_empty()) {
            parts.push(control);
        }
        for (name, parameter) in
            [("body_offset", &mut self.offset_chars), ("body_limit", &mut self.limit_chars)]
        {
            let number = take(name).map(|text| text.trim().parse()).transpose();
            let number = number
                .map_err(|_| Error::invalid(format!("`enri_{name}` must be a whole number")))?;
            *parameter = parameter.or(number);
        }
        Ok(())
    }

    fn is_windowed(&self) -> bool {
        let has_window = to_positive(self.offset_chars).or(to_positive(self.limit_chars)).is_some();
        has_window || !self.ranges.is_empty() || self.find.is_some()
    }

    async fn read_url(
        &self,
        reader: &PageReader,
        screenshotter: &Screenshotter,
        call: &Call,
        url: Url,
        controls: Map<String, Value>,
        output: &mut PageOutput,
    ) -> Result<LoadedContent> {
        let deadline = Instant::now() + reader.limits.timeout;
        let mut extract = self.extraction.to_extract_options(&reader.plugins)?;
        apply_controls(controls, &mut extract);
        (extract.keeps_source, extract.accepts_images) = (true, true);
        let mut fetch = self.request.to_fetch_options()?;
        fetch.browser.keeps_view = true;
        let options = ReadOptions {
            owner: call.caller.owner.clone(),
            engine: self.engine.unwrap_or(EngineChoice::Auto),
            login: self.login.resolve(&reader.pipeline, call).await?,
            fetch,
            extract,
        };
        let request = options.clone().into_request(Source::Url(url.clone()), Some(deadline));
        let mut result = reader.pipeline.read(request).await?;

        if let Some(bytes) = result.image.take() {
            match image::prepare_image(bytes).await {
                Ok((image, description)) => {
                    output.images.push(image);
                    result.content = vec![description];
                }
                Err(cause) => output
                    .warnings
                    .push(WarningCode::ImageFailed, format!("The image cannot be shown: {cause}.")),
            }
        }
        if !self.is_windowed() {
            let reload = options.into_request(Source::Url(url), Some(deadline));
            screenshotter
                .add_screenshots(self.screenshot, &mut result, reload, deadline, output)
                .await;
        } else if matches!(self.screenshot, Some(ScreenshotMode::Force | ScreenshotMode::Analyze)) {
            output.warnings.push_ignored("screenshot", "a windowed read");
        }
        output.set_first_read(&mut result, Budget::new(to_positive(self.max_chars)));
        Ok(LoadedContent::from_result(result, self.extraction.clone()))
    }

    /// Extracts the cursor's page again if this call's arguments shape it differently.
    async fn apply_extraction_args(
        &self,
        reader: &PageReader,
        stored: LoadedContent,
        warnings: &mut Warnings,
    ) -> Result<LoadedContent> {
        let merged = match &stored.capture.info.extraction {
            Some(original) => match original.merge(&self.extraction) {
                Some(merged) => Some(merged),
                None => return Ok(stored),
            },
            None => None,
        };
        if let Some((args, source)) = merged.zip(stored.source.clone()) {
            warnings.push(
                WarningCode::ValueReplaced,
                "The page was extracted again for this call's parameters. Offsets refer to the new content, and to this result's cursor.",
            );
            return extract_again(reader, source, args).await;
        }
        for name in self.extraction.list_given() {
            let message = format!(
                "`{name}` was ignored, since this cursor's page cannot be extracted again. Pass `url` without `cursor` to apply it."
            );
            warnings.push(WarningCode::IgnoredParameter, message);
        }
        Ok(stored)
    }

    /// The whole page, if it matches `find` or `prompt` and the main content does not.
    async fn search_whole_page(
        &self,
        reader: &PageReader,
        main: &LoadedContent,
        warnings: &mut Warnings,
    ) -> Result<Option<LoadedContent>> {
        let info = &main.capture.info;
        let Some(omitted_chars @ 1..) = info.omitted_chars else { return Ok(None) };
        let needle = self.find.as_deref().map(find::build_pattern).transpose()?;
        let prompt = self.prompt.as_deref().filter(|_| !self.is_windowed());
        // How many of the search terms occur in a text, and how many there are.
        let count_matches = |text: &str| match (&needle, prompt) {
            (Some(needle), _) => (usize::from(needle.is_match(text)), 1),
            (None, Some(prompt)) => count_matching_terms(prompt, text),
            (None, None) => (0, 0),
        };
        let (main_count, term_count) = count_matches(main.capture.text.as_str());
        if term_count == 0 || main_count * 2 > term_count {
            return Ok(None);
        }

        let parameter = if needle.is_some() { "find" } else { "prompt" };
        let Some((source, args)) = main.source.clone().zip(info.extraction.as_ref()) else {
            let message = format!(
                "`{parameter}` searched only the main content, which leaves out {omitted_chars} characters. \
                 To search those too, pass `url` without `cursor`."
            );
            warnings.push(WarningCode::MainContentOnly, message);
            return Ok(None);
        };
        let whole_page = extract_again(reader, source, args.to_whole_page()).await?;
        let is_better = count_matches(whole_page.capture.text.as_str()).0 > main_count;
        let outcome = match (is_better, main_count) {
            (true, _) => {
                "so this result is from the whole page (content=full). Offsets refer to that, and to this result's cursor"
            }
            (false, 0) => "and neither has the rest of the page",
            (false, _) => return Ok(None),
        };
        let extent = if main_count == 0 { "no" } else { "only a partial" };
        let message = format!("The main content has {extent} match for `{parameter}`, {outcome}.");
        warnings.push(WarningCode::WholePageSearched, message);
        Ok(is_better.then_some(whole_page))
    }

    /// `create_budget` gives the budget for a value of `max_chars`.
    fn select_view(
        &self,
        capture: &Capture,
        is_first_read: bool,
        create_budget: &dyn Fn(Option<usize>) -> Budget,
        warnings: &mut Warnings,
    ) -> Result<View> {
        let window = Window {
            offset_chars: to_positive(self.offset_chars).unwrap_or(0),
            limit_chars: to_positive(self.limit_chars),
        };
        let max_chars = to_positive(self.max_chars);
        if let Some(needle) = &self.find {
            return find::find_lines(
                capture,
                needle,
                window.offset_chars,
                create_budget(max_chars),
            );
        }
        let windows =
            if self.ranges.is_empty() { std::slice::from_ref(&window) } else { &self.ranges };
        let budget = create_budget(max_chars.or(view::sum_limits(windows)));
        if !self.ranges.is_empty() || (is_first_read && self.is_windowed()) {
            return Ok(view::read_ranges(capture, windows, budget));
        }
        let start = view::read_window(capture, window, budget);
        if let Some(prompt) =
            self.prompt.as_ref().filter(|_| !self.is_windowed() && start.next_offset.is_some())
        {
            match excerpts::select_excerpts(capture, prompt, budget) {
                Some(excerpts) => return Ok(excerpts),
                None => warnings.push(
                    WarningCode::NoMatch,
                    "No passage has a word of `prompt`, so the start of the page is shown.",
                ),
            }
        }
        Ok(start)
    }
}

impl LoadedContent {
    fn from_result(mut result: PageResult, args: ExtractionArgs) -> Self {
        let info = CaptureInfo {
            content_type: result.source_type.clone(),
            extraction: Some(Arc::new(args)),
            metadata: result.take_metadata(),
            ..CaptureInfo::from_result(&result)
        };
        let mut text = result.take_text();
        strip_controls(&mut text);
        // Text that no plugin read is its own source.
        let source = result.source.filter(|_| !result.usage.is_empty());
        Self {
            capture: Arc::new(Capture { text: IndexedText::new(text), info }),
            source,
            cursor: None,
        }
    }
}

async fn extract_again(
    reader: &PageReader,
    source: FetchedPage,
    args: ExtractionArgs,
) -> Result<LoadedContent> {
    let mut extract = args.to_extract_options(&reader.plugins)?;
    extract.keeps_source = true;
    let request = ReadOptions::new(extract).into_request(Source::Fetched(source), None);
    Ok(LoadedContent::from_result(reader.pipeline.read(request).await?, args))
}

/// Zero and negative numbers select the default.
fn to_positive(number: Option<i64>) -> Option<usize> {
    number.and_then(|number| usize::try_from(number).ok()).filter(|number| *number > 0)
}
