package tautline.flink.output;

import java.time.Instant;

/**
 * One clock for all the processes of a host.
 *
 * <p>A time is the monotonic clock's reading plus that clock's distance from 1970. Each process
 * measures the distance a little differently, so it is rounded, and is part of the clock's name.
 */
public final class Clock {
    private static final long ROUNDING_NS = 100_000;
    private static final int READINGS = 16;

    static final long OFFSET_NS = measureOffset();

    private Clock() {
    }

    /** Nanoseconds since 1970. */
    public static long now() {
        return System.nanoTime() + OFFSET_NS;
    }

    private static long measureOffset() {
        long quickest = Long.MAX_VALUE;
        long offset = 0;
        for (int reading = 0; reading < READINGS; reading++) {
            long before = System.nanoTime();
            Instant wall = Instant.now();
            long took = System.nanoTime() - before;
            if (took < quickest) {
                quickest = took;
                offset = wall.getEpochSecond() * 1_000_000_000L + wall.getNano() - before;
            }
        }
        return (offset + ROUNDING_NS / 2) / ROUNDING_NS * ROUNDING_NS;
    }
}
