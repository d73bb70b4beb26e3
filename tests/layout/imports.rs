//! Imports point down, and never go round in a circle.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::{LAYERS, Source, assert_none, sources};

type Module = Vec<String>;

/// The paths in `a::{b, c::{self, d}}`.
fn expand(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.split_once('{') else {
        let path = tree.trim().split(" as ").next().unwrap();
        return vec![path.to_owned()];
    };
    let mut depth = 0;
    let items = rest.rsplit_once('}').unwrap().0.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let paths = items.flat_map(expand).filter(|path| !path.is_empty());
    paths
        .map(|path| format!("{}{path}", prefix.trim()))
        .collect()
}

/// The paths that `source` names, from the top of the crate. Those of other crates come out as
/// children of its own that do not exist.
fn paths(source: &Source) -> Vec<Module> {
    let named = Regex::new(r"\buse ([^;\x22]+);|\b((?:crate|super)(?:::\w+)+)").unwrap();
    let code = source.code();
    let written = (named.captures_iter(&code)).flat_map(|found| expand(found.extract::<1>().1[0]));
    let absolute = |path: String| {
        let mut module = source.module();
        for part in path.split("::") {
            match part {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                name => module.push(name),
            }
        }
        module.into_iter().map(str::to_owned).collect()
    };
    written.map(absolute).collect()
}

/// For each module, the modules whose items it uses, with re-exports followed.
fn uses() -> BTreeMap<Module, BTreeSet<Module>> {
    let owned = |source: &Source| source.module().into_iter().map(str::to_owned).collect();
    let named: BTreeMap<Module, Vec<Module>> = (sources(".rs").iter())
        .map(|source| (owned(source), paths(source)))
        .collect();
    let home = |path: &Module| {
        let mut path = path;
        loop {
            let length = (0..=path.len()).rfind(|&n| named.contains_key(&path[..n]))?;
            let (module, item) = (&path[..length], path.get(length));
            let is_source = |other: &&Module| other.last() == item && other.len() > length + 1;
            match named[module].iter().find(is_source) {
                // Another crate's `regex::regex` would seem to lead to itself.
                Some(other) if other.starts_with(module) && other != path => path = other,
                _ => return Some(module.to_vec()),
            }
        }
    };
    let homes = |paths: &Vec<Module>| paths.iter().filter_map(home).collect();
    (named
        .iter()
        .map(|(module, paths)| (module.clone(), homes(paths))))
    .collect()
}

#[test]
fn imports_point_down() {
    let height = |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]);
    let mut problems = Vec::new();
    for (module, used) in uses().iter().filter(|row| height(row.0).is_some()) {
        let above = used.iter().filter(|other| height(other) > height(module));
        problems.extend(above.map(|it| format!("{} uses {}", module.join("::"), it.join("::"))));
    }
    assert_none(problems);
}

#[test]
fn no_modules_of_one_folder_use_each_other_in_a_circle() {
    let mut edges = BTreeSet::new();
    for (from, used) in uses() {
        for to in used {
            if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                edges.insert((from[..=fork].join("::"), to[..=fork].join("::")));
            }
        }
    }
    let known = ("engine::graph".to_owned(), "engine::step".to_owned());
    assert!(edges.contains(&known), "the imports were not understood");
    // An edge is on a circle only if one leads into its start and one out of its end.
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| {
            before.iter().any(|it| it.1 == *from) && before.iter().any(|it| it.0 == *to)
        });
        if edges == before {
            break;
        }
    }
    assert_none(edges.iter().map(|(from, to)| format!("{from} uses {to}")));
}
