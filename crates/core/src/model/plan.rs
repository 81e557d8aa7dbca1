//! A plan that an agent wants reviewed, and whether a review fits it.

use super::fields::{Field, Invalid, Read};
use super::limits::NAME_CHARS;
use crate::json::excerpt;

const MAX_MODES: usize = 32;

/// The arguments of an ask of kind `plan`.
pub struct Plan {
    /// The ways of carrying the plan out that the agent offers.
    modes: Option<Vec<String>>,
}

impl Plan {
    pub fn read(arguments: Field<'_>) -> Read<Self> {
        let mut fields = arguments.object(&["plan", "modes"])?;
        fields.required("plan", |plan| plan.text(1..=usize::MAX))?;
        let modes = fields.optional("modes", |field| {
            let mut modes: Vec<String> = Vec::new();
            for mode in field.items(0..=MAX_MODES)? {
                let name = mode.as_str()?;
                if modes.iter().any(|earlier| earlier == name) {
                    return Err(mode.invalid("is offered twice"));
                }
                modes.push(mode.text(1..=NAME_CHARS)?);
            }
            Ok(modes)
        })?;
        Ok(Self { modes })
    }

    pub fn check(&self, edited: Option<&Self>, mode: Option<&str>) -> Read<()> {
        let offered = self.modes.as_deref().unwrap_or_default();
        if edited.and_then(|edited| edited.modes.as_deref()).is_some_and(|modes| modes != offered) {
            return Err(Invalid::at("/arguments/modes", "cannot be edited: only the agent offers modes"));
        }
        match mode {
            Some(_) if offered.is_empty() => {
                Err(Invalid::at("/mode", "cannot be given: this plan offers no modes"))
            }
            Some(mode) if !offered.iter().any(|offer| offer == mode) => {
                let choices: Vec<_> = offered.iter().map(|offer| excerpt(offer)).collect();
                Err(Invalid::at("/mode", format!("must be one of {}", choices.join(", "))))
            }
            _ => Ok(()),
        }
    }
}
