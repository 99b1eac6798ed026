package tautline.flink.job;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import tautline.flink.output.Host;
import tautline.flink.output.Pauses;

/** The thread that looks at which operator each subtask is in, about every 2 ms. */
final class Sampler {
    /** The period varies, so that it cannot fall in step with a job's own. */
    private static final long SHORTEST_PERIOD_NS = 1_000_000;
    private static final long LONGEST_PERIOD_NS = 3_000_000;
    private static final List<Subtask> SUBTASKS = new CopyOnWriteArrayList<>();
    private static final Thread THREAD = Host.spawn("tautline-sampler", Sampler::run);

    private Sampler() {
    }

    static void add(Subtask subtask) {
        SUBTASKS.add(subtask);
        LockSupport.unpark(THREAD);
    }

    static void remove(Subtask subtask) {
        SUBTASKS.remove(subtask);
    }

    private static void run() {
        while (!Recorder.hasStopped()) {
            if (SUBTASKS.isEmpty()) {
                LockSupport.park();
            }
            Pauses.poll();
            SUBTASKS.forEach(Subtask::sample);
            LockSupport.parkNanos(
                    ThreadLocalRandom.current().nextLong(SHORTEST_PERIOD_NS, LONGEST_PERIOD_NS));
        }
    }
}
