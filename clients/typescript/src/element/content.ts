// The part of a card that depends on the ask's kind: arguments to read, questions to answer or a plan to review.
import type { JsonObject } from "../json/value.js";
import type { ApproveOptions } from "../options.js";
import type { Ask } from "../types.js";
import { h } from "./dom.js";
import { showBlock, showLine, showValue } from "./text.js";

export interface Content {
  element: HTMLElement;
  /** What the user has chosen, or undefined if a question has no answer yet. */
  read(): Pick<ApproveOptions, "answers" | "mode"> | undefined;
}

type Option = { label: string; description?: string | null };
type Question = {
  header: string;
  question: string;
  options?: Option[] | null;
  multi_select?: boolean;
  allow_other?: boolean;
};

/** askd has checked that the arguments of a question or a plan have these shapes. */
export function contentOf(ask: Ask): Content {
  const args = ask.proposed?.arguments ?? ask.action.arguments;
  if (ask.kind === "question") return questionsOf(args.questions as Question[]);
  if (ask.kind === "plan") return planOf(args.plan as string, (args.modes ?? []) as string[]);
  return argumentsOf(args);
}

function argumentsOf(args: JsonObject): Content {
  const shown = Object.keys(args).length > 0 ? showValue(args) : "This action has no arguments.";
  return { element: h("div", { part: "arguments" }, shown), read: () => ({}) };
}

function planOf(plan: string, modes: string[]): Content {
  const options = modes.map((label) => ({ label }));
  const mode = choiceOf(h("legend", {}, "How should it be carried out? (optional)"), options, "radio");
  return {
    element: h("div", {}, h("div", { part: "arguments" }, showBlock(plan)), modes.length > 0 && mode.element),
    read: () => ({ mode: mode.selected()[0] }),
  };
}

function questionsOf(questions: Question[]): Content {
  const fields = questions.map(questionOf);
  return {
    element: h("div", {}, ...fields.map(({ element }) => element)),
    read() {
      const answers = fields.map((field) => field.read());
      return answers.every(({ selected }) => selected.length > 0) ? { answers } : undefined;
    },
  };
}

function questionOf({ header, question, options, multi_select, allow_other }: Question) {
  const legend = h("legend", {}, h("small", {}, showLine(header)), showBlock(question));
  const { element, inputs, selected } = choiceOf(legend, options ?? [], multi_select ? "checkbox" : "radio");
  const other = h("input", { type: "text", part: "input" });
  if (allow_other) {
    element.append(
      h("label", { class: "field" }, inputs.length > 0 ? "Another answer" : "Your answer", other),
    );
  }
  if (!multi_select) {
    element.addEventListener("input", ({ target }) => {
      if (target !== other) other.value = "";
      else for (const input of inputs) input.checked = false;
    });
  }
  const read = () => ({
    header,
    selected: [...new Set([...selected(), other.value.trim()])].filter(Boolean),
  });
  return { element, read };
}

let groupCount = 0;

function choiceOf(legend: HTMLElement, options: Option[], type: "radio" | "checkbox") {
  const name = `choice-${groupCount++}`;
  const element = h("fieldset", {}, legend);
  const inputs = options.map(({ label, description }) => {
    const input = h("input", { type, name, value: label });
    const text = h("span", {}, showLine(label), !!description && h("small", {}, showBlock(description)));
    element.append(h("label", { class: "option" }, input, text));
    return input;
  });
  const selected = () => inputs.filter(({ checked }) => checked).map(({ value }) => value);
  return { element, inputs, selected };
}
