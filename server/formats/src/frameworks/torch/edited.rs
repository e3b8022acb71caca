//! Reading again only the statements that an edit has changed, if later ones learn nothing new from them.

use std::ops::Range;
use std::sync::Arc;

use super::lower::Lowering;
use super::outline::Outline;
use super::storage::Lesson;
use crate::change::Change;
use crate::frameworks::expression::StatementParser;
use crate::frameworks::spans::{Counts, SpannedModel};
use crate::source::Graphs;
use crate::{Context, Source};

pub(super) struct ProgramFile {
    pub outline: Outline,
    pub graphs: Vec<ReadGraph>,
}

pub(super) struct ReadGraph {
    pub source: SpannedModel,
    /// One before each statement, and one after the last. None if the graph breaks off.
    pub stages: Arc<[Stage]>,
    pub lessons: Arc<[Lesson]>,
}

/// How far the reading of a graph has come.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    items: Counts,
    lessons: usize,
    is_in_body: bool,
}

impl Stage {
    fn of(lowering: &Lowering<'_>) -> Stage {
        let (items, lessons) = (lowering.builder.counts(), lowering.storage.lessons.len());
        Stage { items, lessons, is_in_body: lowering.is_in_body() }
    }
}

/// Lowers `statements`. Gives the stage before each, and that after the last.
pub(super) fn lower_each(
    lowering: &mut Lowering<'_>,
    parser: &mut StatementParser,
    statements: &[Range<usize>],
) -> Vec<Stage> {
    let mut stages = vec![Stage::of(lowering)];
    for range in statements {
        lowering.statement(parser, range.clone());
        stages.push(Stage::of(lowering));
    }
    stages
}

/// The statements of `old` that `change` has replaced, and those of `new` that stand in their place.
fn changed_statements(old: &Outline, new: &Outline, change: Change) -> (Range<usize>, Range<usize>) {
    let (old_count, new_count) = (old.statements.len(), new.statements.len());
    let is_before = |&at: &usize| {
        let range = old.in_file(at);
        range.end < change.start && range == new.in_file(at) && old.text_of(at) == new.text_of(at)
    };
    let before = (0..old_count.min(new_count)).take_while(is_before).count();
    let is_after = |&(old_at, new_at): &(usize, usize)| {
        let range = old.in_file(old_at);
        range.start >= change.old_end
            && change.follow(&range) == Some(new.in_file(new_at))
            && old.text_of(old_at) == new.text_of(new_at)
    };
    let after = (before..old_count).rev().zip((before..new_count).rev()).take_while(is_after).count();
    (before..old_count - after, before..new_count - after)
}

/// Whether later statements read the same after either. Until something is written to, sharing does not matter.
fn teach_the_same(old: &[Lesson], new: &[Lesson], all_old: &[Lesson]) -> bool {
    let has_writes = all_old.iter().chain(new).any(Lesson::is_of_a_write);
    let matters = |lesson: &&Lesson| has_writes || matches!(lesson, Lesson::Number(_));
    old.iter().filter(matters).eq(new.iter().filter(matters))
}

impl ReadGraph {
    /// The graph after `lowering` has read `statements` in place of its own at `replaced`.
    fn patched(
        &self,
        mut lowering: Lowering<'_>,
        replaced: Range<usize>,
        (outline, statements): (&Outline, Range<usize>),
        change: Change,
    ) -> Option<ReadGraph> {
        let (first, last) = (*self.stages.get(replaced.start)?, *self.stages.get(replaced.end)?);
        if !first.is_in_body || !last.is_in_body {
            return None;
        }
        lowering.skip_to_body();
        lowering.builder.go_on_from(self.source.last_id);
        self.lessons[..first.lessons].iter().for_each(|lesson| lowering.storage.learn(lesson.clone()));
        let fresh = lower_each(&mut lowering, &mut StatementParser::new(), &outline.statements[statements]);
        let (end, mut lessons) = (Stage::of(&lowering), std::mem::take(&mut lowering.storage.lessons));
        let taught = &self.lessons[first.lessons..last.lessons];
        if !end.is_in_body || !teach_the_same(taught, &lessons[first.lessons..], &self.lessons) {
            return None;
        }
        lessons.extend_from_slice(&self.lessons[last.lessons..]);

        let mut stages = self.stages[..replaced.start].to_vec();
        stages.extend(fresh.iter().map(|stage| Stage { items: first.items.plus(stage.items), ..*stage }));
        stages.extend(self.stages[replaced.end + 1..].iter().map(|stage| Stage {
            items: stage.items.less(last.items).plus(first.items).plus(end.items),
            lessons: stage.lessons - last.lessons + end.lessons,
            ..*stage
        }));
        let patch = lowering.builder.into_patch(|range| outline.programs.in_file(range));
        let source = self.source.patched(change, first.items..last.items, patch)?;
        Some(ReadGraph { source, stages: stages.into(), lessons: lessons.into() })
    }
}

impl Graphs for ProgramFile {
    fn count(&self) -> usize {
        self.graphs.len()
    }

    fn get(&self, index: usize) -> Option<&dyn Source> {
        Some(&self.graphs.as_slice().get(index)?.source)
    }

    fn edited(&self, text: &str, change: Change, context: &Context) -> Option<Arc<dyn Graphs>> {
        let (old, new) = (&self.outline, Outline::of(text));
        let (replaced, fresh) = changed_statements(old, &new, change);
        let previous = replaced.start.checked_sub(1)?;
        let edited = old.graph_of(previous);
        let own = old.statements_of(edited);
        let is_inside = own.contains(&replaced.end) && new.graph_of(fresh.end) == edited;
        let is_signature = |outline: &Outline, mut all: Range<usize>| all.any(|at| outline.is_definition(at));
        if is_signature(old, replaced.clone()) || is_signature(&new, fresh.clone()) {
            return None;
        }
        let ranges = new.ranges();
        if !is_inside || !old.reads_like(&new, edited) || old.ranges() != ranges {
            return None;
        }
        if new.guards(&ranges) != self.graphs[0].source.guards {
            return None;
        }
        // All from the end of the statement before to the start of the one after.
        let change = change.widened_to(old.in_file(previous).end + 1..old.in_file(replaced.end).start);
        let mut graphs = Vec::new();
        for (index, graph) in self.graphs.iter().enumerate() {
            graphs.push(if index == edited {
                let replaced = replaced.start - own.start..replaced.end - own.start;
                graph.patched(new.lowering(index, &ranges, context), replaced, (&new, fresh.clone()), change)?
            } else {
                ReadGraph {
                    source: graph.source.moved(change)?,
                    stages: graph.stages.clone(),
                    lessons: graph.lessons.clone(),
                }
            });
        }
        Some(Arc::new(ProgramFile { outline: new, graphs }))
    }
}
