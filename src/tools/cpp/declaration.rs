//! What one statement at namespace scope declares.

use serde::{Deserialize, Serialize};

use super::lexer::Token::{self, Literal, Name, Punct, Scope};
use super::lexer::{Word, bracketed};

/// The name of every operator.
pub const OPERATOR: &str = "operator";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Function,
    Variable,
    Constant,
    Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    /// The `A` of `A::name`, if it was declared elsewhere.
    pub owner: Option<String>,
    pub kind: Kind,
    /// `static`, or in an unnamed namespace.
    pub is_local: bool,
    pub is_definition: bool,
    pub is_template: bool,
    pub is_enum: bool,
    /// Tells overloads apart, and aliases for different types.
    pub signature: Word,
    /// The names in the types of its parameters or its specialisation, but for built-in ones.
    pub types: Vec<Word>,
}

/// Words that take brackets and declare nothing.
const ATTRIBUTES: [&str; 9] = [
    "__attribute__",
    "__attribute",
    "alignas",
    "decltype",
    "__decltype",
    "__typeof__",
    "__typeof",
    "typeof",
    "__asm__",
];
const BUILT_IN: [&str; 13] = [
    "void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned",
    "__int128", "auto", "wchar_t",
];
const QUALIFIERS: [&str; 7] = [
    "const",
    "volatile",
    "struct",
    "class",
    "enum",
    "typename",
    "__restrict",
];

/// How many tokens the statement at the start of `tokens` has. It is at least one.
pub fn length(tokens: &[Token]) -> usize {
    let (mut at, mut has_parameters, mut has_value, mut has_initialisers) =
        (0, false, false, false);
    while let Some(token) = tokens.get(at) {
        let before = tokens[..at].last();
        let mut step = 1;
        match token {
            Punct(b';') => return at + 1,
            // What came before was a macro.
            Punct(b'}') | Name("namespace" | "using") if at > 0 => return at,
            Name("template") if tokens.get(at + 1) == Some(&Punct(b'<')) => {
                step += bracketed(&tokens[at + 1..]);
            }
            Name(OPERATOR) => step += operator_length(&tokens[at + 1..]),
            Punct(b'(') => {
                step = bracketed(&tokens[at..]);
                has_parameters |= !matches!(before, Some(Name(it)) if ATTRIBUTES.contains(it));
                let is_macro = matches!(tokens[..at], [Name(name)] if is_upper_case(name));
                if is_macro && matches!(tokens.get(at + step), Some(Name(_))) {
                    return at + step;
                }
            }
            Punct(b'=') => has_value = true,
            Punct(b':') => has_initialisers = has_parameters,
            Punct(b'{') => {
                step = bracketed(&tokens[at..]);
                let is_initialiser =
                    has_initialisers && matches!(before, Some(Name(_) | Punct(b'>')));
                if has_parameters && !has_value && !is_initialiser {
                    return at + step;
                }
            }
            _ => {}
        }
        at += step;
    }
    tokens.len()
}

fn is_upper_case(name: &str) -> bool {
    !name.contains(|letter: char| letter.is_ascii_lowercase())
}

/// The tokens between `operator` and its parameters.
fn operator_length(after: &[Token]) -> usize {
    let is_end = |token: &Token| matches!(token, Punct(b'(' | b';' | b'{'));
    (after.iter().skip(1).position(is_end)).map_or(0, |at| at + 1)
}

/// Nothing for a call of a macro, and more than one for an `enum`.
pub fn of(statement: &[Token]) -> Vec<Declaration> {
    let head = Head::of(statement);
    let mut found = Vec::new();
    match head.words[..] {
        [Name("template" | "static_assert"), ..] | [Name("extern"), Name("template"), ..] => {}
        [Name(call)] if call.starts_with("DEFINE_") || call.starts_with("DECLARE_") => {
            found.extend(flag(call, head.rest));
        }
        [Name("using"), Name(name), ..] => found.push(alias(name, statement)),
        _ if head.has("typedef") => {
            found.extend(typedef_name(statement).map(|name| alias(name, statement)));
        }
        _ => found.extend(head.declaration()),
    }
    for declared in &mut found {
        declared.is_template = statement.first() == Some(&Name("template"));
        declared.is_enum = head.has("enum");
    }
    if head.has("enum") && !head.has("class") && !head.has("struct") {
        let named = head.rest.iter().skip_while(|token| **token != Punct(b'{'));
        let pairs = named.clone().zip(named.skip(1));
        found.extend(pairs.filter_map(|pair| match pair {
            (Punct(b'{' | b','), Name(name)) => Some(Declaration::new(name, Kind::Constant)),
            _ => None,
        }));
    }
    found
}

impl Declaration {
    fn new(name: &str, kind: Kind) -> Declaration {
        Declaration {
            name: name.to_owned(),
            owner: None,
            kind,
            is_local: false,
            is_definition: true,
            is_template: false,
            is_enum: false,
            signature: Word::of(()),
            types: Vec::new(),
        }
    }

    /// It counts as a type, which is what else can stand before `::`.
    pub fn namespace(name: &str) -> Declaration {
        Declaration {
            is_definition: false,
            ..Declaration::new(name, Kind::Type)
        }
    }

    /// Whether it is a `typedef`, or a `using` with `=`.
    pub fn is_alias(&self) -> bool {
        self.kind == Kind::Type && self.signature != Word::of(())
    }

    pub fn word(&self) -> Word {
        Word::of(self.name.as_str())
    }
}

/// gflags' macros make a variable, which may be all that one source takes from another. They put it
/// in a namespace for its type.
fn flag(call: &str, arguments: &[Token]) -> Vec<Declaration> {
    match (call.split_once('_'), arguments) {
        (Some((verb, kind)), [Punct(b'('), Name(name), ..])
            if !is_upper_case(kind) && kind != "validator" =>
        {
            vec![
                Declaration {
                    is_definition: verb == "DEFINE",
                    ..Declaration::new(&format!("FLAGS_{name}"), Kind::Variable)
                },
                Declaration::namespace(&format!("fL {}", kind.trim_end_matches("_hidden"))),
            ]
        }
        _ => Vec::new(),
    }
}

/// It may be repeated, as long as it stands for the same type.
pub fn alias(name: &str, statement: &[Token]) -> Declaration {
    Declaration {
        is_definition: false,
        signature: Word::of(statement),
        ..Declaration::new(name, Kind::Type)
    }
}

fn typedef_name<'a>(statement: &[Token<'a>]) -> Option<&'a str> {
    let (mut name, mut rest) = (None, statement);
    while let [first, others @ ..] = rest {
        rest = match (first, others) {
            (Punct(b'('), [Punct(b'*'), Name(pointer), ..]) => return Some(pointer),
            (Punct(b'(' | b'[' | b'<' | b'{'), _) => &rest[bracketed(rest)..],
            (Name(word), _) if !ATTRIBUTES.contains(word) => {
                name = Some(*word);
                others
            }
            _ => others,
        };
    }
    name
}

/// A statement up to the end of the name that it declares.
struct Head<'t, 'a> {
    /// Without attributes and the arguments of templates.
    words: Vec<Token<'a>>,
    /// The arguments of the last template.
    arguments: &'t [Token<'a>],
    /// The `==` of `operator==`.
    operator: &'t [Token<'a>],
    rest: &'t [Token<'a>],
}

impl<'t, 'a> Head<'t, 'a> {
    fn of(statement: &'t [Token<'a>]) -> Self {
        let mut head = Head {
            words: Vec::new(),
            arguments: &[],
            operator: &[],
            rest: statement,
        };
        loop {
            let rest = head.rest;
            let length = match rest {
                [Name("template"), Punct(b'<'), ..] => 1 + bracketed(&rest[1..]),
                [Name(name), Punct(b'('), ..] if ATTRIBUTES.contains(name) => {
                    1 + bracketed(&rest[1..])
                }
                [Punct(b'['), Punct(b'['), ..] => bracketed(rest),
                [Name("final" | "__extension__") | Literal, ..] => 1,
                [Name(OPERATOR), after @ ..] => {
                    head.words.push(Name(OPERATOR));
                    head.operator = &after[..operator_length(after)];
                    1 + head.operator.len()
                }
                [Punct(b'<'), ..] => {
                    head.arguments = &rest[..bracketed(rest)];
                    head.arguments.len()
                }
                [] | [Punct(b'(' | b'[' | b'{' | b'=' | b';' | b',' | b':'), ..] => return head,
                [token, ..] => {
                    head.words.push(*token);
                    head.arguments = &[];
                    1
                }
            };
            head.rest = &rest[length..];
        }
    }

    fn has(&self, keyword: &str) -> bool {
        self.words.contains(&Name(keyword))
    }

    fn declaration(&self) -> Option<Declaration> {
        let (name, owner, before) = match &self.words[..] {
            [before @ .., Name(owner), Scope, Name(name)]
            | [before @ .., Name(owner), Scope, Punct(b'~'), Name(name)] => {
                (name, Some(owner), before)
            }
            // With no type before it, a name is a macro's.
            [before @ .., Name(name)] if !before.is_empty() => (name, None, before),
            _ => return None,
        };
        let has_body = self.rest.contains(&Punct(b'{'));
        let is_type = matches!(
            before.last(),
            Some(Name("class" | "struct" | "union" | "enum"))
        );
        let mut found = Declaration {
            owner: owner.map(|it| it.to_string()),
            is_local: self.has("static"),
            is_definition: has_body,
            ..Declaration::new(name, Kind::Type)
        };
        match self.rest {
            _ if is_type => found.types = parameter_types(self.arguments).1,
            [Punct(b'('), first, ..] if *first != Literal => {
                let (signature, types) = parameter_types(&self.rest[..bracketed(self.rest)]);
                found.kind = Kind::Function;
                found.signature = Word::of((signature, self.operator));
                found.types = types;
            }
            _ => {
                let last_pointer = before.iter().rposition(|it| *it == Punct(b'*'));
                let is_constant = self.has("constexpr")
                    || before[last_pointer.unwrap_or(0)..].contains(&Name("const"));
                found.kind = if is_constant {
                    Kind::Constant
                } else {
                    Kind::Variable
                };
                found.is_definition = !self.has("extern") || self.rest.contains(&Punct(b'='));
            }
        }
        (!BUILT_IN.contains(name) && !QUALIFIERS.contains(name)).then_some(found)
    }
}

/// A hash of the types in a bracketed list, which a declaration and its definition share, and the
/// names in them that are not built in.
fn parameter_types(list: &[Token]) -> (Word, Vec<Word>) {
    let (mut signature, mut qualifiers, mut is_default) = (Vec::new(), Vec::new(), false);
    for (at, token) in list.iter().enumerate().skip(1) {
        let is_last = matches!(
            list.get(at + 1),
            Some(Punct(b',' | b')' | b'=' | b'[') | Name("__attribute__"))
        );
        let follows_type = match list[at - 1] {
            Name(before) => !QUALIFIERS.contains(&before),
            before => matches!(before, Punct(b'*' | b'&' | b'>')),
        };
        match token {
            Punct(b'=') => is_default = true,
            Punct(b',') => is_default = false,
            _ if is_default => {}
            Name(_) if list.get(at + 1) == Some(&Scope) => qualifiers.push(*token),
            Name(name) if QUALIFIERS.contains(name) || *name == "void" => {}
            Name(name) if is_last && follows_type && !BUILT_IN.contains(name) => {}
            Name(_) | Punct(b'*' | b'&') => signature.push(*token),
            _ => {}
        }
    }
    let names = qualifiers
        .iter()
        .chain(&signature)
        .filter_map(|token| match token {
            Name(name) if !BUILT_IN.contains(name) => Some(Word::of(*name)),
            _ => None,
        });
    (Word::of(&signature), names.collect())
}

#[cfg(test)]
mod tests {
    use super::super::lexer::Lexer;
    use super::*;

    fn declared(text: &str) -> Vec<Declaration> {
        let tokens: Vec<Token> = Lexer::of_file(text).collect();
        let (mut found, mut rest) = (Vec::new(), &tokens[..]);
        while !rest.is_empty() {
            let (statement, after) = rest.split_at(length(rest));
            found.extend(of(statement));
            rest = after;
        }
        found
    }

    #[test]
    fn each_form_of_declaration_gives_its_name() {
        let found = declared(
            "static int a = 1; const char* b; const std::function<void(int)> c{};
             template <class T = int> T d(T x) { return x; } MACRO(x) struct e final : f { int g; };
             typedef void (*h)(int); using i = int; enum j { k = 1, l }; enum class m { n };
             O::O(int p) : q{p}, r(p) {} TEST(s, t) {} bool operator==(U, U); Name v(\"w\");",
        );
        let shown = found.iter().map(|it| format!("{} {:?}", it.name, it.kind));
        assert_eq!(
            shown.collect::<Vec<_>>().join(", "),
            "a Variable, b Variable, c Constant, d Function, e Type, h Type, i Type, j Type, \
             k Constant, l Constant, m Type, O Function, operator Function, v Variable"
        );
    }

    #[test]
    fn a_definition_has_the_signature_of_its_declaration() {
        let found = declared(
            "void f(const std::string& a, int = 3); void f(const string& b, int c) {}
             void f(const string& a, long c);",
        );
        assert_eq!(found[0].signature, found[1].signature);
        assert_ne!(found[0].signature, found[2].signature);
    }
}
