// Requests of each kind.

export const shell = (command, more = {}) => ({ action: { name: "shell", arguments: { command } }, ...more });

export const plan = (text, modes) => ({
  kind: "plan",
  action: { name: "review_plan", arguments: { plan: text, modes } },
});

export const questions = (...list) => ({
  kind: "question",
  action: { name: "ask_user", arguments: { questions: list } },
});

export const refund = (amount, more = {}) => ({
  action: { name: "refund", arguments: { order: "A-1", amount, ...more } },
  editable: true,
});
