//! URL templates in the syntax of Impala's `IMPALA_*_URL`: `${name}`, `$name`, and `$$` for a dollar.

/// Values are put in as they are, and not expanded again. The error says what is wrong.
pub(super) fn expand(template: &str, values: &[(&str, &str)]) -> Result<String, String> {
    let mut text = String::new();
    let mut rest = template;
    while let Some((literal, tail)) = rest.split_once('$') {
        text.push_str(literal);
        if let Some(tail) = tail.strip_prefix('$') {
            text.push('$');
            rest = tail;
            continue;
        }
        let name;
        (name, rest) = match tail.strip_prefix('{') {
            Some(braced) => braced.split_once('}').ok_or("a `${` is not closed")?,
            None => {
                let end = tail.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                tail.split_at(end.unwrap_or(tail.len()))
            }
        };
        let (_, value) = values
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| {
                let known: Vec<&str> = values.iter().map(|(known, _)| *known).collect();
                format!("`${{{name}}}` is not one of {}", known.join(", "))
            })?;
        text.push_str(value);
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::expand;

    #[test]
    fn says_what_is_wrong() {
        let values = [("name", "hive"), ("version", "3")];
        assert_eq!(expand("$name-${version}_$$", &values).unwrap(), "hive-3_$");
        let unknown = expand("${verison}", &values).unwrap_err();
        assert_eq!(unknown, "`${verison}` is not one of name, version");
        assert_eq!(
            expand("${name", &values).unwrap_err(),
            "a `${` is not closed"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn text_and_values_come_out_as_they_went_in(
            literals in prop::collection::vec("[ -~镜]{0,8}", 0..6),
            value in "(\\$\\{version\\}|[ -~像]){0,6}",
        ) {
            let escaped: Vec<String> = literals.iter().map(|it| it.replace('$', "$$")).collect();
            let expanded = expand(&escaped.join("${version}"), &[("version", &value)]);
            prop_assert_eq!(expanded, Ok(literals.join(&value)));
        }

        #[test]
        fn no_placeholder_survives(template in "(\\$|\\{|\\}|a|é|/){0,12}") {
            if let Ok(text) = expand(&template, &[("a", "x")]) {
                prop_assert_eq!(text.matches('$').count(), template.matches("$$").count());
            }
        }
    }
}
