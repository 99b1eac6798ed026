package tautline.flink.output;

import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The entries that a timeline has gathered since its writer last took them. */
final class Batch {
    /** What an entry says. The two values that follow it are given for each. */
    enum Kind {
        /** The open activity ends, and another starts: its operator, and the records handled. */
        SWITCH,
        /** The channel and the correlator. */
        SENT,
        /** The same, for a send that counts from the worker's previous record. */
        SENT_EARLIER,
        /** The channel and the correlator. */
        RECEIVED,
        /** The epoch of the later records. */
        EPOCH,
        /** The epoch whose latency starts here. */
        INPUT_ENDED,
        /** The first and the last channel from which the worker takes nothing more. */
        CHANNELS_CLOSED,
        /** The worker's earlier records are missing. */
        RESUMED
    }

    private static final Kind[] KINDS = Kind.values();
    private static final Activity[] ACTIVITIES = Activity.values();
    private static final int WORDS = 4;
    /** At 32 bytes an entry, a batch takes at most 2 MiB. */
    private static final int MOST_ENTRIES = 1 << 16;

    int size;
    /** The entries that followed these, and were dropped. */
    Loss loss = Loss.NONE;
    List<Map<String, Object>> facts = List.of();
    /** No later entry has an earlier time. */
    long takenAt;
    boolean isLast;

    private long[] words = new long[256 * WORDS];

    /** Adds an entry, or counts it as lost if the batch is full. */
    void add(long time, Kind kind, Activity activity, int remote, long first, long second) {
        if (size == MOST_ENTRIES) {
            loss = loss.and(new Loss(time, time, 1));
            return;
        }
        int at = WORDS * size++;
        if (at == words.length) {
            words = Arrays.copyOf(words, 2 * at);
        }
        int activityNumber = activity == null ? 0 : activity.ordinal() + 1;
        words[at] = time;
        words[at + 1] = (long) remote << 16 | activityNumber << 8 | kind.ordinal();
        words[at + 2] = first;
        words[at + 3] = second;
    }

    void clear() {
        size = 0;
        loss = Loss.NONE;
    }

    /** What is lost if the entries from this one on are not written. */
    Loss from(int entry) {
        return entry >= size ? loss : new Loss(time(entry), time(size - 1), size - entry).and(loss);
    }

    long time(int entry) {
        return words[WORDS * entry];
    }

    Kind kind(int entry) {
        return KINDS[(int) words[WORDS * entry + 1] & 0xff];
    }

    /** The entry's activity, or null if it has none. */
    Activity activity(int entry) {
        int number = (int) words[WORDS * entry + 1] >> 8 & 0xff;
        return number == 0 ? null : ACTIVITIES[number - 1];
    }

    int remote(int entry) {
        return (int) (words[WORDS * entry + 1] >> 16);
    }

    long first(int entry) {
        return words[WORDS * entry + 2];
    }

    long second(int entry) {
        return words[WORDS * entry + 3];
    }
}
