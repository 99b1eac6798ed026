import java.io.Serializable;
import java.util.concurrent.locks.LockSupport;

/** Stands for the work of one record. It sleeps, so that a job needs no core for each subtask. */
final class Cost implements Serializable {
    private static final long serialVersionUID = 1;
    private static final long SHORTEST_SLEEP_NS = 500_000;

    private final long ns;
    private long owedNs;

    Cost(long micros) {
        ns = 1000 * micros;
    }

    /** A sleep that overshoots is taken off the next ones, so the mean is exact. */
    void pay() {
        owedNs += ns;
        while (owedNs >= SHORTEST_SLEEP_NS) {
            long start = System.nanoTime();
            LockSupport.parkNanos(owedNs);
            owedNs -= System.nanoTime() - start;
        }
    }
}
