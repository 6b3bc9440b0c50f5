//! Fixes in the terms of the server at hand, which may not be llama-server.

use crate::model::backend::Dialect;
use crate::setup::neighbours::{LM_STUDIO_PORT, OLLAMA_PORT};

/// For an address on this machine at which nothing listens.
pub fn start_server_on(port: u16) -> String {
    match port {
        OLLAMA_PORT => "ollama serve".into(),
        LM_STUDIO_PORT => "lms server start".into(),
        _ => format!("do-something serve --port {port}"),
    }
}

/// For a server that lacks the model.
pub fn get_model(dialect: Dialect, model: &str) -> String {
    let otherwise = "name one of the server's models with `--model`.";
    match dialect {
        Dialect::Ollama => format!("Get {model} with `ollama pull`, or {otherwise}"),
        Dialect::LmStudio => format!("Get {model} with `lms get`, or {otherwise}"),
        Dialect::Mlx => format!("Restart mlx_lm.server with a `--model`, or {otherwise}"),
        _ => "Name one of the server's models with `--model`.".into(),
    }
}

/// For a model that makes no calls.
pub fn better_model(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Llama => "do-something models",
        Dialect::Ollama => "Pull a larger model for which `ollama show` lists `tools`.",
        Dialect::LmStudio => "Load a larger model that LM Studio marks as trained for tool use.",
        _ => "Use a larger model that is made for tools.",
    }
}

/// For a server that refuses a call or its result.
pub fn mend_template(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Llama | Dialect::Vllm => "Update the server, or use another chat template.",
        Dialect::Ollama => "Update Ollama and pull the model again, or mend its TEMPLATE.",
        Dialect::LmStudio => "Update LM Studio, or mend the model's prompt template there.",
        Dialect::Mlx => "Update mlx-lm, or restart it with another `--chat-template`.",
        _ => "Use another model, or set `tool_protocol = \"text\"`.",
    }
}

/// For a server that anyone on the network can use, if we know how to close it.
pub fn close_to_network(dialect: Dialect) -> Option<&'static str> {
    match dialect {
        Dialect::Llama => Some("Restart it with `--host 127.0.0.1`, or with LLAMA_API_KEY set."),
        Dialect::Ollama => Some("Restart Ollama with OLLAMA_HOST=127.0.0.1."),
        Dialect::LmStudio => Some("Turn off \"Serve on Local Network\" in LM Studio."),
        Dialect::Mlx => Some("Restart it with `--host 127.0.0.1`."),
        _ => None,
    }
}
