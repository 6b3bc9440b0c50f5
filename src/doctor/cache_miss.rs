//! Says why a second turn missed the prompt cache, from the two turns' rendered prompts. Pure.

/// How many bytes at the end of the first prompt may differ without being the cause of a miss.
/// The opening of the reply stands there, and templates often write it otherwise later.
const ENDING_BYTES: usize = 100;

/// The two prompts, and the words by which their parts are found.
pub struct Prompts<'a> {
    pub first: &'a str,
    pub second: &'a str,
    pub tool_description: &'a str,
    pub reasoning: &'a str,
}

#[derive(Debug, PartialEq)]
pub enum Cause {
    ToolsMove,
    ReasoningDropped,
    TurnsRewritten,
    /// The second prompt extends the first, so the template is not at fault.
    Server,
}

impl Prompts<'_> {
    pub fn cause(&self) -> Cause {
        let pairs = self.first.bytes().zip(self.second.bytes());
        let shared = pairs.take_while(|(first, second)| first == second).count();
        let tools_at = self.second.find(self.tool_description);
        if shared + ENDING_BYTES >= self.first.len() {
            Cause::Server
        } else if tools_at.is_some_and(|at| at > shared && self.follows_first_tools(at)) {
            Cause::ToolsMove
        } else if self.first.contains(self.reasoning) && !self.second.contains(self.reasoning) {
            Cause::ReasoningDropped
        } else {
            Cause::TurnsRewritten
        }
    }

    fn follows_first_tools(&self, position: usize) -> bool {
        let first_position = self.first.find(self.tool_description);
        first_position.is_some_and(|first| first < position)
    }
}

impl Cause {
    /// What the template does, if it is at fault.
    pub fn explanation(&self) -> Option<&'static str> {
        match self {
            Self::ToolsMove => Some("the template moves the tools to the latest prompt"),
            Self::ReasoningDropped => Some("the template drops earlier reasoning"),
            Self::TurnsRewritten => Some("the template rewrites earlier turns at each prompt"),
            Self::Server => None,
        }
    }

    /// `slots` is how many requests the server runs at once.
    pub fn fix(&self, slots: Option<u64>) -> &'static str {
        match self {
            Self::ToolsMove => {
                "Set `tool_protocol = \"text\"`, which keeps the tools in place, \
                 though the model was trained on its own form."
            }
            Self::ReasoningDropped => {
                "Set thinking to off, or accept that each turn is read once more. \
                 The managed server does that in the background."
            }
            Self::TurnsRewritten => {
                "Pass `--chat-template-file` with a template that leaves earlier turns alone."
            }
            Self::Server if slots == Some(1) => {
                "Restart llama-server without `--no-cache-prompt`, \
                 and with `--swa-full` if the model has a sliding window."
            }
            Self::Server => "Restart llama-server with `-np 1`, and without `--no-cache-prompt`.",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_difference_decides_the_cause() {
        let result = "result ".repeat(ENDING_BYTES);
        let first = format!("TOOLS prompt WHY call {result}");
        for (second, expected) in [
            (format!("{first} answer"), Cause::Server),
            (format!("prompt call {result} TOOLS"), Cause::ToolsMove),
            (
                format!("TOOLS prompt call {result}"),
                Cause::ReasoningDropped,
            ),
            ("TOOLS prompt WHY call".into(), Cause::TurnsRewritten),
        ] {
            let prompts = Prompts {
                first: &first,
                second: &second,
                tool_description: "TOOLS",
                reasoning: "WHY",
            };
            assert_eq!(prompts.cause(), expected);
        }
    }

    #[test]
    fn a_server_with_one_slot_is_not_told_to_have_one() {
        assert!(!Cause::Server.fix(Some(1)).contains("-np"));
    }
}
