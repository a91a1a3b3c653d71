//! The tool call that the rules look at.

use crate::guard::event::Event;
use crate::model::place::Places;
use crate::model::{Effect, Kind, Opacity, Target};
use crate::surface::call::{Act, Command, Transcript};

pub struct Call<'a> {
    pub event: &'a Event,
    pub transcript: &'a Transcript,
    pub places: &'a Places,
    /// The lockfiles, the policy, the guard's own records and the binary.
    pub own_files: &'a [String],
}

impl Call<'_> {
    pub fn download_into_shell(&self) -> Option<String> {
        self.effects(Kind::CodeOpaque)
            .any(|effect| matches!(effect.target, Target::Opaque(Opacity::Downloaded, _)))
            .then(|| "it runs what it downloads".into())
    }

    pub(super) fn first_command(&self, objects: impl Fn(&Command) -> bool) -> Option<String> {
        let command = self.transcript.commands.iter().find(|it| objects(it))?;
        Some(format!("it runs `{}`", command.words.join(" ")))
    }

    pub(super) fn effects(&self, kind: Kind) -> impl Iterator<Item = &Effect> {
        let effects = self.transcript.surface.real();
        effects.filter(move |effect| effect.kind == kind)
    }

    pub(super) fn written(&self) -> impl Iterator<Item = &str> {
        let writes = self.transcript.uses(Kind::FsWrite);
        writes.map(|(path, _)| path.trim_end_matches("/**"))
    }

    pub(super) fn text(&self) -> impl Iterator<Item = &str> {
        let shell = self.event.acts.iter().filter_map(Act::shell_text);
        shell.chain([self.event.payload.as_str()])
    }
}
