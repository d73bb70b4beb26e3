//! Maven's modules and which of them use which, from the poms.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use quick_xml::events::Event;

use crate::base::error::{Error, Result};
use crate::base::paths::resolve;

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
    let bytes = fs_err::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let mut module = Module {
        variables: variables_in(&text),
        ..Module::default()
    };
    let mut reader = quick_xml::Reader::from_reader(text.as_bytes());
    let mut open: Vec<String> = Vec::new();
    loop {
        match reader.read_event()? {
            Event::Start(tag) => open.push(tag.local_name().as_ref().to_owned()),
            Event::End(_) => _ = open.pop(),
            Event::Text(text) => {
                let text = text.xml10_content().trim().to_owned();
                let path: Vec<&str> = open.iter().map(String::as_str).collect();
                match path[..] {
                    _ if text.is_empty() => {}
                    ["project", "artifactId"] => module.artifact = text,
                    ["project", "packaging"] => module.is_pom = text == "pom",
                    ["project", "modules", "module"] => module.children.push(text),
                    [.., "profile", "modules", "module"] => {
                        module.has_optional_children = true;
                        module.children.push(text);
                    }
                    [.., "exclusion", "artifactId"] => {}
                    [.., "artifactId"] => module
                        .names
                        .push((text, path.contains(&"dependencyManagement"))),
                    _ => {}
                }
            }
            Event::Eof if module.artifact.is_empty() => {
                return Err(Error::failed("it has no artifactId"));
            }
            Event::Eof => return Ok(module),
            _ => {}
        }
    }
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
