//! A recording's stream, which is also the live protocol.

#![no_main]

const HEAD: usize = 68;

/// Makes each block's checksums hold, so that changes reach the code behind them.
fn seal(mut rest: &mut [u8]) -> Option<()> {
    loop {
        let (head, tail) = rest.split_at_mut_checked(HEAD)?;
        let stored = u32::from_le_bytes(head[16..20].try_into().ok()?);
        let (payload, tail) = tail.split_at_mut_checked(stored as usize)?;
        head[60..64].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        let checksum = crc32fast::hash(&head[..64]);
        head[64..].copy_from_slice(&checksum.to_le_bytes());
        rest = tail;
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    bytes.get_mut(12..).and_then(seal);
    tautline_fuzz::check(&bytes);
});
