//! What a plugin's `http` and `config` imports call.

use std::pin::Pin;

use crate::{Document, ErrorKind};

/// A request as a plugin wrote it. Nothing in it has been checked.
#[derive(Debug, Clone)]
pub struct Request {
    /// The method.
    pub method: String,
    /// Where to send it.
    pub url: String,
    /// Headers to add.
    pub headers: Vec<(String, String)>,
    /// The body to send.
    pub body: Option<Vec<u8>>,
    /// A JSON object of further choices.
    pub options: String,
}

/// A whole reply.
#[derive(Debug, Clone)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The final URL, the media type and the body.
    pub document: Document,
}

/// Why a request got no reply, in words that the plugin may read.
#[derive(Debug, Clone)]
pub struct Failure {
    /// The class of failure.
    pub kind: ErrorKind,
    /// The cause and the next step.
    pub message: String,
}

/// The results of some requests, in their order.
pub type Replies<'a> = Pin<Box<dyn Future<Output = Vec<Result<Response, Failure>>> + Send + 'a>>;

/// All that one call of a plugin can reach outside its sandbox.
pub trait Access: Send + Sync {
    /// Sends requests side by side.
    fn send_all(&self, requests: Vec<Request>) -> Replies<'_>;

    /// One of the plugin's own settings, as the plugin may see it.
    fn setting(&self, name: &str) -> Option<String>;
}
