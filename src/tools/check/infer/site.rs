//! The file's own launch: as it stands, and as it would be at another size.

use super::clues::Clues;
use crate::base::dims::Dims;
use crate::input::Number;
use crate::reduction::launch::{Case, LaunchSpec, Role, Steps};
use crate::tools::check::source::{Configuration, LaunchSite};

/// A small input and a large one, to see what in a launch follows the size.
const SMALL: Dims = Dims([64, 4, 1]);
const LARGE: Dims = Dims([1 << 20, 1 << 11, 1]);
const TYPICAL: Dims = Dims([256, 4, 1]);

pub fn as_launched(clues: &Clues) -> String {
    format!("as launched on line {}", clues.site.map_or(0, |site| site.line()))
}

/// What the launch passes for each number that it could depend on, for an input of this size.
pub fn bindings(clues: &Clues, spec: &LaunchSpec, size: Dims) -> Vec<(usize, Number)> {
    let case = spec.case(if spec.domain.is_line() { size.0[0].into() } else { size });
    let binding = |at: usize| match spec.params[at].role? {
        Role::Blocks | Role::Threads => None,
        // It is made up, and the host may have a real use for it.
        Role::Number(_) if !clues.formals[at].is_used => None,
        role => Some((at, spec.number(role, &case)?)),
    };
    clues.such(spec, |param| !param.is_array()).into_iter().filter_map(binding).collect()
}

pub fn configuration_at(clues: &Clues, spec: &LaunchSpec, size: Dims) -> Configuration {
    clues.site.map(|site| site.configuration(&bindings(clues, spec, size))).unwrap_or_default()
}

/// At the size that the user or the file gives, or else at a typical one.
pub fn configuration(clues: &Clues, spec: &LaunchSpec) -> Configuration {
    let size = clues.request.fixed_size().or(stated_size(clues, spec));
    configuration_at(clues, spec, size.unwrap_or(TYPICAL))
}

/// Whether the size is left to the host's caller, and this part of the launch follows it.
pub fn follows_size(
    clues: &Clues,
    spec: &LaunchSpec,
    part: fn(Configuration) -> Option<Dims>,
) -> bool {
    let [small, large] = [SMALL, LARGE].map(|size| part(configuration_at(clues, spec, size)));
    stated_size(clues, spec).is_none()
        && small.zip(large).is_some_and(|(small, large)| small != large)
}

/// The file's grid, if it is the same at any size.
pub fn constant_grid(clues: &Clues, spec: &LaunchSpec) -> Option<Dims> {
    let [small, large] = [SMALL, LARGE].map(|size| configuration_at(clues, spec, size).grid);
    own_site(clues, spec).and(small.filter(|grid| small == large && grid.count() > 0))
}

/// The file's launch, if it is of this very kernel with the planned block.
pub fn own_site<'a>(clues: &Clues<'a>, spec: &LaunchSpec) -> Option<LaunchSite<'a>> {
    let is_same_block = configuration(clues, spec).block == Some(spec.block);
    clues.site.filter(|_| clues.candidate.owns_its_launches() && is_same_block)
}

/// The size that the file's launch is for, if that is a constant.
pub fn stated_size(clues: &Clues, spec: &LaunchSpec) -> Option<Dims> {
    let passed = |at: usize| match clues.passed(at)? {
        Number::Integer(n @ 1..) => usize::try_from(n).ok(),
        _ => None,
    };
    let grid = clues.site?.configuration(&[]).grid;
    let covered = |(axis, share): (usize, usize)| share.checked_mul(grid?.0[axis].max(1) as usize);
    let length = spec.position(Role::Length);
    let width = match (spec.domain.widths, spec.position(Role::Width).or(length)) {
        (Steps::Only(width), _) => width,
        (_, Some(at)) => passed(at)?.checked_mul(spec.domain.group)?,
        (_, None) => covered(spec.geometry.columns.tiling()?)?,
    };
    let height = match (spec.position(Role::Height), length) {
        (Some(at), _) => passed(at)?,
        _ if spec.domain.is_square || spec.domain.is_line() => 1,
        (None, Some(at)) => passed(at)? / width,
        (None, None) => spec.geometry.rows.tiling().map_or(Some(1), covered)?,
    };
    let height = if spec.domain.is_square { width } else { height };
    let depth = spec.position(Role::Depth).map_or(Some(1), passed)?;
    let [width, height, depth] = [width, height, depth].map(|side| u32::try_from(side).ok());
    Some(Dims([width?, height?, depth?])).filter(|size| size.count() > 0)
}

/// The file's launch, if a case can be that very launch: the same grid, block and integers.
pub fn own_case(clues: &Clues, spec: &LaunchSpec) -> Option<Case> {
    let site = own_site(clues, spec).filter(|site| site.is_reached(&[]))?;
    let Configuration { grid, shared, .. } = site.configuration(&[]);
    let shared = clues.request.shared.or(shared);
    let case = Case { grid: grid?, shared, ..spec.case(stated_size(clues, spec)?) };
    let is_as_passed = |at: usize| {
        let ours = spec.params[at].role.and_then(|role| spec.number(role, &case));
        let formal = &clues.formals[at];
        !formal.is_integer() || !formal.is_used || ours.is_none() || ours == clues.passed(at)
    };
    (0..spec.params.len()).all(is_as_passed).then_some(case)
}

/// How many elements the file allocates for an array, were the input of this size.
pub fn allocated(clues: &Clues, spec: &LaunchSpec, at: usize, size: Dims) -> Option<usize> {
    Some(clues.site?.allocated(at, &bindings(clues, spec, size))? / spec.params[at].ty.size())
}
