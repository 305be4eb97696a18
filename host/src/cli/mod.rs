//! The command line.

mod browser;
mod call;
mod config;
mod crawl;
mod doctor;
mod exit;
mod mcp;
mod output;
mod parsers;
mod plugin;
mod plugin_args;
mod profile;
mod request_flags;
mod run;
mod run_urls;
mod search;
pub(crate) mod settings;
mod setup;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use self::config::{Config, ConfigError};
use self::exit::{Failure, Outcome};
use crate::{Home, Service, Settings};

/// Scrapehost: the web for AI agents, read by sandboxed plugins
#[derive(Parser)]
#[command(name = "host", version, after_help = exit::HELP, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    settings: Settings,

    /// How much to log on stderr: off, error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info", help_heading = "Settings")]
    log: LevelFilter,
}

#[derive(Subcommand)]
enum Command {
    /// Read a URL, a list of URLs, a file or standard input, and print the content
    Run(run::Run),
    /// Serve the tools over MCP
    Mcp(mcp::Mcp),
    /// Open a page in a browser, run steps on it, and read it
    Browser(browser::Browser),
    /// Search the web
    Search(search::Search),
    /// Read a whole site
    Crawl(crawl::Crawl),
    /// Call any tool, and print its result
    Call(call::Call),
    /// Sign in to sites, and import or export logins
    #[command(subcommand)]
    Profile(profile::ProfileCommand),
    /// Write, test and install plugins
    #[command(subcommand)]
    Plugin(plugin::PluginCommand),
    /// Check the config, the cache, the browser and the plugins
    Doctor,
    /// Print the entry that connects an MCP client
    Setup(setup::Setup),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command in this process's arguments.
pub fn main() -> ExitCode {
    // Help and the doctor must work beside a broken config, so its error waits until after parsing.
    let (config, config_error) = match Config::read(&Home::default().config_file, Cli::command) {
        Ok(config) => (config, None),
        Err(error) => (Config::default(), Some(error)),
    };
    let matches = config.apply(Cli::command()).get_matches();
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    cli.settings.plugins = config.plugins;
    exit::report(match config_error {
        Some(error) if !matches!(cli.command, Command::Doctor) => Err(error.into()),
        config_error => execute(cli, config_error),
    })
}

fn execute(Cli { command, settings, log }: Cli, config_error: Option<ConfigError>) -> Outcome {
    output::start_logging(log);
    scrapehost_platform::tune_allocator();
    let runtime =
        tokio::runtime::Runtime::new().map_err(|cause| Failure::io("start the runtime", cause))?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Run(run) => run.execute(settings).await,
            Command::Mcp(mcp) => mcp.execute(settings).await,
            Command::Browser(browser) => browser.execute(settings).await,
            Command::Search(search) => search.execute(settings).await,
            Command::Crawl(crawl) => crawl.execute(settings).await,
            Command::Call(call) => call.execute(settings).await,
            Command::Profile(profile) => profile.execute(settings).await,
            Command::Plugin(plugin) => plugin.execute(settings).await,
            Command::Doctor => doctor::execute(settings, config_error).await,
            Command::Setup(setup) => setup.execute(),
            Command::Completions { shell } => completions(shell),
        }
    });
    // A pending read of standard input would hold up an ordinary shutdown.
    runtime.shutdown_background();
    outcome
}

/// Runs `work` until it ends or the user interrupts it, and then closes the service's browsers.
async fn with_service(settings: Settings, work: impl AsyncFnOnce(&Service) -> Outcome) -> Outcome {
    let service = Service::new(settings);
    let outcome = tokio::select! {
        outcome = work(&service) => outcome,
        () = scrapehost_platform::interrupted() => Err(Failure::Interrupted),
    };
    service.shut_down().await;
    outcome
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    let mut command = Config::default().apply(Cli::command());
    clap_complete::generate(shell, &mut command, "host", &mut script);
    output::content(&String::from_utf8_lossy(&script))
}
