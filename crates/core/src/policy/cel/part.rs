//! A part of a call, as the map that rules know as `part`.

use super::types::Type;
use crate::call::{Part, path};
use crate::json::Json;
use crate::model::StringEnum as _;

type Reader = fn(&Part) -> Json<'_>;

const FIELDS: [(&str, Type, Reader); 14] = [
    ("effect", Type::String, |part| Json::string(part.effect.as_str())),
    ("paths", Type::List, |part| Json::Array(part.paths().map(Json::string).collect())),
    ("reads", Type::List, |part| normal(&part.reads)),
    ("writes", Type::List, |part| normal(&part.writes)),
    ("program", Type::String, |part| Json::string(&part.program)),
    ("subcommand", Type::String, |part| Json::string(part.operands.first().map_or("", String::as_str))),
    ("flags", Type::List, |part| Json::strings(&part.flags)),
    ("operands", Type::List, |part| Json::strings(&part.operands)),
    ("words", Type::List, |part| Json::strings(&part.words)),
    ("prefix", Type::String, |part| Json::string(part.prefix.as_deref().unwrap_or_default())),
    ("dir", Type::String, |part| Json::string(part.dir.as_deref().map(path::normalize).unwrap_or_default())),
    ("assignments", Type::List, |part| Json::strings(&part.assignments)),
    ("redirections", Type::List, |part| Json::strings(&part.redirections)),
    ("understood", Type::Bool, |part| Json::Bool(part.is_understood())),
];

fn normal(paths: &[String]) -> Json<'static> {
    Json::Array(paths.iter().map(|it| Json::string(path::normalize(it))).collect())
}

pub fn to_json(part: &Part) -> Json<'_> {
    Json::object(FIELDS.map(|(name, _, read)| (name, read(part))))
}

pub(super) fn field_type(name: &str) -> Option<Type> {
    FIELDS.iter().find(|(field, ..)| *field == name).map(|(_, kind, _)| *kind)
}

pub(super) fn field_names() -> String {
    FIELDS.map(|(name, ..)| name).join(", ")
}
