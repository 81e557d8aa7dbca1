-- Reminders, escalations, and the devices and addresses that people are notified at.

ALTER TABLE asks
    ADD is_reminded   boolean NOT NULL DEFAULT false,
    ADD is_escalated  boolean NOT NULL DEFAULT false,
    -- When the next reminder or escalation is due.
    ADD follow_up_at  timestamptz,
    -- The last event after the request that people should be told of: a reminder, an escalation or an edit.
    ADD announced_seq bigint,
    ALTER is_reminded SET STATISTICS 5,
    ALTER is_escalated SET STATISTICS 5,
    ALTER follow_up_at SET STATISTICS 5,
    ALTER announced_seq SET STATISTICS 5;
CREATE INDEX asks_to_follow_up ON asks (workspace, follow_up_at) WHERE state = 'pending' AND follow_up_at IS NOT NULL;
CREATE INDEX asks_announced ON asks (workspace, announced_seq) WHERE state = 'pending' AND announced_seq IS NOT NULL;

-- The private key that identifies this askd to push services (VAPID). askd makes it at its next start.
ALTER TABLE installation ADD push_key bytea;

-- A person's email address, or one of their devices. Each has a cursor with the same id.
--
-- Restoring an older backup with `--clean` leaves this table behind, and a foreign key would make that restore fail.
DROP TABLE IF EXISTS subscriptions;
CREATE TABLE subscriptions (
    id         uuid PRIMARY KEY,
    workspace  int NOT NULL,
    principal  text NOT NULL,
    channel    text NOT NULL CHECK (channel IN ('email', 'push')),
    -- The email address, or the push service's URL.
    address    text NOT NULL,
    -- These four are for a device. `key_id` is the key that added it, or null if a sign-on session did.
    label      text,
    public_key bytea,
    secret     bytea,
    key_id     uuid,
    created_at timestamptz NOT NULL DEFAULT now(),
    delivered_at timestamptz,
    -- Each message moves this later. The further ahead of the clock it is, the longer the next message waits.
    paced_until timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX subscriptions_of_principal ON subscriptions (workspace, principal);
