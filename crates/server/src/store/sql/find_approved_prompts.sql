-- Up to $3 of the latest asks of workspace $1 that one person approved as they were, among its last $2 events.
SELECT id FROM asks
WHERE workspace = $1 AND state IN ('approved', 'consumed', 'expired') AND seq > 0
    AND seq > (SELECT head_seq FROM workspaces WHERE id = $1) - $2
    AND kind = 'approval' AND decision = 'approve' AND answered_via = 'operator' AND approvals_needed = 1
    AND edited_arguments IS NULL AND erased_at IS NULL AND NOT needs_person
ORDER BY seq DESC LIMIT $3
