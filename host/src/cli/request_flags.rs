//! `--header`, `--cookie` and `--profile`, for the commands that read pages.

use clap::Args;
use scrapehost_pipeline::{FetchOptions, Login, Pipeline};
use scrapehost_tools::parse_headers;

use super::exit::Failure;

// The values are validated here and not by clap, whose errors would quote a credential.
#[derive(Args)]
pub(super) struct RequestFlags {
    /// A request header, sent only to the origin of a URL that you give (repeatable)
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,

    /// A cookie, or several joined by semicolons, for that origin only (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    cookie: Vec<String>,

    /// Use the login saved in this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

impl RequestFlags {
    pub(super) fn is_empty(&self) -> bool {
        self.header.is_empty() && self.cookie.is_empty() && self.profile.is_none()
    }

    pub(super) fn to_fetch_options(&self) -> Result<FetchOptions, Failure> {
        let split_pair = |text: &str, separator| {
            let (name, value) =
                text.split_once(separator).filter(|(name, _)| !name.trim().is_empty())?;
            Some((name.trim().to_owned(), value.trim().to_owned()))
        };
        let headers = self.header.iter().map(|header| split_pair(header, ':'));
        let headers = headers.collect::<Option<Vec<_>>>().ok_or_else(|| {
            Failure::usage(
                "--header needs a name, a colon and a value, as in --header 'Accept-Language: de'",
            )
        })?;
        // A value copied from a browser's request headers starts with the header's name.
        let lists = self.cookie.iter().map(|list| match list.split_once(':') {
            Some((name, pairs)) if name.trim().eq_ignore_ascii_case("cookie") => pairs,
            _ => list,
        });
        let cookies = lists.flat_map(|list| list.split(';')).filter(|pair| !pair.trim().is_empty());
        let cookies = cookies.map(|pair| split_pair(pair, '=')).collect::<Option<_>>().ok_or_else(|| {
            Failure::usage("--cookie needs NAME=VALUE. For a cookie file, use `host profile import` and --profile")
        })?;
        Ok(FetchOptions {
            headers: parse_headers(headers, "--header")?,
            cookies,
            ..FetchOptions::default()
        })
    }

    pub(super) async fn resolve_login(
        &self,
        pipeline: &Pipeline,
    ) -> Result<Option<Login>, Failure> {
        Ok(pipeline.resolve_login("", None, self.profile.as_deref()).await?)
    }
}
