//! Tools from MCP servers.
//!
//! Each server connects in the background, so a slow or dead one costs only its own tools.

mod call;
pub(super) mod catalogue;
mod connection;
mod process;
mod remote_tool;
pub mod schema;
mod servers;

pub(super) use self::call::McpTool;
pub use self::servers::Mcp;
