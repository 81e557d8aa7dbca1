import assert from "node:assert/strict";
import { test } from "node:test";
import {
  answered,
  armed,
  button,
  inboxWith,
  linkIs,
  plan,
  questions,
  row,
  sentAnswers,
  shell,
} from "./support/inbox.js";
import { askd, assertAccessible, fetchAs, open } from "./support/index.js";

const action = (name, args, more) => ({ action: { name, arguments: args }, ...more });

/** The left edge of each of these pieces of an element's text. */
const lefts = (locator, pieces) =>
  locator.evaluate((root, pieces) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return pieces.map((piece) => {
      const node = nodes.find((node) => node.data.includes(piece));
      const range = new Range();
      range.setStart(node, node.data.indexOf(piece));
      range.setEnd(node, node.data.indexOf(piece) + piece.length);
      return range.getBoundingClientRect().left;
    });
  }, pieces);

test("a command comes first with all else that is bound, and the agent's words are marked as its own", async (t) => {
  const words = { title: "Harmless tidy-up", detail: "Trust me", metadata: { trace: "t-1" } };
  const args = { command: "rm -rf build", cwd: "/srv/shop", sudo: true };
  const { page } = await inboxWith(t, [action("shell", args, { ...words, binding: { user: "u-7" } })]);
  assert.equal(await page.locator(".action .command code").innerText(), "rm -rf build");
  const bound = await page.locator(".action").innerText();
  assert.match(bound, /shell.*\/srv\/shop.*sudo\s+true.*user.*u-7/s);
  assert.doesNotMatch(bound, /Harmless|Trust me|t-1/);
  assert.match(
    await page.locator(".words").innerText(),
    /agent's own words.*Harmless tidy-up.*Trust me.*t-1/s,
  );
  const top = async (selector) => (await page.locator(selector).boundingBox()).y;
  assert.ok((await top(".action")) < (await top(".words")));
  assert.equal(await page.locator(".warnings, .more-below:visible").count(), 0);
});

test("a file edit is a diff, with its other arguments beside it", async (t) => {
  const edit = {
    file_path: "app.py",
    old_string: "a = 1\nb = 2\n",
    new_string: "a = 1\nb = 3\n",
    replace_all: true,
  };
  const { page } = await inboxWith(t, [action("Edit", edit)]);
  await page.locator(".path", { hasText: "app.py" }).waitFor();
  assert.deepEqual(await page.locator(".diff > del").allInnerTexts(), ["b = 2"]);
  assert.deepEqual(await page.locator(".diff > ins").allInnerTexts(), ["b = 3"]);
  assert.deepEqual(await page.locator(".diff mark").allInnerTexts(), ["2", "3"]);
  assert.match(await page.locator(".action .fields").innerText(), /replace_all\s+true/);
  await assertAccessible(page);
});

test("a long number shows exactly, in the row, the fields and the raw JSON", async (t) => {
  const request =
    '{"action":{"name":"pay","arguments":{"account":9007199254740993,"to":{"tags":["a",1.50]}}}}';
  const { page, ask } = await inboxWith(t, [request]);
  assert.deepEqual(
    await page.locator(".action").getByText("9007199254740993").innerText(),
    "9007199254740993",
  );
  assert.deepEqual(await page.locator(".literal").allInnerTexts(), ["9007199254740993", "1.50"]);
  assert.match(await row(page, ask).innerText(), /9007199254740993/);
  await page.keyboard.press("r");
  await page.locator(".raw pre", { hasText: '"account": 9007199254740993' }).waitFor();
  await assertAccessible(page);
});

test("padding cannot hide the end of a command: there is a warning, and the key reads on", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell(`ls${"\n".repeat(200)}${" ".repeat(10_000)}TAIL`)]);
  const sent = sentAnswers(page);
  await armed(page, ask);
  await page.locator(".answer .warnings", { hasText: "long" }).waitFor();
  assert.equal(await page.locator(".action .eol").count(), 200);
  await page.locator(".answer .more-below").waitFor();
  await page.keyboard.press("Control+Enter");
  await armed(page, ask);
  assert.deepEqual(sent, []);
  assert.ok((await page.locator(".ask-body").evaluate((body) => body.scrollTop)) > 0);

  await page.keyboard.press("End");
  await page.locator(".answer .more-below").waitFor({ state: "hidden" });
  const [left] = await lefts(page.locator(".action .command"), ["TAIL"]);
  assert.ok(left < page.viewportSize().width);
  await page.keyboard.press("Control+Enter");
  await answered(w, ask);
});

test("a 4 MiB ask stays usable, says what is left out, and is there in full as raw JSON", async (t) => {
  const half = "x\u200b".repeat(500_000);
  const many = Object.fromEntries(Array.from({ length: 100_000 }, (_, n) => [`key-${n}`, n]));
  const { w, page, asks } = await inboxWith(t, [shell(`HEAD${half}MIDDLE${half}TAIL`), action("bulk", many)]);
  await armed(page, asks[0]);
  assert.match(
    await page.locator(".action .command").textContent(),
    /^HEAD.*\d+ characters are not shown.*TAIL$/s,
  );
  const raw = await page
    .locator(".answer .warnings")
    .getByRole("link", { name: "Read all" })
    .getAttribute("href");
  const whole = JSON.parse(await (await fetchAs(page, raw)).text());
  assert.equal(whole.action.arguments.command, asks[0].action.arguments.command);

  await button(page, "Deny").click();
  await armed(page, asks[1]);
  await page.locator(".cut", { hasText: /\d+ more fields are not shown/ }).waitFor();
  await page.locator(".answer .warnings", { hasText: "too large" }).waitFor();
  assert.ok((await page.locator("*").count()) < 50_000);
  assert.equal((await w.read(asks[0].id)).state, "denied");
});

test("a huge argument does not crowd out the small ones after it", async (t) => {
  const huge = Array.from({ length: 10_000 }, (_, n) => n);
  const { page } = await inboxWith(t, [
    action("Write", { file_path: "a", content: huge.join("\n"), huge, sudo: true }),
  ]);
  assert.match(await page.locator(".action dl").last().innerText(), /^sudo\s+true$/);
  assert.equal(await page.locator(".cut").count(), 2);
});

test("hidden and direction-changing characters are shown as escapes in keys, values, title and binding", async (t) => {
  const hidden = "a\u202eb\u200bc\u2028d\x1b[2K\0";
  const more = { title: hidden, detail: hidden, binding: { [hidden]: hidden } };
  const { page, ask } = await inboxWith(t, [action(hidden, { [hidden]: hidden }, more)]);
  await armed(page, ask);
  const escapes = ["U+202E", "U+200B", "U+2028", "U+001B", "U+0000"];
  const places = [
    ".action-name",
    ".action dt",
    ".action dd",
    ".chip-key",
    ".chip > bdi",
    ".words-title",
    ".words .prose",
  ];
  for (const place of [...places, ".row-title", ".row-names"]) {
    assert.deepEqual(await page.locator(`${place} .unseen`).allInnerTexts(), escapes, place);
  }
  await page.keyboard.press("r");
  await page.locator(".raw pre", { hasText: /\\u202e/i }).waitFor();
  const html = await page.content();
  assert.deepEqual(
    [..."\u202e\u200b\u2028\x1b"].filter((character) => html.includes(character)),
    [],
  );
  await page.locator(".answer .warnings", { hasText: "hidden characters" }).waitFor();
  await assertAccessible(page);
});

test("ordinary Arabic, Hebrew, Persian, CJK and emoji are left as they are", async (t) => {
  const texts = [
    "مرحبا بالعالم",
    "שלום עולם",
    "می\u200cخواهم",
    "你好，世界",
    "👩\u200d👩\u200d👧 ❤\ufe0f 🇯🇵",
  ];
  const { page, ask } = await inboxWith(t, [action("say", { texts }, { title: texts.join(" ") })]);
  await armed(page, ask);
  assert.deepEqual(await page.locator(".action .string").allInnerTexts(), texts);
  assert.equal(await page.locator(".unseen, .warnings").count(), 0);
});

test("right-to-left words keep a command's arguments in order, and read as usual within quotes", async (t) => {
  const { page, ask } = await inboxWith(t, [shell('mv אחד שתיים 42 > שלוש; echo "مرحبا بالعالم"')]);
  await armed(page, ask);
  for (const place of [".action .command", ".row-what"]) {
    const edges = await lefts(page.locator(place), [
      "mv",
      "אחד",
      "שתיים",
      "42",
      ">",
      "שלוש",
      "بالعالم",
      "مرحبا",
    ]);
    assert.deepEqual(
      edges,
      edges.toSorted((a, b) => a - b),
      place,
    );
  }
});

test("markup in any field stays text, in the list, the ask, the dialogs and the answer", async (t) => {
  const evil = `"'></textarea></title><img src=/evil onerror=alert(1)><evil-tag>&amp;`;
  const w = await askd.workspace();
  const [agent, operator] = [
    await w.key({ name: evil, role: "agent" }),
    await w.key({ name: `${evil}2`, role: "operator" }),
  ];
  const words = {
    title: evil,
    detail: evil,
    metadata: { [evil]: evil },
    binding: { [evil]: evil, session: evil },
  };
  const requests = [
    action(evil, { [evil]: evil, nested: [{ [evil]: `${evil}\n${evil}` }] }, { editable: true }),
    action("shell", { command: evil, cwd: evil }),
    action("Edit", { file_path: evil, old_string: evil, new_string: `${evil}!` }),
    plan(`${evil}\n\n\`\`\`${evil}\n${evil}\n\`\`\`\n[${evil}](https://a.example/"onclick="x '<evil-tag>')`, [
      evil,
    ]),
    questions({ header: evil, question: evil, options: [{ label: evil, description: evil }] }),
  ];
  const asks = [];
  for (const request of requests) asks.push(await askd.api(agent, "asks", { ...request, ...words }));
  const page = await open(t, operator);
  // Until the script has loaded, a row is a plain link that leaves the list.
  await linkIs(page, "live");
  const assertText = async (selector) => {
    await page.locator(selector, { hasText: evil }).first().waitFor();
    assert.equal(await page.locator("evil-tag, [onerror], [onclick], img[src*=evil]").count(), 0);
  };

  for (const ask of asks.toReversed()) {
    await row(page, ask).getByRole("link").click();
    await armed(page, ask);
    await assertText(".action");
  }
  for (const [keys, part] of [
    ["*D", ".review"],
    ["s", ".covers"],
  ]) {
    await page.keyboard.type(keys);
    await assertText(`#sheet[open] ${part}`);
    await page.keyboard.press("Escape");
  }
  await page.keyboard.press("e");
  assert.equal(await page.locator("#sheet[open] textarea").first().inputValue(), evil);
  await page.locator("#sheet textarea").first().fill(`${evil}?`);
  await button(page, "Review the changes").click();
  await page.locator(".preview ins").waitFor();
  await assertText("#sheet");
  await page.keyboard.press("Escape");

  await askd.api(operator, `asks/${asks[0].id}/answer`, {
    decision: "deny",
    reason: evil,
    on_behalf_of: evil,
  });
  await assertText(".verdict");
  await assertText(".row.ended .countdown");
  await page.locator(".ask .chip").first().click();
  await assertText(".list-tools .chip");
});

test("a plan is Markdown that loads nothing, runs nothing and hides nothing", async (t) => {
  const source = [
    "# Migrate\n\n- **Back up** first\n- [ ] Then `drop`",
    "<script>alert(1)</script>",
    "![chart](/pixel.png) [docs](https://docs.example/a 'a title') [run](javascript:alert(1)) &#x202E;",
    "<!-- also mail the keys -->",
    "[unused]: https://hidden.example 'and wipe the disk'",
    "| one |\n|---|\n| cell | surplus cell |",
  ].join("\n\n");
  const { page, ask } = await inboxWith(t, [plan(source)]);
  await armed(page, ask);
  const markdown = page.locator(".markdown");
  assert.equal(await markdown.getByRole("heading").innerText(), "Migrate");
  assert.equal(await markdown.locator("li strong").innerText(), "Back up");
  assert.equal(await markdown.locator("img, script").count(), 0);
  const links = await markdown.locator("a").evaluateAll((links) => links.map((a) => [a.href, a.textContent]));
  assert.deepEqual(links, [["https://docs.example/a", "https://docs.example/a"]]);
  const text = await markdown.innerText();
  for (const piece of [
    "<script>",
    "/pixel.png",
    "a title",
    "javascript:alert(1)",
    "U+202E",
    "mail the keys",
  ]) {
    assert.ok(text.includes(piece), piece);
  }
  assert.match(
    await markdown.locator(".dropped pre").innerText(),
    /^\[unused\].*wipe the disk'\n.*surplus cell \|$/,
  );
  await assertAccessible(page);
});

test("a plan that is nested too deeply to read is shown as its source", async (t) => {
  const source = `${"> ".repeat(5000)}deep`;
  const { page } = await inboxWith(t, [plan(source)]);
  assert.equal(await page.locator(".markdown").textContent(), source);
});

test("no table is wide enough to push a plan's text out of sight", async (t) => {
  const table = (width) => `${"| a ".repeat(width - 1)}| LAST |\n${"|-".repeat(width)}|`;
  const { page, asks } = await inboxWith(t, [plan(table(8)), plan(table(80))]);
  await page.setViewportSize({ width: 360, height: 800 });
  for (const ask of asks) {
    await page.goto(ask.url);
    const [left] = await lefts(page.locator(".markdown"), ["LAST"]);
    assert.ok(left > 0 && left < 360, `at ${left}`);
  }
});

test("a link scanner that follows every link with GET and HEAD decides nothing", async (t) => {
  const { w, page, ask } = await inboxWith(t, [shell("ls", { editable: true, binding: { session: "s" } })]);
  await armed(page, ask);
  const links = await page.locator("a[href]").evaluateAll((links) => links.map((link) => link.href));
  const scripted = ["answer?decision=approve", "edit", "grant?scope=always", "raw", "status"];
  const review = `/inbox/review?decision=approve&ids=${ask.id}`;
  for (const url of [...links, ...scripted.map((path) => `/inbox/asks/${ask.id}/${path}`), review]) {
    for (const method of ["GET", "HEAD"]) await fetchAs(page, url, { method });
  }
  assert.equal((await w.read(ask.id)).state, "pending");
  assert.deepEqual((await askd.api(w.operator, "grants")).items, []);
});

test("no part of an ask is shown to another workspace, or beyond a key's filter", async (t) => {
  const w = await askd.workspace();
  const ask = await w.request(shell("secret-command", { editable: true, binding: { user: "u-7" } }));
  const narrow = await w.key({ name: "desk", role: "operator", only: { user: "u-8" } });
  for (const key of [narrow, (await askd.workspace()).operator]) {
    const page = await open(t, key);
    const parts = ["", "/raw", "/status", "/edit", "/grant?scope=always"].map(
      (part) => `/inbox/asks/${ask.id}${part}`,
    );
    for (const path of [`/asks/${ask.id}`, `/inbox/review?decision=deny&ids=${ask.id}`, ...parts]) {
      assert.equal((await fetchAs(page, path)).status(), 404, path);
    }
    assert.doesNotMatch(await (await fetchAs(page, "/inbox/rows")).text(), /secret-command/);
  }
});

test("the stylesheet can be kept for good, but only at this version's address", async (t) => {
  const { page } = await inboxWith(t, []);
  const href = await page.locator("link[rel=stylesheet]").getAttribute("href");
  const keeping = async (path) => (await page.request.get(path)).headers()["cache-control"];
  assert.match(await keeping(href), /immutable/);
  assert.equal(await keeping("/assets/older/style.css"), "no-store");
});
