-- The routes of the asks among the last $2 events of workspace $1: how often each was taken, since when, and by which
-- asks most lately.
SELECT route AS "route!", count(*) AS "count!", min(created_at) AS "since!", (array_agg(id ORDER BY seq DESC))[:100] AS "latest!"
FROM asks
WHERE workspace = $1 AND state IN ('pending', 'approved', 'denied', 'consumed', 'expired') AND seq > 0
    AND seq > (SELECT head_seq FROM workspaces WHERE id = $1) - $2 AND route IS NOT NULL
GROUP BY route
ORDER BY max(seq) DESC LIMIT 5000
