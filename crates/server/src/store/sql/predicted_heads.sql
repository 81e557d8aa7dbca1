-- The predicted log heads that cannot be locked at once as they were left, or whose predicted time is not near enough.
SELECT FROM predicted_heads wanted WHERE NOT EXISTS (
    SELECT FROM workspaces WHERE id = wanted.workspace AND head_hash = wanted.hash AND bulk IS NULL
        AND clock_timestamp() BETWEEN wanted.now AND wanted.until
    FOR NO KEY UPDATE SKIP LOCKED
)
