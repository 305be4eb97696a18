//! `host profile export`.

use std::io::{self, Write};
use std::path::Path;

use clap::ValueEnum;
use scrapehost_browser::{Engine, Profile};
use tempfile::NamedTempFile;

use super::format_count;
use super::netscape::{format_cookies_txt, is_representable};
use super::storage_state::format_storage_state;
use crate::cli::exit::{Failure, Outcome};
use crate::cli::output;

#[derive(Clone, Copy, ValueEnum)]
pub(in crate::cli) enum Format {
    #[value(alias = "txt")]
    Netscape,
    #[value(alias = "json")]
    Playwright,
}

pub(super) async fn export_profile(
    engine: &Engine,
    profile: &Profile,
    path: &Path,
    format: Option<Format>,
) -> Outcome {
    let cookies = engine.read_profile(profile).await?.cookies;
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let text = match format.unwrap_or(if is_json { Format::Playwright } else { Format::Netscape }) {
        Format::Playwright => {
            format_storage_state(&cookies, &engine.read_local_storage(profile).await?)
        }
        Format::Netscape => {
            let (kept, omitted): (Vec<_>, Vec<_>) = cookies.into_iter().partition(is_representable);
            if !omitted.is_empty() {
                output::note(format!(
                    "warning: left out {} that cookies.txt cannot hold; --format playwright keeps all",
                    format_count(omitted.len(), "cookie")
                ));
            }
            format_cookies_txt(&kept)
        }
    };
    if path == Path::new("-") {
        return output::content(&text);
    }
    write_private_file(path, &text)
        .map_err(|cause| Failure::io(&format!("write {}", path.display()), cause))
}

/// Replaces `path` with a new file of mode 0600: an existing one may be readable by others.
fn write_private_file(path: &Path, text: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        // A pipe or a device.
        return std::fs::write(path, text);
    }
    // A symbolic link keeps pointing at the file.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
