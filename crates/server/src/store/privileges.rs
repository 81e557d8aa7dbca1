//! Ensures that only askd's database role has privileges on askd's tables, sequences and functions.

use sqlx::PgConnection;

const KINDS: [&str; 5] = ["TABLE", "VIEW", "SEQUENCE", "FUNCTION", "PROCEDURE"];

/// Takes back what the database's default privileges gave to other roles, when a migration ran or a dump was
/// restored. The schema may hold another program's objects too, so only those that the migrations name are touched.
pub(super) async fn revoke_defaults(connection: &mut PgConnection) -> sqlx::Result<()> {
    let migrator = sqlx::migrate!("../../migrations");
    let mut names = vec!["_sqlx_migrations"];
    names.extend(migrator.iter().flat_map(|migration| created_names(migration.sql.as_str())));
    sqlx::query("SELECT revoke_askd_privileges($1, false)").bind(names).execute(connection).await.map(drop)
}

/// The name in each `CREATE … TABLE name`, and likewise for the other kinds.
fn created_names(sql: &str) -> impl Iterator<Item = &str> {
    sql.split("CREATE ").skip(1).filter_map(|statement| {
        let mut words = statement.split([' ', '\n', '(', ';']).filter(|word| !word.is_empty());
        words.by_ref().take(3).find(|word| KINDS.contains(word))?;
        words.find(|word| !["IF", "NOT", "EXISTS"].contains(word))
    })
}
