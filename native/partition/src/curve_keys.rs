//! How far a point lies along a curve.
//!
//! The Hilbert curve takes four bits of each axis at a time. Each quadrant holds the whole curve again,
//! perhaps transposed (state bit 0) or turned half round (state bit 1). The Z-order curve interleaves
//! the bits of x and y.

/// From `state << 8 | x << 4 | y` to `next state << 8 | eight bits of the key`.
static STEPS: [u16; 1024] = {
    let mut steps = [0; 1024];
    let mut entry = 0;
    while entry < 1024 {
        let (mut state, mut digits, mut bit) = (entry >> 8, 0, 4);
        while bit > 0 {
            bit -= 1;
            let (x, y) = ((entry >> (4 + bit) ^ state >> 1) & 1, (entry >> bit ^ state >> 1) & 1);
            let (x, y) = if state & 1 == 1 { (y, x) } else { (x, y) };
            digits = digits << 2 | (3 * x) ^ y;
            if y == 0 {
                state ^= 1 | x << 1;
            }
        }
        steps[entry] = (state << 8 | digits) as u16;
        entry += 1;
    }
    steps
};

#[inline(always)]
pub(crate) fn hilbert_key(x: u32, y: u32) -> u64 {
    let (mut key, mut state) = (0, 0);
    for shift in [28, 24, 20, 16, 12, 8, 4, 0] {
        let step = STEPS[(state | (x >> shift & 15) << 4 | y >> shift & 15) as usize];
        (key, state) = (key << 8 | u64::from(step & 0xff), u32::from(step & 0x300));
    }
    key
}

#[inline(always)]
pub(crate) fn z_key(x: u32, y: u32) -> u64 {
    spread(x) | spread(y) << 1
}

/// Moves bit `n` to bit `2n`.
#[inline(always)]
fn spread(value: u32) -> u64 {
    [16, 8, 4, 2, 1].into_iter().fold(u64::from(value), |bits, shift| {
        // Runs of `shift` ones and `shift` zeros.
        (bits | bits << shift) & (u64::MAX / ((1 << shift) + 1))
    })
}
