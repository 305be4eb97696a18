//! `host mcp`.

use std::path::PathBuf;

use clap::Args;
use scrapehost_model::{ErrorKind, suggest_name};
use tokio::net::{TcpListener, lookup_host};

use super::exit::{Failure, Outcome};
use crate::mcp::{Access, Server, serve_http, serve_stdio};
use crate::{Service, Settings};

const CORE_TOOLS: [&str; 3] = ["web_fetch", "web_search", "browser_session"];

#[derive(Args)]
#[command(next_help_heading = None)]
pub(super) struct Mcp {
    /// Load a plugin, ahead of installed and built-in ones (repeatable)
    #[arg(long, value_name = "FILE.wasm")]
    plugin: Vec<PathBuf>,

    /// The tools to offer
    #[arg(long, value_name = "all|core|NAME,...", value_delimiter = ',', default_value = "all")]
    tools: Vec<String>,

    /// Serve streamable HTTP at /mcp, in place of stdio
    #[arg(long)]
    http: bool,

    /// The address to bind. Any but a loopback one needs --auth-token
    #[arg(long, default_value = "127.0.0.1")]
    host: String,

    /// The port to bind; 0 picks a free one
    #[arg(long, default_value_t = 8000)]
    port: u16,

    /// A bearer token (repeatable). Each has its own sessions, cursors and profiles
    #[arg(long, value_name = "TOKEN")]
    auth_token: Vec<String>,

    /// Accept only these Host values and their origins (repeatable)
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    allowed_host: Vec<String>,

    /// The most tool calls at once over HTTP; further ones are told that the server is busy
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..))]
    max_calls: u32,
}

impl Mcp {
    pub(super) async fn execute(self, mut settings: Settings) -> Outcome {
        settings.plugin_files.clone_from(&self.plugin);
        let service = Service::new(settings);
        if !self.plugin.is_empty() {
            service
                .plugins
                .registry()
                .broken()
                .iter()
                .for_each(|broken| tracing::warn!("{broken}"));
        }
        let mut server = Server::new(service.clone());
        if let Some(names) = self.select_tools(&service)? {
            server = server.with_tool_names(names);
        }
        let outcome =
            if self.http { self.over_http(server).await } else { self.over_stdio(server).await };
        service.shut_down().await;
        outcome
    }

    async fn over_stdio(&self, server: Server) -> Outcome {
        if !self.auth_token.is_empty() {
            tracing::warn!("the auth token is ignored without --http");
        }
        tokio::select! {
            served = serve_stdio(server) => served.map_err(|cause| Failure::Of(ErrorKind::Other, format!("the MCP handshake failed: {cause}"))),
            () = scrapehost_platform::interrupted() => Ok(()),
        }
    }

    async fn over_http(&self, server: Server) -> Outcome {
        let cannot_bind =
            |cause| Failure::io(&format!("listen on {} port {}", self.host, self.port), cause);
        let name = self.host.trim().trim_matches(['[', ']']);
        let addresses: Vec<_> =
            lookup_host((name, self.port)).await.map_err(cannot_bind)?.collect();
        let is_local = addresses.iter().all(|address| address.ip().is_loopback());
        if self.auth_token.iter().any(|token| token.trim().is_empty()) {
            return Err(Failure::usage("--auth-token is empty"));
        }
        if self.auth_token.is_empty() {
            if !is_local {
                return Err(Failure::usage(format!(
                    "--host {name} can be reached from other machines, so it needs --auth-token"
                )));
            }
            tracing::warn!(
                "there is no --auth-token, so any program on this machine can use the server"
            );
        }

        let listener = TcpListener::bind(&addresses[..]).await.map_err(cannot_bind)?;
        let address = listener.local_addr().map_err(cannot_bind)?;
        let mut hosts: Vec<_> =
            self.allowed_host.iter().map(|host| host.trim().to_owned()).collect();
        if hosts.is_empty() && is_local {
            hosts = vec![address.to_string(), format!("localhost:{}", address.port())];
        }
        if !is_local {
            tracing::warn!("tokens travel in clear text: put a TLS proxy in front of the server");
            if hosts.is_empty() {
                tracing::warn!("there is no --allowed-host, so any Host header is accepted");
            }
        }
        let stop = scrapehost_platform::interrupted();
        tracing::info!("listening on http://{address}/mcp");
        serve_http(
            server.with_max_calls(self.max_calls),
            listener,
            Access::new(&self.auth_token, hosts),
            stop,
        )
        .await;
        Ok(())
    }

    /// The names that `--tools` selects, or `None` for every tool.
    fn select_tools(&self, service: &Service) -> Result<Option<Vec<String>>, Failure> {
        let (mut selected, mut selects_all) = (Vec::new(), false);
        for name in self.tools.iter().map(|name| name.trim().to_lowercase()) {
            match name.as_str() {
                "all" => selects_all = true,
                "core" => selected.extend(CORE_TOOLS.map(String::from)),
                _ if service.tools().get(&name).is_ok() => selected.push(name),
                _ => {
                    let tools = service.tools().list();
                    let suggestion =
                        suggest_name(&name, tools.iter().map(|tool| tool.name.as_str()));
                    return Err(Failure::usage(format!(
                        "--tools names {name:?}, which is not a tool.{suggestion}"
                    )));
                }
            }
        }
        Ok((!selects_all).then_some(selected))
    }
}
