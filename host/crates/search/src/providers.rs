//! Selects the providers of a search, and tries them in order until one answers.

use std::sync::Arc;

use scrapehost_model::{Error, ErrorKind, Result, WarningCode, Warnings, one_line};
use scrapehost_net::redact;
use scrapehost_pipeline::PluginChoice;
use scrapehost_plugins::{Found, Hit, Kind, Origin, Plugin, resolve_options};
use serde_json::{Map, Value};
use url::Url;

use crate::merge::ParsedHit;
use crate::{DomainFilter, Searcher};

const DEFAULT_PROVIDER: &str = "duckduckgo";

/// If `allowed_domains` leaves fewer results, the query is repeated with `site:` terms.
const MIN_FILTERED_RESULTS: usize = 3;

/// Several times the length of an engine's titles and snippets.
const MAX_TEXT_CHARS: usize = 1000;

/// More than servers accept.
const MAX_URL_BYTES: usize = 8192;

/// More results than this could never be shown.
const MAX_HITS: usize = 200;

/// One error for a list of failed providers or queries, of the class of the first.
pub(crate) fn combine_errors(errors: &[Error]) -> Error {
    let mut messages: Vec<_> = errors.iter().map(ToString::to_string).collect();
    messages.dedup();
    Error::new(errors.first().map_or(ErrorKind::Other, Error::kind), messages.join("\n"))
}

/// A provider with validated options.
pub(crate) struct Provider {
    plugin: Arc<Plugin>,
    options: Value,
    /// Warnings about the options, reported if this provider answers.
    warnings: Warnings,
}

/// One provider's answer to one query.
pub(crate) struct QueryAnswer {
    pub provider: String,
    pub hits: Vec<ParsedHit>,
    pub warnings: Warnings,
    filtered_count: usize,
}

impl QueryAnswer {
    fn add_hits(&mut self, found: Found, filter: &DomainFilter) {
        for hit in found.hits.into_iter().take(MAX_HITS).filter_map(normalize_hit) {
            if filter.allows(&hit.url) { self.hits.push(hit) } else { self.filtered_count += 1 }
        }
        self.warnings.push_all(WarningCode::Plugin, found.warnings);
    }
}

impl Searcher {
    /// Runs one provider on one query, and returns its hits unchanged.
    pub async fn run_provider(&self, choice: &PluginChoice, query: &str) -> Result<Vec<Hit>> {
        let provider = self.select_providers(choice, &Map::new())?.remove(0);
        Ok(self.call_provider(&provider, query).await?.hits)
    }

    /// The providers to try, in order. There is at least one.
    pub(crate) fn select_providers(
        &self,
        choice: &PluginChoice,
        implicit_options: &Map<String, Value>,
    ) -> Result<Vec<Provider>> {
        let registry = self.plugins.registry();
        let build_provider = |name: &String| {
            let plugin = registry.find(name, Kind::SearchProvider)?;
            let mut warnings = Warnings::default();
            for name in implicit_options.keys() {
                if !plugin.manifest.options.contains_key(name) {
                    warnings.push_ignored(name, &format!("plugin {}", plugin.name()));
                }
            }
            let options =
                resolve_options(&plugin, &choice.plugin_options, implicit_options, &mut warnings)?;
            Ok(Provider { plugin, options, warnings })
        };
        let names =
            choice.plugin.clone().map_or_else(|| self.list_default_providers(), |name| vec![name]);
        names.iter().map(build_provider).collect()
    }

    fn list_default_providers(&self) -> Vec<String> {
        let mut names = self.settings.providers.clone();
        names.retain(|name| !name.trim().is_empty());
        let registry = self.plugins.registry();
        let list_names = |predicate: &dyn Fn(&Plugin) -> bool| {
            let providers =
                registry.of_kind(Kind::SearchProvider).filter(|plugin| predicate(plugin));
            providers.map(|plugin| plugin.name().to_owned()).collect()
        };
        if names.is_empty() {
            names = list_names(&|plugin| plugin.origin == Origin::File);
        }
        if names.is_empty() {
            names = list_names(&|plugin| {
                plugin.name() != DEFAULT_PROVIDER && self.plugins.is_configured(plugin)
            });
            names.push(DEFAULT_PROVIDER.into());
        }
        names
    }

    async fn call_provider(
        &self,
        Provider { plugin, options, .. }: &Provider,
        query: &str,
    ) -> Result<Found> {
        let access = self.limiters.wrap(plugin.name(), self.plugins.create_access(plugin, None)?);
        Ok(self.plugins.runtime().search(plugin, access, query, options).await?.0)
    }

    /// The first answer to `query`, with a warning for each provider that failed before it.
    pub(crate) async fn query_with_fallback(
        &self,
        providers: &[Provider],
        query: &str,
        filter: &DomainFilter,
    ) -> Result<QueryAnswer> {
        let mut errors = Vec::new();
        for provider in providers {
            match self.query_provider(provider, query, filter).await {
                Ok(answer) => {
                    let mut warnings = Warnings::default();
                    let describe = |error| format!("Used {}, since {error}.", answer.provider);
                    warnings.push_all(WarningCode::SearchFailed, errors.iter().map(describe));
                    warnings.extend(answer.warnings);
                    return Ok(QueryAnswer { warnings, ..answer });
                }
                Err(error) => errors.push(error),
            }
        }
        Err(combine_errors(&errors))
    }

    async fn query_provider(
        &self,
        provider: &Provider,
        query: &str,
        filter: &DomainFilter,
    ) -> Result<QueryAnswer> {
        let mut answer = QueryAnswer {
            provider: provider.plugin.name().into(),
            hits: Vec::new(),
            warnings: provider.warnings.clone(),
            filtered_count: 0,
        };
        // The unmodified query goes first, since not every engine supports `site:`.
        answer.add_hits(self.call_provider(provider, query).await?, filter);
        if let Some(restricted) =
            filter.restrict_query(query).filter(|_| answer.hits.len() < MIN_FILTERED_RESULTS)
        {
            match self.call_provider(provider, &restricted).await {
                Ok(found) => answer.add_hits(found, filter),
                Err(error) if answer.hits.is_empty() => return Err(error),
                Err(error) => answer.warnings.push(
                    WarningCode::SearchFailed,
                    format!("The allowed domains may hold more: {error}."),
                ),
            }
        }
        if answer.hits.is_empty() {
            let message = match answer.filtered_count {
                0 => format!("Nothing was found for {query:?}. Try fewer or other words."),
                count => format!("The domain filters removed all {count} results for {query:?}."),
            };
            answer.warnings.push(WarningCode::NoMatch, message);
        }
        Ok(answer)
    }
}

/// Drops a hit that is not a web page, and puts each text on one line.
fn normalize_hit(hit: Hit) -> Option<ParsedHit> {
    let url = Url::parse(&hit.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let url = Some(redact(&url)).filter(|url| url.as_str().len() <= MAX_URL_BYTES)?;
    let to_line = |text: &str| one_line(text, MAX_TEXT_CHARS);
    let hit = Hit {
        url: url.to_string(),
        title: to_line(&hit.title),
        snippet: to_line(&hit.snippet),
        published_at: hit.published_at.as_deref().map(to_line).filter(|date| !date.is_empty()),
    };
    Some(ParsedHit { url, hit })
}
