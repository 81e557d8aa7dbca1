-- The device $1, or the devices of the person named $3 in workspace $2, oldest first.
SELECT s.id, s.workspace, s.principal, s.label, s.address, s.created_at,
    (SELECT last_error FROM cursors c WHERE c.id = s.id AND failed_at > coalesce(s.delivered_at, s.created_at)) AS error
FROM subscriptions s
WHERE channel = 'push' AND (s.id = $1 OR (workspace = (SELECT id FROM workspaces WHERE name = $2) AND principal = $3))
ORDER BY created_at
