//! The types of CEL's values.

use std::fmt;

use crate::model::StringEnum as _;
use crate::model::string_enum::string_enum;

string_enum! {
    Type {
        Null = "null_type",
        Bool = "bool",
        Int = "int",
        Uint = "uint",
        Double = "double",
        String = "string",
        List = "list",
        Map = "map",
        Timestamp = "google.protobuf.Timestamp",
        Duration = "google.protobuf.Duration",
        Meta = "type",
    }
}

impl Type {
    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Uint | Self::Double)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Int => f.write_str("an int"),
            Self::Timestamp => f.write_str("a timestamp"),
            Self::Duration => f.write_str("a duration"),
            other => write!(f, "a {}", other.as_str()),
        }
    }
}
