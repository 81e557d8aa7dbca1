-- Lets the sweep go straight to the overdue logins, without reading past the live ones at each step.
CREATE INDEX logins_by_deadline ON logins (expires_at);
