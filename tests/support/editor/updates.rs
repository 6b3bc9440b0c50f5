//! What the editor has been shown and asked so far.

use serde_json::Value;

use super::Editor;

impl Editor {
    pub fn updates_of(&self, kind: &str) -> Vec<&Value> {
        self.updates
            .iter()
            .filter(|update| update["sessionUpdate"] == kind)
            .collect()
    }

    /// All that the agent has said.
    pub fn text(&self) -> String {
        self.joined_chunks("agent_message_chunk")
    }

    /// All the reasoning that was shown.
    pub fn thoughts(&self) -> String {
        self.joined_chunks("agent_thought_chunk")
    }

    /// The user's prompts, as a loaded session replays them.
    pub fn replayed_prompts(&self) -> String {
        self.joined_chunks("user_message_chunk")
    }

    fn joined_chunks(&self, kind: &str) -> String {
        self.updates_of(kind)
            .iter()
            .map(|update| update["content"]["text"].as_str().unwrap())
            .collect()
    }

    /// One of the session's pickers as it was last shown, or null.
    pub fn option(&self, id: &str) -> Value {
        let shown = self
            .updates_of("config_option_update")
            .pop()
            .unwrap_or(&self.open_result);
        let options = shown["configOptions"].as_array().unwrap();
        let option = options.iter().find(|option| option["id"] == id);
        option.cloned().unwrap_or_default()
    }

    /// The value that is selected in one of the session's pickers.
    pub fn option_value(&self, id: &str) -> Value {
        self.option(id)["currentValue"].take()
    }

    fn card_updates(&self) -> impl Iterator<Item = &Value> {
        self.updates
            .iter()
            .filter(|update| update["toolCallId"].is_string())
    }

    /// Every title that a card has had, one to a line.
    pub fn titles(&self) -> String {
        let titles: Vec<&str> = self
            .card_updates()
            .filter_map(|update| update["title"].as_str())
            .collect();
        titles.join("\n")
    }

    /// The last state of each card.
    pub fn cards(&self) -> Vec<Value> {
        let mut cards: Vec<Value> = Vec::new();
        for update in self.card_updates() {
            let known = cards
                .iter_mut()
                .find(|card| card["toolCallId"] == update["toolCallId"]);
            match known {
                Some(card) => {
                    let changed_fields = update.as_object().unwrap().clone();
                    card.as_object_mut().unwrap().extend(changed_fields);
                }
                None if update["sessionUpdate"] == "tool_call" => cards.push(update.clone()),
                None => panic!("an update for an unknown card: {update}"),
            }
        }
        cards
    }

    /// The parameters of each of the agent's requests with this method.
    pub fn requests(&self, method: &str) -> Vec<&Value> {
        self.agent_requests
            .iter()
            .filter(|request| request["method"] == method)
            .map(|request| &request["params"])
            .collect()
    }

    /// The agent's requests for permission.
    pub fn questions(&self) -> Vec<&Value> {
        self.requests("session/request_permission")
    }
}
