//! Does what the catalogue says of a cmdlet.

use std::rc::Rc;

use skillgate_catalogue::cmdlets::{Action, Cmdlet, POWERSHELL};
use skillgate_catalogue::libraries::Call;

use super::binding::{Bound, Given, Spelling};
use crate::surface::code::arguments::{Arguments, Invocation};
use crate::surface::code::lists::{aligned, elements};
use crate::surface::code::state::Evaluator;
use crate::surface::code::texts::join_with;
use crate::surface::code::value::{Scope, Value};

/// Whether a cmdlet has a parameter for each word.
pub fn fits(cmdlet: &Cmdlet, given: &[Given]) -> bool {
    let bound = bind(cmdlet, given);
    cmdlet.takes_anything() || bound.unknown_parameters.is_empty() && bound.operands.is_empty()
}

fn bind(cmdlet: &Cmdlet, given: &[Given]) -> Bound {
    let mut spellings = Vec::new();
    let valued = cmdlet.positions.iter().chain(cmdlet.options.iter());
    for (names, is_switch) in [
        (Vec::from_iter(valued), false),
        (Vec::from_iter(cmdlet.switches.iter()), true),
        (Vec::from_iter(POWERSHELL.common_options.iter()), false),
        (Vec::from_iter(POWERSHELL.common_switches.iter()), true),
    ] {
        for parameter in names {
            let synonyms = POWERSHELL.synonyms.get(parameter);
            let others = synonyms.into_iter().flat_map(|names| names.iter());
            spellings.extend(
                [parameter]
                    .into_iter()
                    .chain(others)
                    .map(|written| Spelling {
                        written,
                        parameter,
                        is_switch,
                    }),
            );
        }
    }
    let mut bound = Bound::of(given, &spellings);
    bound.fill(cmdlet.positions.iter());
    bound
}

impl Evaluator<'_, '_> {
    pub(super) fn cmdlet(
        &mut self,
        name: &str,
        cmdlet: &'static Cmdlet,
        given: &[Given],
        input: Option<&Value>,
        scope: &Rc<Scope>,
    ) -> Value {
        // An unknown parameter may be a switch or take the next word, which leaves all the others in doubt.
        if !fits(cmdlet, given) {
            self.unknown_cmdlet(name, given, input, scope);
        }
        if cmdlet.action == Some(Action::Each)
            && let Some(results) = self.each_member(cmdlet, given, input, scope)
        {
            return results;
        }
        let arguments = self.cmdlet_arguments(cmdlet, given, input, scope);
        let applies = |form: &&Call| form.when.iter().all(|option| arguments.is_set(option));
        let call = Invocation {
            name: cmdlet.names.iter().next().unwrap_or(name),
            entry: cmdlet.forms.iter().find(applies).unwrap_or(&cmdlet.call),
            arguments: &arguments,
        };
        let written = self.invoke(call, scope);
        match cmdlet.action {
            Some(action) => self.act(action, &arguments, scope),
            None => written,
        }
    }

    /// `ForEach-Object Name` takes a property of each object, or calls its method. `None` if it has a script block.
    fn each_member(
        &mut self,
        cmdlet: &Cmdlet,
        given: &[Given],
        input: Option<&Value>,
        scope: &Rc<Scope>,
    ) -> Option<Value> {
        let mut bound = bind(cmdlet, given);
        let member = bound.get("process")?.literal()?.to_lowercase();
        let objects = elements(input?);
        bound
            .operands
            .extend(aligned(&bound.get("argumentlist").unwrap_or_default()));
        let is_method = !bound.operands.is_empty() || self.may_act(&member);
        let arguments = Arguments::of(bound.operands);
        Some(Value::list([objects.map(|object| match is_method {
            true => self.dotnet_method(object, &member, &arguments, scope),
            false => self.property(object, &member),
        })]))
    }

    /// Those that have a position come in its order as well as by name.
    fn cmdlet_arguments(
        &mut self,
        cmdlet: &Cmdlet,
        given: &[Given],
        input: Option<&Value>,
        scope: &Rc<Scope>,
    ) -> Arguments {
        let mut bound = bind(cmdlet, given);
        if cmdlet.action != Some(Action::Invoke) {
            let named = bound.named.iter_mut().map(|(_, value)| value);
            for value in named.chain(&mut bound.operands) {
                *value = self.with_blocks_run(value, input, scope);
            }
        }
        if let Some(input) = input {
            let piped = cmdlet.piped.as_deref();
            let free = piped.filter(|parameter| bound.get(parameter).is_none());
            bound.add(free.unwrap_or("inputobject"), input.clone());
        }
        bound
            .named
            .retain(|(name, _)| !POWERSHELL.common_options.has(name));
        let in_order = cmdlet.positions.iter();
        let in_order = in_order.map(|parameter| bound.get(parameter).unwrap_or_default());
        let mut positional: Vec<_> = in_order.chain(bound.operands.clone()).collect();
        while positional.pop_if(|last| last.is_nothing()).is_some() {}
        Arguments {
            positional,
            keywords: bound.named,
            receiver: Value::Nothing,
        }
    }

    fn act(&mut self, action: Action, arguments: &Arguments, scope: &Rc<Scope>) -> Value {
        let (first, input) = (arguments.at(0), arguments.named("inputobject"));
        let passed = aligned(&arguments.named("argumentlist"));
        match action {
            Action::Each => first,
            Action::Select => match arguments.named("expandproperty") {
                Value::Nothing => input,
                property => self.element(&elements(&input), &property),
            },
            Action::Invoke => {
                let given: Vec<_> = passed.into_iter().map(Given::Value).collect();
                let script = Value::one_of([first, arguments.named("path")]);
                script.map(|script| self.invoke_block(script, &given, scope))
            }
            Action::Construct => self.new_object(&first, passed, arguments, scope),
            Action::AddMember => {
                let name = first.or(|| arguments.named("name"));
                let value = arguments.at(1).or(|| arguments.named("value"));
                self.store_in(&input, &name.texts(), &value);
                input
            }
            Action::SetVariable => {
                self.set_variables(&first, arguments, scope);
                Value::Nothing
            }
            Action::Import => elements(&first).map(|module| {
                self.import_module(&module.texts().concat(), scope);
                Value::Nothing
            }),
            Action::Start => self.start_process(first, &Value::list(passed)),
        }
    }

    fn invoke_block(&mut self, script: &Value, given: &[Given], scope: &Rc<Scope>) -> Value {
        match script {
            Value::Function(block) => self.call_function(block, given, None, scope),
            other => self.named_command(&other.texts().concat(), given, None, scope),
        }
    }

    fn new_object(
        &mut self,
        names: &Value,
        passed: Vec<Value>,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        let kind = Value::one_of(
            names
                .texts()
                .iter()
                .map(|name| self.type_called(name, scope)),
        );
        let object = kind.map(|kind| self.instantiate(kind, passed.clone(), scope));
        for (key, value) in arguments.named("property").entries() {
            self.store_in(&object, &[key.to_lowercase()], &value);
        }
        object
    }

    /// The arguments are joined into one line, which the program splits anew.
    fn start_process(&mut self, program: Value, arguments: &Value) -> Value {
        let lines = join_with(" ", arguments).or(|| Value::text(""));
        for line in lines.texts() {
            let line = line.replace('\\', "\\\\");
            let words = shlex::split(&line).unwrap_or_else(|| vec![line.clone()]);
            let words = words.into_iter().map(Value::text);
            self.run_native(
                &Vec::from_iter([program.clone()].into_iter().chain(words)),
                None,
            );
        }
        Value::unknown("process")
    }
}
