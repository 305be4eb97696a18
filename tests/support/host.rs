//! The binary, in an empty home and an environment without the developer's settings.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::Client;

/// The binary under test: the one in `HOST_UNDER_TEST`, such as an installed one, or else cargo's.
pub fn binary() -> PathBuf {
    std::env::var_os("HOST_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_host").into()).into()
}

/// One user's installation. Its commands share a home, and run in it.
pub struct Host {
    home: TempDir,
    env: Vec<(String, OsString)>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }

    /// Standard error, of a command that must have ended with `code`.
    #[track_caller]
    pub fn fails(self, code: i32) -> String {
        assert_eq!(self.code, code, "{self:?}");
        self.stderr
    }
}

impl Host {
    pub fn new() -> Self {
        // One cache for all tests, so that each component is compiled once.
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        Self { home: TempDir::new().unwrap(), env: Vec::new() }.env("SCRAPEHOST_CACHE_DIR", cache)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    /// `SCRAPEHOST_HOME`, which is also the commands' working folder.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Writes a file under the home, such as `config.toml`.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.starts_with("SCRAP")
                || upper.starts_with("NPM_CONFIG")
                || upper.ends_with("_PROXY")
            {
                command.env_remove(name);
            }
        }
        command.args(arguments).current_dir(self.home()).env("SCRAPEHOST_HOME", self.home());
        command.envs(self.env.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut child = self.command(arguments).spawn().unwrap();
        // The command may refuse its arguments and never read.
        child.stdin.take().unwrap().write_all(input.as_ref()).ok();
        let output = child.wait_with_output().unwrap();
        Output {
            code: output.status.code().expect("the host was killed by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Starts `host mcp` with these flags, and shakes hands.
    pub fn mcp(&self, flags: &[&str]) -> Client {
        Client::start(self.command(&[&["mcp"], flags].concat()))
    }
}
