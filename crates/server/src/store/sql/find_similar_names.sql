-- The names in workspace $1 that may be $2 in another letter case, or may look like it. Between ASCII names only the
-- letter case matters; the others are for askd to compare.
SELECT name AS "name!", role AS "role!", s.name IS NOT NULL AS "is_suspended!"
FROM (
    SELECT name, role FROM principals WHERE workspace = $1
    UNION ALL
    SELECT name, role FROM accounts WHERE workspace = $1
    UNION ALL
    -- An account that was removed while it was suspended.
    SELECT name, 'operator' FROM suspensions s
    WHERE workspace = $1 AND NOT EXISTS (SELECT FROM principals p WHERE p.workspace = $1 AND p.name = s.name)
) AS known LEFT JOIN (SELECT name FROM suspensions WHERE workspace = $1) AS s USING (name)
WHERE lower(name COLLATE "C") = lower($2::text COLLATE "C") OR octet_length(name || $2) > length(name || $2)
