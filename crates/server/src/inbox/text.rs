//! Renders an agent's text as markup. Hidden characters become visible, text direction cannot affect its surroundings,
//! and the size is bounded.

use askd_core::model::Binding;
use askd_core::present::{self, Span};
use maud::{Markup, PreEscaped, Render as _, html};

/// The budget for one ask on a page, in bytes of text. A browser can lay out this much without a delay.
const PAGE_BYTES: usize = 400 << 10;
/// What one HTML element costs of the budget.
const ELEMENT_BYTES: usize = 60;
/// The most bytes shown of any one text, so that a long one leaves room for its neighbours.
const TEXT_BYTES: usize = 100 << 10;
/// How many bytes are shown at each end of a text, however little budget is left.
const END_BYTES: usize = 400;
/// The most hidden characters shown at the end of a text once the budget is used up.
const END_HIDDEN_CHARS: usize = END_BYTES / ELEMENT_BYTES;

/// How text is laid out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    /// A name or a title, in which a line break is a hidden character.
    Line,
    Prose,
    /// Code runs left to right. Right-to-left words read as usual, but do not reorder the punctuation around them.
    Code,
    /// A command is like code, but a space outside quotes also ends a right-to-left run. `mv A B` must never show as
    /// `mv B A`.
    Command,
}

/// Writes text until its budget is used up, and from then on says what it leaves out.
#[derive(Clone)]
pub(super) struct BoundedWriter {
    budget: usize,
    has_cut: bool,
    /// A sentence that tells the reader where to find what is left out.
    omitted_hint: &'static str,
}

impl BoundedWriter {
    pub(super) fn new() -> Self {
        Self::sharing(1)
    }

    /// Creates a writer for one of `count` things that share a page. With very many, the page grows instead, so that
    /// each can still be read.
    pub(super) fn sharing(count: usize) -> Self {
        Self {
            budget: PAGE_BYTES / count.clamp(1, 25),
            has_cut: false,
            omitted_hint: "The raw JSON has them.",
        }
    }

    /// Creates a writer for text that is not in the raw JSON. `omitted_hint` says where the reader can find it.
    pub(super) fn pointing_to(omitted_hint: &'static str) -> Self {
        Self { omitted_hint, ..Self::new() }
    }

    pub(super) fn has_cut(&self) -> bool {
        self.has_cut
    }

    /// Whether all of `text` fits.
    pub(super) fn fits(&self, text: &str) -> bool {
        text.len() <= self.budget.min(TEXT_BYTES)
    }

    pub(super) fn text(&mut self, text: &str, flow: Flow) -> Markup {
        let mut head = String::new();
        let written = self.write(&mut head, text, flow, self.budget.clamp(END_BYTES, TEXT_BYTES));
        // The end is always shown, because an agent that pads its text would put what matters there.
        let tail_at = self.end_of(text).max(written);
        let mut tail = String::new();
        self.write(&mut tail, &text[tail_at..], flow, usize::MAX);
        let left_out = text[written..tail_at].chars().count();
        html! { (PreEscaped(head)) @if left_out > 0 { (self.cut(left_out, "characters")) } (PreEscaped(tail)) }
    }

    /// Returns the offset of the end part of `text`, which is always shown.
    fn end_of(&self, text: &str) -> usize {
        let start = text.ceil_char_boundary(text.len().saturating_sub(END_BYTES));
        if self.budget > 0 {
            return start;
        }
        let (mut at, mut hidden_chars) = (text.len(), 0);
        for span in Vec::from_iter(present::line_spans(&text[start..])).into_iter().rev() {
            match span {
                Span::Plain(plain) => at -= plain.len(),
                Span::Hidden(_) if hidden_chars == END_HIDDEN_CHARS => break,
                Span::Hidden(hidden) => (at, hidden_chars) = (at - hidden.len_utf8(), hidden_chars + 1),
            }
        }
        at
    }

    /// Writes text on one line, isolated from the direction of its neighbours.
    pub(super) fn line(&mut self, text: &str) -> Markup {
        html! { bdi { (self.text(text, Flow::Line)) } }
    }

    /// Runs `show` without reducing the budget for what follows.
    pub(super) fn without_spending(&mut self, show: impl FnOnce(&mut Self) -> Markup) -> Markup {
        let budget = self.budget;
        let shown = show(self);
        self.budget = budget;
        shown
    }

    /// Writes items until the budget is used up, and then a count of the `things` that are left.
    pub(super) fn each<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        things: &str,
        mut show: impl FnMut(&mut Self, T) -> Markup,
    ) -> Markup {
        let (mut out, count) = (String::new(), items.len());
        for (index, item) in items.enumerate() {
            if self.budget == 0 {
                self.cut(count - index, things).render_to(&mut out);
                break;
            }
            self.budget = self.budget.saturating_sub(ELEMENT_BYTES);
            show(self, item).render_to(&mut out);
        }
        PreEscaped(out)
    }

    fn cut(&mut self, count: usize, things: &str) -> Markup {
        self.has_cut = true;
        html! { span.cut dir="ltr" { (count) " " (things) " are not shown here. " (self.omitted_hint) } }
    }

    /// Writes the start of `text` at a cost of about `allowance`, and returns how many of its bytes that was.
    fn write(&mut self, out: &mut String, text: &str, flow: Flow, allowance: usize) -> usize {
        let text = &text[..text.floor_char_boundary(allowance)];
        let spans: Vec<_> = if flow == Flow::Line {
            present::line_spans(text).collect()
        } else {
            present::spans(text).collect()
        };
        let (mut written, mut cost, mut quote) = (0, 0, None);
        let mut markers_left = allowance / ELEMENT_BYTES;
        for span in spans {
            if cost >= allowance {
                break;
            }
            match span {
                Span::Plain(plain) => {
                    match flow {
                        Flow::Line | Flow::Prose => plain.render_to(out),
                        Flow::Code => write_code(out, plain, flow, &mut quote),
                        Flow::Command => {
                            let mut code = String::new();
                            write_code(&mut code, plain, flow, &mut quote);
                            // Mark real line ends, because one can begin another command, while a line that only wraps
                            // cannot.
                            out.push_str(&code.replacen('\n', "<span class=\"eol\"></span>\n", markers_left));
                            markers_left = markers_left.saturating_sub(plain.matches('\n').count());
                        }
                    }
                    written += plain.len();
                    cost += plain.len();
                }
                Span::Hidden(hidden) => {
                    let label = present::code_point(hidden);
                    html!(span.unseen dir="ltr" title=(present::hidden_name(hidden)) { (label) })
                        .render_to(out);
                    written += hidden.len_utf8();
                    cost += ELEMENT_BYTES;
                }
            }
        }
        self.budget = self.budget.saturating_sub(cost);
        written
    }
}

/// Whether the character is in a block that Unicode reserves for right-to-left scripts.
fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        || matches!(c, '\u{10800}'..='\u{10fff}' | '\u{1e800}'..='\u{1efff}')
}

/// Writes code, and isolates each run of right-to-left words. `quote` is the quotation mark that is currently open.
fn write_code(out: &mut String, mut rest: &str, flow: Flow, quote: &mut Option<char>) {
    while !rest.is_empty() {
        let (plain, from_run) = rest.split_at(rest.find(is_right_to_left).unwrap_or(rest.len()));
        plain.render_to(out);
        let mut is_escaped = false;
        for c in plain.chars() {
            if !is_escaped && matches!(c, '"' | '\'') && quote.is_none_or(|open| open == c) {
                *quote = quote.xor(Some(c));
            }
            is_escaped = !is_escaped && c == '\\' && *quote != Some('\'');
        }
        let spaces_join = flow == Flow::Code || quote.is_some();
        let joins =
            |c| is_right_to_left(c) || matches!(c, '\u{200c}' | '\u{200d}') || (c == ' ' && spaces_join);
        let run = from_run[..from_run.find(|c| !joins(c)).unwrap_or(from_run.len())].trim_end_matches(' ');
        if !run.is_empty() {
            html!(bdi { (run) }).render_to(out);
        }
        rest = &from_run[run.len()..];
    }
}

/// Renders a short text on one line.
pub(super) fn line(text: &str) -> Markup {
    BoundedWriter::new().line(text)
}

pub(super) fn binding(binding: &Binding) -> Markup {
    let mut writer = BoundedWriter::new();
    html! {
        span.chips { @for (key, value) in binding.entries() { span.chip { (entry(&mut writer, key, value)) } " " } }
    }
}

pub(super) fn chips(names: &[String]) -> Markup {
    html! { @if !names.is_empty() { span.chips { @for name in names { span.chip { (line(name)) } " " } } } }
}

/// Renders a binding's entry, as the content of a chip.
pub(super) fn entry(writer: &mut BoundedWriter, key: &str, value: &str) -> Markup {
    html! { span.chip-key { (writer.line(key)) } span.sr-only { "=" } (writer.line(value)) }
}
