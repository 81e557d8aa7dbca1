# The Slack app that askd runs as. docs/guides/slack.md has the steps.
display_information:
  name: askd
  description: Approve or deny what your AI agents are about to do
features:
  bot_user:
    display_name: askd
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
