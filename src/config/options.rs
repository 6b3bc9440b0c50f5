//! The settings that a flag or a picker can choose.

use serde::{Deserialize, Serialize};

use super::permissions::CommandPattern;

/// What the command line says.
#[derive(Clone, Default, clap::Args)]
pub struct Overrides {
    /// The profile to use
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// A GGUF file, a folder of them, owner/repo:QUANT, or an endpoint's model id
    #[arg(long, global = true)]
    pub model: Option<String>,
    /// What the agent asks before doing
    #[arg(long, global = true, value_name = "MODE")]
    pub permission_mode: Option<Mode>,
    /// Run these commands unasked, such as "git status" or "npm run *"; can be repeated
    #[arg(long, global = true, value_name = "RULE")]
    pub allow: Vec<CommandPattern>,
    /// The command that checks the work, in place of the profile's
    #[arg(long, global = true, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Hide the text that precedes a tool call
    #[arg(long, global = true)]
    pub skip_narration: bool,
}

/// The permission mode: what the agent may do without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Ask before writes and commands
    #[default]
    Agent,
    /// Ask only for commands
    Edits,
    /// Edit the project and run commands in a sandbox, unasked
    Auto,
    /// Read only, until a plan is approved
    Plan,
    /// Never ask
    Client,
}

/// How much the model reasons before it answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Thinking {
    /// As the profile or the model has it
    #[default]
    Default,
    /// Answer without reasoning
    Off,
    /// Reason briefly
    Low,
    /// Reason as needed
    Medium,
    /// Reason at length
    High,
}

/// How tool calls travel between us and the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolProtocol {
    /// The server's own, unless calls do not survive it.
    #[default]
    Auto,
    /// The server's own, always.
    Native,
    /// Our own, in which every reply is one step in JSON.
    Text,
}

/// Whether the model gets the help that weak ones need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assist {
    /// If it is small.
    #[default]
    Auto,
    On,
    Off,
}

/// The API in which requests are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WireFormat {
    /// Chat completions.
    #[default]
    Chat,
    /// OpenAI's Responses API.
    Responses,
}
