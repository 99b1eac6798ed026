package tautline.flink.output;

import static tautline.flink.output.Activity.ABSENT;

import java.util.Arrays;

/** The records of the block being written, as columns. */
final class Columns {
    static final int START = 1;
    static final int END = 2;
    static final int SENT = 3;
    static final int RECEIVED = 4;

    private static final int TIME = 0;
    private static final int SEQ_NO = 1;
    private static final int EPOCH = 2;
    private static final int KIND = 3;
    private static final int PRESENT = 4;
    private static final int REMOTE_WORKER = 5;
    private static final int OPERATOR = 6;
    private static final int CHANNEL = 7;
    private static final int CORRELATOR = 8;
    private static final int LENGTH = 9;
    private static final int[] UNITS = {1, 0, 0, 0, 0, 0, 0, 0, 0, 2};

    int records;
    long firstTime;
    long lastTime;
    long firstEpoch;
    long lastEpoch;

    private final Bytes[] columns = new Bytes[UNITS.length];
    private final long[] correlators = new long[1024];

    Columns() {
        Arrays.setAll(columns, column -> new Bytes());
    }

    /** Adds a {@link #START} or an {@link #END}. Times and epochs never decrease. */
    void activity(long time, long epoch, Activity activity, int event, long operator, long length) {
        begin(time, epoch, activity, event);
        columns[PRESENT].varint(optional(OPERATOR, operator) | optional(LENGTH, length));
    }

    /** Adds a {@link #SENT} or a {@link #RECEIVED}. */
    void message(long time, long epoch, Activity activity, int event, int remote, long channel,
            long correlator) {
        begin(time, epoch, activity, event);
        columns[PRESENT].varint(optional(REMOTE_WORKER, remote) | optional(CHANNEL, channel)
                | 1 << CORRELATOR - REMOTE_WORKER);
        int slot = (int) (67 * channel + 2 * remote + event) & correlators.length - 1;
        columns[CORRELATOR].difference(correlator - correlators[slot]);
        correlators[slot] = correlator;
    }

    /** Appends the columns to {@code payload}. The records are numbered from {@code seqNo}. */
    void write(Bytes payload, long seqNo) {
        for (int id = 0; id < columns.length && records > 0; id++) {
            if (id == SEQ_NO) {
                payload.varint(id).varint(0).varint(0).varint(seqNo).section(new Bytes().varint(0));
            } else if (columns[id].length() > 0) {
                payload.varint(id).varint(UNITS[id]).varint(1).varint(id == EPOCH ? firstEpoch : 0);
                payload.section(columns[id]);
            }
        }
    }

    void clear() {
        Arrays.stream(columns).forEach(Bytes::clear);
        Arrays.fill(correlators, 0);
        records = 0;
    }

    private void begin(long time, long epoch, Activity activity, int event) {
        if (records++ == 0) {
            firstTime = time;
            lastTime = time;
            firstEpoch = epoch;
            lastEpoch = epoch;
        }
        columns[TIME].varint(time - lastTime);
        columns[EPOCH].difference(epoch - lastEpoch);
        columns[KIND].varint(4 * activity.code + event - 1);
        lastTime = time;
        lastEpoch = epoch;
    }

    /** Stores a value unless it is absent, and returns its bit for the column of present fields. */
    private int optional(int column, long value) {
        if (value == ABSENT) {
            return 0;
        }
        columns[column].varint(value);
        return 1 << column - REMOTE_WORKER;
    }
}
