//! `host browser`.

use std::fs::OpenOptions;
use std::io::{ErrorKind as IoKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use scrapehost_model::{Error, ErrorKind};
use scrapehost_net::{NetRule, parse_url};
use scrapehost_tools::{Image, Reply, Script};
use serde_json::{Value, json};

use super::exit::{Failure, Outcome};
use super::plugin_args::require_files;
use super::{output, with_service};
use crate::Settings;

#[derive(Args)]
#[command(next_help_heading = None)]
pub(super) struct Browser {
    /// The page to open
    url: String,

    /// A JSON array of actions, or of browser_session calls without session_id
    #[arg(long, value_name = "FILE")]
    steps: Option<PathBuf>,

    /// Read the page after the steps
    #[arg(long)]
    read: bool,

    /// What --read gives: markdown, html, text or json, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    format: Vec<String>,

    /// Move, click and type as a person does
    #[arg(long)]
    stealth: bool,

    /// Keep cookies and storage under this name
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,

    /// How long the session may last
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    ttl: u64,

    /// Where screenshots are saved
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,

    /// Load a plugin, ahead of installed and built-in ones (repeatable)
    #[arg(long, value_name = "FILE.wasm")]
    plugin: Vec<PathBuf>,
}

impl Browser {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        let url = parse_url(&self.url).map_err(Error::from)?;
        settings.allow_net.push(NetRule::for_url(&url));
        settings.plugin_files = self.plugin;
        let script = Script {
            open: json!({"url": url, "stealth": self.stealth, "profile": self.profile, "ttl": self.ttl}),
            steps: self.steps.as_deref().map(read_steps).transpose()?.unwrap_or_default(),
            read: (self.read || !self.format.is_empty()).then(|| json!({"formats": self.format})),
        };
        with_service(settings, async |service| {
            require_files(service)?;
            let transcript = service.interactive.run_script(script).await?;
            let mut steps = Vec::new();
            for Reply { data: mut result, images, .. } in transcript.replies {
                if !images.is_empty() {
                    let files = images.iter().map(|image| save_image(&self.out, image));
                    result.insert("files".into(), files.collect::<Result<_, _>>()?);
                }
                steps.push(result);
            }
            output::content(&format!("{:#}", json!({"url": transcript.url, "steps": steps})))?;
            transcript.error.map_or(Ok(()), |error| Err(Failure::Of(ErrorKind::Other, error)))
        })
        .await
    }
}

fn read_steps(path: &Path) -> Result<Vec<Value>, Failure> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Failure::usage(format!("cannot read steps from {}: {cause}", path.display()))
    };
    let bytes = std::fs::read(path).map_err(|cause| invalid(&cause))?;
    let not_json =
        |cause| invalid(&format!("{cause}; it must be plain JSON, with no comments or code fence"));
    match serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(not_json)? {
        Value::Array(steps) => Ok(steps),
        step @ Value::Object(_) => Ok(vec![step]),
        _ => Err(invalid(&"it must hold a JSON array")),
    }
}

/// Writes `image` under the first free name, and gives its path.
pub(super) fn save_image(folder: &Path, image: &Image) -> Result<String, Failure> {
    let failure = |cause| Failure::io(&format!("save a screenshot in {}", folder.display()), cause);
    std::fs::create_dir_all(folder).map_err(failure)?;
    let extension = image.content_type.trim_start_matches("image/");
    let mut number = 0;
    loop {
        number += 1;
        let path = folder.join(format!("screenshot-{number}.{extension}"));
        match OpenOptions::new().write(true).create_new(true).open(&path) {
            Err(cause) if cause.kind() == IoKind::AlreadyExists => {}
            file => {
                file.and_then(|mut file| file.write_all(&image.bytes)).map_err(failure)?;
                return Ok(path.display().to_string());
            }
        }
    }
}
