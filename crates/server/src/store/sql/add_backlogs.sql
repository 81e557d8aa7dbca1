UPDATE principals p SET pending = p.pending + added.pending, granted = p.granted + added.granted
FROM backlogs added WHERE p.workspace = added.workspace AND p.name = added.name
