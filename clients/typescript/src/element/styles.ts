// A constructed style sheet needs no exception in a content security policy, unlike a <style> element.
export const styles = new CSSStyleSheet();

styles.replaceSync(`
  :host {
    --_text: var(--askd-text, light-dark(#1a1d23, #e8eaee));
    --_muted: var(--askd-muted, light-dark(#59616e, #a3abb8));
    --_background: var(--askd-background, light-dark(#ffffff, #1e2127));
    --_surface: var(--askd-surface, light-dark(#f3f4f7, #14161a));
    --_border: var(--askd-border, light-dark(#d9dde3, #383d46));
    --_accent: var(--askd-accent, light-dark(#1f56c9, #8ab1ff));
    --_accent-text: var(--askd-accent-text, light-dark(#ffffff, #14161a));
    --_warning: var(--askd-warning, light-dark(#8f4700, #ffbe73));
    --_radius: var(--askd-radius, 0.625em);
    display: block;
    color: var(--_text);
    line-height: 1.5;
    overflow-wrap: anywhere;
  }
  :host([hidden]) { display: none; }
  * { box-sizing: border-box; min-width: 0; margin: 0; }
  :focus-visible { outline: 2px solid var(--_accent); outline-offset: 2px; }

  bdi { white-space: break-spaces; }
  small { display: block; color: var(--_muted); font-size: 0.875em; font-weight: normal; }
  code { font-family: ui-monospace, monospace; font-size: 0.95em; }
  mark {
    margin: 0 1px; padding: 0 0.25em; border: 1px solid; border-radius: 0.25em;
    background: var(--_warning); color: var(--_background);
    font-size: 0.75em; white-space: nowrap; display: inline-block; direction: ltr;
  }

  [part=status] { font-weight: 600; }
  [part=notice] { min-height: 1.5em; margin-bottom: 0.5em; }
  [part=list] { display: grid; gap: 1em; padding: 0; list-style: none; }
  [part=card] {
    display: flex; flex-direction: column; gap: 0.875em; padding: 1em;
    border: 1px solid var(--_border); border-radius: var(--_radius); background: var(--_background);
  }
  [data-state=disconnected] ~ [part=list] > li { border-style: dashed; }
  [data-state=disconnected], [part=edited], [part=error] { color: var(--_warning); font-weight: 600; }
  [part=error]:empty { margin-top: -0.875em; }
  [part=waiting] { color: var(--_accent); font-weight: 600; }
  [part=action] { font-size: 1.125em; }
  [part=agent-text] { padding-inline-start: 0.75em; border-inline-start: 3px solid var(--_border); }
  [part=agent-text] p { color: var(--_muted); font-style: italic; }

  [part=arguments] { padding: 0.75em; border-radius: calc(var(--_radius) * 0.6); background: var(--_surface); }
  dl { display: grid; grid-template-columns: fit-content(35%) 1fr; gap: 0.375em 1em; align-items: baseline; }
  dt { color: var(--_muted); }
  dd dl { display: block; padding-inline-start: 0.625em; border-inline-start: 1px solid var(--_border); }
  dd dd { padding-inline-start: 0.75em; }
  dd ol { padding-inline-start: 2em; }
  dd li::marker { color: var(--_muted); font-size: 0.875em; }
  .string::before { content: "“" / ""; color: var(--_muted); }
  .string::after { content: "”" / ""; color: var(--_muted); }

  fieldset { display: grid; gap: 0.375em; padding: 0; border: 0; }
  * + fieldset { margin-top: 0.875em; }
  legend { margin-bottom: 0.375em; padding: 0; font-weight: 600; }
  .option { display: flex; gap: 0.625em; align-items: baseline; cursor: pointer; }
  .option input { flex: none; accent-color: var(--_accent); }
  .field { display: grid; flex: 999 1 14em; gap: 0.125em; color: var(--_muted); }
  .controls { display: flex; flex-wrap: wrap; gap: 0.75em; align-items: end; }
  .buttons { display: flex; flex: 1 1 auto; gap: 0.5em; }

  [part=input], button {
    min-height: 2.75em; padding: 0 0.75em; border: 1px solid var(--_muted);
    border-radius: calc(var(--_radius) * 0.6); background: var(--_background); color: var(--_text); font: inherit;
  }
  button { flex: 1 1 auto; padding: 0 1.25em; font-weight: 600; cursor: pointer; transition: opacity 0.15s; }
  [part~=approve] { border-color: var(--_accent); background: var(--_accent); color: var(--_accent-text); }
  [aria-disabled=true], [aria-busy] button { opacity: 0.55; cursor: default; }
`);
