//! A short list of slab keys.

use std::ops::{Deref, DerefMut};

const INLINE: usize = 3;

/// Two thirds the size of a `SmallVec`. Each node and value has five of these.
#[derive(Clone)]
pub(super) enum Ids {
    Few(u8, [u32; INLINE]),
    #[expect(clippy::box_collection, reason = "the box keeps the enum at two words")]
    Many(Box<Vec<u32>>),
}

const _: () = assert!(size_of::<Ids>() <= 16);

impl Ids {
    pub(super) fn push(&mut self, id: u32) {
        match self {
            Ids::Few(len, ids) if usize::from(*len) < INLINE => {
                ids[usize::from(*len)] = id;
                *len += 1;
            }
            Ids::Few(_, ids) => *self = Ids::Many(Box::new([&ids[..], &[id]].concat())),
            Ids::Many(ids) => ids.push(id),
        }
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(&u32) -> bool) {
        match self {
            Ids::Few(..) => *self = self.iter().copied().filter(is_kept).collect(),
            Ids::Many(ids) => ids.retain(is_kept),
        }
    }
}

impl Default for Ids {
    fn default() -> Ids {
        Ids::Few(0, [0; INLINE])
    }
}

impl Deref for Ids {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        match self {
            Ids::Few(len, ids) => &ids[..usize::from(*len)],
            Ids::Many(ids) => ids,
        }
    }
}

impl DerefMut for Ids {
    fn deref_mut(&mut self) -> &mut [u32] {
        match self {
            Ids::Few(len, ids) => &mut ids[..usize::from(*len)],
            Ids::Many(ids) => ids,
        }
    }
}

impl<'a> IntoIterator for &'a Ids {
    type Item = &'a u32;
    type IntoIter = std::slice::Iter<'a, u32>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl FromIterator<u32> for Ids {
    fn from_iter<I: IntoIterator<Item = u32>>(all: I) -> Ids {
        let mut ids = Ids::default();
        for id in all {
            ids.push(id);
        }
        ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_its_order_when_short_and_when_long() {
        for count in 0..8 {
            let mut ids: Ids = (0..count).collect();
            ids.retain(|id| id % 2 == 0);
            ids.push(9);
            assert!(ids.iter().copied().eq((0..count).step_by(2).chain([9])));
        }
    }
}
