-- What `intact_since` makes of ($1, $2, $3, $4), which a standby cannot tell; the head of the log that changed last; and
-- whether any bulk change is under way.
SELECT pg_is_in_recovery() AS "is_standby!",
    CASE WHEN NOT pg_is_in_recovery() THEN intact_since($1, $2, $3, $4) END AS intact_since,
    last.id AS "workspace?", last.head_seq AS "seq?", last.head_hash AS "hash?",
    EXISTS (SELECT FROM workspaces WHERE bulk IS NOT NULL) AS "has_bulk!"
FROM (SELECT) AS one LEFT JOIN (SELECT * FROM workspaces ORDER BY age(xmin) LIMIT 1) AS last ON true
