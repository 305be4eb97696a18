//! Scrapehost inside another program: its settings are set in code, and it serves MCP on stdio.
//!
//! Run it with `cargo run --example embed`.

use rmcp::ServiceExt;
use scrapehost::mcp::Server;
use scrapehost::{Service, Settings};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let settings = Settings { block_host: vec!["ads.example".parse()?], ..Settings::default() };
    let service = Service::new(settings);

    // A tool can also be called directly, with no transport.
    let plugins = service.call("list_plugins", serde_json::json!({})).await?;
    eprintln!("{} plugins", plugins.data["plugins"].as_array().map_or(0, Vec::len));

    let running = Server::new(service.clone()).serve(rmcp::transport::stdio()).await?;
    running.waiting().await?;
    service.shut_down().await;
    Ok(())
}
