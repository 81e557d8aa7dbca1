-- What askd says about an ask, grants that cover more than one action or deny one, budgets, and a policy's programs.

ALTER TABLE asks
    ADD needs_person boolean NOT NULL DEFAULT false,
    -- JSON. It can quote the agent, so it is erased with the ask's text.
    ADD context text,
    ALTER needs_person SET STATISTICS 5,
    ALTER context SET STATISTICS 5;

CREATE OR REPLACE FUNCTION ask_size(a asks) RETURNS int LANGUAGE sql IMMUTABLE AS $$
    SELECT octet_length(a.action_name) + octet_length(a.binding) + octet_length(a.arguments) + octet_length(a.metadata)
        + coalesce(octet_length(a.title), 0) + coalesce(octet_length(a.detail), 0) + coalesce(octet_length(a.remarks), 0)
        + coalesce(octet_length(a.edited_arguments), 0) + coalesce(octet_length(a.outcome_note), 0)
        + coalesce(octet_length(a.route), 0) + coalesce(octet_length(a.ballot), 0) + coalesce(octet_length(a.context), 0)
$$;

CREATE OR REPLACE TRIGGER asks_keep_their_request
    AFTER UPDATE OF workspace, id, seq, agent, kind, editable, digest, subject, action_name, effect, binding,
        ttl_seconds, use_within_seconds, created_at, needs_person ON asks FOR EACH ROW
    EXECUTE FUNCTION refuse('the action and request of an ask cannot be changed');

CREATE OR REPLACE TRIGGER asks_keep_their_text
    AFTER UPDATE OF arguments, title, detail, metadata, context, erased_at ON asks FOR EACH ROW
    WHEN (NOT (
        OLD.erased_at IS NULL AND NEW.erased_at IS NOT NULL AND NEW.arguments = '{}' AND NEW.metadata = '{}'
        AND num_nonnulls(NEW.title, NEW.detail, NEW.outcome_note, NEW.context, nullif(NEW.edited_arguments, '{}')) = 0
    ))
    EXECUTE FUNCTION refuse('the action and text of an ask cannot be changed, only erased');

-- The asks that a person denied, edited or revoked. A new request looks here for a recent denial, and a suggested rule
-- is checked against all of them.
CREATE INDEX asks_objected_to ON asks (workspace, subject, seq) WHERE (decision = 'deny' AND answered_via = 'operator')
    OR edited_arguments IS NOT NULL OR cause IN ('revoked', 'suspended');

ALTER TABLE grants
    ADD decision text NOT NULL DEFAULT 'approve',
    -- JSON. It is null for an exact grant.
    ADD pattern text,
    ADD fixed_digest bytea;

CREATE OR REPLACE TRIGGER grants_keep_their_terms
    AFTER UPDATE OF workspace, id, seq, ask_id, scope, agent, cover, terms, action_name, effect, binding,
        granted_by, created_at, expires_at, max_uses, decision, fixed_digest ON grants FOR EACH ROW
    EXECUTE FUNCTION refuse('the terms of a grant cannot be changed');

CREATE TRIGGER grants_keep_their_pattern AFTER UPDATE OF pattern ON grants FOR EACH ROW
    WHEN (NEW.pattern IS DISTINCT FROM OLD.pattern AND NEW.erased_at IS NULL)
    EXECUTE FUNCTION refuse('the terms of a grant cannot be changed');

-- A JSON array, or null if the policy adds no programs.
ALTER TABLE policies ADD programs text;

-- One row for each batch that took from a budget. With running totals, what was spent in a window is the last row's
-- `total_after` less the first row's `total_before`, however many rows lie between.
--
-- Restoring an older backup with `--clean` leaves this table behind, and a trigger on it would make that restore fail.
DROP TABLE IF EXISTS spending;
CREATE TABLE spending (
    at           timestamptz NOT NULL,
    workspace    int NOT NULL,
    budget       bytea NOT NULL,
    total_before numeric NOT NULL,
    total_after  numeric NOT NULL CHECK (total_after > total_before),
    PRIMARY KEY (workspace, budget, at, total_after)
);
