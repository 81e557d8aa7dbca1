//! Parses libpq's URL syntax, which differs from the web's: the host may be empty or a list, and `+` does not mean a
//! space.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};
use percent_encoding::percent_decode_str;

/// The advice for any error that an unescaped delimiter in a password could cause.
pub(super) const ENCODING_ADVICE: &str = "percent-encode any of % @ / in the user name and the password";

/// The URL's parts and query, by libpq's keywords. A later value replaces an earlier one.
pub(super) fn parse(url: &str) -> Result<BTreeMap<String, String>> {
    let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.trim().strip_prefix(scheme)).context(
        "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE; unset it to use the embedded database",
    )?;
    let (credentials, rest) =
        rest.split_once('@').filter(|(before, _)| !before.contains('/')).unwrap_or(("", rest));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (hosts, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    ensure!(!hosts.contains('@'), "DATABASE_URL has a second @; {ENCODING_ADVICE}");
    let (host, port) = match hosts.strip_prefix('[') {
        // A list of hosts is refused later, by the check that also covers a list in the query.
        _ if hosts.contains(',') => (hosts, ""),
        Some(bracketed) => match bracketed.split_once("]:") {
            Some(parts) => parts,
            None => (
                bracketed.strip_suffix(']').context("DATABASE_URL has an IPv6 address with no closing ]")?,
                "",
            ),
        },
        None => hosts.split_once(':').unwrap_or((hosts, "")),
    };

    let mut parameters = BTreeMap::new();
    for (name, value) in
        [("user", user), ("password", password), ("host", host), ("port", port), ("dbname", dbname)]
    {
        if !value.is_empty() {
            parameters.insert(name.to_owned(), decode(value)?);
        }
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let Some((name, value)) = pair.split_once('=').filter(|(_, value)| !value.contains('=')) else {
            bail!("DATABASE_URL's query must be NAME=VALUE pairs joined by &; write a = in a value as %3D");
        };
        let (name, value) = (decode(name)?, decode(value)?);
        match (name.as_str(), value.as_str()) {
            // These are older spellings, which libpq still accepts.
            ("ssl", "true") | ("requiressl", "1") => parameters.insert("sslmode".into(), "require".into()),
            ("requiressl", "0") => parameters.insert("sslmode".into(), "prefer".into()),
            _ => parameters.insert(name, value),
        };
    }
    Ok(parameters)
}

fn decode(text: &str) -> Result<String> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let decoded = percent_decode_str(text).decode_utf8().ok();
    decoded
        .filter(|decoded| text.split('%').skip(1).all(is_escape) && !decoded.contains('\0'))
        .map(String::from)
        .with_context(|| format!("DATABASE_URL has a % that begins no valid escape; {ENCODING_ADVICE}"))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_url_is_split_as_libpq_splits_it() {
        for (url, expected) in [
            ("postgres://u:p%40+?#@h:1/d%2F\r\n", "dbname=d/ host=h password=p@+?# port=1 user=u"),
            ("postgres://u:p@/d?host=/cloudsql/a:b:c", "dbname=d host=/cloudsql/a:b:c password=p user=u"),
            ("postgresql://[::1]:2?options=-c%20a%3Db+c&", "host=::1 options=-c a=b+c port=2"),
            ("postgresql://[::1]/d?dbname=e&user=a@b", "dbname=e host=::1 user=a@b"),
            ("postgres://%2Frun%2Fpg?ssl=true", "host=/run/pg sslmode=require"),
        ] {
            let pairs =
                Vec::from_iter(parse(url).unwrap().iter().map(|(name, value)| format!("{name}={value}")));
            assert_eq!(pairs.join(" "), expected);
        }
    }
}
