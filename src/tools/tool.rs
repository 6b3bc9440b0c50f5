//! What every tool provides.

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::arguments::{self, Alias};
use super::context::Context;
use super::error::{Error, Result};
use super::hooks::HookedCall;
use crate::model::{self, ToolSpec};

#[async_trait]
pub trait Tool: Sync {
    /// The arguments of a call that has been checked against the schema.
    type Arguments: DeserializeOwned + Send;

    /// What the model is told. Every token of it is prefilled for every thread, so describe a
    /// parameter only where its name is not enough.
    fn spec(&self) -> ToolSpec;

    /// Other agents' names for the parameters, which models have learnt and use here too.
    fn aliases(&self) -> &[Alias] {
        &[]
    }

    /// Words in the names of parameters that this tool lacks and must not ignore, because going on
    /// without one would do something other than was meant. They are spelt as in [`Alias::names`].
    fn unsupported_parameters(&self) -> &[&str] {
        &[]
    }

    /// Puts right a mistake that is particular to this tool, before the arguments are checked.
    fn mend(&self, _given: &mut model::Arguments) {}

    /// Does the work, and gives the text that the model gets.
    async fn run(&self, arguments: Self::Arguments, context: &mut Context<'_>) -> Result;
}

/// A [`Tool`] with the type of its arguments hidden, so that different tools fit in one list.
#[async_trait]
pub trait AnyTool: Sync {
    fn spec(&self) -> ToolSpec;

    fn aliases(&self) -> &[Alias];

    /// Checks the arguments against the spec that the model was offered, and runs the tool.
    async fn call(
        &self,
        offered: &ToolSpec,
        given: &model::Arguments,
        context: &mut Context<'_>,
    ) -> Result;
}

#[async_trait]
impl<T: Tool> AnyTool for T {
    fn spec(&self) -> ToolSpec {
        Tool::spec(self)
    }

    fn aliases(&self) -> &[Alias] {
        Tool::aliases(self)
    }

    async fn call(
        &self,
        offered: &ToolSpec,
        given: &model::Arguments,
        context: &mut Context<'_>,
    ) -> Result {
        let unsupported = self.unsupported_parameters();
        let mut given = given.clone();
        self.mend(&mut given);
        let checked = arguments::check(offered, given, Tool::aliases(self), unsupported)?;
        let hooked = HookedCall::begin(&offered.name, &checked, context).await?;
        let typed = serde_json::from_value(Value::Object(checked))
            .map_err(|error| Error::Malformed(format!("Error: {error}.")))?;
        let result = self.run(typed, context).await?;
        hooked.end(result, context).await
    }
}

/// The schema of an object that has these properties.
pub fn object_schema(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}
