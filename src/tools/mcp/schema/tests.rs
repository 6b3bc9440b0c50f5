//! Reducing a tool's schema to what llama-server accepts.

use serde_json::{Value, json};

use super::reduce;

/// Checks what becomes of one parameter's schema, which may refer to `#/$defs/Kind`. The parameter
/// is named `pattern`, so that a name must not be taken for the keyword.
#[track_caller]
fn check(parameter: Value, expected: Value) {
    let schema = json!({
        "$defs": {"Kind": {"const": "a", "type": "string"}},
        "properties": {"pattern": parameter},
    });
    let expected = json!({"type": "object", "properties": {"pattern": expected}});
    assert_eq!(reduce(&schema), expected);
}

fn any_value() -> Value {
    json!({"description": "Any JSON value"})
}

#[test]
fn constraints_on_a_string_are_dropped() {
    check(
        json!({"type": "string", "pattern": "\\d+", "maxLength": 5000}),
        json!({"type": "string"}),
    );
}

#[test]
fn an_optional_reference_becomes_its_target() {
    check(
        json!({"anyOf": [{"$ref": "#/$defs/Kind"}, {"type": "null"}]}),
        json!({"type": "string", "enum": ["a"]}),
    );
}

#[test]
fn an_optional_list_of_anything_becomes_a_plain_list() {
    check(
        json!({"type": ["array", "null"], "items": true, "maxItems": 5000}),
        json!({"type": "array", "items": any_value()}),
    );
}

#[test]
fn a_schema_that_allows_anything_is_not_left_empty() {
    check(json!(true), any_value());
}

#[test]
fn a_schema_that_cannot_be_understood_allows_anything() {
    check(json!({"type": "date", "$ref": "#/nowhere"}), any_value());
}

#[test]
fn only_properties_that_exist_stay_required() {
    let properties = json!({"id": {"type": "string"}, "note": {"type": "string"}});
    let schema = json!({"required": ["id", "gone"], "properties": properties});
    let expected = json!({"type": "object", "properties": properties, "required": ["id"]});
    assert_eq!(reduce(&schema), expected);
}

#[test]
fn a_recursive_schema_is_cut_short() {
    let root = json!({"$ref": "#"});
    let schema = json!({"properties": {"a": root, "b": root, "c": {"allOf": [root, root]}}});
    let reduced = reduce(&schema).to_string();
    assert!(!reduced.contains("$ref"));
    assert!(reduced.len() < 30_000);
}
