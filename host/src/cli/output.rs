//! Standard output, which holds only content, and standard error, which holds the rest.

use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use scrapehost_model::Warnings;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::exit::{Failure, Outcome};

/// Prints `text` and ends the line. A pipe or file gets it unchanged.
pub(super) fn content(text: &str) -> Outcome {
    let mut stdout = io::stdout().lock();
    let printable = stdout.is_terminal().then(|| printable(text));
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let written = write!(stdout, "{}{end}", printable.as_deref().unwrap_or(text))
        .and_then(|()| stdout.flush());
    written.map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::io("write to standard output", cause),
    })
}

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic on a closed pipe.
pub(super) fn note(text: impl AsRef<str>) {
    writeln!(io::stderr(), "{}", printable(text.as_ref())).ok();
}

/// Prints each warning on standard error.
pub(super) fn print_warnings(warnings: &Warnings) {
    warnings.iter().for_each(|warning| note(format!("warning: {}", warning.message)));
}

/// A progress bar on standard error, drawn only if that is a terminal. If the command
/// `writes_to_stdout` and that is a terminal too, its output shows the progress instead.
pub(super) fn create_progress_bar(total_count: usize, writes_to_stdout: bool) -> ProgressBar {
    if writes_to_stdout && io::stdout().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} pages  {elapsed}");
    ProgressBar::new(total_count as u64)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

/// Without the control characters by which a page or a plugin could drive the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

pub(super) fn start_logging(level: LevelFilter) {
    // Libraries' debug lines can hold headers and whole messages, and so credentials.
    let targets =
        Targets::new().with_target("scrapehost", level).with_default(level.min(LevelFilter::ERROR));
    let lines =
        tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).without_time();
    tracing_subscriber::registry().with(lines.log_internal_errors(false)).with(targets).init();
}
