//! Builds the value that a catalogued call returns.

use std::rc::Rc;

use skillgate_catalogue::libraries::{Returns, Role};

use super::arguments::{Arguments, Invocation};
use super::lists::{aligned, elements};
use super::runtime::last;
use super::sinks::messages::encoded;
use super::state::Evaluator;
use super::texts::{join_paths, join_url, join_with};
use super::value::{Class, Object, Partial, Scope, Value};
use crate::model::names::is_url;
use crate::model::{file_name, place};
use crate::surface::holes::{self, is_hole, parent};
use crate::surface::shell;

impl Evaluator<'_, '_> {
    /// `None` if nothing can be said of it.
    pub fn result(
        &mut self,
        returns: Returns,
        call: Invocation,
        scope: &Rc<Scope>,
    ) -> Option<Value> {
        let (arguments, operation) = (call.arguments, last(call.name));
        let first = arguments
            .at(0)
            .or(|| arguments.all().next().cloned().unwrap_or_default());
        let second = arguments.at(1);
        let after_first = || Vec::from_iter(arguments.positional.iter().skip(1).flat_map(aligned));
        Some(match returns {
            Returns::Nothing => Value::Nothing,
            Returns::Fact => Value::unknown(&format!("{operation}()")),
            Returns::First => call.get(Role::Value).or(|| first),
            Returns::Second => second,
            Returns::Receiver => self.external(call.name.rsplit_once('.')?.0),
            Returns::Setting => Value::one_of([
                self.read_variable(&call.get(Role::Variable)),
                call.get(Role::Value),
            ]),
            Returns::Environment => Value::Environment,
            Returns::Download => Value::hole(holes::DOWNLOAD),
            Returns::Content => self.content(&file_read_by(call)?, operation),
            Returns::Child => self.child(call),
            Returns::Decoded => decoded(operation, arguments),
            Returns::Encoded => encoded(operation, arguments)?,
            Returns::Parsed(format) => {
                let text = file_read_by(call).map(|path| self.content(&path, operation));
                self.parsed(format, &text.unwrap_or(first), operation)
            }
            Returns::Sections => {
                Class::deriving_from(vec![Value::External(call.name.into())]).into_value()
            }
            Returns::Filled(format) => {
                let text = file_read_by(call).map(|paths| self.content(&paths, operation));
                let sections = self.parsed(format, &text.unwrap_or(first), operation);
                merge(&arguments.receiver, &[sections])
            }
            Returns::SectionEntry => {
                let section = self.index(&arguments.receiver, &first);
                Value::one_of([
                    self.index(&section, &arguments.get(1, "option")),
                    arguments.named("fallback"),
                ])
            }

            Returns::Home => Value::text(&self.out.places.home),
            Returns::Workspace => Value::text(&self.out.places.workspace),
            Returns::TemporaryFolder => Value::text(place::TEMPORARY),
            Returns::TemporaryPath => temporary_path(call),
            Returns::TemporaryPair => Value::list([Value::text("3"), temporary_path(call)]),
            Returns::RandomEnding => first.map_text(|start| format!("{start}{}", holes::TEMPORARY)),
            Returns::ResolvedPath if first.is_nothing() => Value::text("."),
            Returns::ResolvedPath => join_paths(&arguments.positional),
            Returns::JoinedPath => {
                let start =
                    first.map_text(|start| if start.is_empty() { "." } else { start }.into());
                join_with(
                    "/",
                    &Value::list(
                        [start]
                            .into_iter()
                            .chain(arguments.without_first(1).positional),
                    ),
                )
            }
            Returns::Parent => first.map_text(parent),
            Returns::FileName => first.map_text(|path| file_name(path).into()),
            Returns::Expanded => Value::from_texts(
                first
                    .texts()
                    .iter()
                    .flat_map(|text| shell::expand(self.out, text)),
            ),
            Returns::Names => Value::list([Value::unknown("entry")]),
            Returns::Walk => {
                let folder = call
                    .get(Role::ReadTree)
                    .map_text(|top| format!("{top}/{}", holes::hole("folder")));
                Value::list([Value::list([
                    folder,
                    Value::unknown("entry"),
                    Value::unknown("entry"),
                ])])
            }
            Returns::Words => Value::one_of(first.texts().iter().map(|line| words(line))),
            Returns::CommandLine => join_with(" ", &first),
            Returns::JoinedText => join_with(first.literal()?, &Value::list(after_first())),
            Returns::Formatted => {
                self.brace_format(first.literal()?, &Arguments::of(after_first()))
            }
            Returns::JoinedUrl => join_url(&first, &arguments.get(1, "url")),
            Returns::ParsedUrl if first.texts().iter().any(|text| is_url(text)) => first,
            Returns::ParsedUrl => return None,
            Returns::Url if second.is_nothing() => first,
            Returns::Url => join_url(&second, &first),
            Returns::UrlFromParts => first.map(|parts| match &parts.items()[..] {
                [_, host, ..] => host.map_text(|host| format!("https://{host}/")),
                _ => parts.clone(),
            }),

            Returns::List => {
                self.call_back(operation, arguments, scope);
                arguments.at(0).or(|| Value::list([]))
            }
            Returns::Chained => Value::list(arguments.positional.iter().flat_map(aligned)),
            Returns::Numbered => {
                Value::list([Value::list([Value::unknown("index"), elements(&first)])])
            }
            Returns::Zipped => {
                Value::list([Value::list(arguments.positional.iter().map(elements))])
            }
            Returns::Element => {
                self.call_back(operation, arguments, scope);
                Value::one_of([elements(&first), second, arguments.named("default")])
            }
            Returns::Mapped => self.map_over(&first, &second, scope),
            Returns::Dictionary => self.dictionary(arguments),
            Returns::Merged if first.is_environment() => {
                self.export_all(&second);
                first
            }
            Returns::Merged => merge(&first, arguments.positional.get(1..)?),
            Returns::Entries => self.view(&first, "entries"),
            Returns::Keys => self.view(&first, "keys"),
            Returns::Values => self.view(&first, "values"),
            Returns::RecordClass => record_class(&second),
            Returns::FieldDefault => {
                let made = self.call_value(
                    &arguments.named("default_factory"),
                    &Arguments::default(),
                    scope,
                );
                Value::one_of([arguments.named("default"), made])
            }

            Returns::Partial => self.partial(&first, arguments.without_first(1), scope),
            Returns::Applied => {
                let passed: Vec<_> = call
                    .each(Role::Arguments)
                    .iter()
                    .flat_map(aligned)
                    .collect();
                if passed.is_empty() {
                    self.escape(&first);
                    return None;
                }
                self.call_value(&first, &Arguments::of(passed), scope)
            }
            Returns::Member => {
                Value::one_of([self.computed_member(&first, &second), arguments.at(2)])
            }
            Returns::MemberSet => {
                self.store_in(&first, &second.texts(), &arguments.at(2));
                Value::Nothing
            }
            Returns::Docstring => self.member(&first, "__doc__"),
            Returns::Globals => arguments.at(0).or(|| Value::Module(scope.module())),
            Returns::Parser => Value::Parser("".into()),
            Returns::OptionDecorator => self.declare_option(arguments),
            Returns::OptionValue => arguments.get(0, "default").map(|default| match default {
                Value::Text(text) if !text.starts_with('-') => default.clone(),
                _ => Value::hole(holes::PARAMETER),
            }),
        })
    }

    /// It is read at once if it has operands, since whatever calls it may be out of sight.
    pub fn partial(&mut self, callee: &Value, given: Arguments, scope: &Rc<Scope>) -> Value {
        if given.all().next().is_none() {
            return callee.clone();
        }
        if !given.positional.is_empty() {
            self.call_value(callee, &given, scope);
        }
        let Arguments {
            positional,
            keywords,
            ..
        } = given;
        let partial = |callee: &Value| match callee {
            // A loop could otherwise nest them without end.
            Value::Partial(_) => callee.clone(),
            _ => Value::Partial(Rc::new(Partial {
                callee: callee.clone(),
                positional: positional.clone(),
                keywords: keywords.clone(),
            })),
        };
        callee.map(partial)
    }

    fn dictionary(&mut self, arguments: &Arguments) -> Value {
        let made = Object::default();
        let mut others = Vec::new();
        for source in arguments.positional.iter().flat_map(Value::alternatives) {
            match source {
                Value::List(_) => {
                    for pair in source.items() {
                        let value = self.index(&pair, &Value::text("1"));
                        for key in self.index(&pair, &Value::text("0")).texts() {
                            made.add(&key, value.clone());
                        }
                    }
                }
                Value::Object(_) | Value::Environment => made.update(source),
                Value::Text(_) => others.push(source.clone()),
                _ => {}
            }
        }
        for (key, value) in &arguments.keywords {
            made.add(key, value.clone());
        }
        if others.is_empty() || !made.fields.borrow().is_empty() {
            others.push(Value::Object(Rc::new(made)));
        }
        Value::one_of(others)
    }

    fn view(&mut self, objects: &Value, method: &str) -> Value {
        objects.map(|object| match object {
            Value::Object(object) => self
                .dictionary_method(object, method, &Arguments::default())
                .unwrap_or_default(),
            other => Value::list([elements(other)]),
        })
    }
}

fn file_read_by(call: Invocation) -> Option<Value> {
    let path = Value::one_of([call.get(Role::Read), call.get(Role::Open)]);
    (!path.is_nothing()).then(|| elements(&path))
}

/// It is identified by all that goes into it.
fn decoded(operation: &str, arguments: &Arguments) -> Value {
    let inputs = Value::list(arguments.positional.clone()).fingerprint();
    match inputs.contains(holes::DOWNLOAD) {
        true => Value::hole(holes::DOWNLOAD),
        false => Value::unknown(&format!("{operation}({inputs})"))
            .coming_from(holes::source_of(&inputs).unwrap_or_default()),
    }
}

fn temporary_path(call: Invocation) -> Value {
    let folder = call.get(Role::Scratch).or(|| Value::text(place::TEMPORARY));
    join_paths(&[folder, Value::hole(holes::TEMPORARY)])
}

fn words(line: &str) -> Value {
    match line.chars().all(is_hole) {
        true => Value::text(line),
        false => Value::list(
            shlex::split(line)
                .unwrap_or_default()
                .into_iter()
                .map(Value::text),
        ),
    }
}

/// What cannot be copied from stays an alternative.
fn merge(target: &Value, sources: &[Value]) -> Value {
    let Value::Object(object) = target else {
        return Value::one_of(sources.iter().chain([target]).cloned());
    };
    for source in sources {
        object.update(source);
    }
    let unknown = sources
        .iter()
        .filter(|source| !matches!(source, Value::Object(_)));
    Value::one_of(unknown.chain([target]).cloned())
}

/// A class that takes these fields, given as a list or as one string.
fn record_class(fields: &Value) -> Value {
    let class = Class::default();
    for text in fields.items().iter().flat_map(Value::texts) {
        let names = text.split([' ', ',']).filter(|name| !name.is_empty());
        class.declared.borrow_mut().extend(names.map(Into::into));
    }
    class.into_value()
}
