//! Drives the real `host` binary, with real components and a real browser, against loopback sites.

mod adapters;
mod authoring;
mod browser;
mod call_command;
mod cases;
mod cli;
mod crawl;
mod docs;
mod extractors;
mod fuzz;
mod http_transport;
mod install;
mod layering;
mod logins;
mod mcp;
mod net;
mod pages;
mod paging;
mod pipeline;
mod profile_commands;
mod released;
mod sandbox;
mod search;
mod setup;
#[cfg(target_os = "linux")]
mod soak;
mod stdio_transport;
mod support;
mod web_fetch;
