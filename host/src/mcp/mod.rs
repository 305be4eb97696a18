//! The MCP server.

mod access;
mod cancellation;
mod framing;
mod http;
mod in_order;
mod server;
mod stdio;

pub(crate) use self::access::Access;
pub(crate) use self::http::serve_http;
pub use self::server::Server;
pub(crate) use self::stdio::serve_stdio;
