//! Maven's modules and which of them use which, from the poms.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::paths::resolve;
use crate::base::xml::{self, Element};

#[derive(Debug, Default)]
pub struct Module {
    pub dir: PathBuf,
    pub artifact: String,
    /// It has no classes of its own.
    pub is_pom: bool,
    /// The variables that its pom reads.
    pub variables: BTreeSet<String>,
    /// The places in [`Reactor::modules`] of all that it uses, directly or not.
    pub uses: BTreeSet<usize>,
    /// The artifacts that its pom names, and whether only to manage their versions.
    names: Vec<(String, bool)>,
    children: Vec<String>,
    has_optional_children: bool,
}

#[derive(Debug)]
pub struct Reactor {
    /// The first is the top one, which every other counts as using.
    pub modules: Vec<Module>,
}

impl Reactor {
    pub fn read(top: &Path) -> Result<Reactor> {
        let mut modules: Vec<Module> = Vec::new();
        let mut open = vec![top.to_owned()];
        while let Some(dir) = open.pop() {
            if modules.iter().all(|known| known.dir != dir) {
                let pom = dir.join("pom.xml");
                let module = read_pom(&pom).map_err(|error| error.context(pom.display()))?;
                let children = module.children.iter().rev();
                open.extend(children.map(|child| resolve(&dir, Path::new(child))));
                modules.push(Module { dir, ..module });
            }
        }
        for index in 0..modules.len() {
            let mut uses = BTreeSet::from([0]);
            let mut open = vec![index];
            while let Some(user) = open.pop() {
                let used = (0..modules.len()).filter(|it| modules[user].names(&modules[*it]));
                open.extend(used.filter(|it| uses.insert(*it)));
            }
            uses.remove(&index);
            modules[index].uses = uses;
        }
        Ok(Reactor { modules })
    }

    /// Whether `-pl` is sure to find each module: a profile that lists one may be off.
    pub fn can_select(&self) -> bool {
        let is_plain = |it: &Module| !it.has_optional_children && !it.artifact.contains('$');
        self.modules.iter().all(is_plain)
    }
}

impl Module {
    fn note_names(&mut self, element: &Element, only_manages: bool) {
        let only_manages = only_manages || element.name == "dependencyManagement";
        for child in &element.children {
            match child.name.as_str() {
                "artifactId" => self.names.push((child.text().into(), only_manages)),
                "exclusion" => {}
                _ => self.note_names(child, only_manages),
            }
        }
    }

    fn names(&self, other: &Module) -> bool {
        self.names.iter().any(|(name, only_manages)| {
            // A property in a name may stand for any text.
            let matches = match (name.split_once("${"), name.rsplit_once('}')) {
                (Some((start, _)), Some((_, end))) => {
                    other.artifact.starts_with(start) && other.artifact.ends_with(end)
                }
                _ => *name == other.artifact,
            };
            // A pom among the managed versions is imported.
            matches && (!only_manages || other.is_pom)
        })
    }
}

fn read_pom(path: &Path) -> Result<Module> {
    let text = xml::read(path)?.ok_or_else(|| Error::failed("it is missing"))?;
    let project = Element::parse(&text, "project").map_err(Error::failed)?;
    let artifact = project.field("artifactId").filter(|it| !it.is_empty());
    let artifact = artifact.ok_or_else(|| Error::failed("it has no artifactId"))?;
    let profiles = project.entries("profiles").iter();
    let optional: Vec<&Element> = profiles.flat_map(|it| it.entries("modules")).collect();
    let mut module = Module {
        artifact: artifact.into(),
        is_pom: project.field("packaging") == Some("pom"),
        variables: variables_in(&text),
        has_optional_children: !optional.is_empty(),
        children: (project.entries("modules").iter().chain(optional))
            .map(|child| child.text().into())
            .collect(),
        ..Module::default()
    };
    for section in &project.children {
        module.note_names(section, false);
    }
    Ok(module)
}

/// The `NAME` of each `env.NAME` in a pom or a settings file.
pub fn variables_in(text: &str) -> BTreeSet<String> {
    let is_end = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let names = text.split("env.").skip(1);
    names
        .filter_map(|rest| rest.split(is_end).next())
        .map(String::from)
        .collect()
}
