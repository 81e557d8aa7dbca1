-- The names in workspace $1 that may be $2 in another letter case, or may look like it. Between ASCII names only the
-- letter case matters; the others are for askd to compare.
SELECT name, role, suspended_at IS NOT NULL AS "is_suspended!" FROM principals
WHERE workspace = $1
    AND (lower(name COLLATE "C") = lower($2::text COLLATE "C") OR octet_length(name || $2) > length(name || $2))
