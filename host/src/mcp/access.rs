//! Who may use the HTTP transport: bearer tokens, and the names that the server answers to.

use std::sync::Arc;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use sha2::digest::Output;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// Whose sessions, cursors and profiles a request sees.
#[derive(Clone, PartialEq)]
pub(super) struct Owner(pub(super) Arc<str>);

pub(crate) struct Access {
    /// Digests, so that comparing takes the same time whatever a token's length.
    tokens: Vec<Output<Sha256>>,
    /// The accepted `Host` values. None means any.
    pub(super) hosts: Vec<String>,
}

impl Access {
    pub(crate) fn new(tokens: &[String], hosts: Vec<String>) -> Self {
        Self { tokens: tokens.iter().map(|token| Sha256::digest(token.trim())).collect(), hosts }
    }

    /// The origins of pages served from an accepted host.
    pub(super) fn origins(&self) -> Vec<String> {
        let has_port =
            |host: &str| host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let origins = |host: &String| {
            let any_port = if has_port(host) { "" } else { ":*" };
            ["http", "https"].map(|scheme| format!("{scheme}://{host}{any_port}"))
        };
        self.hosts.iter().flat_map(origins).collect()
    }

    /// The owner of a request, or nothing if it lacks a valid token.
    pub(super) fn owner(&self, headers: &HeaderMap) -> Option<Owner> {
        if self.tokens.is_empty() {
            return Some(Owner("".into()));
        }
        let (scheme, token) =
            headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
        let token = token.trim_ascii();
        // Clients send a non-ASCII token as UTF-8 or, like `fetch`, as Latin-1.
        let as_latin1: String = token.iter().copied().map(char::from).collect();
        let sent = [Sha256::digest(token), Sha256::digest(as_latin1)];
        let matches =
            |known: &&Output<Sha256>| bool::from(known.ct_eq(&sent[0]) | known.ct_eq(&sent[1]));
        let known =
            self.tokens.iter().find(matches).filter(|_| scheme.eq_ignore_ascii_case(b"Bearer "))?;
        // It names a folder of profiles, so it must be the same after a restart.
        Some(Owner(format!("{known:x}")[..32].into()))
    }
}
