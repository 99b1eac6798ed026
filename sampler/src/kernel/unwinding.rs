//! Walking a copy of a stack with its binaries' unwind tables, which needs no frame pointers.

use std::ops::Range;
use std::sync::Arc;

use framehop::{
    CacheNative, ExplicitModuleSectionInfo, MayAllocateDuringUnwind, Module, UnwindRegsNative,
    Unwinder, UnwinderNative,
};
use object::{Object, ObjectSection, ObjectSegment};

use crate::binary::Binary;

/// The kernel's numbers for the frame pointer, the stack pointer and the instruction pointer.
#[cfg(target_arch = "x86_64")]
pub const REGISTERS: [u32; 3] = [6, 7, 8];
/// The kernel's numbers for the frame pointer, the link register, the stack pointer and the
/// instruction pointer.
#[cfg(target_arch = "aarch64")]
pub const REGISTERS: [u32; 4] = [29, 30, 31, 32];

/// The most calls that one stack is followed through.
const MOST_CALLS: usize = 256;

/// A thread's state at the moment of a sample.
pub struct Snapshot<'a> {
    pub time: u64,
    /// The values of [`REGISTERS`].
    pub registers: [u64; REGISTERS.len()],
    /// The memory from the stack pointer upwards.
    pub stack: &'a [u8],
}

impl Snapshot<'_> {
    pub fn instruction(&self) -> u64 {
        self.registers[REGISTERS.len() - 1]
    }

    #[cfg(target_arch = "x86_64")]
    fn start(&self) -> UnwindRegsNative {
        let [frame, stack, instruction] = self.registers;
        UnwindRegsNative::new(instruction, stack, frame)
    }

    #[cfg(target_arch = "aarch64")]
    fn start(&self) -> UnwindRegsNative {
        // Return addresses may carry a signature above the 48 bits that an address has.
        let mask = framehop::aarch64::PtrAuthMask::from_max_known_address((1 << 48) - 1);
        let [frame, link, stack, _] = self.registers;
        UnwindRegsNative::new_with_ptr_auth_mask(mask, link, stack, frame)
    }
}

/// The unwind tables of one process.
#[derive(Default)]
pub struct Tables {
    unwinder: UnwinderNative<Arc<[u8]>, MayAllocateDuringUnwind>,
    cache: CacheNative<MayAllocateDuringUnwind>,
}

impl Tables {
    /// Adds `binary`, whose bytes from `file_offset` on are loaded at `range`. Returns what the
    /// loader added to the binary's own addresses.
    pub fn add(&mut self, binary: &Binary, range: Range<u64>, file_offset: u64) -> Option<u64> {
        let file = object::File::parse(&*binary.bytes).ok()?;
        // A mapping begins on a page border, so it may also hold the end of the segment before.
        let file_end = file_offset.saturating_add(range.end - range.start);
        let overlap = |(start, length): (u64, u64)| {
            start.saturating_add(length).min(file_end).saturating_sub(start.max(file_offset))
        };
        let segment = file.segments().max_by_key(|segment| overlap(segment.file_range()))?;
        let loaded_at = range.start.wrapping_add(segment.file_range().0).wrapping_sub(file_offset);
        let bias = loaded_at.wrapping_sub(segment.address());

        let span = |name| {
            let section = file.section_by_name(name)?;
            Some(section.address()..section.address().checked_add(section.size())?)
        };
        let data = |name| file.section_by_name(name)?.data().ok().map(Arc::from);
        let sections = ExplicitModuleSectionInfo {
            base_svma: 0,
            text_svma: span(".text"),
            text: None,
            stubs_svma: None,
            stub_helper_svma: None,
            got_svma: span(".got"),
            unwind_info: None,
            eh_frame_svma: span(".eh_frame"),
            eh_frame: data(".eh_frame"),
            eh_frame_hdr_svma: span(".eh_frame_hdr"),
            eh_frame_hdr: data(".eh_frame_hdr"),
            debug_frame: None,
            text_segment_svma: None,
            text_segment: None,
        };
        self.unwinder.add_module(Module::new(binary.name.clone(), range, bias, sections));
        Some(bias)
    }

    /// Gives `each` the running instruction and then each call that led to it, while it returns true.
    pub fn walk(&mut self, snapshot: &Snapshot<'_>, mut each: impl FnMut(u64) -> bool) {
        let registers = snapshot.start();
        let top = registers.sp();
        let mut read = |address: u64| {
            let bytes = address.checked_sub(top).and_then(|at| snapshot.stack.get(at as usize..));
            bytes.and_then(<[u8]>::first_chunk).copied().map(u64::from_ne_bytes).ok_or(())
        };
        let mut frames = self.unwinder.iter_frames(
            snapshot.instruction(),
            registers,
            &mut self.cache,
            &mut read,
        );
        for _ in 0..MOST_CALLS {
            match frames.next() {
                Ok(Some(frame)) if each(frame.address_for_lookup()) => {}
                _ => return,
            }
        }
    }
}
