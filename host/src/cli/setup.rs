//! `host setup`: the entry that connects an MCP client to this binary.

use clap::{Args, ValueEnum};
use serde_json::json;

use super::exit::{Failure, Outcome};
use super::output;

#[derive(Args)]
#[command(next_help_heading = None)]
pub(super) struct Setup {
    /// The client to connect
    #[arg(value_enum, ignore_case = true)]
    client: Client,
}

#[derive(Clone, Copy, ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    Codex,
}

impl Setup {
    pub(super) fn execute(self) -> Outcome {
        // A bare `host` would often find the DNS utility of that name.
        let path = std::env::current_exe()
            .map_err(|cause| Failure::io("find this program's path", cause))?;
        let entry = json!({"command": path.to_string_lossy(), "args": ["mcp"]});
        let place = match self.client {
            Client::ClaudeCode => "the project's .mcp.json",
            Client::ClaudeDesktop => {
                "claude_desktop_config.json (Settings, Developer, Edit Config)"
            }
            Client::Cursor => "~/.cursor/mcp.json, or the project's .cursor/mcp.json",
            Client::Vscode => "the project's .vscode/mcp.json",
            Client::Codex => "~/.codex/config.toml",
        };
        output::note(format!("Add this to {place}:"));
        output::content(&match self.client {
            Client::Codex => toml::to_string(&json!({"mcp_servers": {"scrapehost": entry}}))
                .expect("tables of strings are TOML"),
            Client::Vscode => {
                let mut entry = entry;
                entry["type"] = "stdio".into();
                format!("{:#}", json!({"servers": {"scrapehost": entry}}))
            }
            _ => format!("{:#}", json!({"mcpServers": {"scrapehost": entry}})),
        })
    }
}
