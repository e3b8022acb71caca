//! Loops over many elements: on every core, and with the widest vector instructions that the processor has.
//!
//! The work is cut into pieces by its size alone, so a result never depends on the number of threads.

use rayon::prelude::*;

/// Stack for every thread that reads or analyses. Nesting is limited to 100 levels, but unoptimised frames are large.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 32 << 20 } else { 8 << 20 };

/// A piece is about this many elements' worth of work. A smaller one would not repay handing it to another thread.
pub const PIECE: usize = 1 << 15;

/// Runs `work` as it is compiled for this processor. That reaches only what is inlined into it, so mark the closure,
/// and any function that has the loop, with `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Calls `change` with each piece of `items` and the position of its start. A piece holds whole runs of `unit` elements.
/// `change` is [`vectorised`].
pub fn change_pieces<T: Send>(items: &mut [T], unit: usize, change: impl Fn(usize, &mut [T]) + Sync) {
    let length = unit.max(1).saturating_mul((PIECE / unit.max(1)).max(1));
    let change_one = |(index, piece): (usize, &mut [T])| {
        vectorised(
            #[inline(always)]
            || change(index * length, piece),
        );
    };
    if items.len() > length {
        items.par_chunks_mut(length).enumerate().for_each(change_one);
    } else if !items.is_empty() {
        change_one((0, items));
    }
}

/// `count` default elements. The threads write them, and so share the cost of touching new memory.
pub fn blank<T: Clone + Default + Send + Sync>(count: usize) -> Vec<T> {
    filled(count, 1, |_, _| {})
}

/// `count` elements, which `fill` writes as in [`change_pieces`]. Each piece is blanked just before, in the cache.
pub fn filled<T: Clone + Default + Send + Sync>(
    count: usize,
    unit: usize,
    fill: impl Fn(usize, &mut [T]) + Sync,
) -> Vec<T> {
    let mut items = Vec::with_capacity(count);
    change_pieces(
        &mut items.spare_capacity_mut()[..count],
        unit,
        #[inline(always)]
        |start, piece| {
            for item in piece.iter_mut() {
                item.write(T::default());
            }
            // SAFETY: the loop has written each element of the piece.
            #[expect(unsafe_code)]
            fill(start, unsafe { &mut *(std::ptr::from_mut(piece) as *mut [T]) });
        },
    );
    // SAFETY: the pieces cover the first `count` elements, and each has been written.
    #[expect(unsafe_code)]
    unsafe {
        items.set_len(count);
    }
    items
}

/// `function` of each of `items`.
pub fn map<T: Copy + Sync, R: Send>(items: &[T], function: impl Fn(T) -> R + Sync) -> Vec<R> {
    let mut results = Vec::with_capacity(items.len());
    change_pieces(
        &mut results.spare_capacity_mut()[..items.len()],
        1,
        #[inline(always)]
        |start, piece| {
            for (result, &item) in piece.iter_mut().zip(&items[start..]) {
                result.write(function(item));
            }
        },
    );
    // SAFETY: the pieces cover the first `items.len()` elements, and the loop has written all of each piece.
    #[expect(unsafe_code)]
    unsafe {
        results.set_len(items.len());
    }
    results
}

/// `summary` of each piece of `items`, in order. It is [`vectorised`].
pub fn summarise_pieces<T: Sync, R: Send>(items: &[T], summary: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    let of_one = |piece: &[T]| {
        vectorised(
            #[inline(always)]
            || summary(piece),
        )
    };
    if items.len() > 4 * PIECE {
        items.par_chunks(PIECE).map(of_one).collect()
    } else {
        items.chunks(PIECE).map(of_one).collect()
    }
}

/// The position of the first of `items` that `is_wanted`.
pub fn position<T: Copy + Sync>(items: &[T], is_wanted: impl Fn(T) -> bool + Sync) -> Option<usize> {
    if items.len() <= 64 {
        return items.iter().position(|&item| is_wanted(item));
    }
    // A loop that never stops early can be vectorised.
    let has_one = summarise_pieces(
        items,
        #[inline(always)]
        |piece| {
            let mut count = 0u32;
            for &item in piece {
                count += u32::from(is_wanted(item));
            }
            count > 0
        },
    );
    let start = PIECE * has_one.iter().position(|&has_one| has_one)?;
    Some(start + items[start..].iter().position(|&item| is_wanted(item))?)
}

/// Does two long jobs at once.
///
/// The second gets a pool of its own. In a shared one, a thread that waits within one job may take up the other, and
/// then wait for a weight that it is itself decoding.
pub fn side_by_side<A, B: Send>(first: impl FnOnce() -> A, second: impl Fn() -> B + Sync) -> (A, B) {
    let mut of_second = None;
    let of_first = match rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build() {
        Ok(pool) => pool.in_place_scope(|scope| {
            scope.spawn(|_| of_second = Some(second()));
            first()
        }),
        Err(_) => first(),
    };
    (of_first, of_second.unwrap_or_else(second))
}
