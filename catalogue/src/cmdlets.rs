//! `powershell/` and `powershell-terms.toml`: what each cmdlet does, and what holds for all of them.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::libraries::Call;
use crate::{Page, Shelf, Words};

/// By name and by alias. These, and the names of parameters, are in lower case.
pub static CMDLETS: Shelf<Cmdlet> = shelf!("powershell", Cmdlet);
pub static POWERSHELL: Page<PowerShell> = page!("powershell-terms");

#[derive(Debug, Deserialize)]
pub struct Cmdlet {
    pub names: Words,
    /// The parameters that may go without their names, in order.
    #[serde(default)]
    pub positions: Words,
    /// The other parameters that take a value. If there are any, a parameter that is not listed is a gap.
    #[serde(default)]
    pub options: Words,
    #[serde(default)]
    pub switches: Words,
    /// The parameter that takes what is piped in, unless it is given. Otherwise that is `inputobject`.
    pub piped: Option<String>,
    pub action: Option<Action>,
    /// The first of these whose `when` holds takes the place of `call`.
    #[serde(default, rename = "form")]
    pub forms: Vec<Call>,
    /// Its roles name parameters.
    #[serde(flatten)]
    pub call: Call,
}

impl Cmdlet {
    pub fn takes_anything(&self) -> bool {
        self.options.is_empty()
    }
}

/// What a cmdlet does that is as good as part of the language.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Writes what its script block writes, or the member that it names.
    Each,
    /// Writes some of its input, or the `expandproperty` of that.
    Select,
    /// Runs a script block, or the script at `path`, with the `argumentlist`.
    Invoke,
    /// Makes an object of the type that it names, from the `argumentlist` and the table `property`.
    Construct,
    /// Gives its input a member.
    AddMember,
    SetVariable,
    /// Loads a module.
    Import,
    /// Starts a program with the `argumentlist`.
    Start,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct PowerShell {
    pub common_options: Words,
    pub common_switches: Words,
    /// A parameter's other names, in any cmdlet that has it.
    pub synonyms: BTreeMap<String, Words>,
    /// An unknown command that starts with one of these is a cmdlet and no program.
    pub verbs: Words,
    /// How the names of the modules that come with PowerShell start.
    own_modules: Words,
    /// What the reader calls a property of a file, a command or a URL. `self` is the text that names it.
    pub properties: BTreeMap<String, String>,
    /// What JavaScript or Python calls a method of strings.
    pub text_methods: BTreeMap<String, String>,
    pub list_methods: BTreeMap<String, String>,
}

impl PowerShell {
    pub fn is_own_module(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.own_modules.any(|start| name.starts_with(start))
    }
}
