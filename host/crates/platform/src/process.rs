//! Starting and ending the browser's processes, and hearing that this one should end.

use std::io;
use std::path::Path;

pub use imp::{browser_command, kill_group, wait_until_stdout_closes};
use tokio::process::Command;

/// Waits for Ctrl-C or, on Unix, for SIGTERM.
pub async fn interrupted() {
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = imp::terminated() => {}
        else => std::future::pending().await,
    }
}

#[cfg(unix)]
mod imp {
    use rustix::process::{Pid, Signal, geteuid, kill_process_group};
    use tokio::signal::unix::{SignalKind, signal};

    use super::*;

    /// A command that runs the browser in a process group of its own, with the protocol on the
    /// command's standard input and output.
    pub fn browser_command(executable: &Path) -> io::Result<Command> {
        // Chromium wants the pipes as descriptors 3 and 4. The shell moves them there, then is replaced.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#]);
        command.arg(executable).process_group(0);
        // Chromium refuses to start its sandbox as root.
        if geteuid().is_root() {
            command.arg("--no-sandbox");
        }
        Ok(command)
    }

    /// Kills every process in the group that `leader` heads.
    pub fn kill_group(leader: u32) {
        if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
            // An error means that the group is already empty.
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }

    /// Blocks until the reader of standard output has closed it, which for a file is never.
    #[allow(unsafe_code)]
    pub fn wait_until_stdout_closes() {
        let mut descriptor =
            libc::pollfd { fd: libc::STDOUT_FILENO, events: libc::POLLHUP, revents: 0 };
        // SAFETY: the pointer is to one valid `pollfd`, and the count is 1.
        while unsafe { libc::poll(&mut descriptor, 1, -1) } < 0 {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        // macOS cannot poll a device, and reports that as `POLLNVAL`.
        if descriptor.revents & (libc::POLLHUP | libc::POLLERR) == 0 {
            loop {
                std::thread::park();
            }
        }
    }

    pub async fn terminated() -> Option<()> {
        signal(SignalKind::terminate()).ok()?.recv().await
    }
}

#[cfg(not(unix))]
mod imp {
    use super::*;

    /// Refuses: the protocol's pipes are passed as Unix descriptors.
    pub fn browser_command(_: &Path) -> io::Result<Command> {
        let advice = "a browser is launched only on Linux and macOS; attach to one with --cdp-url";
        Err(io::Error::new(io::ErrorKind::Unsupported, advice))
    }

    /// Does nothing, since no browser is launched.
    pub fn kill_group(_: u32) {}

    /// Blocks forever: here a closed standard output is detected only by a failed write.
    pub fn wait_until_stdout_closes() {
        loop {
            std::thread::park();
        }
    }

    pub async fn terminated() -> Option<()> {
        None
    }
}
