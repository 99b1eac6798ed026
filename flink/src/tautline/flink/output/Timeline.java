package tautline.flink.output;

import static tautline.flink.output.Activity.ABSENT;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import tautline.flink.output.Batch.Kind;

/**
 * What one worker does, as any thread reports it.
 *
 * <p>A worker is in at most one activity at a time. Each entry is stamped under the timeline's
 * lock, so entries are in the order of their times. A caller may hold that lock to make several
 * calls as one. The writer holds it only to swap two batches, so no caller waits for a disk or a
 * socket.
 */
public final class Timeline {
    /** Set for all timelines at once when the process ends, so that no receipt lacks its send. */
    private static volatile boolean messagesStopped;

    private final List<Map<String, Object>> facts = new ArrayList<>();
    private int factsTaken;
    private Batch batch = new Batch();
    private boolean isWanted;
    private boolean hasEnded;
    private long latest;
    private long epoch;
    private Activity activity;
    private long operator = ABSENT;
    private Thread writer;

    Timeline(boolean isWanted) {
        this.isWanted = isWanted;
    }

    /** Makes every timeline of the process ignore messages from now on. */
    public static void stopMessages() {
        messagesStopped = true;
    }

    /** Adds a fact, which every stream of this timeline will state. */
    public synchronized void state(Map<String, Object> fact) {
        facts.add(fact);
    }

    /**
     * Ends the open activity, which handled {@code records}, and starts {@code next} unless that is
     * null. Returns the time.
     */
    public synchronized long switchTo(Activity next, long nextOperator, long records) {
        activity = next;
        operator = nextOperator;
        return add(Kind.SWITCH, next, 0, nextOperator, records);
    }

    /**
     * Takes back the switch made at {@code time} and so continues the given activity, if that
     * switch is still the latest entry and has not been written.
     */
    public synchronized boolean undoSwitch(long time, Activity earlier, long earlierOperator) {
        int last = batch.size - 1;
        if (last < 0 || batch.time(last) != time || time != latest) {
            return false;
        }
        batch.size = last;
        activity = earlier;
        operator = earlierOperator;
        return true;
    }

    /** Logs a send. */
    public void sent(Activity type, int receiver, long channel, long correlator) {
        message(Kind.SENT, type, receiver, channel, correlator);
    }

    /** Logs a send at the time of the previous record, so that it does not split a wait in two. */
    public void sentEarlier(Activity type, int receiver, long channel, long correlator) {
        message(Kind.SENT_EARLIER, type, receiver, channel, correlator);
    }

    /** Logs a receipt. */
    public void received(Activity type, int sender, long channel, long correlator) {
        message(Kind.RECEIVED, type, sender, channel, correlator);
    }

    /** Moves on to an epoch, unless the worker is already there or further. */
    public synchronized void reachEpoch(long reached) {
        if (reached > epoch) {
            epoch = reached;
            add(Kind.EPOCH, null, 0, reached, 0);
        }
    }

    /** Starts the latency of an epoch. */
    public synchronized void inputEnded(long ended) {
        add(Kind.INPUT_ENDED, null, 0, ended, 0);
    }

    /** Says that messages still on their way on these channels are not expected to arrive. */
    public synchronized void closeChannels(long first, long last) {
        add(Kind.CHANNELS_CLOSED, null, 0, first, last);
    }

    /** Ends the open activity and the timeline. Whatever is reported later is ignored. */
    public synchronized void end() {
        switchTo(null, ABSENT, 0);
        hasEnded = true;
        LockSupport.unpark(writer);
    }

    /** Whether {@link #end} has been called. */
    public synchronized boolean hasEnded() {
        return hasEnded;
    }

    synchronized void setWriter(Thread thread) {
        writer = thread;
    }

    /** Hands over the entries so far, and goes on in {@code spare}. */
    synchronized Batch take(Batch spare) {
        Batch taken = batch;
        taken.facts = List.copyOf(facts.subList(factsTaken, facts.size()));
        factsTaken = facts.size();
        latest = Math.max(latest, Clock.now());
        taken.takenAt = latest;
        taken.isLast = hasEnded;
        spare.clear();
        batch = spare;
        if (!taken.loss.isEmpty()) {
            restate();
        }
        return taken;
    }

    synchronized boolean hasOverflowed() {
        return !batch.loss.isEmpty();
    }

    /** Starts again from the present, with all the facts. Returns what was waiting. */
    synchronized Loss restart() {
        Loss discarded = batch.from(0);
        batch.clear();
        isWanted = true;
        factsTaken = 0;
        restate();
        return discarded;
    }

    /** Keeps no entries until the next restart. */
    synchronized void pause() {
        isWanted = false;
        batch.clear();
    }

    private void restate() {
        add(Kind.EPOCH, null, 0, epoch, 0);
        add(Kind.RESUMED, null, 0, 0, 0);
        add(Kind.SWITCH, activity, 0, operator, 0);
    }

    private synchronized void message(Kind kind, Activity type, int remote, long channel, long id) {
        if (!messagesStopped) {
            add(kind, type, remote, channel, id);
        }
    }

    private long add(Kind kind, Activity type, int remote, long first, long second) {
        latest = Math.max(latest + 1, Clock.now());
        if (isWanted && !hasEnded) {
            batch.add(latest, kind, type, remote, first, second);
        }
        return latest;
    }
}
