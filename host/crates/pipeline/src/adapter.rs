//! The routing stage: gives a URL to the site adapter that is named or that claims it.

use std::sync::Arc;

use scrapehost_model::{Error, Result, Warnings};
use scrapehost_net::redact;
use scrapehost_plugins::{Answer, Kind, Plugin, resolve_options};
use url::Url;

use crate::extract::Extractor;
use crate::{EngineChoice, ExtractMode, PageResult, ReadOptions};

pub(crate) enum AdapterOutcome {
    /// No adapter reads the URL.
    NotClaimed,
    Read(Box<PageResult>),
    /// An adapter that the caller did not name failed, so the plain page is the fallback.
    Failed(Error),
}

/// The adapters to try for `url`, in order of precedence.
fn select_adapters(url: &Url, options: &ReadOptions) -> Result<Vec<Arc<Plugin>>> {
    let extract = &options.extract;
    if !matches!(extract.mode, ExtractMode::Content | ExtractMode::ContentAndLinks) {
        return Ok(Vec::new());
    }
    let Some(adapter) = extract.named_plugin(Kind::SiteAdapter) else {
        // An adapter would read the page anonymously, so credentials select the plain page.
        let is_automatic = options.engine == EngineChoice::Auto
            && extract.plugin.is_none()
            && !options.has_credentials();
        return Ok(extract.registry.find_adapters(url).filter(|_| is_automatic).cloned().collect());
    };
    let conflict = match options.fetch.http.method {
        _ if options.has_credentials() => "a login, cookies or credentials",
        http::Method::GET => return Ok(vec![adapter.clone()]),
        _ => "a method other than GET",
    };
    Err(Error::invalid(format!(
        "plugin {} is a site adapter and makes its own requests, so it cannot use {conflict}",
        adapter.name()
    )))
}

pub(crate) async fn read_with_adapter(
    extractor: &Extractor<'_>,
    url: &Url,
    options: &ReadOptions,
) -> Result<AdapterOutcome> {
    let (extract, url) = (&options.extract, redact(url));
    let is_named = extract.plugin.is_some();
    for adapter in select_adapters(&url, options)? {
        let mut warnings = Warnings::default();
        let resolved = resolve_options(
            &adapter,
            &extract.plugin_options,
            &extract.adapter_options,
            &mut warnings,
        )?;
        let proxy = options.fetch.proxy.clone();
        let call = extractor.pipeline.plugins.run_adapter(&adapter, &url, &resolved, proxy);
        let (answer, usage) = match call.await {
            Ok(answered) => answered,
            Err(error) if is_named => return Err(error),
            Err(error) => return Ok(AdapterOutcome::Failed(error)),
        };
        // The content's media type already shows which `format` was produced.
        let ignored = (extract.adapter_options.keys().map(String::as_str))
            .filter(|name| *name != "format" && !adapter.manifest.options.contains_key(*name))
            .chain((!options.fetch.headers.is_empty()).then_some("headers"));
        ignored.for_each(|name| warnings.push_ignored(name, &format!("plugin {}", adapter.name())));
        let mut result = PageResult {
            url: Some(url.clone()),
            status: Some(200),
            adapter: Some(adapter.name().into()),
            usage: vec![(adapter.name().into(), usage)],
            warnings,
            ..PageResult::default()
        };
        match answer {
            Answer::NotMine if is_named && !extract.is_crawling() => {
                return Err(unsupported_url_error(&adapter));
            }
            Answer::NotMine => continue,
            Answer::Content(extraction) => {
                result.source_type.clone_from(&extraction.content_type);
                result.set_extraction(extraction);
                extract.warn_ignored(None, "a site adapter's content", &mut result.warnings);
            }
            Answer::Document(document) => {
                result.url = document.url.as_ref().map(redact).or(result.url);
                result.source_type.clone_from(&document.content_type);
                extractor.extract(Arc::new(document), &mut result).await?;
            }
        }
        return Ok(AdapterOutcome::Read(result.into()));
    }
    Ok(AdapterOutcome::NotClaimed)
}

fn unsupported_url_error(adapter: &Plugin) -> Error {
    let example = adapter.manifest.example_urls.first();
    Error::invalid(format!(
        "plugin {} does not read this URL. Leave out the plugin{}",
        adapter.name(),
        example.map(|url| format!(", or give a URL like {url}")).unwrap_or_default()
    ))
}
