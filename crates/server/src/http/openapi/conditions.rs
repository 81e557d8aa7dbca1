//! Constraints on request bodies that JSON Schema can express but utoipa's attributes cannot. They are kept apart from
//! a schema's `properties`, so that a generator which ignores them still produces a plain type.

use askd_core::model::route::POLICY_PREFIX;
use serde_json::{Value, json};
use utoipa::openapi::extensions::Extensions;
use utoipa::openapi::schema::AdditionalProperties;
use utoipa::openapi::{Components, Object, RefOr, Schema};

/// Matches what `key::read_name` refuses, except for the tag characters from U+E0000. Regular expression dialects have
/// no common way to write those.
const HIDDEN: &str = concat!(
    r"^ | $|[\u0000-\u001f\u007f-\u00a0\u00ad\u061c\u1680\u2000-\u200b\u200e\u200f\u2028-\u202f",
    r"\u205f-\u206f\u3000\ufeff]"
);

pub(super) fn add(components: &mut Components) {
    let absent = json!({"type": "null"});
    let arguments = |name| has("arguments", named(name));
    let question = json!({"action": arguments("QuestionArguments"), "editable": {"enum": [false, null]}});
    let plan = json!({"action": arguments("PlanArguments")});
    let denial = json!({"arguments": absent, "answers": absent, "mode": absent, "grant": absent});
    let approval = json!({"for_session": {"enum": [false, null]}});
    let allowing = json!({
        "user": absent, "approvals": absent, "groups": absent, "exclude_requester": absent,
        "slack_channel": absent, "remind_after": absent, "escalate": absent,
    });
    let mut denying = allowing.clone();
    denying["limit"] = absent.clone();
    let name = has("name", json!({"not": {"pattern": format!("^{POLICY_PREFIX}|{HIDDEN}")}}));
    let names =
        |field| has(field, json!({"items": {"minLength": 1, "maxLength": 200, "not": {"pattern": HIDDEN}}}));
    let label = has("label", json!({"not": {"type": "string", "pattern": HIDDEN}}));
    let asking = json!({"limit": absent});

    // Each of these applies where its field is present.
    let dependent = [
        (
            "NewAsk",
            json!({"kind": {"allOf": [when("kind", "question", question), when("kind", "plan", plan)]}}),
        ),
        (
            "NewAnswer",
            json!({"decision": {"allOf": [when("decision", "deny", denial), when("decision", "approve", approval)]}}),
        ),
        (
            "NewKey",
            json!({
                "name": name,
                "groups": names("groups"),
                "label": label,
                "role": when("role", "admin", json!({"only": absent})),
            }),
        ),
        (
            "Rule",
            json!({
                "name": name,
                "groups": names("groups"),
                "then": {"allOf": [when("then", "allow", allowing), when("then", "deny", denying), when("then", "ask", asking)]},
            }),
        ),
        (
            "NewInvitation",
            json!({"name": name, "groups": names("groups"), "role": has("role", json!({"not": {"enum": ["agent", "portal"]}}))}),
        ),
        ("PrincipalUpdate", json!({"groups": names("groups"), "aliases": names("aliases")})),
        ("NewDevice", json!({"label": label})),
        ("Escalate", json!({"groups": names("groups")})),
        (
            "Selection",
            json!({"selected": has("selected", json!({"items": {"minLength": 1, "maxLength": 10000}}))}),
        ),
    ];
    for (name, rules) in dependent {
        set(components, name, "dependentSchemas", rules);
    }

    // These types accept unknown fields when they are read from the database, but not in a request.
    let close = |object: &mut Object| {
        object.additional_properties = Some(Box::new(AdditionalProperties::FreeForm(false)))
    };
    for name in ["Escalate", "GrantTerms", "Limit", "Program", "Rule", "Selection"] {
        close(object(components, name));
    }
    if let Some(RefOr::T(Schema::OneOf(pattern))) = components.schemas.get_mut("Pattern") {
        for kind in &mut pattern.items {
            if let RefOr::T(Schema::Object(kind)) = kind {
                close(kind);
            }
        }
    }

    let options = has("options", json!({"type": "array", "minItems": 1}));
    set(components, "Question", "allOf", either(options, has("allow_other", json!({"const": true}))));
    let agent = has("agent", json!({"type": "string"}));
    set(components, "RevokeAll", "allOf", either(agent, has("binding", named("BindingFilter"))));
}

/// Adds a keyword to an object's schema. utoipa writes extensions unchanged, and offers no other way to do this.
fn set(components: &mut Components, name: &str, keyword: &str, value: Value) {
    object(components, name).extensions = Some(Extensions::from_iter([(keyword, value)]));
}

fn object<'a>(components: &'a mut Components, name: &str) -> &'a mut Object {
    match components.schemas.get_mut(name) {
        Some(RefOr::T(Schema::Object(schema))) => schema,
        _ => unreachable!("{name} is the schema of an object"),
    }
}

fn named(schema: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{schema}")})
}

/// Where `field` has this value, the other fields must also fit `properties`.
fn when(field: &str, value: &str, properties: Value) -> Value {
    json!({"if": has(field, json!({"const": value})), "then": {"properties": properties}})
}

/// Requires one of two schemas. It avoids `anyOf`, which a generator would turn into a union of types.
fn either(one: Value, other: Value) -> Value {
    json!([{"if": {"not": one}, "then": other}])
}

fn has(field: &str, schema: Value) -> Value {
    json!({"required": [field], "properties": {field: schema}})
}
