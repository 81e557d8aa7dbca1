-- Portals, which issue tokens to end users, and erasing a user's id.

ALTER TABLE principals
    DROP CONSTRAINT principals_role_check,
    ADD CONSTRAINT principals_role_check CHECK (role IN ('agent', 'operator', 'auditor', 'admin', 'portal'));

-- For a portal's key, the Ed25519 public key that verifies its tokens.
ALTER TABLE keys ADD token_key bytea;

-- A binding can now lose its entry `user`, once its ask or grant is erased.
CREATE OR REPLACE TRIGGER asks_keep_their_request
    AFTER UPDATE OF workspace, id, seq, agent, kind, editable, digest, subject, action_name, effect,
        ttl_seconds, use_within_seconds, created_at, needs_person ON asks FOR EACH ROW
    EXECUTE FUNCTION refuse('the action and request of an ask cannot be changed');

-- It does not use `refuse`, because restoring an older backup with `--clean` could then not drop that function.
CREATE OR REPLACE FUNCTION check_binding() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.erased_at IS NOT NULL AND length(NEW.binding) < length(OLD.binding) THEN
        RETURN NULL;
    END IF;
    RAISE integrity_constraint_violation USING MESSAGE = 'the action and request of an ask cannot be changed';
END
$$;
CREATE TRIGGER asks_keep_their_binding AFTER UPDATE OF binding ON asks FOR EACH ROW EXECUTE FUNCTION check_binding();

CREATE OR REPLACE TRIGGER grants_keep_their_terms
    AFTER UPDATE OF workspace, id, seq, ask_id, scope, agent, cover, action_name, effect,
        granted_by, created_at, expires_at, max_uses, decision, fixed_digest ON grants FOR EACH ROW
    EXECUTE FUNCTION refuse('the terms of a grant cannot be changed');

CREATE TRIGGER grants_keep_their_binding AFTER UPDATE OF binding, terms ON grants FOR EACH ROW
    WHEN (NEW.erased_at IS NULL OR length(NEW.binding) > length(OLD.binding) OR NOT NEW.terms <@ OLD.terms)
    EXECUTE FUNCTION refuse('the terms of a grant cannot be changed');
