//! `host call`.

use std::io::{self, Read};
use std::path::PathBuf;

use clap::Args;
use scrapehost_model::{ErrorKind, parse_json_lossy};
use scrapehost_net::{NetRule, parse_url};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::browser::save_image;
use super::exit::{Failure, Outcome};
use super::plugin_args::require_files;
use super::{output, with_service};
use crate::Settings;

/// The same limit as on an MCP request over stdio.
const MAX_ARGUMENT_BYTES: u64 = 16 << 20;

#[derive(Args)]
#[command(next_help_heading = None)]
pub(super) struct Call {
    /// The tool's name
    tool: String,

    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,

    /// Print the result's text blocks, and not its JSON
    #[arg(long)]
    text: bool,

    /// Where images are saved
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,

    /// Load a plugin, ahead of installed and built-in ones (repeatable)
    #[arg(long, value_name = "FILE.wasm")]
    plugin: Vec<PathBuf>,
}

/// The documented fields by which a result, or a row of a batch, reports a failure.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ResultStatus {
    success: Option<bool>,
    error: Option<String>,
    warnings: Vec<String>,
    warning_codes: Vec<String>,
    result: Vec<Self>,
}

impl ResultStatus {
    /// The first failure, in the class that `host run` gives it.
    fn find_failure(&self) -> Option<Failure> {
        let find_warning = |(code, kind): (&str, ErrorKind)| {
            let index = self.warning_codes.iter().position(|other| other == code)?;
            Some(Failure::Of(kind, self.warnings.get(index)?.clone()))
        };
        if self.error.is_some() || self.success == Some(false) {
            let message = self.error.clone().unwrap_or("the tool reported a failure".into());
            return Some(Failure::Of(ErrorKind::Other, message));
        }
        let failure_codes = [
            ("blocked", ErrorKind::Blocked),
            ("error_status", ErrorKind::Blocked),
            ("truncated_body", ErrorKind::Unavailable),
        ];
        (failure_codes.into_iter().find_map(find_warning))
            .or_else(|| self.result.iter().find_map(Self::find_failure))
    }
}

impl Call {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        let arguments = self.read_arguments()?;
        settings.allow_net.extend(list_url_rules(&arguments));
        settings.plugin_files.clone_from(&self.plugin);
        with_service(settings, async |service| {
            require_files(service)?;
            let mut reply = service.call(&self.tool, arguments.into()).await?;
            let files = reply.images.iter().map(|image| save_image(&self.out, image));
            let files = files.collect::<Result<Vec<_>, _>>()?;
            let status = ResultStatus::deserialize(&reply.data).unwrap_or_default();
            let has_cursor = reply.data.get("cursor").is_some_and(Value::is_string);
            if self.text {
                output::content(&[reply.text, files].concat().join("\n\n"))?;
            } else {
                reply.data.extend((!files.is_empty()).then(|| ("files".into(), files.into())));
                output::content(&format!("{:#}", Value::from(reply.data)))?;
            }
            if has_cursor {
                output::note("note: the cursor expires with this process; raise max_chars, or use `host run`, for the whole page");
            }
            status.find_failure().map_or(Ok(()), Err)
        })
        .await
    }

    fn read_arguments(&self) -> Result<Map<String, Value>, Failure> {
        let mut bytes = self.arguments.clone().into_bytes();
        if self.arguments == "-" {
            bytes.clear();
            (io::stdin().take(MAX_ARGUMENT_BYTES + 1).read_to_end(&mut bytes))
                .map_err(|cause| Failure::io("read standard input", cause))?;
        }
        if bytes.len() as u64 > MAX_ARGUMENT_BYTES {
            let message =
                format!("the arguments exceed the limit of {} MiB", MAX_ARGUMENT_BYTES >> 20);
            return Err(Failure::Of(ErrorKind::Limit, message));
        }
        let (json, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(&bytes);
        let problem = match parse_json_lossy(json.as_bytes()) {
            _ if has_invalid_bytes => "are not UTF-8".into(),
            Ok(Value::Object(arguments)) => return Ok(arguments),
            Ok(_) => "are not a JSON object".into(),
            Err(cause) => format!("are not valid JSON ({cause})"),
        };
        Err(Failure::usage(format!(
            r#"the arguments {problem}; write them like '{{"url": "https://example.com"}}'"#
        )))
    }
}

/// The user gave `url` and `urls`, so their hosts are allowed, as for `host run`.
fn list_url_rules(arguments: &Map<String, Value>) -> Vec<NetRule> {
    let values = ["url", "urls"].into_iter().filter_map(|name| arguments.get(name));
    let urls = values
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    urls.filter_map(|url| Some(NetRule::for_url(&parse_url(url.as_str()?).ok()?))).collect()
}
