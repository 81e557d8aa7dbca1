-- Up to 256 blocks of workspace $1 from $2 to $3 that have all the words $4 or the word $5, newest first if $6.
--
-- The first 32 blocks are tried by themselves. If any has the words, those are probably common, and the index would
-- return most of the workspace.
WITH near AS MATERIALIZED (
    SELECT block FROM (
        (SELECT block, words FROM search_blocks WHERE NOT $6 AND workspace = $1 AND block BETWEEN $2 AND $3 ORDER BY block LIMIT 32)
        UNION ALL
        (SELECT block, words FROM search_blocks WHERE $6 AND workspace = $1 AND block BETWEEN $2 AND $3 ORDER BY block DESC LIMIT 32)
    ) AS first
    WHERE words @> $4 OR words @> ARRAY[$5::int]
)
SELECT block AS "block!" FROM (
    SELECT block FROM near
    UNION ALL
    SELECT block FROM blocks_with_words($4, $5) WHERE NOT EXISTS (SELECT FROM near) AND workspace = $1 AND block BETWEEN $2 AND $3
) AS found
ORDER BY CASE WHEN $6 THEN -block ELSE block END
LIMIT 256
