-- The search index. It is derived from the asks, and askd builds it in the background by following the log.
--
-- Restoring an older backup with `--clean` leaves these tables behind, so they start again from nothing.
DROP TABLE IF EXISTS search_blocks, search_progress;

-- The hashes of the words in all the asks whose `seq` is in one block of the log. A word that many asks share is
-- stored once for each block, which keeps the index small. A search reads the asks of each block that has its words.
CREATE TABLE search_blocks (
    block     bigint NOT NULL,
    -- The words reflect every event up to here.
    as_of     bigint NOT NULL,
    workspace int NOT NULL,
    words     int[] NOT NULL,
    PRIMARY KEY (workspace, block)
);
-- Every search reads the whole pending list, so it is kept short.
CREATE INDEX search_blocks_by_word ON search_blocks USING gin (words) WITH (gin_pending_list_limit = 256);
ALTER TABLE search_blocks ALTER words SET STATISTICS 0;

-- Every event up to `seq` is in the index.
CREATE TABLE search_progress (
    workspace int PRIMARY KEY,
    seq       bigint NOT NULL
);

-- The blocks of any workspace that have all of `wanted`, or have `overflow`. The table has few pages because its arrays
-- are stored out of line, so the planner would rather read every array than use the index.
CREATE OR REPLACE FUNCTION blocks_with_words(wanted int[], overflow int) RETURNS TABLE (workspace int, block bigint)
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY SELECT b.workspace, b.block FROM search_blocks b WHERE words @> wanted OR words @> ARRAY[overflow];
END
$$;

-- The seq of a workspace's first event at or after `instant`, or one past its head. It is a binary search.
CREATE OR REPLACE FUNCTION first_seq_at(in_workspace int, instant timestamptz) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    low  bigint := 1;
    high bigint := (SELECT head_seq + 1 FROM workspaces WHERE id = in_workspace);
BEGIN
    WHILE low < high LOOP
        IF (SELECT at >= instant FROM events WHERE workspace = in_workspace AND seq = (low + high) / 2) THEN
            high := (low + high) / 2;
        ELSE
            low := (low + high) / 2 + 1;
        END IF;
    END LOOP;
    RETURN low;
END
$$;
