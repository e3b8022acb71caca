//! Splits a text into units, reusing those of the previous version that an edit cannot have affected.
//!
//! How a unit reads depends only on its [`Scope`] and on the text from its start to its reach. So the units that end
//! their reach before an edit stay, and once a new unit ends where an old one began after the edit, so do all the rest.

use std::sync::Arc;

use ropey::Rope;
use tensorlint_graph::{ItemId, limits};

use super::Options;
use super::ahead::Ahead;
use super::lexer::{Kind, Lexer, Token};
use super::skim::{self, Piece};
use super::units::{Extra, Found, Holds, Item, Run, Scope, Unit};
use super::{fault, lower};
use crate::change::Change;
use crate::repeats::Repeats;

/// The braces of a longer unit are not counted, which each of the subgraphs around it would do again.
const LONGEST_PAIRED: u32 = 1 << 18;

/// Something of the previous version, and where it started there.
pub(crate) type Old<'a, T> = Option<(&'a T, usize)>;

/// One pass over a text.
pub(crate) struct Reader<'t> {
    pub lexer: Lexer<'t>,
    pub rope: &'t Rope,
    pub options: &'t Options,
    pub change: Change,
    pub last_id: u32,
    /// How many units were read.
    pub units_read: usize,
    /// Token lists to use again.
    pub spare: Vec<Vec<Token>>,
    pub repeats: Repeats,
    pub(super) ahead: Option<&'t Ahead<'t>>,
}

impl<'t> Reader<'t> {
    pub fn new(lexer: Lexer<'t>, rope: &'t Rope, options: &'t Options, change: Change, last_id: u32) -> Self {
        let repeats = Repeats::default();
        Self { lexer, rope, options, change, last_id, units_read: 0, spare: Vec::new(), repeats, ahead: None }
    }

    pub fn fresh_id(&mut self) -> ItemId {
        self.last_id = self.last_id.saturating_add(1);
        ItemId(self.last_id)
    }

    /// Reads the whole text.
    pub fn root(&mut self, old: Option<&Unit>) -> Unit {
        let first = self.lexer.token(0);
        self.unit(Scope { holds: Holds::Root, depth: 0 }, 0, first, old.map(|unit| (unit, 0)))
    }

    /// Reads the list that starts at `start`.
    pub fn run(&mut self, scope: Scope, start: usize, old: Old<'_, Run>) -> Run {
        if let Some(ahead) = self.ahead.take_if(|ahead| ahead.serves(scope, start, self.last_id)).map(Ahead::read) {
            self.lexer.reach = self.lexer.reach.max(ahead.reach);
            (self.last_id, self.units_read) = (ahead.last_id, self.units_read + ahead.units_read);
            return ahead.run.clone();
        }
        let empty = Run::new(scope);
        let (old, old_start) = old.unwrap_or((&empty, start));
        let all = old.totals();
        let (kept, mut at) = match self.change.start.checked_sub(start).filter(|_| start == old_start) {
            Some(edit) => old.first_reaching(edit).map_or((all.units, all.len), |found| (found.index, found.offset)),
            None => (0, 0),
        };
        let (mut resumed, mut fresh, mut closer) = (all.units, Vec::new(), 0);
        let mut reach = self.lexer.reach;
        let old_unit = |offset: Option<usize>| -> Option<Found<'_>> {
            old.after(offset?.checked_sub(old_start)?).next().filter(|found| found.index >= kept)
        };
        loop {
            let moved = self.change.moved(start + at);
            if let Some(found) = old_unit(moved).filter(|found| Some(old_start + found.offset) == moved) {
                resumed = found.index;
                at += all.len - found.offset;
            }
            self.lexer.reach = 0;
            let first = self.lexer.token(start + at);
            let ends = skim::ends_run(&mut self.lexer, scope, first, &mut closer);
            if ends || resumed < all.units || fresh.len() > limits::NODES {
                reach = reach.max(self.lexer.reach);
                break;
            }
            let here = old_unit(self.change.origin(first.start as usize)).or_else(|| old_unit(Some(start + at)));
            let unit = self.unit(scope, start + at, first, here.map(|found| (found.unit, old_start + found.offset)));
            at += unit.len as usize;
            // A search for the `}` from the next unit on would then find another.
            if closer > 0
                && unit.extra.is_some()
                && (unit.len > LONGEST_PAIRED || !skim::has_paired_braces(&mut self.lexer, first, start + at))
            {
                closer = 0;
            }
            fresh.push(unit);
        }
        let run = old.spliced(kept..resumed, fresh);
        self.lexer.reach = reach.max(start + run.totals().reach);
        run
    }

    fn unit(&mut self, scope: Scope, start: usize, first: Token, old: Old<'_, Unit>) -> Unit {
        self.units_read += 1;
        let lead = first.start as usize - start;
        let origin = self.change.origin(first.start as usize).filter(|_| first.kind != Kind::End);
        let same = old.filter(|(unit, at)| scope.holds == Holds::Root || origin == Some(at + unit.lead as usize));
        let same = same.map(|(unit, _)| unit);
        let id = same.map_or_else(|| self.fresh_id(), |unit| unit.id);
        let mut piece = skim::skim(self, scope, start, first, old);
        let len = piece.end - start;
        let untouched = |unit: &&Unit| {
            (piece.end <= self.change.start || first.start as usize >= self.change.new_end)
                && (unit.len - unit.lead) as usize == len - lead.min(len)
                && unit.extra.is_none()
                && piece.holes.is_empty()
                && piece.faults.is_empty()
        };
        let item = match same.filter(untouched) {
            Some(unit) => unit.item.clone(),
            None => lower::lower(self, scope, id, &mut piece, same.map(|unit| &unit.item)),
        };
        let Piece { mut tokens, mut holes, mut faults, .. } = piece;
        tokens.clear();
        self.spare.push(tokens);
        holes.iter_mut().for_each(|hole| hole.offset -= start);
        faults.iter_mut().for_each(|found| fault::map_offsets(found, |offset| offset.saturating_sub(start)));
        let extra = (!holes.is_empty() || !faults.is_empty()).then(|| Arc::new(Extra { holes, faults }));
        let reach = self.lexer.reach.saturating_sub(start).max(len);
        debug_assert!(len > 0 || matches!(item, Item::Model(_)));
        Unit { id, lead: lead.min(len) as u32, len: len as u32, reach: reach as u32, item, extra }
    }
}
