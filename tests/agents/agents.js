// How each coding agent is run against a scripted model, and what its tools are called.

const ones = (...names) => Object.fromEntries(names.map((name) => [name, "1"]));

/** `files` are the user's own settings, by their paths in the home folder. */
export const AGENTS = {
  "claude-code": {
    argv: ["claude", "--permission-mode", "default", "-p", "go"],
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy",
      ...ones("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"),
    }),
    files: () => ({ ".claude/settings.json": '{\n  "includeCoAuthoredBy": false\n}\n' }),
    shell: (command) => ["Bash", { command, description: "A step" }],
    write: (file_path, content) => ["Write", { file_path, content }],
    read: (file_path) => ["Read", { file_path }],
  },
  codex: {
    argv: ["codex", "exec", "--skip-git-repo-check", "-s", "danger-full-access", "go"],
    env: () => ({ MOCK_KEY: "dummy" }),
    files: (url) => ({
      ".codex/config.toml": `# My settings.
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
`,
    }),
    shell: (cmd) => ["exec_command", { cmd, login: false }],
    write: (path, content) => [
      "apply_patch",
      `*** Begin Patch\n*** Add File: ${path}\n+${content}\n*** End Patch\n`,
    ],
    read: (path) => ["exec_command", { cmd: `cat ${path}`, login: false }],
  },
  gemini: {
    argv: ["gemini", "-m", "gemini-2.5-flash", "-p", "go"],
    env: (url) => ({
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: "dummy",
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      GEMINI_CLI_NO_RELAUNCH: "true",
    }),
    files: () => ({
      ".gemini/settings.json": `{
  // My settings.
  "security": {
    "auth": { "selectedType": "gemini-api-key" }
  },
  "general": {
    "enableAutoUpdate": false
  },
  "privacy": { "usageStatisticsEnabled": false },
  "telemetry": { "enabled": false }
}
`,
    }),
    shell: (command) => ["run_shell_command", { command, description: "A step" }],
    write: (file_path, content) => ["write_file", { file_path, content }],
    read: (file_path) => ["read_file", { file_path }],
  },
  opencode: {
    argv: ["opencode", "run", "go"],
    env: () => ({
      npm_config_offline: "true",
      ...ones(
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_CLAUDE_CODE",
      ),
    }),
    files(url) {
      const options = { baseURL: `${url}/v1`, apiKey: "dummy" };
      const mock = { npm: "@ai-sdk/openai-compatible", options, models: { m: {} } };
      const $schema = "https://opencode.ai/config.json";
      const settings = { $schema, model: "mock/m", share: "disabled", provider: { mock } };
      return { ".config/opencode/opencode.json": JSON.stringify(settings, null, 2) };
    },
    shell: (command) => ["bash", { command, description: "A step" }],
    write: (filePath, content) => ["write", { filePath, content }],
    read: (filePath) => ["read", { filePath }],
  },
};
