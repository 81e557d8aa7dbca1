//! One SQL statement that makes several writes. Each write is a common table expression, and only those that are needed
//! are included, so PostgreSQL prepares a handful of variants.

use sqlx::{Postgres, QueryBuilder, Row as _};
use time::OffsetDateTime;

use super::Result;
use super::identity::Evidence;
use super::pool::DbConn;

pub(super) type Sql = QueryBuilder<Postgres>;

/// Rows to send, as one array for each column. [`columns!`] makes it.
pub(super) struct Columns<F> {
    pub(super) names: &'static [&'static str],
    pub(super) bind: F,
}

/// `columns!(rows, |row| { name: expression, … })`. With `name as "type"`, PostgreSQL casts each value to that type.
///
/// The arrays are unnested in the select list, where they are read in step. In FROM, each would first be copied to a
/// table of its own.
macro_rules! columns {
    ($rows:expr, |$row:ident| { $($name:ident $(as $cast:literal)?: $value:expr),+ $(,)? }) => {
        $crate::store::statement::Columns {
            names: &[$(stringify!($name)),+],
            bind: |sql: &mut $crate::store::statement::Sql| {
                let mut list = sql.separated(", ");
                $(list.push("unnest(")
                    .push_bind_unseparated($rows.iter().map(|$row| $value).collect::<Vec<_>>())
                    .push_unseparated(concat!(")" $(, "::", $cast)?));)+
            },
        }
    };
}
pub(super) use columns;

pub(super) struct Statement {
    sql: Sql,
    is_empty: bool,
    is_guarded: bool,
    /// The writes whose rows are counted, and how many each must change.
    counts: Vec<(&'static str, usize)>,
}

impl Statement {
    pub(super) fn new() -> Self {
        Self { sql: Sql::new(""), is_empty: true, is_guarded: false, counts: Vec::new() }
    }

    fn begin_part(&mut self, parts: &[&str]) {
        let separator = if std::mem::take(&mut self.is_empty) { "WITH " } else { ",\n" };
        self.sql.push(separator).push(parts.concat());
    }

    fn select(&mut self, bind: impl FnOnce(&mut Sql)) {
        bind(self.sql.push("SELECT "));
        self.sql.push(if self.is_guarded { " WHERE (SELECT holds FROM guard))" } else { ")" });
    }

    /// Adds rows that later parts can read under `name`.
    pub(super) fn input(&mut self, name: &str, columns: Columns<impl FnOnce(&mut Sql)>) {
        self.begin_part(&[name, " (", &columns.names.join(", "), ") AS ("]);
        self.select(columns.bind);
    }

    pub(super) fn insert(&mut self, table: &str, columns: Columns<impl FnOnce(&mut Sql)>) {
        self.begin_part(&["new_", table, " AS (INSERT INTO ", table, " (", &columns.names.join(", "), ") "]);
        self.select(columns.bind);
    }

    /// Adds an update that reads an input. If `rows` is given, the whole statement fails unless it returns that many.
    pub(super) fn update(&mut self, name: &'static str, sql: &'static str, rows: Option<usize>) {
        self.begin_part(&[name, " AS (\n", sql, ")"]);
        self.counts.extend(rows.map(|rows| (name, rows)));
    }

    /// Adds a guard, which holds if the database is intact and none of the `checks` returns a row. Unless it holds, every
    /// later input is empty, and so nothing is written.
    pub(super) fn guard(&mut self, evidence: Evidence, checks: &[&'static str]) {
        self.begin_part(&["guard AS MATERIALIZED (SELECT intact_since, intact_since IS NOT NULL"]);
        for check in checks {
            self.sql.push(format_args!(" AND NOT EXISTS (\n{check})"));
        }
        let Evidence { since, workspaces, seqs, hashes } = evidence;
        let mut arguments = self.sql.push(" AS holds FROM intact_since(").separated(", ");
        arguments
            .push_bind(since)
            .push_bind(workspaces)
            .push_bind(seqs)
            .push_bind(hashes)
            .push_unseparated("))");
        self.is_guarded = true;
    }

    /// Runs the statement. Returns false if its guard did not hold.
    pub(super) async fn run(self, db: &mut DbConn) -> Result<bool> {
        let Self { mut sql, is_empty, is_guarded, counts } = self;
        if is_empty {
            return Ok(true);
        }
        sql.push(if is_guarded { " SELECT intact_since" } else { " SELECT NULL" });
        for (name, rows) in counts {
            sql.push(format_args!(", check_rows('{name}', (SELECT count(*) FROM {name}), "));
            sql.push_bind(rows as i64).push(")");
        }
        sql.push(if is_guarded { " FROM guard WHERE holds" } else { "" });
        // This waits for the end of the exchange. Outside a transaction, the commit comes after the last row.
        let rows = db.run(|db| sql.build().fetch_all(db)).await?;
        if let Some(row) = rows.first().filter(|_| is_guarded) {
            db.intact_since = Some(row.try_get::<OffsetDateTime, _>(0)?.into());
        }
        Ok(!rows.is_empty())
    }
}
