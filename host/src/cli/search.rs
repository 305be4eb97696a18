//! `host search`.

use clap::Args;
use serde_json::{Value, json};

use super::exit::Outcome;
use super::plugin_args::{PluginArgs, is_file, key_and_value, require_files};
use super::{output, with_service};
use crate::Settings;

#[derive(Args)]
#[command(next_help_heading = None)]
pub(super) struct Search {
    /// One to four queries. Put quotes around a query of several words
    #[arg(value_name = "QUERY", required = true)]
    queries: Vec<String>,

    /// Only results from the past day, week, month or year
    #[arg(long, value_name = "PERIOD", ignore_case = true, value_parser = ["day", "week", "month", "year"])]
    recency: Option<String>,

    /// Keep only this domain and its subdomains (repeatable)
    #[arg(long, value_name = "DOMAIN")]
    allowed_domain: Vec<String>,

    /// Drop this domain and its subdomains (repeatable)
    #[arg(long, value_name = "DOMAIN")]
    blocked_domain: Vec<String>,

    /// What you are after, to re-rank the results
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,

    /// The provider to use, or a plugin to load (repeatable)
    #[arg(long, value_name = "NAME|FILE.wasm")]
    plugin: Vec<String>,

    /// An option for the provider (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    opt: Vec<(String, String)>,

    /// Print the whole result as JSON
    #[arg(long)]
    json: bool,
}

impl Search {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        let (files, names): (Vec<_>, Vec<_>) =
            self.plugin.into_iter().partition(|name| is_file(name));
        settings.plugin_files = files.into_iter().map(Into::into).collect();
        if !names.is_empty() {
            settings.search.search_providers = names;
        }
        if self.queries.len() > 1 && !self.queries.iter().any(|query| query.contains(' ')) {
            output::note(
                "note: each word is a query of its own. Put quotes around them to make one",
            );
        }
        let arguments = json!({
            "queries": self.queries,
            "recency": self.recency.map(|period| format!("one{period}")),
            "allowed_domains": self.allowed_domain,
            "blocked_domains": self.blocked_domain,
            "search_prompt": self.prompt,
            "plugin_options": PluginArgs { plugin: None, opt: self.opt }.options(),
            // Nothing may be cut, since a cursor would not outlive this process.
            "max_chars": u32::MAX,
        });
        with_service(settings, async |service| {
            require_files(service)?;
            let reply = service.call("web_search", arguments).await?;
            if self.json {
                return output::content(&format!("{:#}", Value::Object(reply.data)));
            }
            output::print_warnings(&reply.warnings);
            output::content(&reply.text[0])
        })
        .await
    }
}
