//! What Slack's references allow in a message, for the blocks that askd uses. Any other block is refused.

use askd_testkit::*;

type Checked = Result<(), &'static str>;

const INVALID: &str = "invalid_blocks";

/// The error is Slack's error code.
pub fn check(message: &Value) -> Checked {
    let blocks = items(&message["blocks"], 50)?;
    require(message["text"].as_str().is_some_and(|text| text.chars().count() <= 4_000), "msg_too_long")?;
    // Slack does not document this limit. It is reported to be a little higher.
    require(message["blocks"].to_string().chars().count() <= 12_000, "msg_blocks_too_long")?;
    blocks.iter().try_for_each(|block| match block["type"].as_str() {
        Some("rich_text") => items(&block["elements"], usize::MAX)?.iter().try_for_each(paragraph),
        Some("actions") => buttons(items(&block["elements"], 25)?),
        _ => Err(INVALID),
    })
}

fn require(holds: bool, code: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(code) }
}

fn items(list: &Value, most: usize) -> Result<&Vec<Value>, &'static str> {
    list.as_array().filter(|items| (1..=most).contains(&items.len())).ok_or(INVALID)
}

fn text(value: &Value, most: usize) -> Checked {
    require(value.as_str().is_some_and(|text| (1..=most).contains(&text.chars().count())), INVALID)
}

fn paragraph(paragraph: &Value) -> Checked {
    let is_section = paragraph["type"] == "rich_text_section";
    require(is_section || paragraph["type"] == "rich_text_preformatted", INVALID)?;
    items(&paragraph["elements"], usize::MAX)?.iter().try_for_each(|element| match element["type"].as_str() {
        Some("text") => text(&element["text"], usize::MAX),
        Some("link") => text(&element["url"], 3_000),
        Some("date") if is_section && element["timestamp"].is_i64() => text(&element["format"], usize::MAX),
        _ => Err(INVALID),
    })
}

fn buttons(buttons: &[Value]) -> Checked {
    for (at, button) in buttons.iter().enumerate() {
        require(button["type"] == "button" && button["text"]["type"] == "plain_text", INVALID)?;
        require(matches!(button["style"].as_str(), None | Some("primary" | "danger")), INVALID)?;
        require(buttons[..at].iter().all(|earlier| earlier["action_id"] != button["action_id"]), INVALID)?;
        text(&button["text"]["text"], 75)?;
        text(&button["action_id"], 255)?;
        text(&button["value"], 2_000)?;
    }
    Ok(())
}
