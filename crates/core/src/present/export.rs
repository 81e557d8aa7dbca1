//! Asks as the lines of a file: CSV for a spreadsheet, or JSON lines.

use super::visible;
use crate::api::Ask;
use crate::json;
use crate::model::StringEnum;
use crate::model::string_enum::string_enum;

/// A spreadsheet's cell holds at most 32,767 UTF-16 units. A longer one would spill into the next row.
const CELL_UNITS: usize = 32_000;

string_enum! {
    ExportFormat { Csv = "csv", JsonLines = "jsonl" }
}

/// A column's heading, and how to get its value.
type Column = (&'static str, fn(&Ask) -> Option<String>);

const COLUMNS: [Column; 21] = [
    ("id", |ask| Some(ask.id.to_string())),
    ("created_at", |ask| Some(ask.created_at.to_string())),
    ("agent", |ask| Some(ask.requested_by.clone())),
    ("kind", |ask| Some(word(ask.kind))),
    ("action", |ask| Some(ask.action.name.clone())),
    ("title", |ask| ask.title.clone()),
    ("arguments", |ask| Some(ask.action.arguments.as_str().to_owned())),
    ("edited_arguments", |ask| Some(ask.answer.as_ref()?.arguments.as_ref()?.as_str().to_owned())),
    ("binding", |ask| Some(json::to_string(&ask.binding))),
    ("state", |ask| Some(word(ask.state))),
    ("cause", |ask| ask.cause.map(word)),
    ("decision", |ask| Some(word(ask.answer.as_ref()?.decision))),
    ("via", |ask| Some(word(ask.answer.as_ref()?.via))),
    ("answered_by", |ask| Some(ask.answer.as_ref()?.by.clone())),
    ("voters", |ask| Some(ask.voters().join(", "))),
    ("answered_at", |ask| Some(ask.answer.as_ref()?.at.to_string())),
    ("reason", |ask| ask.answer.as_ref()?.reason.clone()),
    ("consumed_at", |ask| Some(ask.consumed_at?.to_string())),
    ("outcome", |ask| Some(word(ask.outcome.as_ref()?.status))),
    ("erased_at", |ask| Some(ask.erased_at?.to_string())),
    ("url", |ask| Some(ask.url.clone())),
];

fn word(value: impl StringEnum) -> String {
    value.as_str().to_owned()
}

impl ExportFormat {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::JsonLines => "application/x-ndjson",
        }
    }

    /// What comes before the first ask. Without a byte order mark, Excel would not read the file as UTF-8.
    pub fn header(self) -> Vec<u8> {
        match self {
            Self::Csv => {
                ["\u{feff}".as_bytes(), &record(COLUMNS.iter().map(|(name, _)| (*name).to_owned()))].concat()
            }
            Self::JsonLines => Vec::new(),
        }
    }

    pub fn line(self, ask: &Ask) -> Vec<u8> {
        match self {
            Self::Csv => record(COLUMNS.iter().map(|(_, value)| cell(&value(ask).unwrap_or_default()))),
            Self::JsonLines => [json::to_bytes(ask), vec![b'\n']].concat(),
        }
    }
}

fn record(cells: impl Iterator<Item = String>) -> Vec<u8> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder
        .terminator(csv::Terminator::CRLF)
        .quote_style(csv::QuoteStyle::Always)
        .from_writer(Vec::new());
    writer.write_record(cells).expect("writing to memory cannot fail");
    writer.into_inner().expect("writing to memory cannot fail")
}

/// Makes text that a spreadsheet shows as it is. An apostrophe goes before whatever could start a formula, which
/// includes what follows a semicolon: where that is the list separator, a spreadsheet starts a new cell there.
fn cell(text: &str) -> String {
    let (mut cell, mut units, mut may_start_cell) = (String::new(), 0, true);
    for character in visible(&text.chars().take(CELL_UNITS + 1).collect::<String>()).chars() {
        if may_start_cell && "=+-@＝＋－＠".contains(character) {
            cell.push('\'');
            units += 1;
        }
        may_start_cell = character == ';' || (may_start_cell && matches!(character, ' ' | '"'));
        units += character.len_utf16();
        if units > CELL_UNITS {
            return cell + "… (cut short; the JSON lines have all of it)";
        }
        cell.push(character);
    }
    cell
}
