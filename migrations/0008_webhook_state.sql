-- Set when the endpoint answers 410 Gone. No replica claims the cursor until an admin replays it.
ALTER TABLE cursors ADD COLUMN disabled_at timestamptz;

-- The secrets that rotations have replaced, newest first. They sign too until a day after the last rotation. There can
-- be several, so that repeating a rotation whose reply was lost does not drop the one that the receiver has.
ALTER TABLE webhooks
    ADD COLUMN old_secrets bytea[] NOT NULL DEFAULT '{}',
    ADD COLUMN old_secrets_expire_at timestamptz;
