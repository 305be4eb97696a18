//! Starts a browser process, and sees to it that nothing of it is left when it ends.

pub mod directory;
pub mod flags;
pub mod locate;

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::browser::{CloseParams, GetVersionParams};
use scrapehost_platform as platform;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{Mutex, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::directory::LockedDirectory;
use crate::LaunchOptions;
use crate::cdp::{self, Session, Wire};
use crate::error::{BrowserError, Result};

const START_TIMEOUT: Duration = Duration::from_secs(45);
/// How long a browser gets to write its profile out.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
const READ_BUFFER_BYTES: usize = 256 << 10;
/// Chromium puts a socket about 50 bytes below `TMPDIR`, and a socket's path may have 104.
const MAX_TMPDIR_BYTES: usize = 52;
/// Session cookies are what most logins are made of, and are kept only by a browser that restores
/// its session. The password manager would send what is typed to Google, to check it for leaks.
const PREFERENCES: &str = r#"{
    "session": {"restore_on_startup": 1},
    "credentials_enable_service": false,
    "profile": {"password_manager_leak_detection": false},
    "autofill": {"profile_enabled": false, "credit_card_enabled": false},
    "safebrowsing": {"enabled": false},
    "search": {"suggest_enabled": false},
    "alternate_error_pages": {"enabled": false},
    "net": {"network_prediction_options": 2}
}"#;

/// What to start.
pub struct Launch<'a> {
    pub executable: &'a Path,
    pub options: &'a LaunchOptions,
    /// In place of the headless one. A service worker takes no notice of any other override.
    pub user_agent: Option<&'a str>,
    /// A lasting profile, and the checking proxy that its pages go through.
    pub profile: Option<(LockedDirectory, String)>,
}

/// A browser that has answered.
pub struct Running {
    pub root: Session,
    /// Its name and full version.
    pub product: String,
    pub user_agent: String,
}

/// The ends of a browser's life.
#[derive(Clone)]
pub struct Life {
    /// Cancelled to end it.
    pub stop: CancellationToken,
    /// Cancelled once it has ended, and its folders are deleted or unlocked.
    pub ended: CancellationToken,
    /// While this is locked, a stopped browser with a profile stays open for its cookies to be read.
    pub close_barrier: Arc<Mutex<()>>,
}

impl Launch<'_> {
    pub async fn start(self, life: Life) -> Result<Running> {
        let ended = life.ended.drop_guard();
        let fail = |cause: String| BrowserError::Launch { path: self.executable.into(), cause };
        if self.options.headful && !platform::has_display() {
            return Err(BrowserError::NoDisplay);
        }
        let scratch = LockedDirectory::temporary()?;
        let (profile, proxy) = self.profile.unzip();
        let data = profile.as_ref().unwrap_or(&scratch).path.join("data");
        prepare(&data).map_err(BrowserError::file(&data))?;

        let mut command =
            platform::browser_command(self.executable).map_err(|cause| fail(cause.to_string()))?;
        flags::add(&mut command, self.options, proxy.as_deref());
        command.arg(format!("--user-data-dir={}", data.display()));
        command.args(self.user_agent.map(|agent| format!("--user-agent={agent}")));
        command.env("BREAKPAD_DUMP_LOCATION", scratch.path.join("crashes"));
        if scratch.path.as_os_str().len() <= MAX_TMPDIR_BYTES {
            command.env("TMPDIR", &scratch.path);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|cause| fail(cause.to_string()))?;

        let (root, wire, queue) = cdp::open();
        let piped = "the streams were piped above";
        let writer = tokio::spawn(write(child.stdin.take().expect(piped), queue));
        let reader = tokio::spawn(read(child.stdout.take().expect(piped), wire));
        let last_stderr_line =
            tokio::spawn(read_last_stderr_line(child.stderr.take().expect(piped)));
        let (closer, stop, close_barrier) = (root.clone(), life.stop, life.close_barrier);
        tokio::spawn(async move {
            let group = child.id();
            tokio::select! {
                _ = child.wait() => {}
                () = stop.cancelled() => if profile.is_some() {
                    let _ = timeout(CLOSE_TIMEOUT, close_barrier.lock()).await;
                    closer.send(CloseParams::default());
                    let _ = timeout(CLOSE_TIMEOUT, child.wait()).await;
                }
            }
            writer.abort();
            reader.abort();
            kill(child, group).await;
            let _ = tokio::task::spawn_blocking(move || drop((scratch, profile, ended))).await;
        });

        match timeout(START_TIMEOUT, root.call(GetVersionParams::default())).await {
            Ok(Ok(version)) => {
                Ok(Running { root, product: version.product, user_agent: version.user_agent })
            }
            Ok(Err(_)) => {
                let said = timeout(Duration::from_secs(1), last_stderr_line).await;
                let said = said.ok().and_then(Result::ok).unwrap_or_default();
                Err(fail(format!("it exited at once, saying {said:?}; check that it runs by hand")))
            }
            Err(_) => Err(fail(format!("it did not answer within {START_TIMEOUT:?}"))),
        }
    }
}

/// Writes the settings that have no flag. The profile's lock is held, so any other is a leftover.
fn prepare(data: &Path) -> std::io::Result<()> {
    let profile = data.join("Default");
    platform::create_private_dir(&profile)?;
    // The cookies of the last session are wanted, but not its tabs.
    let _ = std::fs::remove_dir_all(profile.join("Sessions"));
    let _ = std::fs::remove_file(data.join("SingletonLock"));
    std::fs::write(profile.join("Preferences"), PREFERENCES)
}

async fn kill(mut child: Child, group: Option<u32>) {
    if let Some(group) = group {
        platform::kill_group(group);
    }
    let _ = child.kill().await;
}

async fn write(mut pipe: ChildStdin, mut queue: mpsc::UnboundedReceiver<String>) {
    while let Some(mut message) = queue.recv().await {
        message.push('\0');
        if pipe.write_all(message.as_bytes()).await.is_err() {
            return;
        }
    }
}

async fn read(pipe: ChildStdout, wire: Wire) {
    let mut messages = BufReader::with_capacity(READ_BUFFER_BYTES, pipe).split(0);
    while let Ok(Some(message)) = messages.next_segment().await {
        wire.deliver(message);
    }
}

/// Drains the browser's log. Returns its first fatal line, or else its last.
async fn read_last_stderr_line(pipe: ChildStderr) -> String {
    let mut lines = BufReader::new(pipe).split(b'\n');
    let mut kept = String::new();
    while let Ok(Some(line)) = lines.next_segment().await {
        if !kept.contains("FATAL") && !line.trim_ascii().is_empty() {
            kept = String::from_utf8_lossy(&line).chars().take(400).collect();
        }
    }
    kept
}
