//! Which grants can cover a call, and which are offered for it.

use super::part::{Part, PartEffect};
use super::{Call, INCIDENTAL, path};
use crate::json::{Json, JsonText};
use crate::model::binding::{CALL, PLACE, SESSION};
use crate::model::fields::{Invalid, Read};
use crate::model::{Digest, Grant, Pattern, Request};

/// The most folders, and the most choices of arguments, that are offered for one call.
const MAX_CHOICES: usize = 4;

/// How a new grant recognises the requests that it covers.
#[derive(Clone, Debug)]
pub struct GrantCover {
    pub pattern: Pattern,
    pub cover: Digest,
    pub fixed_digest: Option<Digest>,
}

/// What grants are compared with. Grants with the pattern `exact` need none of this.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// For a shell call, the cover of a grant with the pattern `command`.
    pub same: Option<Digest>,
    /// The cover of a standing denial. For a shell call it depends only on the words of the parts that need approval.
    pub denial: Option<Digest>,
    /// The cover that all the wide grants of one agent in one project share. It is `None` if none may apply.
    pub wide: Option<Digest>,
    /// The parts that no rule allows.
    pub parts: Vec<Part>,
    pub project: String,
    pub is_shell: bool,
    arguments: JsonText,
}

impl Coverage {
    /// `call.parts` must hold only the parts that wide grants would have to cover, or none if they may not.
    /// `asked` holds the parts that no rule allows, or all of them if there are none.
    pub fn new(
        call: Call,
        asked: &[&Part],
        request: &Request,
        arguments: &JsonText,
        parsed: &Json<'_>,
    ) -> Self {
        let Call { dir, project, main_worktree, is_shell, parts } = call;
        let binding = request.binding.without(&[CALL, SESSION]).without(&PLACE).to_json().canonical();
        let digest = |fields: &[&str]| {
            Digest::of_list([request.agent.as_str(), &binding].iter().chain(fields).map(|it| it.as_bytes()))
        };
        let home = if project.is_empty() { &dir } else { &main_worktree };
        let same = match parsed {
            Json::Object(members) if is_shell => {
                let kept = Json::Object(
                    members.iter().filter(|(name, _)| !INCIDENTAL.contains(&&**name)).cloned().collect(),
                );
                let inner = path::below(&dir, &project).unwrap_or(&dir);
                Some(digest(&["command", &action(request), &kept.canonical(), home, inner]))
            }
            _ => None,
        };
        let denial = match same {
            Some(_) if asked.iter().all(|part| part.is_understood()) => {
                let words = crate::json::to_string(&Vec::from_iter(asked.iter().map(|part| &part.words)));
                digest(&["denial", &words, home])
            }
            same => same.unwrap_or_else(|| Digest::of_list([&b"denial"[..], &request.subject.0])),
        };
        let wide = (!parts.is_empty()).then(|| digest(&["wide", home]));
        Self { same, denial: Some(denial), wide, parts, project, is_shell, arguments: arguments.clone() }
    }

    /// Whether a grant with the cover [`Self::wide`] covers this part.
    pub fn is_covered_by(&self, grant: &Grant, part: &Part, request: &Request) -> bool {
        match &grant.pattern {
            Pattern::Arguments { fixed } => {
                (&grant.action_name, grant.effect) == (&request.action_name, request.effect)
                    && self.fits(&grant.pattern, part)
                    && grant.fixed_digest.is_some_and(|digest| Some(digest) == self.fixed_digest(fixed))
            }
            pattern => self.fits(pattern, part),
        }
    }

    /// Whether the pattern covers the part, leaving aside the values of any fixed arguments.
    pub fn fits(&self, pattern: &Pattern, part: &Part) -> bool {
        let is_in = |folder: &str, it: &String| {
            let below = path::below(&path::normalize(it), folder).map(str::to_owned);
            below.is_some_and(|below| !below.split('/').any(|name| name.starts_with('.')))
        };
        let is_readable = |it: &String| is_in(&self.project, it);
        match pattern {
            _ if !part.is_understood() => false,
            Pattern::Prefixes { prefixes } => {
                part.prefix.as_ref().is_some_and(|it| prefixes.contains(it))
                    && (self.project.is_empty() || part.writes.iter().all(is_readable))
            }
            Pattern::Reads { under } => {
                part.effect == PartEffect::Read
                    && !part.reads.is_empty()
                    && part.dir.iter().chain(&part.reads).all(|it| is_in(under, it) || is_readable(it))
                    && part.reads.iter().any(|it| is_in(under, it))
            }
            Pattern::Edits { under } => {
                part.effect == PartEffect::Edit
                    && part.writes.iter().all(|it| is_in(under, it))
                    && part.dir.iter().chain(&part.reads).all(|it| is_in(under, it) || is_readable(it))
            }
            Pattern::Arguments { .. } => !self.is_shell,
            Pattern::Exact | Pattern::Command => false,
        }
    }

    fn fixed_digest(&self, names: &[String]) -> Option<Digest> {
        let arguments = self.arguments.parse().ok()?;
        let values = names.iter().map(|name| arguments.get(name).cloned()).collect::<Option<_>>()?;
        Some(Digest::of(&[Json::Array(values).canonical().as_bytes()]))
    }

    /// The wide patterns to offer, from the narrowest to the widest.
    pub fn choices(&self) -> Vec<Pattern> {
        let mut prefixes: Vec<_> = self.parts.iter().filter_map(|part| part.prefix.clone()).collect();
        prefixes.sort_unstable();
        prefixes.dedup();
        prefixes.truncate(Pattern::MAX_ITEMS);
        let mut choices = vec![Pattern::Prefixes { prefixes }];
        if let Some(part) =
            self.parts.iter().find(|part| part.effect != PartEffect::Other && part.prefix.is_none())
        {
            let is_edit = part.effect == PartEffect::Edit;
            let file =
                if is_edit { part.writes.first() } else { part.reads.first() }.map(|it| path::normalize(it));
            let is_below_project = |folder: &&str| !path::is_under(&self.project, folder);
            let folders = std::iter::successors(file.as_deref(), |it| {
                Some(it).copied().filter(is_below_project).map(path::parent)
            });
            let folders = folders
                .take_while(|folder| path::may_be_project(folder))
                .take(MAX_CHOICES)
                .map(str::to_owned);
            choices.extend(
                folders
                    .map(|under| if is_edit { Pattern::Edits { under } } else { Pattern::Reads { under } }),
            );
        } else if let Json::Object(members) = self.arguments.to_json() {
            let names = || members.iter().map(|(name, _)| name.to_string());
            let all_but =
                |free: String| Pattern::Arguments { fixed: names().filter(|name| *name != free).collect() };
            choices.extend(names().take(MAX_CHOICES).filter(|_| members.len() > 1).map(all_but));
            choices.push(Pattern::Arguments { fixed: Vec::new() });
        }
        choices.retain(|pattern| self.resolve(pattern).is_ok());
        choices
    }

    /// Checks that a grant with this pattern can be made from the call. It must not be `exact`.
    pub fn resolve(&self, pattern: &Pattern) -> Read<GrantCover> {
        let refuse = |reason| Invalid::at("/grant/pattern", reason);
        let is_offered = |prefix: &String| self.parts.iter().any(|part| part.prefix.as_ref() == Some(prefix));
        let (mut cover, mut fixed_digest) = (self.wide, None);
        match pattern {
            Pattern::Command if self.is_shell => cover = self.same,
            Pattern::Command => return Err(refuse("cannot be \"command\": this ask is not a shell command")),
            _ if cover.is_none() => {
                return Err(refuse("cannot be wide: a rule of the policy names this ask"));
            }
            Pattern::Prefixes { prefixes } if !prefixes.iter().all(is_offered) => {
                return Err(refuse("has a prefix that askd does not offer for this command"));
            }
            Pattern::Reads { under } | Pattern::Edits { under }
                if !path::may_be_project(under) || *under != path::normalize(under) =>
            {
                return Err(refuse(
                    "cannot cover a home folder, a folder of the system, or a path that is not absolute and plain",
                ));
            }
            _ if !self.parts.iter().any(|part| self.fits(pattern, part)) => {
                return Err(refuse("does not cover any part of this ask"));
            }
            Pattern::Arguments { fixed } if fixed.len() <= Pattern::MAX_ITEMS => {
                fixed_digest = Some(
                    self.fixed_digest(fixed)
                        .ok_or_else(|| refuse("fixes an argument that this ask lacks"))?,
                );
            }
            Pattern::Arguments { .. } => return Err(refuse("fixes too many arguments")),
            _ => {}
        }
        let cover = cover.ok_or_else(|| refuse("does not fit this ask"))?;
        Ok(GrantCover { pattern: pattern.clone(), cover, fixed_digest })
    }
}

fn action(request: &Request) -> String {
    crate::json::to_string(&(&request.action_name, request.effect))
}
