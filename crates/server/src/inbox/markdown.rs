//! Renders a plan's Markdown. Nothing in it loads or runs, and nothing in its source is hidden: HTML stays text, a link
//! shows its target, and what Markdown would drop is listed at the end.

use std::ops::Range;

use maud::{Markup, PreEscaped, Render as _, html};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};

use super::text::{BoundedWriter, Flow};

/// The deepest nesting that is rendered. Deeper nesting would squeeze the text out of sight.
const MAX_DEPTH: usize = 16;
/// The most table columns that are rendered. More would not fit a phone, and the last would be clipped.
const MAX_COLUMNS: usize = 8;

pub(super) fn plan(writer: &mut BoundedWriter, source: &str) -> Markup {
    let mut trial = writer.clone();
    let rendered = if writer.fits(source) { render(&mut trial, source) } else { None };
    if rendered.is_some() {
        *writer = trial;
    }
    html! {
        @if let Some(rendered) = rendered {
            div.markdown { (rendered) }
            details.source { summary { "Markdown source" } pre.lines { (BoundedWriter::new().text(source, Flow::Prose)) } }
        } @else {
            div.markdown { pre.lines { (writer.text(source, Flow::Prose)) } }
        }
    }
}

fn render(writer: &mut BoundedWriter, source: &str) -> Option<Markup> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let (mut out, mut closers) = (String::new(), Vec::new());
    let mut dropped = DroppedSource { source, seen_to: 0, pieces: Vec::new() };
    let (mut in_head, mut in_code) = (false, false);

    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        // The output needs its own limit, because a few bytes of source can refer to a long link any number of times.
        if closers.len() > MAX_DEPTH || writer.has_cut() || out.len() > 64 * source.len().max(1024) {
            return None;
        }
        dropped.note(&event, range);
        match event {
            Event::Start(Tag::Table(columns)) if columns.len() > MAX_COLUMNS => return None,
            Event::Start(tag) => {
                in_head = (in_head || tag == Tag::TableHead) && tag != Tag::TableRow;
                in_code = matches!(tag, Tag::CodeBlock(_) | Tag::HtmlBlock);
                let (open, close) = around(writer, tag, in_head);
                out.push_str(&open);
                closers.push(close);
            }
            Event::End(_) => {
                in_code = false;
                out.extend(closers.pop());
            }
            Event::Text(text) | Event::Html(text) => {
                writer.text(&text, if in_code { Flow::Code } else { Flow::Prose }).render_to(&mut out);
            }
            Event::Code(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => {
                html!(code dir="ltr" { (writer.text(&text, Flow::Code)) }).render_to(&mut out);
            }
            Event::SoftBreak => out.push('\n'),
            Event::HardBreak => out.push_str("<br>"),
            Event::Rule => out.push_str("<hr>"),
            Event::TaskListMarker(is_done) => out.push_str(if is_done { "☑ " } else { "☐ " }),
        }
    }
    dropped.skip(source.len()..source.len());
    Some(html! {
        (PreEscaped(out))
        @if !dropped.pieces.is_empty() {
            div.dropped {
                p { "Also in the source, where Markdown shows nothing:" }
                pre dir="ltr" { (writer.text(&dropped.pieces.join("\n"), Flow::Code)) }
            }
        }
    })
}

/// The markup before and after a tag's content.
fn around(writer: &mut BoundedWriter, tag: Tag<'_>, in_head: bool) -> (String, String) {
    let element = |name: &str| (format!("<{name}>"), format!("</{name}>"));
    let paragraph = |name: &str| (format!(r#"<{name} dir="auto">"#), format!("</{name}>"));
    match tag {
        Tag::Paragraph => paragraph("p"),
        // The plan's headings rank below the page's own headings.
        Tag::Heading { level: HeadingLevel::H1, .. } => paragraph("h3"),
        Tag::Heading { level: HeadingLevel::H2, .. } => paragraph("h4"),
        Tag::Heading { .. } => paragraph("h5"),
        Tag::BlockQuote(_) => element("blockquote"),
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) if !info.is_empty() => {
            (format!("<pre>{}", html!(span.info { (writer.line(&info)) }).0), "</pre>".to_owned())
        }
        Tag::CodeBlock(_) | Tag::HtmlBlock => element("pre"),
        Tag::List(Some(start)) => (format!(r#"<ol start="{start}">"#), "</ol>".to_owned()),
        Tag::List(None) => element("ul"),
        Tag::Item => paragraph("li"),
        Tag::Table(_) => element("table"),
        Tag::TableHead | Tag::TableRow => element("tr"),
        Tag::TableCell => paragraph(if in_head { "th" } else { "td" }),
        Tag::Emphasis => element("em"),
        Tag::Strong => element("strong"),
        Tag::Strikethrough => element("s"),
        Tag::Link { dest_url, title, .. } => (String::new(), target(writer, "", &dest_url, &title).0),
        Tag::Image { dest_url, title, .. } => {
            (String::new(), target(writer, "image, not loaded: ", &dest_url, &title).0)
        }
        _ => element("span"),
    }
}

/// Shows a link's target. Only the address itself can be clicked, so a link cannot seem to lead anywhere else.
fn target(writer: &mut BoundedWriter, what: &str, url: &str, title: &str) -> Markup {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    html! {
        " " span.target dir="ltr" {
            "(" (what)
            @if is_web && url.bytes().all(|byte| byte.is_ascii_graphic()) {
                a href=(url) target="_blank" rel="noopener noreferrer nofollow" { (writer.line(url)) }
            } @else {
                (writer.line(url))
            }
            @if !title.is_empty() { " “" (writer.line(title)) "”" }
            ")"
        }
    }
}

/// Collects the source for which the parser emits no event, such as link definitions and a table's surplus cells.
struct DroppedSource<'a> {
    source: &'a str,
    seen_to: usize,
    pieces: Vec<&'a str>,
}

impl DroppedSource<'_> {
    fn note(&mut self, event: &Event<'_>, range: Range<usize>) {
        match event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_)) => self.skip(range),
            Event::Start(Tag::Item) => {
                let item = self.source.get(range.clone()).unwrap_or_default();
                let after_number = item.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
                self.skip(range.start..range.end - after_number.len());
            }
            Event::Start(_) | Event::End(_) => {}
            _ => self.skip(range),
        }
    }

    /// Moves past the range `shown`, and collects the source before it, unless that is only Markdown's own punctuation.
    fn skip(&mut self, shown: Range<usize>) {
        let gap = self.source.get(self.seen_to..shown.start).unwrap_or_default();
        let has_content = |line: &&str| line.contains(|c| !" \t\r#*_~>|:=+-.)\\".contains(c));
        self.pieces.extend(gap.lines().filter(has_content).map(str::trim_ascii));
        self.seen_to = self.seen_to.max(shown.end);
    }
}
