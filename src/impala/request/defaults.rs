//! The flags that the setting `build.flags` adds to every command line.

use serde::{Deserialize, Serialize};

use super::build_type::CHOICES;
use super::flags::{Flag, Flags};
use crate::base::error::nearest;

/// What a default may decide. A flag on the command line replaces the defaults of its row. No flag
/// here destroys data, and none stops a build early.
const ROWS: [&[Flag]; 7] = {
    use Flag::*;
    [
        &[NoClean],
        &CHOICES,
        &[Ninja, Make],
        &[Unity, NoUnity],
        &[SharedLibs],
        &[SkipTests, NoTests, TestPairwise, TestExhaustive],
        &[StartImpalaCluster],
    ]
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct DefaultFlags(Vec<Flag>);

impl DefaultFlags {
    /// Those that `typed` does not overrule. `CMAKE_BUILD_TYPE` overrules a default type too.
    pub fn beside(&self, typed: &Flags, has_type_variable: bool) -> Vec<Flag> {
        let is_overruled = |flag: &Flag| {
            let row = ROWS.iter().find(|row| row.contains(flag));
            typed.has(Flag::NoDefaultFlags)
                || row.is_some_and(|row| !typed.among(row).is_empty())
                || (*flag == Flag::NoClean && typed.has(Flag::Clean))
                || (CHOICES.contains(flag) && has_type_variable)
        };
        self.0
            .iter()
            .copied()
            .filter(|it| !is_overruled(it))
            .collect()
    }
}

impl TryFrom<Vec<String>> for DefaultFlags {
    type Error = String;

    fn try_from(items: Vec<String>) -> Result<Self, String> {
        let words = items.iter().flat_map(|item| item.split_whitespace());
        let flags = words.map(|word| {
            let name = word.trim_start_matches('-').replace('-', "_");
            let flag = Flag::named(&name).ok_or_else(|| match nearest(&name, Flag::names()) {
                Some(meant) => format!("there is no flag {word}; did you mean -{meant}?"),
                None => format!("there is no flag {word}"),
            })?;
            match ROWS.iter().any(|row| row.contains(&flag)) {
                true => Ok(flag),
                false => Err(format!(
                    "{flag} cannot be a default, because it can destroy data or has no opposite; give it on the command line"
                )),
            }
        });
        let flags = Flags::of(&flags.collect::<Result<Vec<Flag>, String>>()?);
        super::BuildType::choose(&flags, None).map_err(|error| error.to_string())?;
        Ok(DefaultFlags(flags.given))
    }
}

impl From<DefaultFlags> for Vec<String> {
    fn from(flags: DefaultFlags) -> Self {
        flags.0.iter().map(Flag::to_string).collect()
    }
}
