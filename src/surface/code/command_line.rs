//! Learns a Python script's subcommands and options from how it builds its parser.

use std::rc::Rc;

use super::arguments::Arguments;
use super::lists::elements;
use super::state::Evaluator;
use super::value::{Scope, Value};
use crate::model::ValueSource;
use crate::surface::holes;
use crate::surface::interface::{Argument, Interface};

/// Marks a parser that stands for a group of which one option is required, or at most one is allowed.
const ONE_REQUIRED: char = '!';
const AT_MOST_ONE: char = '?';

impl Evaluator<'_, '_> {
    pub fn parser_method(
        &mut self,
        parser: &str,
        method: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Option<Value> {
        let path = parser.trim_end_matches([ONE_REQUIRED, AT_MOST_ONE]);
        let is_required = arguments.named("required").literal() == Some("true");
        Some(match method {
            "add_parser" => arguments.at(0).map(|name| {
                let path = format!("{path} {}", name.literal().unwrap_or_default())
                    .trim()
                    .to_owned();
                self.interface().entry(path.clone()).or_default();
                Value::Parser(path.into())
            }),
            "add_mutually_exclusive_group" => Value::Parser(
                format!(
                    "{path}{}",
                    if is_required {
                        ONE_REQUIRED
                    } else {
                        AT_MOST_ONE
                    }
                )
                .into(),
            ),
            "add_argument" => {
                let mut argument = describe(arguments)?;
                let default = arguments.named("default");
                // A default that is text goes through the option's type, which may open it.
                if let Value::Text(_) = default {
                    self.map_over(&arguments.named("type"), &default, scope);
                }
                self.add_default(&argument.name, default);
                let known = self.interface().entry(path.into()).or_default();
                argument.is_exclusive = path != parser;
                argument.required |= is_required
                    || parser.ends_with(ONE_REQUIRED)
                        && !known.iter().any(|other| other.is_exclusive);
                if !known
                    .iter()
                    .any(|other| other.name == argument.name && other.flag == argument.flag)
                {
                    known.push(argument);
                }
                Value::Nothing
            }
            "set_defaults" => {
                for (name, value) in &arguments.keywords {
                    self.add_default(name, value.clone());
                }
                Value::Nothing
            }
            "parse_known_args" => Value::list([Value::Parser(path.into()), Value::unknown("rest")]),
            "add_subparsers" | "add_argument_group" | "parse_args" => Value::Parser(path.into()),
            // Such as `args.func(args)`, where each subcommand has set its own.
            _ => {
                let handlers = self.option_defaults.get(method)?.clone();
                self.call_value(&handlers, arguments, scope)
            }
        })
    }

    /// An option that a decorator declares, as in click.
    pub fn declare_option(&mut self, arguments: &Arguments) -> Value {
        let spellings: Vec<_> = arguments
            .positional
            .iter()
            .filter_map(Value::literal)
            .collect();
        let parameter = spellings
            .iter()
            .find(|word| !word.starts_with('-'))
            .or(spellings.iter().max_by_key(|word| word.len()));
        if let Some(parameter) = parameter {
            self.add_default(
                &parameter.trim_start_matches('-').replace('-', "_"),
                arguments.named("default"),
            );
        }
        Value::unknown("option")
    }

    /// What an option may be: its default, or whatever is given.
    pub fn option(&self, name: &str) -> Value {
        Value::one_of([
            self.parsed_argument(name),
            self.option_defaults.get(name).cloned().unwrap_or_default(),
        ])
    }

    /// Operands are one unknown however a script takes them. Each option is its own, so that a new one shows.
    fn parsed_argument(&self, name: &str) -> Value {
        let mut known = self
            .out
            .reading
            .interfaces
            .get(&*self.out.site.file)
            .into_iter()
            .flat_map(Interface::values)
            .flatten();
        match known.any(|argument| argument.name == name && argument.flag.is_none()) {
            true => Value::hole(holes::ARGUMENT),
            false => Value::unknown(name).coming_from(ValueSource::CommandLine),
        }
    }

    fn add_default(&mut self, option: &str, value: Value) {
        let earlier = self.option_defaults.remove(option).unwrap_or_default();
        self.option_defaults
            .insert(option.into(), Value::one_of([earlier, value]));
    }

    fn interface(&mut self) -> &mut Interface {
        self.out
            .reading
            .interfaces
            .entry(self.out.site.file.to_string())
            .or_default()
    }
}

fn describe(arguments: &Arguments) -> Option<Argument> {
    let names: Vec<_> = arguments
        .positional
        .iter()
        .filter_map(Value::literal)
        .collect();
    let written = names
        .iter()
        .find(|name| name.starts_with("--"))
        .or(names.first())?;
    let option = |name| {
        arguments
            .named(name)
            .literal()
            .unwrap_or_default()
            .to_owned()
    };
    let (count, action) = (option("nargs"), option("action"));
    let is_switch = matches!(
        action.as_str(),
        "store_true" | "store_false" | "store_const" | "count" | "help" | "version"
    ) || arguments.named("action").fingerprint().contains("Boolean");
    let choices = elements(&arguments.named("choices"));
    let kind = arguments.named("type").fingerprint();
    Some(Argument {
        flag: written.starts_with('-').then(|| (*written).to_owned()),
        name: Some(option("dest"))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| written.trim_start_matches('-').replace('-', "_")),
        required: !written.starts_with('-') && !matches!(count.as_str(), "?" | "*"),
        values: if is_switch {
            0
        } else {
            count.parse().unwrap_or(1).min(8)
        },
        choices: choices
            .alternatives()
            .iter()
            .filter_map(Value::literal)
            .map(Into::into)
            .collect(),
        is_number: kind.contains(".int>") || kind.contains(".float>"),
        has_default: !arguments.named("default").is_nothing(),
        help: arguments.named("help").texts().concat(),
        is_exclusive: false,
    })
}
