//! Which source uses what another defines, and so makes a linker take that one from a library.

use rustc_hash::{FxHashMap, FxHashSet};

use super::declaration::{Declaration, Kind, OPERATOR};
use super::index::{FileId, Index};
use super::leaks::Leaks;
use super::lexer::Word;

pub struct References {
    /// For each source, the sources that it uses.
    uses: Vec<Vec<FileId>>,
}

/// A function or a variable that other sources can use.
struct Symbol {
    source: FileId,
    name: Word,
    class: Option<Word>,
}

#[derive(Default)]
struct Symbols {
    by_header: FxHashMap<FileId, Vec<Symbol>>,
    /// A source may also declare what it wants by itself.
    by_name: FxHashMap<Word, Vec<FileId>>,
}

impl References {
    pub fn new(leaks: &Leaks) -> References {
        let index = leaks.index;
        let mut symbols = Symbols::default();
        for source in index.sources() {
            let declared = index.files[source].outline.declarations().map(|it| it.1);
            for defined in declared.filter(|it| is_exported(it)) {
                let (name, class) = (defined.word(), defined.owner.as_deref().map(Word::of));
                // A nested class is declared inside another, which is not read.
                let header = leaks.meanings.header_of(index, source, defined);
                if let Some(header) = header.or_else(|| class.and(own_header(index, source))) {
                    let symbol = Symbol {
                        source,
                        name,
                        class,
                    };
                    symbols.by_header.entry(header).or_default().push(symbol);
                }
                if class.is_none() {
                    symbols.by_name.entry(name).or_default().push(source);
                }
            }
        }
        let uses = index.sources().map(|user| symbols.used_by(index, user));
        References {
            uses: uses.collect(),
        }
    }

    pub fn of(&self, source: FileId) -> &[FileId] {
        &self.uses[source]
    }
}

impl Symbols {
    fn used_by(&self, index: &Index, user: FileId) -> Vec<FileId> {
        let file = &index.files[user];
        // A source's own header has its class's members and inline code.
        let header = own_header(index, user).map(|id| &index.files[id]);
        let texts: Vec<_> = header.into_iter().chain([file]).collect();
        let mentions = |word| texts.iter().any(|it| it.outline.mentions(word));

        let mut used = FxHashSet::default();
        for header in index.closure(user).ones() {
            let is_direct = || texts.iter().any(|it| it.includes.contains(&header));
            // A method's name alone says little: many classes have an `Init`.
            let is_used = |Symbol { name, class, .. }: &Symbol| match *class {
                None => mentions(*name),
                Some(class) if mentions(class) => *name != class && mentions(*name) || is_direct(),
                Some(_) => mentions(*name) && is_direct(),
            };
            for symbol in self.by_header.get(&header).into_iter().flatten() {
                if !used.contains(&symbol.source) && is_used(symbol) {
                    used.insert(symbol.source);
                }
            }
        }
        let declared = file.outline.declarations().map(|it| it.1);
        let wanted = declared.filter(|it| !it.is_definition && !it.is_local && mentions(it.word()));
        used.extend(
            wanted
                .filter_map(|it| self.by_name.get(&it.word()))
                .flatten(),
        );
        used.into_iter().collect()
    }
}

fn own_header(index: &Index, source: FileId) -> Option<FileId> {
    let mut headers = index.files[source].includes.iter().copied();
    headers.find(|it| {
        index.is_own(*it) && index.path(*it).file_stem() == index.path(source).file_stem()
    })
}

fn is_exported(defined: &Declaration) -> bool {
    (defined.is_definition && !defined.is_local)
        && (defined.kind != Kind::Type && defined.name != OPERATOR)
}
