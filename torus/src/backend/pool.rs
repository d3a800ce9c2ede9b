//! Rows of residues, recycled from huge-page slabs.
//!
//! Touching new memory is far slower than reading it, so a dropped row is handed out again, the
//! most recent first while it is still in cache. The slabs go back to the system when the last
//! ring and row of their degree are dropped.

use std::alloc::{Layout, handle_alloc_error};
use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use memmap2::MmapMut;

const SLAB_BYTES: usize = 32 << 20;
/// Nine cache lines between rows, so that equal positions in different rows use different sets.
const STAGGER_BYTES: usize = 9 * 64;

/// The start of a row's memory, to which its holder has the only access.
struct Start(NonNull<u64>);

// SAFETY: a `Start` owns its words as a `Box<[u64]>` would.
unsafe impl Send for Start {}
// SAFETY: as above; shared access only reads.
unsafe impl Sync for Start {}

#[derive(Default)]
struct Stock {
    /// By the thread that dropped them, the most recent last.
    free: Vec<VecDeque<Start>>,
    slabs: Vec<MmapMut>,
}

impl Stock {
    fn own(&mut self) -> &mut VecDeque<Start> {
        let thread = rayon::current_thread_index().map_or(0, |index| index + 1);
        (self.free).resize_with(self.free.len().max(thread + 1), VecDeque::new);
        &mut self.free[thread]
    }

    /// A row in this core's cache, or else one that has most likely left another's. Writing to a
    /// row that another core holds is slower than writing to one that no core does.
    fn pop(&mut self) -> Option<Start> {
        self.own().pop_back().or_else(|| {
            let fullest = self.free.iter_mut().max_by_key(|rows| rows.len());
            fullest?.pop_front()
        })
    }
}

/// The rows of one length.
pub(crate) struct Pool {
    len: usize,
    stock: Mutex<Stock>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    /// The pool that all rings of degree `len` share.
    pub fn shared(len: usize) -> Arc<Self> {
        static POOLS: Mutex<BTreeMap<usize, Weak<Pool>>> = Mutex::new(BTreeMap::new());
        let mut pools = lock(&POOLS);
        let entry = pools.entry(len).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let stock = Mutex::default();
            let pool = Arc::new(Self { len, stock });
            *entry = Arc::downgrade(&pool);
            pool
        })
    }

    /// A row with arbitrary contents.
    pub fn take(self: &Arc<Self>) -> Row {
        let mut stock = lock(&self.stock);
        loop {
            if let Some(start) = stock.pop() {
                let pool = Arc::clone(self);
                return Row { start, pool };
            }
            let mut slab = MmapMut::map_anon(SLAB_BYTES)
                .unwrap_or_else(|_| handle_alloc_error(Layout::new::<[u8; SLAB_BYTES]>()));
            // Only a hint: without huge pages everything still works.
            #[cfg(target_os = "linux")]
            let _ = slab.advise(memmap2::Advice::HugePage);
            let rows = slab.chunks_exact_mut(8 * self.len + STAGGER_BYTES).rev();
            stock
                .own()
                .extend(rows.map(|row| Start(NonNull::from(row).cast())));
            stock.slabs.push(slab);
        }
    }
}

/// The residues of one polynomial modulo one prime.
pub(crate) struct Row {
    start: Start,
    pool: Arc<Pool>,
}

impl Deref for Row {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        // SAFETY: the row owns `len` aligned, initialised words of a slab that `pool` keeps mapped.
        unsafe { std::slice::from_raw_parts(self.start.0.as_ptr(), self.pool.len) }
    }
}

impl DerefMut for Row {
    fn deref_mut(&mut self) -> &mut [u64] {
        // SAFETY: as in `deref`, and no other row overlaps this one.
        unsafe { std::slice::from_raw_parts_mut(self.start.0.as_ptr(), self.pool.len) }
    }
}

impl Clone for Row {
    fn clone(&self) -> Self {
        let mut copy = self.pool.take();
        copy.copy_from_slice(self);
        copy
    }
}

impl Drop for Row {
    fn drop(&mut self) {
        lock(&self.pool.stock).own().push_back(Start(self.start.0));
    }
}
