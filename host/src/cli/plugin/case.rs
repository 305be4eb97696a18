//! A plugin's test case: one TOML file in its `cases` folder, and the recordings beside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use scrapehost_model::Error;
use scrapehost_pipeline::{ExtractOptions, PluginChoice, ReadOptions, Source};
use scrapehost_plugins::{Kind, Plugin};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml_edit::{DocumentMut, Item, Table, value};
use url::Url;

use super::page::serve_page;
use super::{read, write};
use crate::Service;
use crate::cli::exit::{Failure, Outcome};

/// What stands in recordings, and in a case's settings, in place of a secret.
const REDACTED: &str = "REDACTED";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    document: DocumentMut,
    /// A file to read, relative to the case.
    input: Option<PathBuf>,
    /// The page itself.
    html: Option<String>,
    pub(super) url: Option<Url>,
    content_type: Option<String>,
    query: Option<String>,
    #[serde(default)]
    steps: Vec<Value>,
    #[serde(default)]
    options: Map<String, Value>,
    #[serde(default)]
    pub(super) settings: BTreeMap<String, Value>,
    expect: Option<String>,
    expect_error: Option<String>,
}

impl Case {
    pub(super) fn open(path: &Path) -> Result<Self, Failure> {
        let bytes = read(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
        let invalid = |cause: &dyn std::fmt::Display| {
            Failure::usage(format!("{} is not a valid case: {cause}", path.display()))
        };
        let case: Self = toml::from_str(&text).map_err(|cause| invalid(&cause))?;
        Ok(Self {
            path: path.into(),
            document: text.parse().map_err(|cause| invalid(&cause))?,
            ..case
        })
    }

    /// The folder of its recorded exchanges.
    pub(super) fn recordings(&self) -> PathBuf {
        self.path.with_extension("")
    }

    pub(super) fn page(&self) -> Result<Option<Vec<u8>>, Failure> {
        match (&self.html, &self.input) {
            (Some(html), _) => Ok(Some(html.clone().into())),
            (None, Some(file)) => {
                read(&self.path.parent().unwrap_or(Path::new("")).join(file)).map(Some)
            }
            (None, None) => Ok(None),
        }
    }

    /// Serves an action step's page on loopback, and makes that the case's URL.
    pub(super) async fn serve(&mut self) -> Outcome {
        let page = self.page()?.ok_or_else(|| self.lacks("`html` or `input`"))?;
        self.url = Some(
            serve_page(page).await.map_err(|cause| Failure::io("serve the case's page", cause))?,
        );
        Ok(())
    }

    fn lacks(&self, field: &str) -> Failure {
        Failure::usage(format!("{} needs {field}", self.path.display()))
    }

    /// The plugin's output or error. The outer error is a fault of the case itself.
    pub(super) async fn run(
        &self,
        service: &Service,
        plugin: &Plugin,
    ) -> Result<Result<String, Error>, Failure> {
        let choice = PluginChoice {
            plugin: Some(plugin.name().into()),
            plugin_options: self.options.clone(),
        };
        let source = match (plugin.manifest.kind, self.page()?) {
            (Kind::ActionStep, _) => return Ok(self.act(service).await),
            (Kind::SearchProvider, _) => {
                let query = self.query.as_ref().ok_or_else(|| self.lacks("`query`"))?;
                let hits = service.searcher.run_provider(&choice, query).await;
                return Ok(hits.map(|hits| format!("{:#}", json!(hits))));
            }
            (_, Some(bytes)) => {
                let inline = self.html.as_ref().map(|_| "text/html; charset=utf-8".into());
                Source::Bytes {
                    bytes,
                    base_url: self.url.clone(),
                    content_type: self.content_type.clone().or(inline),
                }
            }
            (_, None) => {
                Source::Url(self.url.clone().ok_or_else(|| self.lacks("`html`, `input` or `url`"))?)
            }
        };
        let read = async {
            let mut extract = ExtractOptions::new(&service.plugins, &choice)?.with_main_content();
            extract.applies_url_controls = true;
            let request = ReadOptions::new(extract).into_request(source, None);
            Ok(service.pipeline.read(request).await?.take_text())
        };
        Ok(read.await)
    }

    /// Each step's result on a line of its own, and then the text of the page that they led to.
    async fn act(&self, service: &Service) -> Result<String, Error> {
        let arguments = json!({"url": self.url, "actions": self.steps, "formats": ["text"], "screenshotOnError": false});
        let reply = Value::Object(service.call("scrape_with_actions", arguments).await?.data);
        if let Some(error) = reply["error"].as_str() {
            return Err(Error::invalid(error));
        }
        let results: String = reply["actionResults"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|step| format!("{}\n", step["result"]))
            .collect();
        let output =
            format!("{results}\n{}", reply["content"]["text"].as_str().unwrap_or_default());
        // The port differs on every run.
        Ok(output.replace(self.url.as_ref().map_or("", Url::as_str), "http://page/"))
    }

    /// How `outcome` differs from what the case expects.
    pub(super) fn difference(&self, outcome: &Result<String, String>) -> Option<String> {
        match (outcome, &self.expect_error, &self.expect) {
            (Err(error), Some(part), _) if error.contains(part.trim()) => None,
            (Err(error), Some(part), _) => {
                Some(format!("expected an error with {part:?}, but got: {error}"))
            }
            (Ok(_), Some(part), _) => {
                Some(format!("expected an error with {part:?}, but the plugin succeeded"))
            }
            (Err(error), None, _) => Some(error.clone()),
            (Ok(_), None, None) => Some("the case has no `expect`. --record writes one".into()),
            (Ok(output), None, Some(expected)) => {
                let [expected, output] = [expected, output].map(|text| as_expectation(text));
                let diff = similar::TextDiff::from_lines(&expected, &output);
                (expected != output)
                    .then(|| diff.unified_diff().header("expected", "actual").to_string())
            }
        }
    }

    /// Saves `output` as what the case expects, and keeps the rest of the file as it was written.
    pub(super) fn save(
        &mut self,
        output: Option<&str>,
        secret_names: impl Iterator<Item = String>,
    ) -> Outcome {
        if let Some(output) = output.filter(|_| self.expect_error.is_none()) {
            self.expect = Some(output.into());
            self.document["expect"] = value(as_expectation(output));
        }
        for name in secret_names {
            self.document.entry("settings").or_insert(Item::Table(Table::new()))[&name] =
                value(REDACTED);
        }
        write(&self.path, self.document.to_string())
    }
}

/// Line ends and white space at the very end are not compared, since editors change them.
fn as_expectation(text: &str) -> String {
    format!("{}\n", text.replace("\r\n", "\n").trim_end())
}
