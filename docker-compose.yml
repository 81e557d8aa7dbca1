# `docker compose up` serves askd on http://127.0.0.1:8080 and prints the root key on the first start.
# `docker compose exec askd askd root-key reset` replaces that key.
name: askd

services:
  askd:
    build: .
    environment:
      DATABASE_URL: postgres:///askd?host=/var/run/postgresql&user=askd
      # Passed on only when set, in the shell or in .env.
      ASKD_PUBLIC_URL:
      ASKD_METRICS_LISTEN:
      ASKD_ROOT_KEY:
      ASKD_SIGNING_KEY:
      ASKD_CORS_ORIGINS:
      ASKD_WEBHOOK_ALLOW:
      ASKD_OIDC_ISSUER:
      ASKD_OIDC_CLIENT_ID:
      ASKD_OIDC_CLIENT_SECRET:
      ASKD_OIDC_SCOPES:
      ASKD_OIDC_WORKSPACE:
      ASKD_OIDC_NAME_CLAIM:
      ASKD_OIDC_GROUPS_CLAIM:
      ASKD_OIDC_ADMINS:
      ASKD_OIDC_OPERATORS:
      ASKD_OIDC_AUDITORS:
      ASKD_OIDC_GROUPS:
      ASKD_OIDC_SESSION_SECONDS:
      ASKD_SLACK_APP_TOKEN:
      ASKD_SLACK_BOT_TOKEN:
      ASKD_SLACK_CHANNEL:
      ASKD_SLACK_USERS:
      ASKD_SLACK_WORKSPACE:
      ASKD_SLACK_POST_INTERVAL_MS:
      ASKD_SMTP_URL:
      ASKD_MAIL_FROM:
      ASKD_LOG:
      ASKD_LOG_FORMAT:
    ports:
      # askd speaks plain HTTP: put a TLS proxy in front before publishing it more widely.
      - "${ASKD_PUBLISH:-127.0.0.1:8080}:8080"
    volumes:
      - socket:/var/run/postgresql
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "/usr/local/bin/askd", "health"]
      interval: 10s
      timeout: 5s
      start_period: 40s
      retries: 3
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  postgres:
    image: postgres:18
    # With no network, the only way in is the socket that askd shares, so there is no password to leak.
    network_mode: none
    environment:
      POSTGRES_USER: askd
      POSTGRES_DB: askd
      POSTGRES_HOST_AUTH_METHOD: trust
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    # A failed statement and its "failing row" detail would put agents' arguments in the log.
    command: ["postgres", "-c", "log_min_error_statement=panic", "-c", "log_error_verbosity=terse"]
    volumes:
      - data:/var/lib/postgresql
      - socket:/var/run/postgresql
    healthcheck:
      # Over the container's own loopback: the temporary server of a first start listens on the socket only.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=askd", "--dbname=askd"]
      interval: 2s
      timeout: 5s
      start_period: 60s
      retries: 5
    shm_size: 256mb
    stop_grace_period: 1m
    restart: unless-stopped

volumes:
  data:
  socket:
