-- A person is one principal, whether they hold keys, use single sign-on or both.

ALTER TABLE principals
    ADD email        text,
    ADD aliases      text[] NOT NULL DEFAULT '{}',
    -- The aliases and addresses of this name in every letter case, which all count as one person.
    ADD other_names  text[] NOT NULL DEFAULT '{}',
    -- The channels that the person has switched off.
    ADD muted        text[] NOT NULL DEFAULT '{}',
    ADD suspended_by text,
    ADD suspended_at timestamptz,
    -- Counts the changes to a person's rights, so that a replica can tell that its copy is out of date.
    ADD version      int NOT NULL DEFAULT 0;

-- From here on, an account's role, groups and email address only record what the provider last claimed.
ALTER TABLE accounts ADD email text;
INSERT INTO principals AS p (workspace, name, role, groups)
SELECT workspace, name, role, groups FROM accounts
ON CONFLICT (workspace, name) DO UPDATE SET role = excluded.role, groups = excluded.groups
WHERE p.role <> 'agent' AND NOT EXISTS (
    SELECT FROM keys k
    WHERE k.workspace = p.workspace AND k.principal = p.name AND revoked_at IS NULL
        AND (expires_at IS NULL OR expires_at > now())
);

-- A valid key keeps its rights. If the account had others, its sessions end, and its next sign-in applies and logs them.
-- An account with no session may have been refused since, so it too counts for nothing until its next sign-in.
UPDATE accounts a SET terms = decode(repeat('00', 32), 'hex')
FROM principals p
WHERE p.workspace = a.workspace AND p.name = a.name AND (
    (p.role, p.groups) <> (a.role, a.groups) OR NOT EXISTS (SELECT FROM logins WHERE account_id = a.id AND expires_at > now())
);
DELETE FROM logins WHERE account_id IN (SELECT id FROM accounts WHERE terms = decode(repeat('00', 32), 'hex'));

INSERT INTO principals (workspace, name, role, suspended_by, suspended_at)
SELECT workspace, name, 'operator', suspended_by, suspended_at FROM suspensions
ON CONFLICT (workspace, name) DO UPDATE SET suspended_by = excluded.suspended_by, suspended_at = excluded.suspended_at;
DROP TABLE suspensions;

ALTER TABLE keys
    ADD label         text,
    -- The start of the secret, which identifies a key and is too short to help anyone guess it.
    ADD prefix        text,
    ADD created_by    text,
    ADD last_used_at  timestamptz,
    -- An invitation gives no access. It can only be exchanged for a key.
    ADD is_invitation boolean NOT NULL DEFAULT false;
UPDATE keys k SET created_by = (SELECT actor FROM events e WHERE e.workspace = k.workspace AND e.seq = k.seq);
