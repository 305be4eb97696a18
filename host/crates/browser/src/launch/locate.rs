//! Chooses the program to run.

use std::path::{Path, PathBuf};

use chromiumoxide::detection::{DetectionOptions, default_executable};
use scrapehost_platform::{CHROME, CHROMIUM, INSTALL_CHROMIUM};

use crate::error::{BrowserError, Result};
use crate::{BrowserSettings, LaunchOptions};

/// The call's choice, else the operator's, else the first browser found.
pub fn executable(settings: &BrowserSettings, options: &LaunchOptions) -> Result<PathBuf> {
    if let Some(path) = &options.executable {
        return permitted(settings, path);
    }
    if options.real_chrome {
        let install = "from google.com/chrome; or leave real_chrome false";
        return installed(CHROME).next().ok_or_else(|| missing("Google Chrome", CHROME, install));
    }
    if let Some(path) = &settings.executable {
        return which::which(path).map_err(|_| BrowserError::Launch {
            path: path.clone(),
            cause: format!(
                "there is no such program; correct --executable-path, or install a browser \
                 ({INSTALL_CHROMIUM}). The HTTP tools work without it"
            ),
        });
    }
    detected().next().ok_or_else(|| {
        missing("Chromium or Chrome", &[CHROMIUM, CHROME].concat(), INSTALL_CHROMIUM)
    })
}

fn installed(places: &[&str]) -> impl Iterator<Item = PathBuf> {
    places.iter().filter_map(|place| which::which(place).ok())
}

fn detected() -> impl Iterator<Item = PathBuf> {
    // chromiumoxide reads `CHROME` and knows more names, but may answer with a folder.
    let first = default_executable(DetectionOptions::default()).ok().filter(|path| path.is_file());
    first.into_iter().chain(installed(CHROMIUM)).chain(installed(CHROME))
}

/// A caller must not be able to run any program it likes.
fn permitted(settings: &BrowserSettings, path: &Path) -> Result<PathBuf> {
    let listed = settings.executable.iter().chain(&settings.allowed_executables);
    let wanted = path.canonicalize().ok().filter(|_| path.is_absolute());
    (listed.filter_map(|path| which::which(path).ok()).chain(detected()))
        .find(|known| wanted.is_some() && known.canonicalize().ok() == wanted)
        .ok_or_else(|| BrowserError::UnlistedExecutable(path.into()))
}

fn missing(wanted: &'static str, places: &[&str], install: &'static str) -> BrowserError {
    let (paths, names): (Vec<&str>, Vec<&str>) = places.iter().partition(|p| p.starts_with('/'));
    let mut looked: Vec<String> = paths.into_iter().map(String::from).collect();
    if !names.is_empty() {
        looked.insert(0, format!("{} on PATH", names.join(", ")));
    }
    BrowserError::NoBrowser { wanted, looked: looked.join(", and "), install }
}
