//! Turns TypeScript into JavaScript that Node can load, with a map back to its lines.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_ast::ast::{Program, Statement};
use oxc_codegen::{Codegen, CodegenOptions};
use oxc_parser::Parser;
use oxc_semantic::{Scoping, SemanticBuilder};
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};

use crate::model::place;

/// bun and tsx let a module use these, and Node does not.
const COMMONJS_NAMES: [&str; 4] = ["require", "module", "__dirname", "__filename"];

pub struct Compiled {
    /// As Node names it.
    pub format: &'static str,
    pub code: String,
}

pub fn for_node(path: &str, source: &str, kind: SourceType) -> Option<Compiled> {
    let (allocator, path) = (Allocator::default(), place::join(place::SKILL, path));
    let parsed = Parser::new(&allocator, source, kind).parse();
    if parsed.panicked {
        return None;
    }
    let mut program = parsed.program;
    let is_module = is_module(&program);
    program.hashbang = None;
    if !is_module {
        program.source_type = program.source_type.with_commonjs(true);
    }

    let analysed = SemanticBuilder::new().with_enum_eval(true).build(&program);
    let scoping = analysed.semantic.into_scoping();
    let transformer = Transformer::new(&allocator, Path::new(&path), &TransformOptions::default());
    let transformed = transformer.build_with_scoping(scoping, &mut program);
    let options = CodegenOptions {
        source_map_path: Some(path.into()),
        ..CodegenOptions::default()
    };
    let printed = Codegen::new().with_options(options).build(&program);

    let (format, opening) = match is_module {
        true => ("module", opening_of_module(&transformed.scoping)),
        false => ("commonjs", String::new()),
    };
    let (code, map) = (printed.code, printed.map?.to_data_url());
    let code = format!("{opening}{code}\n//# sourceMappingURL={map}\n");
    Some(Compiled { format, code })
}

fn is_module(program: &Program) -> bool {
    let assigns_exports = |statement| matches!(statement, &Statement::TSExportAssignment(_));
    program.source_type.is_module() && !program.body.iter().any(assigns_exports)
}

/// It shares the first line, so that the map stays true for the others.
fn opening_of_module(scoping: &Scoping) -> String {
    let mut lacking = Vec::from(COMMONJS_NAMES);
    let undeclared = scoping.root_unresolved_references();
    lacking.retain(|name| undeclared.keys().any(|known| known.as_str() == *name));
    let names = lacking.join(", ");
    format!("const {{ {names} }} = globalThis.__enter(import.meta);")
}
