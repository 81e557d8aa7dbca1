// Shows an agent's text and JSON in full, with every character visible.
import { isObject, type Json } from "../json/value.js";
import { stringify } from "../json/write.js";
import { h } from "./dom.js";

/** Emoji, Persian and the Indic scripts cannot be written without joiners. */
const ORDINARY = [
  String.raw`(?![ -~][ -~])\p{RGI_Emoji}`,
  String.raw`(?<=[\p{sc=Arabic}&&\p{L}])\u200c(?=[\p{sc=Arabic}&&\p{L}])`,
  String.raw`(?<=[\u0900-\u0dff][\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca])[\u200c\u200d]`,
];
const HIDDEN = [
  String.raw`[[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\u{1d159}]--[ ]]`,
  // A combining mark with no letter under it, or in a stack so tall that it covers other lines.
  String.raw`(?<=^|\p{C}|[\p{Mn}\p{Me}]{8})[\p{Mn}\p{Me}]`,
];
const CHARACTERS = new RegExp(`${ORDINARY.join("|")}|(${HIDDEN.join("|")})`, "gv");

/** Deeper values are shown as JSON text, because further indentation would not fit a phone. */
const MAX_INDENTS = 3;

function show(text: string, allowed: string): HTMLElement {
  const element = h("bdi");
  let from = 0;
  for (const { 1: hidden, index } of text.matchAll(CHARACTERS)) {
    if (!hidden || allowed.includes(hidden)) continue;
    const code = hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    element.append(text.slice(from, index), h("mark", { title: "Hidden character" }, `U+${code}`));
    from = index + hidden.length;
  }
  element.append(text.slice(from));
  return element;
}

/** For a name or a label, in which newlines and tabs count as hidden. */
export const showLine = (text: string) => show(text, "");

export const showBlock = (text: string) => show(text, "\n\t");

export function showValue(value: Json, depth = 0): HTMLElement {
  if (typeof value === "string") return h("div", { class: "string" }, showBlock(value));
  const entries = Array.isArray(value) || isObject(value) ? Object.entries(value) : [];
  if (entries.length === 0 || depth >= MAX_INDENTS) return h("code", {}, showLine(stringify(value)));
  const list = h(Array.isArray(value) ? "ol" : "dl");
  for (const [key, item] of entries) {
    const shown = showValue(item, depth + 1);
    if (Array.isArray(value)) list.append(h("li", {}, shown));
    else list.append(h("dt", {}, showLine(key)), h("dd", {}, shown));
  }
  return list;
}
