fn main() {
    println!("cargo::rerun-if-changed=../../migrations");
    println!("cargo::rerun-if-changed=../../.sqlx");
    println!("cargo::rerun-if-env-changed=SQLX_OFFLINE");

    // A DATABASE_URL that is set for running askd must not reach the build. This is here, not in
    // .cargo/config.toml, because `cargo install --git` does not read that file.
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo::rustc-env=SQLX_OFFLINE=true");
        println!("cargo::rustc-env=SQLX_OFFLINE_DIR={}/../../.sqlx", env!("CARGO_MANIFEST_DIR"));
    }
}
