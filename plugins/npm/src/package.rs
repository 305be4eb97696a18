//! One version of a package, and its page in Markdown.

use scrapehost_sdk::markdown::{inline, link};
use scrapehost_sdk::{Extraction, Result, Url, Value};
use serde::Deserialize;

/// A `package.json`. Its fields have had many shapes over the years, so each is read loosely.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub version: String,
    pub readme: Value,
    pub dist: Dist,
    description: Value,
    license: Value,
    licenses: Value,
    homepage: Value,
    repository: Value,
    deprecated: Value,
    dependencies: Value,
    peer_dependencies: Value,
    engines: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Dist {
    pub tarball: Value,
}

pub struct Package {
    pub manifest: Manifest,
    pub published: Option<String>,
    /// The facts are worth returning even if the README could not be read.
    pub readme: Result<Option<String>>,
}

impl Package {
    pub fn write(self, name: &str, page: &Url) -> Extraction {
        let Self { manifest, published, readme } = self;
        let mut blocks = vec![format!("# {}", inline(name))];
        blocks.extend(text(&manifest.description, "").map(inline));

        let licence = text(&manifest.license, "type").or(text(&manifest.licenses, "type"));
        let repository = text(&manifest.repository, "url").map(web_address);
        let facts = [
            ("Version", Some(inline(&manifest.version))),
            ("Deprecated", deprecation(&manifest.deprecated)),
            ("Published", published.as_deref().and_then(|time| time.get(..10)).map(inline)),
            ("Licence", licence.map(inline)),
            ("Homepage", text(&manifest.homepage, "").map(|url| link(url, url))),
            ("Repository", repository.map(|url| link(&url, &url))),
            ("Engines", ranges(&manifest.engines)),
            ("Dependencies", ranges(&manifest.dependencies)),
            ("Peer dependencies", ranges(&manifest.peer_dependencies)),
            ("Page", Some(link(page.as_str(), page.as_str()))),
        ];
        let facts =
            facts.into_iter().filter_map(|(label, fact)| Some(format!("- {label}: {}", fact?)));
        blocks.push(facts.collect::<Vec<_>>().join("\n"));

        let warning = match readme {
            Ok(Some(readme)) => {
                blocks.extend(["---".into(), readme.trim_start_matches('\u{feff}').trim().into()]);
                None
            }
            Ok(None) => Some("This version of the package has no README.".into()),
            Err(error) => Some(format!("The README of this version could not be read: {error}.")),
        };
        let mut extraction = Extraction::markdown(blocks.join("\n\n"));
        extraction.warnings.extend(warning);
        extraction.with_metadata("title", name).with_metadata("version", manifest.version)
    }
}

/// A string, that `field` of an object, or the first of a list of either.
fn text<'a>(value: &'a Value, field: &str) -> Option<&'a str> {
    let value = value.get(0).unwrap_or(value);
    value.get(field).unwrap_or(value).as_str().map(str::trim).filter(|text| !text.is_empty())
}

fn deprecation(value: &Value) -> Option<String> {
    text(value, "").map(inline).or((*value == true).then(|| "yes".into()))
}

fn ranges(value: &Value) -> Option<String> {
    let entries = value.as_object().filter(|entries| !entries.is_empty())?.iter();
    let listed: Vec<_> =
        entries.map(|(name, range)| format!("{name} {}", range.as_str().unwrap_or("?"))).collect();
    Some(inline(&listed.join(", ")))
}

/// The page of a repository that is written as a Git URL or in npm's shorthand.
fn web_address(repository: &str) -> String {
    let address = repository.trim_start_matches("git+").trim_end_matches(".git");
    match address.split_once(':') {
        Some(("http" | "https", _)) => address.into(),
        Some(("git" | "ssh", rest)) => {
            let place = rest.trim_start_matches('/').trim_start_matches("git@");
            format!("https://{}", place.replacen(".com:", ".com/", 1))
        }
        Some((site @ ("github" | "gitlab"), path)) => format!("https://{site}.com/{path}"),
        Some(("bitbucket", path)) => format!("https://bitbucket.org/{path}"),
        Some((login, path)) if login.starts_with("git@") => {
            format!("https://{}/{path}", &login[4..])
        }
        None if address.matches('/').count() == 1 => format!("https://github.com/{address}"),
        _ => repository.into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_way_to_write_a_repository_gives_its_page() {
        for written in [
            "a/b",
            "github:a/b",
            "git@github.com:a/b.git",
            "git://github.com/a/b.git",
            "git+ssh://git@github.com/a/b.git",
            "git+ssh://git@github.com:a/b.git",
            "git+https://github.com/a/b.git",
        ] {
            assert_eq!(super::web_address(written), "https://github.com/a/b", "{written}");
        }
    }
}
