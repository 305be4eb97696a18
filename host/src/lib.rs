//! Scrapehost: a web-reading tool for AI agents, as an MCP server and a command line.
//!
//! Both are thin layers over a [`Service`]. To embed the server, give [`mcp::Server`] any of
//! rmcp's transports.

pub mod cli;
mod home;
pub mod mcp;
mod service;

pub use scrapehost_tools as tools;

pub use self::cli::settings::Settings;
pub use self::home::Home;
pub use self::service::Service;
