package tautline.flink.job;

import static tautline.flink.output.Facts.fields;

import java.util.Map;
import tautline.flink.output.Facts;

/** Flink's words for things, and what the analysis must know of Flink but cannot see. */
final class Names {
    /** What time is charged to when it is not one of the job's own operators. */
    enum Builtin {
        COLLECTOR("Garbage collection"),
        COMPLETION("Completing a checkpoint"),
        IDLE("(idle)"),
        BACKPRESSURED("(backpressured)");

        private final String label;

        Builtin(String label) {
            this.label = label;
        }

        Map<String, Object> fact(Plan plan) {
            return engineWork(plan.id(this), label);
        }
    }

    /** The most characters of a name that are recorded. An SQL plan can have far more. */
    static final int LONGEST = 1000;

    /** A subtask's name must leave room for its index, wherever it is shown. */
    private static final int LONGEST_IN_A_SUBTASK = 40;
    /** A buffer can be queued for as long as Flink lets a checkpoint take, which is 10 minutes. */
    private static final long HORIZON_NS = 600_000_000_000L;

    private static final Map<String, Object> NEXT_STEPS = fields(
            "backpressure", "Make it cheaper, or raise its parallelism if its subtasks are equally "
                    + "busy. If it waits for another service, use async I/O.",
            "data_skew", "Look for a hot key in the keyBy or GROUP BY before it. Aggregate in two "
                    + "phases with a salted key; in SQL, turn on mini-batches.",
            "uneven_work", "The hot key may change over time. Aggregate in two phases with a "
                    + "salted key, or rebalance() if it needs no key.",
            "slow_worker", "Check its task manager for other load or throttling, and whether its "
                    + "keys have more state than the others'.",
            "long_activation", "One buffer, timer or snapshot took that long, and no barrier can "
                    + "pass meanwhile. Split the work, or stagger the windows.",
            "slow_link", "If they go to the job manager, state is being uploaded: use incremental "
                    + "checkpoints or faster storage. Otherwise check the network, and the timeout "
                    + "after which a buffer that is not full is flushed.");

    private Names() {
    }

    static Map<String, Object> engine(Plan plan) {
        Map<String, Object> properties = fields(
                "logs_every_message", true,
                "logs_from_the_start", true,
                "driver", plan.hasCheckpoints,
                "driver_name", "job manager",
                "fixed_placement", true,
                "control_name", "snapshot",
                "next_steps", NEXT_STEPS);
        return Facts.of("engine", "name", "flink", "worker", "subtask", "operator", "operator",
                "epoch", plan.hasCheckpoints ? "checkpoint" : "epoch", "horizon_ns", HORIZON_NS,
                "properties", properties);
    }

    static Map<String, Object> operator(long id, String name) {
        return Facts.of("operator", "operator_id", id, "name", name);
    }

    /** Flink's own work, which no finding about the job's operators may blame. */
    static Map<String, Object> engineWork(long id, String name) {
        return Facts.of("operator", "operator_id", id, "name", shorten(name, LONGEST),
                "role", "engine");
    }

    /** What every subtask of a later attempt states. The words are equal, so it is shown once. */
    static Map<String, Object> restart() {
        return Facts.of("diagnosis", "kind", "restart", "warning", true,
                "title", "Subtasks were restarted after a failure",
                "evidence", "The time until they ran again is outside any activity, and the work "
                        + "since the last checkpoint was done twice.",
                "next_step", "Find the exception in the job manager's log. To leave the restart "
                        + "out, choose a part of the run with --from and --to.");
    }

    /** {@code Count (2/4)}, after the first operator of the subtask's chain. */
    static String subtask(String head, int index, int parallelism) {
        return shorten(head, LONGEST_IN_A_SUBTASK) + " (" + (index + 1) + "/" + parallelism + ")";
    }

    static String shorten(String name, int most) {
        return name.length() <= most ? name : name.substring(0, most - 1) + "…";
    }
}
