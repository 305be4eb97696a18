//! An npm package page, as the package's facts and the README of the version asked for.

mod cdn;
mod package;
mod registry;

use scrapehost_sdk::{
    Answer, Error, ErrorKind, NoOptions, Result, SiteAdapter, Url, config, export_site_adapter,
};

/// What a package page's URL names.
struct Wanted {
    name: String,
    /// A version or a tag.
    version: String,
}

impl Wanted {
    fn of(url: &Url) -> Option<Self> {
        // Joined and split again, since a scope's slash may be percent-encoded.
        let path = url.segments().join("/");
        let parts: Vec<_> = path.strip_prefix("package/")?.split('/').collect();
        let (name, rest) = parts.split_at_checked(if parts[0].starts_with('@') { 2 } else { 1 })?;
        let version = match rest {
            [] => "latest",
            ["v", version] => version,
            _ => return None,
        };
        let mut checked = name.iter().map(|part| part.trim_start_matches('@')).chain([version]);
        checked.all(is_plain).then(|| Self { name: name.join("/"), version: version.into() })
    }

    fn missing(&self, place: &str) -> Error {
        let message = format!("{place} has no {}@{}", self.name, self.version);
        Error::new(ErrorKind::NotFound, message).with_hint("check the name and the version")
    }
}

/// Whether part of a name or a version stays one segment of a URL's path.
fn is_plain(part: &str) -> bool {
    part.starts_with(|c| c != '.')
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._~+!*'()".contains(c))
}

struct Npm;

impl SiteAdapter for Npm {
    type Options = NoOptions;

    fn adapt(url: Url, _: NoOptions) -> Result<Answer> {
        let Some(wanted) = Wanted::of(&url) else { return Ok(Answer::NotMine) };
        let package = match config::get("registry") {
            Some(registry) => registry::read(&registry, &wanted)?,
            None => cdn::read(&wanted)?,
        };
        Ok(package.write(&wanted.name, &url).into())
    }
}

export_site_adapter!(Npm);
