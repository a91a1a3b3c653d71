//! The small language that Python, JavaScript and PowerShell are all reduced to.

use std::rc::Rc;

pub type Name = Rc<str>;

/// In PowerShell, the members of these are the environment's variables and those of the whole script.
pub const ENVIRONMENT_DRIVE: &str = "$env:";
pub const SCRIPT_SCOPE: &str = "$script:";

#[derive(Debug)]
pub enum Expr {
    Nothing,
    Text(Name),
    Name(Name),
    Member(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Call(Box<Call>),
    Command(Box<Command>),
    /// Parts of one string.
    Concat(Vec<Expr>),
    Binary(Name, Box<Expr>, Box<Expr>),
    Either(Vec<Expr>),
    List(Vec<Expr>),
    Spread(Box<Expr>),
    /// A key of `Nothing` spreads its value.
    Object(Vec<(Expr, Expr)>),
    Function(Rc<Function>),
    Class {
        bases: Vec<Expr>,
        body: Vec<Expr>,
    },
    /// A module. In Python, `names` may be its attributes or its submodules.
    Import {
        module: Name,
        name: Option<Name>,
    },
    Assign(Box<Pattern>, Box<Expr>),
    /// A decorator, and the function that it is applied to.
    Decorated(Box<Expr>, Box<Expr>),
    /// What `with` makes of it.
    Entered(Box<Expr>),
    /// Any one element.
    Each(Box<Expr>),
    Return(Box<Expr>),
    /// Names that a function assigns in an outer scope.
    Outer(Vec<Name>),
    /// Has the value of its last part.
    Block(Vec<Expr>),
    /// May or may not run.
    Maybe(Box<Expr>),
    /// May run any number of times.
    Loop(Box<Expr>),
    /// Its parts run, but its value is not followed.
    Other(Name, Vec<Expr>),
    /// Source whose meaning this language cannot hold.
    Unread(Name),
    At(u32, Box<Expr>),
}

#[derive(Debug)]
pub struct Call {
    pub callee: Expr,
    pub arguments: Vec<Expr>,
    /// An empty name spreads its value.
    pub keywords: Vec<(Name, Expr)>,
}

/// A call in PowerShell. Which word goes with which parameter depends on what the name turns out to be.
#[derive(Debug)]
pub struct Command {
    pub name: Expr,
    pub words: Vec<Word>,
    /// What is piped into it.
    pub input: Option<Expr>,
    /// It runs in its caller's scope.
    pub is_sourced: bool,
}

#[derive(Debug)]
pub enum Word {
    Value(Expr),
    /// `-Name`.
    Parameter(Name),
    /// `-Name:value`.
    Joined(Name, Expr),
    /// `@table` or `@list`.
    Splat(Expr),
}

/// A parameter of a PowerShell function, with what its attributes say.
#[derive(Debug)]
pub struct Parameter {
    pub pattern: Pattern,
    pub aliases: Vec<Name>,
    pub is_switch: bool,
    pub is_piped: bool,
    pub takes_rest: bool,
}

#[derive(Debug)]
pub struct Function {
    pub parameters: Vec<Pattern>,
    pub body: Expr,
    pub docstring: Name,
    /// Whether a method's first parameter is its object, as in Python.
    pub takes_self: bool,
    pub is_property: bool,
    /// Decorators say that its parameters are options of the command line.
    pub takes_options: bool,
    /// In JavaScript, whether `this` is the object that holds it.
    pub has_own_this: bool,
}

#[derive(Debug)]
pub enum Pattern {
    /// Binds in the current scope.
    Local(Name),
    /// Binds wherever the name already is.
    Nearest(Name),
    /// A member or an index.
    Place(Expr),
    List(Vec<Pattern>),
    /// A key of `Nothing` takes the whole object.
    Fields(Vec<(Expr, Pattern)>),
    Default(Box<Pattern>, Expr),
    Rest(Box<Pattern>),
    Parameter(Box<Parameter>),
    /// Python's `**keywords`.
    Keywords(Name),
    /// `from module import *`.
    Everything,
    Ignore,
}

impl Expr {
    pub fn assign(pattern: Pattern, value: Expr) -> Expr {
        Expr::Assign(Box::new(pattern), Box::new(value))
    }

    pub fn maybe(self) -> Expr {
        Expr::Maybe(Box::new(self))
    }

    pub fn repeated(self) -> Expr {
        Expr::Loop(Box::new(self))
    }

    pub fn each(self) -> Expr {
        Expr::Each(Box::new(self))
    }

    pub fn member(self, name: &str) -> Expr {
        Expr::Member(Box::new(self), name.into())
    }

    pub fn binary(operator: &str, left: Expr, right: Expr) -> Expr {
        match operator {
            "or" | "and" | "||" | "&&" | "??" => Expr::Either(vec![left, right]),
            _ => Expr::Binary(operator.into(), Box::new(left), Box::new(right)),
        }
    }
}

impl Pattern {
    pub fn name(&self) -> Option<&Name> {
        match self {
            Pattern::Local(name) | Pattern::Nearest(name) => Some(name),
            Pattern::Default(inner, _) => inner.name(),
            Pattern::Parameter(parameter) => parameter.pattern.name(),
            _ => None,
        }
    }
}

/// A .NET type goes by the last part of its name, which is all that `using namespace` leaves of it.
pub fn type_name(spelling: &str) -> Name {
    let mut parts = spelling
        .trim()
        .trim_start_matches('[')
        .split(['[', ']', '`', ',']);
    let last = parts.next().and_then(|name| name.rsplit(['.', '+']).next());
    format!("[{}]", last.unwrap_or_default().trim().to_lowercase()).into()
}
