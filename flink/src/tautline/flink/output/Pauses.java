package tautline.flink.output;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * The times when the garbage collector stopped every thread.
 *
 * <p>The JVM gives only the total length of its pauses, in milliseconds. That total is read every
 * few milliseconds, so a pause is known to lie between two readings. A worker logs nothing while it
 * is stopped, which lets {@link Encoder} place the pause more exactly.
 */
public final class Pauses {
    /** A pause of {@code ns} that began after {@code after} and ended before {@code before}. */
    static final class Pause {
        final long after;
        final long before;
        final long ns;

        Pause(long after, long before, long ns) {
            this.after = after;
            this.before = before;
            this.ns = ns;
        }
    }

    static final long RESOLUTION_NS = 1_000_000;

    private static final int MOST_KEPT = 4096;
    private static final List<GarbageCollectorMXBean> COLLECTORS = stoppingCollectors();
    private static final Deque<Pause> KEPT = new ArrayDeque<>();
    private static long readAt = Clock.now();
    private static long totalMs = readTotal();

    private Pauses() {
    }

    /** Notes any pause since the previous call. */
    public static synchronized void poll() {
        long before = Clock.now();
        long total = readTotal();
        if (total > totalMs) {
            KEPT.addLast(new Pause(readAt, Clock.now(), (total - totalMs) * RESOLUTION_NS));
            totalMs = total;
            if (KEPT.size() > MOST_KEPT) {
                KEPT.removeFirst();
            }
        }
        readAt = before;
    }

    /** Appends the pauses that were noted after {@code time}, and returns the present time. */
    static synchronized long collect(long time, Deque<Pause> pauses) {
        poll();
        Deque<Pause> later = new ArrayDeque<>();
        var newestFirst = KEPT.descendingIterator();
        while (newestFirst.hasNext()) {
            Pause pause = newestFirst.next();
            if (pause.before <= time) {
                break;
            }
            later.addFirst(pause);
        }
        pauses.addAll(later);
        return Clock.now();
    }

    private static long readTotal() {
        long total = 0;
        for (GarbageCollectorMXBean collector : COLLECTORS) {
            total += Math.max(0, collector.getCollectionTime());
        }
        return total;
    }

    private static List<GarbageCollectorMXBean> stoppingCollectors() {
        var collectors = new ArrayList<>(ManagementFactory.getGarbageCollectorMXBeans());
        // ZGC and Shenandoah also report their whole cycles, during which the job runs on.
        collectors.removeIf(collector -> collector.getName().endsWith("Cycles"));
        return collectors;
    }
}
