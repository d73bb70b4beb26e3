//! Keeps passwords out of everything that is printed or stored.
//!
//! Whoever reads a secret registers it; logs, events and errors are scrubbed on their way out. The
//! registry is process-wide because a secret is one wherever it turns up, a child's output included.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::{LazyLock, PoisonError, RwLock};

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;
use url::Url;

pub const MASK: &str = "****";
/// Masking anything shorter would garble ordinary words and numbers.
const SHORTEST: usize = 4;

/// Default passwords, and words that our output is full of. Masking one would garble paths and
/// commands, and the gaps would give it away.
const COMMON_WORDS: &str = "buildall password admin localhost postgres test root";

static REGISTRY: RwLock<Registry> = RwLock::new(Registry {
    secrets: Vec::new(),
    public: String::new(),
});

struct Registry {
    /// Longest first, so that a secret that contains another is masked whole.
    secrets: Vec<String>,
    /// Like `COMMON_WORDS`, for this project and this machine.
    public: String,
}

/// The `user:password` or lone token of a URL inside any text.
static USERINFO: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)((?:https?|ftp|rediss?|socks5h?|s3a|postgres(?:ql)?)://)(?u)([^/\s]+)@")
        .expect("a valid pattern")
});

pub fn register(secret: &str) {
    let Registry { secrets, public } =
        &mut *REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    // Output is scrubbed a line at a time.
    for line in secret.lines().filter(|line| line.len() >= SHORTEST) {
        let is_common = COMMON_WORDS.contains(line) || public.contains(line);
        if !is_common && !secrets.iter().any(|known| known == line) {
            secrets.push(line.to_owned());
            secrets.sort_by_key(|known| std::cmp::Reverse(known.len()));
        }
    }
}

/// Keeps a path or a word that all output mentions readable, even if a password is a part of it.
pub fn never_mask(text: impl AsRef<Path>) {
    let Registry { secrets, public } =
        &mut *REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    *public += &format!("{}\n", text.as_ref().display());
    secrets.retain(|secret| !public.contains(secret));
}

/// Registers the password of each URL in `text`, as written and decoded.
pub fn register_urls(text: &str) {
    if !text.contains('@') || !text.contains("://") {
        return;
    }
    for found in USERINFO.captures_iter(text) {
        if let Some((_, password)) = found[2].split_once(':') {
            register(password);
            register(&percent_decode_str(password).decode_utf8_lossy());
        }
    }
}

/// Registers whatever is secret about an environment variable.
pub fn register_variable(name: &str, value: &str) {
    if is_secret_name(name) && !is_placeholder(value) {
        register(value);
    }
    register_urls(value);
    // As in MAVEN_OPTS=-Drepo.password=…
    for (key, value) in value
        .split_whitespace()
        .filter_map(|word| word.split_once('='))
    {
        if key.starts_with('-') && is_secret_name(key) && !is_placeholder(value) {
            register(value);
        }
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let marks = [
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "ACCESS_KEY",
        "API_KEY",
        "ACCOUNT_KEY",
    ];
    marks.iter().any(|mark| name.contains(mark)) || name.ends_with("TOKEN")
}

/// A script may fill an unset key with `Dummy…`; paths and switches only point at secrets.
fn is_placeholder(value: &str) -> bool {
    value.starts_with("Dummy")
        || matches!(value, "true" | "false")
        || (value.starts_with('/') && Path::new(value).exists())
}

/// `text` with every registered secret, and the credentials of any URL, masked.
pub fn scrub(text: &str) -> Cow<'_, str> {
    let mut text = if text.contains('@') && text.contains("://") {
        USERINFO.replace_all(text, format!("${{1}}{MASK}@"))
    } else {
        Cow::Borrowed(text)
    };
    for secret in &REGISTRY
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .secrets
    {
        if text.contains(secret) {
            text = Cow::Owned(text.replace(secret, MASK));
        }
    }
    text
}

/// `value` as JSON with every string scrubbed; scrubbing the encoded text would miss escaped secrets.
pub fn scrubbed_json(value: &impl serde::Serialize) -> serde_json::Result<Value> {
    let mut value = serde_json::to_value(value)?;
    mask_strings(&mut value, |text| scrub(text).into_owned());
    Ok(value)
}

pub fn mask_strings(value: &mut Value, mask: fn(&str) -> String) {
    match value {
        Value::String(text) => *text = mask(text),
        Value::Array(items) => items.iter_mut().for_each(|it| mask_strings(it, mask)),
        Value::Object(fields) => fields.values_mut().for_each(|it| mask_strings(it, mask)),
        _ => {}
    }
}

pub fn has_login(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// `url` with this login in place of its own. One that cannot hold a login, as `file:`, stays as it is.
pub fn with_login(url: &Url, username: &str, password: Option<&str>) -> Url {
    let mut url = url.clone();
    let _ = (url.set_username(username), url.set_password(password));
    url
}

pub fn without_login(url: &Url) -> Url {
    with_login(url, "", None)
}

/// Prints a URL without its credentials and without its query, where signed URLs keep theirs.
pub struct SafeUrl<'a>(pub &'a Url);

impl fmt::Display for SafeUrl<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut url = without_login(self.0);
        url.set_query(None);
        url.set_fragment(None);
        f.write_str(url.as_str())
    }
}
