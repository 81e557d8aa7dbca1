-- Counts the asks of workspace $1 with $2 <= seq <= $3 in four ways: by UTC day, by how long people took to answer, by
-- agent and by action. Of the agents and the actions, it keeps the $4 that rank highest by each of three counts.
--
-- A wait is rounded down to a second, from two minutes on to a minute, and from two hours on to an hour.
WITH found AS (
    SELECT a.* FROM unnest('{pending, approved, denied, consumed, expired}'::text[]) AS wanted, LATERAL (
        SELECT (created_at AT TIME ZONE 'UTC')::date AS day, agent, action_name, answered_via,
            answered_via IN ('grant', 'policy') AND answered_at = created_at AS is_automatic,
            cause = 'deadline' AND decision IS NULL AS is_unanswered,
            CASE WHEN answered_via IN ('operator', 'user') THEN floor(date_part('epoch', answered_at - created_at))::int END AS seconds
        FROM asks WHERE workspace = $1 AND state = wanted AND seq > 0 AND seq BETWEEN $2 AND $3
        ORDER BY seq OFFSET 0
    ) AS a
), counted AS (
    SELECT day, agent, action_name,
        seconds - seconds % CASE WHEN seconds < 120 THEN 1 WHEN seconds < 7200 THEN 60 ELSE 3600 END AS wait_seconds,
        count(*) AS asks,
        count(*) FILTER (WHERE is_automatic IS NOT TRUE) AS prompts,
        count(*) FILTER (WHERE answered_via IN ('operator', 'user')) AS by_person,
        count(*) FILTER (WHERE answered_via = 'grant') AS by_grant,
        count(*) FILTER (WHERE answered_via = 'policy') AS by_rule,
        count(*) FILTER (WHERE is_unanswered) AS unanswered
    FROM found GROUP BY GROUPING SETS (1, 2, 3, 4)
), ranked AS (
    SELECT *, least(
        row_number() OVER (same_kind ORDER BY asks DESC),
        row_number() OVER (same_kind ORDER BY prompts DESC),
        row_number() OVER (same_kind ORDER BY unanswered DESC)
    ) AS rank
    FROM counted WINDOW same_kind AS (PARTITION BY agent IS NULL, action_name IS NULL)
)
SELECT day AS "day?", agent AS "agent?", action_name AS "action_name?", wait_seconds AS "wait_seconds?", asks AS "asks!",
    prompts AS "prompts!", by_person AS "by_person!", by_grant AS "by_grant!", by_rule AS "by_rule!",
    unanswered AS "unanswered!"
FROM ranked WHERE rank <= $4 OR num_nonnulls(day, wait_seconds) > 0
