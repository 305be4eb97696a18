//! Who the browser says it is: what it would say with a window, in headers, hints and workers alike.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use chromiumoxide::cdp::browser_protocol::emulation::{
    SetUserAgentOverrideParams, UserAgentBrandVersion, UserAgentMetadata,
};
use chromiumoxide::cdp::browser_protocol::target;
use serde::{Deserialize, Serialize};

use crate::ContextOptions;
use crate::error::Result;
use crate::launch::Running;
use crate::launch::flags::NOWHERE;
use crate::stub_tab::StubTab;

/// A browser's own account of itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Identity {
    /// Its name and full version, by which a saved identity is known to be current.
    pub product: String,
    pub user_agent: String,
    hints: UserAgentMetadata,
}

impl Identity {
    /// Asks a browser that was started without `--user-agent`, which blanks the hints.
    pub async fn probe(browser: &Running) -> Result<Self> {
        let root = &browser.root;
        let disposable = target::CreateBrowserContextParams {
            dispose_on_detach: Some(true),
            ..Default::default()
        };
        let context = root.call(disposable).await?.browser_context_id;
        let mut tab = StubTab::open(root, Some(context.clone())).await?;
        // Hints are shown only to a secure page.
        let hints = tab
            .evaluate_at(&format!("https://{NOWHERE}/"), include_str!("../scripts/identity.js"))
            .await;
        root.send(target::DisposeBrowserContextParams::new(context));
        Ok(Self {
            product: browser.product.clone(),
            user_agent: browser.user_agent.replace("HeadlessChrome/", "Chrome/"),
            hints: hints?,
        })
    }

    /// What an earlier run learned about `executable`.
    pub fn recall(cache_dir: &Path, executable: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(cache_file(cache_dir, executable)).ok()?).ok()
    }

    /// Saves the next run a launch. A file cut short is not valid JSON, and is ignored.
    pub fn remember(&self, cache_dir: &Path, executable: &Path) {
        let saved = scrapehost_platform::create_private_dir(cache_dir).and_then(|()| {
            std::fs::write(cache_file(cache_dir, executable), serde_json::to_vec(self)?)
        });
        if let Err(cause) = saved {
            tracing::debug!("could not write to {}: {cause}", cache_dir.display());
        }
    }

    /// The command that gives a target this identity, or the caller's.
    pub fn command(&self, options: &ContextOptions) -> SetUserAgentOverrideParams {
        let system = options.user_agent.as_deref().and_then(System::named_in);
        SetUserAgentOverrideParams {
            user_agent: options.user_agent.as_ref().unwrap_or(&self.user_agent).clone(),
            accept_language: options.locale.as_deref().map(languages),
            platform: system.map(|system| system.navigator.into()),
            user_agent_metadata: match &options.user_agent {
                Some(agent) if *agent != self.user_agent => self.hints_for(agent, system),
                _ => Some(self.hints.clone()),
            },
        }
    }

    /// Hints that agree with a caller's user agent. Only Chromium browsers send any.
    fn hints_for(&self, agent: &str, system: Option<&System>) -> Option<UserAgentMetadata> {
        let version = agent.split_once("Chrome/")?.1.split(' ').next()?;
        let major = version.split('.').next()?;
        let own_major = self.product.split(['/', '.']).nth(1)?;
        let restate = |brands: &mut Option<Vec<UserAgentBrandVersion>>, version: &str| {
            for brand in brands.iter_mut().flatten() {
                if brand.version.split('.').next() == Some(own_major) && major != own_major {
                    brand.version = version.into();
                }
            }
        };
        let mut hints = self.hints.clone();
        restate(&mut hints.brands, major);
        restate(&mut hints.full_version_list, version);
        hints.mobile = agent.contains("Mobile");
        if let Some(system) = system.filter(|system| system.hint != hints.platform) {
            hints.platform = system.hint.into();
            hints.platform_version = system.version.into();
        }
        Some(hints)
    }
}

/// How one operating system is named in each place.
struct System {
    in_user_agent: &'static str,
    navigator: &'static str,
    hint: &'static str,
    version: &'static str,
}

impl System {
    fn named_in(user_agent: &str) -> Option<&'static Self> {
        const fn system(names: [&'static str; 4]) -> System {
            System {
                in_user_agent: names[0],
                navigator: names[1],
                hint: names[2],
                version: names[3],
            }
        }
        static ALL: [System; 5] = [
            system(["Windows", "Win32", "Windows", "15.0.0"]),
            system(["Android", "Linux armv81", "Android", "14.0.0"]),
            system(["iPhone", "iPhone", "iOS", "18.0.0"]),
            system(["Macintosh", "MacIntel", "macOS", "15.0.0"]),
            system(["Linux", "Linux x86_64", "Linux", ""]),
        ];
        ALL.iter().find(|system| user_agent.contains(system.in_user_agent))
    }
}

/// The languages of someone who chose `locale`: it, then its bare language.
fn languages(locale: &str) -> String {
    locale.split_once('-').map_or_else(|| locale.into(), |(bare, _)| format!("{locale},{bare}"))
}

fn cache_file(cache_dir: &Path, executable: &Path) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    executable.hash(&mut hasher);
    cache_dir.join(format!("identity-{:016x}.json", hasher.finish()))
}
