//! The targets of a configured tree, and the one that compiles a given source.

use std::path::Path;

use super::unity;
use crate::base::error::{Error, Result};
use crate::base::paths::{physical, same_file};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::names::{BACKEND_TESTS, UNIFIED_TESTS};
use crate::tools::cmake::file_api::{Target, Targets};
use crate::tools::cmake::{compile_commands, ctest, target_dirs};

/// The target of `command` that make or ninja says in `line` it does not know. Only the quoted name
/// is relied on, because make's words follow the locale.
pub fn unknown_in(line: &str, command: &Command) -> Option<String> {
    let complaint = line.starts_with("ninja: error: unknown target")
        || (line.starts_with("make: *** ") && !line.contains('['));
    if !complaint {
        return None;
    }
    let quoted = line
        .split(['\'', '`', '"', '“', '”', '„', '«', '»'])
        .nth(1)?
        .trim();
    command.words().into_iter().find(|word| word == quoted)
}

pub fn unknown(checkout: &Checkout, target: &str) -> Error {
    let targets = target_dirs::read(&checkout.root);
    let known = targets.iter().map(|(name, _)| name.as_str());
    Error::usage(format!("there is no target `{target}`"))
        .hint("`buildall exec -- cmake --build . --target help` lists the targets")
        .suggest(target, known.chain(["fe", "be"]))
}

/// The targets that build `names` in the tree as it is now configured. The name of a test stands
/// for all that its command runs. Any other name is left for make to judge.
pub fn resolve(checkout: &Checkout, task: &Task, names: &[String]) -> Result<Vec<String>> {
    let Some(targets) = Targets::read(&checkout.root)? else {
        return Ok(names.to_vec());
    };
    let tests = ctest::list(task)?;
    let mut resolved: Vec<String> = Vec::new();
    for name in names {
        let mut needed = match tests.iter().find(|test| test.name == *name) {
            Some(test) => of_test(&targets, test)?,
            None => Vec::new(),
        };
        if needed.is_empty() {
            needed.push(name.clone());
        } else {
            task.log(format!("the test {name} needs: {}", needed.join(" ")));
        }
        needed.retain(|target| !resolved.contains(target));
        resolved.extend(needed);
    }
    Ok(resolved)
}

fn of_test(targets: &Targets, test: &ctest::Test) -> Result<Vec<String>> {
    let own = targets.get(&test.name)?;
    // CTest gives no command whose first word does not exist yet.
    if own.is_none() && test.argv.is_empty() {
        return Ok(vec![BACKEND_TESTS.to_owned()]);
    }
    // A unified test's own target makes only a script, which runs the shared program.
    let shared = own
        .as_ref()
        .filter(|it| it.is_custom())
        .map(|_| UNIFIED_TESTS);
    let paths = test.argv.iter().filter(|word| word.starts_with('/'));
    let programs = paths.filter_map(|path| path.rsplit('/').next());
    let mut needed: Vec<String> = own.into_iter().map(|target| target.name).collect();
    for program in programs.chain(shared).filter(|name| *name != test.name) {
        let target = targets.get(program)?.filter(Target::is_executable);
        needed.extend(target.map(|target| target.name));
    }
    Ok(needed)
}

/// `make` with the arguments that have it build the object of `source` and nothing else.
pub fn compile(checkout: &Checkout, make: &Command, source: &Path) -> Result<Command> {
    if let Some(tree) = unity::open(checkout)
        && let Some(alone) = unity::compile_member(&tree, source)?
    {
        return Ok(alone);
    }
    let units = compile_commands::read(&checkout.root)?.ok_or_else(|| {
        Error::failed("there is no compile_commands.json")
            .hint("cmake writes it when CMAKE_EXPORT_COMPILE_COMMANDS is on")
    })?;
    let root = physical(&checkout.root);
    let object = units
        .iter()
        .filter(|unit| unit.source.file_name() == source.file_name())
        .find(|unit| same_file(&unit.source, source))
        .and_then(|unit| Some(physical(&unit.object).strip_prefix(root).ok()?.to_owned()))
        .ok_or_else(|| {
            Error::usage(format!("no target compiles {}", source.display()))
                .hint("add it to a CMakeLists.txt, then build that target once")
        })?;
    // The top Makefile has no rules for objects; each target's own build.make has.
    let rules = object
        .ancestors()
        .map(|dir| dir.join("build.make"))
        .find(|rules| make.name() != "ninja" && checkout.path(rules).is_file());
    let command = match rules {
        Some(rules) => make.clone().arg("-f").arg(rules),
        None => make.clone(),
    };
    Ok(command.arg(object))
}
