//! Which pointers are inputs, and of what type.

use std::cmp::Reverse;

use super::probe::HighWater;
use super::{Inference, Lengths};
use crate::base::cpp_types::integer_type;
use crate::base::dims::Dims;
use crate::base::value::Type;
use crate::base::words::{counted, listed};
use crate::engine::checkers::Combine;
use crate::engine::observers::footprint::Footprint;
use crate::reduction::limits::MAX_BLOCK;
use crate::reduction::{DataShape, Op};
use crate::tools::check::error::Result;
use crate::tools::check::plan::Case;
use crate::tools::check::signature::{Param, ParamKind, element_in_ptx};
use crate::tools::check::{Role, Unclear};

impl Inference<'_> {
    /// Roles that only a name can tell: a model's arrays, and a variance's starting groups.
    pub(super) fn name_pointers(&mut self) -> Result<()> {
        let open = self.open(Param::is_pointer);
        for &at in &open {
            let param = &self.plan.params[at];
            let name = param.words();
            let is_read = param.is_const() || name.has("*in");
            self.plan.params[at].role = match self.plan.op {
                _ if (param.is_const() || param.is_set_by_host())
                    && !param.ty().is_float()
                    && name.has("n len length size") =>
                {
                    Some(Role::Length)
                }
                Some(Op::LogLikelihood) if name.has("mean* mu mus") => Some(Role::Means),
                Some(Op::LogLikelihood) if name.has("var* *cov* sigma2") => Some(Role::Variances),
                Some(Op::LogLikelihood) if name.has("weight* w pi prior*") => Some(Role::Weights),
                Some(Op::Variance) if is_read && name.has("var* m2*") => Some(Role::Zeros),
                Some(Op::Variance) if is_read && name.has("count*") => Some(Role::Ones),
                _ => param.role,
            };
        }
        let pointers = self
            .plan
            .params
            .iter()
            .filter(|param| param.is_pointer() || param.kind == ParamKind::Opaque);
        match self.plan.op {
            Some(op) if pointers.count() < op.inputs() => {
                Err(Unclear::misfit(format!("it takes too few arrays for {op}")).into())
            }
            Some(Op::LogLikelihood) if self.plan.position(Role::Means).is_none() => {
                Err(self.ask_roles(&open, "ROLE").into())
            }
            _ => Ok(()),
        }
    }

    /// A size that gives one block several steps of work, for a kernel with any kind of length.
    pub(super) fn probe_size(&self, steps: u32) -> Dims {
        let [x, y, z] = self.plan.block.0.map(|side| side.clamp(1, MAX_BLOCK));
        let threads = self.plan.threads() as u32;
        match (self.plan.position(Role::Height), self.plan.position(Role::Depth)) {
            _ if self.lengths == Lengths::Squares => Dims([64, 64, 1]),
            (None, _) => Dims::from(self.longest.unwrap_or(steps * threads.max(32))),
            (Some(_), depth) => Dims([2 * x.max(y).max(64), 2 * y.max(16), depth.map_or(1, |_| z)]),
        }
    }

    pub(super) fn find_inputs(&mut self) -> Result<()> {
        let footprint =
            self.probe(&Case::new(self.probe_size(4), 1.into()).with(DataShape::Ones))?;
        for param in &mut self.plan.params {
            let touched = footprint.buffers.iter().find(|touched| touched.name == param.name);
            if let (ParamKind::Pointer { element: None, .. }, Some(touched)) = (param.kind, touched)
            {
                let width = touched.width.clamp(1, 8);
                let asked = self.request.ty.filter(|ty| ty.size() == width);
                param.retype(asked.unwrap_or_else(|| element_in_ptx(width, &self.facts)));
            }
        }
        self.choose_inputs(&footprint)?;

        // An array of offsets is read a little, and with zeros in it the data is not read at all.
        let is_skimmed = |input: &Param| HighWater::of(&footprint, input).read <= 2;
        let may_be_misread = self.request.args.is_empty() && self.plan.inputs().any(is_skimmed);
        let mut unread = Vec::new();
        for at in self.open(|param| param.is_const() || param.is_set_by_host()) {
            let param = &self.plan.params[at];
            let reach = HighWater::of(&footprint, param);
            match reach.read {
                _ if !param.is_const() && (reach.changed() > 0 || reach.read == 0) => {}
                0 if may_be_misread && self.plan.op.is_some() => unread.push(at),
                read if read == 0 || self.plan.op.is_none() => {
                    self.plan.params[at].role = Some(Role::Scratch)
                }
                1 if self.plan.op == Some(Op::Variance) => {
                    self.plan.params[at].role = Some(Role::Mean)
                }
                _ => unread.push(at),
            }
        }
        if !unread.is_empty() {
            return Err(self.ask_roles(&unread, "ROLE-OR-NUMBER").into());
        }
        Ok(())
    }

    /// Inputs are what a block reads widely. With an empty footprint, `const` and names decide.
    pub(super) fn choose_inputs(&mut self, footprint: &Footprint) -> Result<()> {
        let wide = (self.plan.threads() / 2).clamp(2, 16);
        let params = &self.plan.params;
        let reach = |at: usize| HighWater::of(footprint, &params[at]);
        let is_source = |at: usize| reach(at).is_source(wide);
        let is_named =
            |at: usize| params[at].is_const() || params[at].words().has("in input* idata src");
        let mut open = self.open(Param::is_pointer);
        open.sort_by_key(|&at| {
            Reverse((
                is_source(at),
                reach(at).read >= wide,
                is_named(at),
                reach(at).changed() == 0,
                reach(at).read,
            ))
        });
        // An input that a faulty kernel never reads is still an input, if that leaves an output.
        let has_spare = self.plan.op.is_some_and(|op| open.len() == op.inputs() + 1);
        let is_plausible = |&at: &usize| {
            let is_read = reach(at).read >= wide.min(self.plan.threads());
            self.is_unprobed || is_read || is_named(at) || (has_spare && reach(at).changed() == 0)
        };

        let given = self.plan.inputs().count();
        let wanted = match self.plan.op {
            Some(op) => op.inputs().saturating_sub(given),
            None if self.is_unprobed => open.iter().filter(|&&at| is_named(at)).count().max(1),
            None => open.iter().filter(|&&at| reach(at).read >= wide).count(),
        };
        let chosen: Vec<usize> = open.iter().copied().filter(is_plausible).take(wanted).collect();
        let further = open.iter().filter(|&at| !chosen.contains(at) && is_source(*at)).count();
        let arrays = given + chosen.len() + further;
        if let Some(op) = self.plan.op.filter(|op| arrays != op.inputs()) {
            let read = if arrays == 0 { "no array".into() } else { counted(arrays, "array") };
            let why = format!("it reads {read}, and {op} takes {}", op.inputs());
            return Err(Unclear::misfit(why).into());
        }
        chosen.into_iter().for_each(|at| self.plan.params[at].role = Some(Role::Input));
        if self.plan.op.is_none() && !self.is_unprobed {
            self.find_guarded_inputs(footprint, wide);
        }
        self.settle_type()
    }

    /// In `if (keep[i]) out[place[i]] = x[i]`, two arrays go unread until `keep` has values.
    fn find_guarded_inputs(&mut self, on_zeros: &Footprint, wide: usize) {
        let mut unread = self.open(Param::is_pointer);
        unread.retain(|&at| HighWater::of(on_zeros, &self.plan.params[at]).any() == 0);
        let case = Case::new(self.probe_size(4), 1.into()).with(DataShape::Ones);
        let Some(on_ones) = (!unread.is_empty()).then(|| self.watch(&case)).flatten() else {
            return;
        };
        for at in unread {
            if HighWater::of(&on_ones, &self.plan.params[at]).is_source(wide) {
                self.plan.params[at].role = Some(Role::Input);
            }
        }
    }

    pub fn settle_type(&mut self) -> Result<()> {
        for param in self.plan.params.iter_mut().filter(|param| param.has(Role::is_input)) {
            let own = param.ty();
            let is_untyped = matches!(param.kind, ParamKind::Pointer { element: None, .. });
            let is_alike = |ty: Type| ty.size() == own.size() && ty.is_float() == own.is_float();
            match self.request.ty {
                Some(ty) if is_untyped || is_alike(ty) || !param.declared.contains('*') => {
                    param.retype(ty)
                }
                Some(ty) => {
                    let why =
                        format!("`{}` is a `{}`, and --type is {ty}", param.name, param.declared);
                    return Err(Unclear::misfit(why).into());
                }
                None if is_untyped => param.retype(Type::F32),
                None => {}
            }
        }
        let mut types: Vec<Type> = self.plan.inputs().map(Param::ty).collect();
        types.dedup();
        if self.request.ty.is_none() && !types.is_empty() {
            self.assume("--type", listed(&types));
        }
        // CUDA has no atomicAdd for `long long`, so signed sums are often kept in unsigned words.
        let is_signed_sum = self.plan.op.map(Op::combine) == Some(Combine::Sum)
            && types.iter().any(|ty| !ty.is_unsigned());
        for param in self.plan.params.iter_mut().filter(|param| !param.has(Role::is_input)) {
            if is_signed_sum && param.ty().is_unsigned() {
                param.retype(integer_type(param.ty().size(), false));
            }
        }
        Ok(())
    }
}
