//! `host doctor`: checks the installation, and gives the remedy for each fault.

use scrapehost_model::ErrorKind;

use super::config::ConfigError;
use super::exit::{Failure, Outcome};
use super::{output, with_service};
use crate::{Service, Settings};

/// What was found, or what is wrong and what to do about it.
type Finding = Result<String, String>;

pub(super) async fn execute(settings: Settings, config_error: Option<ConfigError>) -> Outcome {
    let config = match (config_error, &settings.home.config_file) {
        (Some(error), _) => Err(format!("{error}. Correct or remove it")),
        (None, path) if path.exists() => Ok(path.display().to_string()),
        (None, path) => Ok(format!("none at {}, so the defaults apply", path.display())),
    };
    let configured: Vec<_> = settings.plugins.keys().cloned().collect();
    with_service(settings, async |service| {
        let mut faults = 0;
        let mut report = |subject: &str, finding: Finding| {
            faults += usize::from(finding.is_err());
            let (mark, text) = finding.map_or_else(|fault| ("FAIL", fault), |found| ("ok", found));
            output::content(&format!("{mark:4}  {subject}: {text}"))
        };
        report("config", config)?;
        report("cache", cache(service))?;
        report("browser", browser(service).await)?;

        let plugins = service.plugins.registry();
        for plugin in plugins.active() {
            let checked = match service.plugins.read_secrets(plugin) {
                Ok(_) => {
                    service.plugins.check_plugin(plugin).await.map_err(|error| error.to_string())
                }
                Err(bad_setting) => Err(bad_setting.to_string()),
            };
            let found = format!("{} {}", plugin.origin, plugin.manifest.kind);
            report(&format!("plugin {}", plugin.name()), checked.map(|()| found))?;
        }
        for broken in plugins.broken() {
            let remedy = format!("`host plugin remove {}` removes it", broken.name);
            report(&format!("plugin {}", broken.name), Err(format!("{broken}. {remedy}")))?;
        }
        for name in configured.iter().filter(|name| plugins.get(name).is_none()) {
            report(
                "config",
                Ok(format!("[plugins.{name}] applies to no installed or built-in plugin")),
            )?;
        }
        match faults {
            0 => Ok(()),
            _ => Err(Failure::Of(ErrorKind::Other, format!("checks that failed: {faults}"))),
        }
    })
    .await
}

/// Starts the browser, since one that is found may still lack a library or a sandbox.
async fn browser(service: &Service) -> Finding {
    let opened = service.call("open_session", serde_json::json!({"session_type": "dynamic"})).await;
    opened.map_err(|error| error.to_string())?;
    Ok(service
        .pipeline
        .browsers()
        .engine()
        .executable()
        .map_or("the remote one answers".into(), |path| format!("{} starts", path.display())))
}

fn cache(service: &Service) -> Finding {
    let (folder, usable) = service.plugins.runtime().check_cache();
    let folder = folder.display();
    usable.map(|()| folder.to_string()).map_err(|cause| {
        format!("{folder} cannot be used ({cause}), so each start compiles plugins again. Make it yours alone, or set --cache-dir")
    })
}
