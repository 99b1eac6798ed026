package tautline.flink.output;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** How long one thread ran, and how long it waited for a processor. Only Linux tells. */
public final class ThreadClock {
    /** A clock that never gives a reading. */
    public static final ThreadClock NONE = new ThreadClock(null);

    private static final long PERIOD_NS = 190_000_000;

    private final Path schedstat;
    private long readAt;
    private long running;
    private long runnable;

    private ThreadClock(Path schedstat) {
        this.schedstat = schedstat;
    }

    /** The calling thread's clock, which any thread may read. */
    public static ThreadClock ofThisThread() {
        try {
            return new ThreadClock(Path.of("/proc/thread-self/schedstat").toRealPath());
        } catch (IOException absent) {
            return NONE;
        }
    }

    /** The fields of a {@code cpu} sample, if one is due and the thread is still there. */
    Optional<Map<String, Object>> read(long now) {
        if (schedstat == null || now - readAt < PERIOD_NS) {
            return Optional.empty();
        }
        String[] totals;
        try {
            totals = Files.readString(schedstat).split(" ");
        } catch (IOException ended) {
            return Optional.empty();
        }
        long elapsed = now - readAt;
        long ran = Long.parseLong(totals[0]) - running;
        long waited = Long.parseLong(totals[1]) - runnable;
        boolean isFirst = readAt == 0;
        readAt = now;
        running += ran;
        runnable += waited;
        return isFirst ? Optional.empty() : Optional.of(Facts.fields("elapsed_ns", elapsed,
                "running_ns", Math.min(ran, elapsed), "runnable_ns", waited));
    }
}
