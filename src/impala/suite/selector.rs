//! The names by which each tool chooses tests, and which of them includes which.

/// Whether `text` fits `pattern`, in which `*` is any text and `?` any character.
pub fn fits(pattern: &str, text: &str) -> bool {
    let glob = || glob::Pattern::new(&pattern.replace('[', "[[]").replace("**", "*"));
    pattern == text || (pattern.contains(['*', '?']) && glob().is_ok_and(|it| it.matches(text)))
}

/// A backend selector is `program` or `program:filter`, with GoogleTest's filter syntax.
pub fn split(selector: &str) -> (&str, Option<&str>) {
    let (program, filter) = match selector.split_once(':') {
        Some((program, filter)) => (program, Some(filter)),
        None => (selector, None),
    };
    // Shells complete the path of its source.
    let program = program.rsplit('/').next().unwrap_or(program);
    (program.strip_suffix(".cc").unwrap_or(program), filter)
}

pub fn backend_includes(outer: &str, inner: &str) -> bool {
    let ((program, filter), (inner_program, case)) = (split(outer), split(inner));
    let chooses = |filter: &str, case| {
        let (wanted, unwanted) = filter.split_once('-').unwrap_or((filter, ""));
        let any_fits = |patterns: &str| patterns.split(':').any(|it| fits(it, case));
        filter == case || ((wanted.is_empty() || any_fits(wanted)) && !any_fits(unwanted))
    };
    program == inner_program && filter.is_none_or(|it| case.is_some_and(|case| chooses(it, case)))
}

pub fn java_includes(outer: &str, inner: &str) -> bool {
    let ((class, method), (inner_class, inner_method)) = (parts(outer), parts(inner));
    let outermost = inner_class.split('$').next().unwrap_or_default();
    let fits_class = |inner: &str| {
        fits(class, inner)
            || fits(class, simple_name(inner))
            || (!inner.contains('.') && simple_name(class) == inner)
    };
    (class.is_empty() || fits_class(inner_class) || fits_class(outermost))
        && method.is_none_or(|it| inner_method.is_some_and(|inner| fits(it, inner)))
}

/// The class and the method, without parameters.
pub fn parts(selector: &str) -> (&str, Option<&str>) {
    match selector.split_once('#') {
        Some((class, method)) => (class, method.split('[').next()),
        None => (selector, None),
    }
}

pub fn simple_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or_default()
}

pub fn pytest_includes(outer: &str, inner: &str) -> bool {
    let rest = inner.strip_prefix(outer);
    outer.is_empty() || rest.is_some_and(|it| it.is_empty() || it.starts_with([':', '/', '[']))
}
