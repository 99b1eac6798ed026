package tautline.flink.job;

import static tautline.flink.output.Activity.ABSENT;

import tautline.flink.output.Activity;
import tautline.flink.output.Clock;
import tautline.flink.output.Timeline;

/**
 * What a subtask's time is charged to at each moment.
 *
 * <p>A wait comes first. Otherwise a phase such as a snapshot has the time, if one is under way.
 * Otherwise it goes to the operator in which the sampler last found the subtask at work. Every
 * method takes the timeline's lock, since the sampler and Flink's threads all report here.
 */
final class Occupation {
    /** Why a subtask has nothing to do. */
    enum Wait {
        /** A source has no input. */
        INPUT,
        /** No buffer has come from another subtask. */
        IDLE,
        /** There is no room for its output. */
        BACKPRESSURED
    }

    /** A mail that takes less than this and sends nothing does not interrupt a wait. */
    private static final long BRIEF_NS = 100_000;
    private static final long SHORTEST_ACTIVATION_NS = 1_000_000;

    private final Timeline timeline;
    private final Plan plan;
    private volatile Chain.Operator sampled;
    private volatile Wait wait;
    private long phase = ABSENT;
    private long switchedAt;
    /** The wait that ended at {@code switchedAt}, if one did. */
    private Wait justEnded;
    /** The latest wait that was not for room. */
    private long idleFrom;
    private long idleUntil;

    Occupation(Timeline timeline, Plan plan, Chain.Operator head) {
        this.timeline = timeline;
        this.plan = plan;
        sampled = head;
    }

    /** The wait in progress, or null. */
    Wait waiting() {
        return wait;
    }

    void beginWait(Wait next) {
        synchronized (timeline) {
            boolean continues = next == justEnded && next != Wait.INPUT
                    && Clock.now() - switchedAt < BRIEF_NS
                    && timeline.undoSwitch(switchedAt, Activity.WAITING, operatorOf(next));
            if (!continues) {
                change(Activity.WAITING, operatorOf(next));
                idleFrom = next == Wait.BACKPRESSURED ? idleFrom : switchedAt;
            }
            idleUntil = next == Wait.BACKPRESSURED ? idleUntil : Long.MAX_VALUE;
            wait = next;
        }
    }

    /** Ends the wait in progress, and returns it. */
    Wait endWait() {
        synchronized (timeline) {
            Wait ended = wait;
            if (ended != null) {
                work();
                wait = null;
                justEnded = ended;
                idleUntil = Math.min(idleUntil, switchedAt);
            }
            return ended;
        }
    }

    /** Whether the subtask was waiting for something other than room at a recent time. */
    boolean wasIdleAt(long time) {
        synchronized (timeline) {
            return idleFrom < time && time <= idleUntil;
        }
    }

    /** Charges the work from now on to {@code id}, or to the sampled operator if it is absent. */
    void setPhase(long id) {
        synchronized (timeline) {
            long records = takeRecords();
            phase = id;
            if (wait == null) {
                change(Activity.PROCESSING, id == ABSENT ? sampled.id : id, records);
            }
        }
    }

    void sample(Chain.Operator running) {
        if (running != sampled && wait == null) {
            synchronized (timeline) {
                if (wait == null && phase == ABSENT) {
                    change(Activity.PROCESSING, running.id);
                    sampled = running;
                }
            }
        }
    }

    /** Takes a sample of a source whose waits for input only the sampler can see. */
    void sampleSource(boolean isAsleep) {
        synchronized (timeline) {
            if (isAsleep && wait == null && phase == ABSENT) {
                beginWait(Wait.INPUT);
            } else if (wait == Wait.INPUT && (!isAsleep || phase != ABSENT)) {
                endWait();
            }
        }
    }

    /** Begins another activation, so that a subtask that is always busy is not one long one. */
    void nextActivation() {
        synchronized (timeline) {
            if (wait == null && Clock.now() - switchedAt >= SHORTEST_ACTIVATION_NS) {
                work();
            }
        }
    }

    /** Gives each operator an instant, in which it reports the records that it has not yet. */
    void reportRecords(Chain chain) {
        synchronized (timeline) {
            chain.operators.forEach(this::sample);
            change(null, ABSENT);
        }
    }

    private void work() {
        change(Activity.PROCESSING, phase == ABSENT ? sampled.id : phase);
    }

    private void change(Activity activity, long operator) {
        change(activity, operator, takeRecords());
    }

    private void change(Activity activity, long operator, long records) {
        switchedAt = timeline.switchTo(activity, operator, records);
        justEnded = null;
    }

    private long takeRecords() {
        return wait == null && phase == ABSENT ? sampled.takeRecords() : 0;
    }

    private long operatorOf(Wait kind) {
        if (kind == Wait.INPUT) {
            return ABSENT;
        }
        return plan.id(kind == Wait.IDLE ? Names.Builtin.IDLE : Names.Builtin.BACKPRESSURED);
    }
}
