//! `host profile`.

mod export;
mod import;
mod login;
mod netscape;
mod storage_state;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use scrapehost_browser::{BrowserError, Engine, Profile};
use scrapehost_model::Error;
use scrapehost_net::{Cookie, NetRule, parse_url};

use self::export::{Format, export_profile};
use self::import::ImportedLogin;
use super::exit::{Failure, Outcome};
use super::{output, with_service};
use crate::Settings;

/// How many of a profile's sites `list` names.
const MAX_LISTED_SITES: usize = 5;

#[derive(Subcommand)]
pub(super) enum ProfileCommand {
    /// Open a browser window to sign in, and keep the login
    Login {
        /// The profile, which is created if it does not exist
        #[arg(value_parser = parse_profile)]
        name: Profile,
        /// The page to open
        url: String,
    },
    /// Add cookies from cookies.txt, or cookies and localStorage from Playwright's storage state
    Import {
        /// The profile, which is created if it does not exist
        #[arg(value_parser = parse_profile)]
        name: Profile,
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Write a profile as cookies.txt or as Playwright's storage state
    Export {
        /// The profile
        #[arg(value_parser = parse_profile)]
        name: Profile,
        /// The file, which only you can read, or - for standard output
        #[arg(default_value = "-")]
        file: PathBuf,
        /// The format [default: playwright for a .json file, otherwise netscape]
        #[arg(long)]
        format: Option<Format>,
    },
    /// List the profiles, with their cookie counts and sites
    List,
    /// Delete a profile
    Remove {
        /// The profile
        #[arg(value_parser = parse_profile)]
        name: Profile,
    },
}

fn parse_profile(name: &str) -> Result<Profile, std::convert::Infallible> {
    Ok(Profile { owner: String::new(), name: name.into() })
}

impl From<BrowserError> for Failure {
    fn from(error: BrowserError) -> Self {
        Error::from(error).into()
    }
}

impl ProfileCommand {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        if let Self::Login { url, .. } = &self {
            settings.allow_net.push(NetRule::for_url(&parse_url(url).map_err(Error::from)?));
        }
        with_service(settings, async |service| {
            let engine = service.pipeline.browsers().engine();
            match self {
                Self::Login { name, url } => {
                    login::sign_in(engine, &name, &parse_url(&url).map_err(Error::from)?).await
                }
                Self::Import { name, file } => import_profile(engine, &name, &file).await,
                Self::Export { name, file, format } => {
                    export_profile(engine, &name, &file, format).await
                }
                Self::List => list_profiles(engine).await,
                Self::Remove { name } => Ok(engine.remove_profile(&name)?),
            }
        })
        .await
    }
}

async fn import_profile(engine: &Engine, profile: &Profile, path: &Path) -> Outcome {
    // On the blocking pool, so that Ctrl-C ends a read of standard input.
    let source = path.to_owned();
    let login = (tokio::task::spawn_blocking(move || ImportedLogin::read_file(&source)).await)
        .unwrap_or_else(|cause| Err(cause.to_string()))
        .map_err(|cause| Failure::usage(format!("cannot import {}: {cause}", path.display())))?;
    login.warnings.iter().for_each(|warning| output::note(format!("warning: {warning}")));
    engine.create_profile(profile)?;
    engine.write_local_storage(profile, &login.local_storage).await?;
    engine.update_profile(profile, &login.cookies).await?;

    let mut summary = format!("imported {}", format_count(login.cookies.len(), "cookie"));
    if !login.local_storage.is_empty() {
        summary += &format!(
            " and the localStorage of {}",
            format_count(login.local_storage.len(), "origin")
        );
    }
    summary += &format!(" into `{}`", profile.name);
    if login.expired_count > 0 {
        summary += &format!("; skipped {}", format_count(login.expired_count, "expired cookie"));
    }
    output::note(summary);
    Ok(())
}

async fn list_profiles(engine: &Engine) -> Outcome {
    let profiles = engine.list_profiles("").await?;
    if profiles.is_empty() {
        output::note("there are no profiles; create one with `host profile login NAME URL`");
    }
    profiles.into_iter().try_for_each(|profile| {
        let details = profile.cookies.map_or("not read yet\t".into(), |cookies| {
            format!("{}\t{}", format_count(cookies.len(), "cookie"), format_sites(&cookies))
        });
        output::content(&format!("{}\t{details}", profile.name))
    })
}

fn format_sites(cookies: &[Cookie]) -> String {
    let sites: BTreeSet<_> = cookies.iter().map(Cookie::host).collect();
    let listed = sites.iter().copied().take(MAX_LISTED_SITES).collect::<Vec<_>>().join(", ");
    match sites.len().saturating_sub(MAX_LISTED_SITES) {
        0 => listed,
        unlisted_count => format!("{listed} and {unlisted_count} more"),
    }
}

fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
