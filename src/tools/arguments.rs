//! Checks a call's arguments against a tool's schema.
//!
//! Small models often misname a parameter or give it the wrong type. That is put right where the
//! meaning is plain, and is otherwise refused with the tool's signature.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::error::{Error, Result};
use crate::model::mend::json;
use crate::model::{Arguments, ToolSpec, shield};

/// Other names that a model may use for a parameter.
#[derive(Clone, Copy)]
pub struct Alias {
    pub parameter: &'static str,
    /// The names, in lower case and without separators.
    pub names: &'static [&'static str],
}

impl Alias {
    /// Whether a call's key is this parameter, under any of its names.
    pub fn covers(&self, key: &str) -> bool {
        key == self.parameter || self.names.contains(&normalise(key).as_str())
    }
}

/// The aliases of `path`, which most tools have.
pub const PATH_ALIAS: Alias = Alias {
    parameter: "path",
    names: &[
        "filepath",
        "file",
        "filename",
        "absolutepath",
        "targetfile",
        "dir",
        "directory",
        "dirpath",
        "folder",
    ],
};

/// Texts that ask for what would be done anyway: nothing, this folder, and the mode "write".
const DEFAULT_TEXTS: &[&str] = &["", ".", "w"];

/// A name in lower case and without separators, so that `filePath` equals `file_path`.
pub fn normalise(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

/// Gives the arguments with the schema's names and types. Unknown ones are kept, unless one has a
/// word from `unsupported` in its name and asks for something.
pub fn check(
    spec: &ToolSpec,
    given: Arguments,
    aliases: &[Alias],
    unsupported: &[&str],
) -> Result<Arguments> {
    let signature = Signature { spec, aliases };
    let mut checked = given;
    for (name, schema) in signature.parameters() {
        let key = signature.key_for(name, &checked).to_owned();
        let value = checked.shift_remove(&key).unwrap_or(Value::Null);
        if let Some(value) = signature.accept(name, schema, value)? {
            checked.insert(name.clone(), value);
        }
    }
    for (key, value) in &mut checked {
        let name = normalise(key);
        if unsupported.iter().any(|word| name.contains(word)) && !is_default(value) {
            let mistake = format!("there is no parameter `{key}`, so nothing was done");
            return Err(signature.malformed(&mistake));
        }
        unshield(value);
    }
    Ok(checked)
}

/// The parameters that a tool takes.
struct Signature<'a> {
    spec: &'a ToolSpec,
    aliases: &'a [Alias],
}

impl Signature<'_> {
    /// The name and schema of each parameter.
    fn parameters(&self) -> impl Iterator<Item = (&String, &Value)> {
        let properties = self.spec.parameters["properties"].as_object();
        properties.into_iter().flatten()
    }

    fn is_required(&self, name: &str) -> bool {
        let required = self.spec.parameters["required"].as_array();
        required.is_some_and(|names| names.iter().any(|listed| listed == name))
    }

    /// The key under which a call gives a parameter: its own name, or else the first alias.
    fn key_for<'a>(&self, name: &'a str, given: &'a Arguments) -> &'a str {
        if given.contains_key(name) {
            return name;
        }
        let alias = given.keys().find(|key| self.stands_for(key, name));
        alias.map_or(name, String::as_str)
    }

    fn stands_for(&self, key: &str, name: &str) -> bool {
        if self.parameters().any(|(other, _)| other == key) {
            return false;
        }
        let key = normalise(key);
        let mut aliases = self.aliases.iter().filter(|alias| alias.parameter == name);
        key == normalise(name) || aliases.any(|alias| alias.names.contains(&key.as_str()))
    }

    /// Gives a parameter's value in the right type, or `None` if it was rightly left out.
    fn accept(&self, name: &str, schema: &Value, value: Value) -> Result<Option<Value>> {
        let is_required = self.is_required(name);
        if value.is_null() {
            if is_required {
                return Err(self.malformed(&format!("`{name}` is missing")));
            }
            return Ok(None);
        }
        let is_blank = value == "";
        let wanted = &schema["type"];
        match convert(value, wanted.as_str().unwrap_or_default()) {
            Some(value) => Ok(Some(value)),
            None if is_blank && !is_required => Ok(None),
            None => Err(self.malformed(&format!("`{name}` must be of type {wanted}"))),
        }
    }

    /// Names a mistake, and shows how the tool is called.
    fn malformed(&self, mistake: &str) -> Error {
        let mut parameters = Vec::new();
        for (name, _) in self.parameters() {
            let mark = if self.is_required(name) { "" } else { "?" };
            parameters.push(format!("{name}{mark}"));
        }
        let tool = &self.spec.name;
        let parameters = parameters.join(", ");
        Error::Malformed(format!("Error: {mistake}. Call {tool}({parameters})."))
    }
}

/// Gives a value the wanted type, if its meaning is plain. An empty type takes any value.
fn convert(value: Value, wanted: &str) -> Option<Value> {
    match (wanted, &value) {
        // The parser has lost how it was spelt: 3.10 has become 3.1.
        ("string", Value::Number(number)) if number.is_f64() => None,
        ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        ("integer" | "number" | "boolean", Value::String(text)) => {
            let parsed: Value = serde_json::from_str(&text.to_lowercase()).ok()?;
            if parsed.is_string() {
                return None;
            }
            convert(parsed, wanted)
        }
        ("integer", Value::Number(number)) if number.is_f64() => {
            let number = number.as_f64()?;
            (number.fract() == 0.0).then(|| Value::from(number as i64))
        }
        ("array" | "object", Value::String(text)) => {
            let (parsed, _) = json::leading(text.trim()).ok()?;
            convert(parsed, wanted)
        }
        ("string", Value::String(_))
        | ("integer" | "number", Value::Number(_))
        | ("boolean", Value::Bool(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_))
        | ("", _) => Some(value),
        _ => None,
    }
}

/// Whether a value asks for nothing, so that its parameter can be ignored.
fn is_default(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => DEFAULT_TEXTS.contains(&text.as_str()),
        _ => false,
    }
}

/// Restores the special tokens that were disguised in the text that the model has copied.
fn unshield(value: &mut Value) {
    match value {
        Value::String(text) => *text = shield::lower(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(unshield),
        Value::Object(fields) => fields.values_mut().for_each(unshield),
        _ => {}
    }
}

/// Reads a field of a tool's arguments as a count. Anything but a number above zero is `None`.
pub fn positive<'de, D: Deserializer<'de>>(
    field: D,
) -> std::result::Result<Option<usize>, D::Error> {
    let number = Value::deserialize(field)?.as_u64().unwrap_or(0);
    Ok(usize::try_from(number).ok().filter(|&count| count > 0))
}

/// Reads a field of a tool's arguments as a whole number. Anything else is zero.
pub fn signed<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<isize, D::Error> {
    let number = Value::deserialize(field)?.as_i64().unwrap_or(0);
    Ok(isize::try_from(number).unwrap_or(0))
}

/// Reads a field that the schema does not check as a boolean. Anything else is `None`.
pub fn boolean<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<Option<bool>, D::Error> {
    Ok(Value::deserialize(field)?.as_bool())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check_call(given: &Value) -> Result<Arguments> {
        let spec = ToolSpec {
            name: "tool".into(),
            description: String::new(),
            parameters: json!({
                "properties": {
                    "path": {"type": "string"},
                    "dir": {"type": "string"},
                    "max_lines": {"type": "integer"},
                    "all": {"type": "boolean"},
                    "steps": {"type": "array"},
                },
                "required": ["path"],
            }),
        };
        let given = given.as_object().unwrap().clone();
        check(&spec, given, &[PATH_ALIAS], &["mode"])
    }

    #[track_caller]
    fn accepts(given: Value, expected: Value) {
        assert_eq!(Value::Object(check_call(&given).unwrap()), expected);
    }

    #[track_caller]
    fn refuses(given: Value, mistake: &str) {
        let Err(Error::Malformed(message)) = check_call(&given) else {
            panic!("{given} was not refused");
        };
        let signature = "tool(path, dir?, max_lines?, all?, steps?)";
        assert_eq!(message, format!("Error: {mistake}. Call {signature}."));
    }

    #[test]
    fn an_alias_stands_for_its_parameter() {
        accepts(json!({"file_path": "a"}), json!({"path": "a"}));
    }

    #[test]
    fn a_name_may_be_spelt_in_another_style() {
        let given = json!({"Path": "a", "maxLines": 3});
        accepts(given, json!({"path": "a", "max_lines": 3}));
    }

    #[test]
    fn the_real_name_wins_over_an_alias() {
        let given = json!({"file": "b", "path": "a"});
        accepts(given.clone(), given);
    }

    #[test]
    fn another_parameter_is_never_taken_for_an_alias() {
        refuses(json!({"dir": "a"}), "`path` is missing");
    }

    #[test]
    fn null_does_not_fill_a_required_parameter() {
        refuses(json!({"path": null}), "`path` is missing");
    }

    #[test]
    fn an_optional_parameter_without_a_value_is_dropped() {
        let given = json!({"path": "a", "max_lines": "", "all": null});
        accepts(given, json!({"path": "a"}));
    }

    #[test]
    fn a_value_whose_meaning_is_plain_is_converted() {
        let table = [
            ("dir", json!(7), json!("7")),
            ("max_lines", json!("12"), json!(12)),
            ("max_lines", json!(12.0), json!(12)),
            ("all", json!("True"), json!(true)),
            ("steps", json!(" [\"x\"]"), json!(["x"])),
        ];
        for (name, given, meant) in table {
            let given = json!({"path": "a", name: given});
            accepts(given, json!({"path": "a", name: meant}));
        }
    }

    #[test]
    fn a_value_whose_meaning_is_unclear_is_refused() {
        let table = [
            ("dir", json!(["a"]), "string"),
            ("max_lines", json!(1.5), "integer"),
            ("max_lines", json!("many"), "integer"),
            ("all", json!(1), "boolean"),
        ];
        for (name, given, wanted) in table {
            let mistake = format!("`{name}` must be of type \"{wanted}\"");
            refuses(json!({"path": "a", name: given}), &mistake);
        }
    }

    #[test]
    fn an_unsupported_parameter_is_refused() {
        let mistake = "there is no parameter `openMode`, so nothing was done";
        refuses(json!({"path": "a", "openMode": "append"}), mistake);
    }

    #[test]
    fn an_unsupported_parameter_that_asks_for_nothing_is_let_through() {
        for value in [json!(null), json!(false), json!(""), json!("."), json!("w")] {
            let given = json!({"path": "a", "mode": value});
            accepts(given.clone(), given);
        }
    }
}
