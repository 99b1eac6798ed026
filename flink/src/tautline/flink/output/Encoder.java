package tautline.flink.output;

import static tautline.flink.output.Activity.ABSENT;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import tautline.flink.output.Pauses.Pause;

/** Turns one timeline's entries into blocks, and counts those that do not get written. */
final class Encoder {
    private static final int BLOCK_RECORDS = 4096;
    /** More than a record takes. A block that is sized by this fits under the cap. */
    private static final int RECORD_BYTES = 64;
    /** A watermark stays this far behind, so that a flushed buffer can still be dated back. */
    private static final long BACKDATED_NS = 150_000_000;

    private final Identity identity;
    private final Columns columns = new Columns();
    private final Bytes samples = new Bytes();
    private final Bytes payload = new Bytes();
    private final Deque<Pause> pauses = new ArrayDeque<>();
    private long pausesKnownUntil = Clock.now();
    private Bytes openAtStart = new Bytes();
    private Activity open;
    private long operator;
    private long seqNo;
    private long epoch;
    /** No later record may be earlier than this. */
    private long floor;
    /** The time up to which pauses have been placed. */
    private long reached;
    /** What has not been written, nor reported as a gap. */
    private Loss loss = Loss.NONE;

    Encoder(Identity identity) {
        this.identity = identity;
    }

    /** Notes records that will never be written. No activity stays open across them. */
    void lose(Loss more) {
        loss = loss.and(more);
        open = null;
        openAtStart = new Bytes();
    }

    /** Begins a stream that owes nothing to an earlier one. */
    void forgetLoss() {
        lose(Loss.NONE);
        loss = Loss.NONE;
    }

    /** Writes a batch. After an error, whatever was not written counts as lost. */
    void write(Batch batch, Blocks blocks) throws IOException {
        int entry = 0;
        try {
            reportGap(blocks);
            blocks.facts(batch.facts);
            pausesKnownUntil = Pauses.collect(pausesKnownUntil, pauses);
            while (entry < batch.size) {
                add(batch, entry++);
                if (columns.records >= Math.min(BLOCK_RECORDS, blocks.room() / RECORD_BYTES + 1)) {
                    flush(blocks);
                }
            }
            if (batch.loss.isEmpty() && !batch.isLast) {
                placePauses(batch.takenAt);
                identity.thread.read(batch.takenAt)
                        .ifPresent(cpu -> sample(batch.takenAt, Facts.fields("cpu", cpu)));
            }
            flush(blocks);
        } catch (IOException error) {
            if (columns.records > 0) {
                lose(new Loss(columns.firstTime, columns.lastTime, columns.records));
            }
            columns.clear();
            samples.clear();
            lose(batch.from(entry));
            throw error;
        }
        if (!batch.loss.isEmpty()) {
            lose(batch.loss);
            reportGap(blocks);
        }
    }

    void watermark(long time, Blocks blocks) throws IOException {
        floor = Math.max(floor, time - BACKDATED_NS);
        blocks.watermark(floor, epoch);
    }

    /** Ends a stream that has reached its cap. */
    void closeAtCap(Blocks blocks) throws IOException {
        blocks.releaseReserve();
        blocks.facts(List.of(Facts.problem("dropped_records", "The recording reached its size cap "
                + "and stopped, while the job went on. Raise the cap to record more.")));
        // Even an empty gap says that the open activity will not be seen to end.
        lose(new Loss(floor, floor, 0));
        reportGap(blocks);
        blocks.goodbye();
    }

    private void reportGap(Blocks blocks) throws IOException {
        if (!loss.isEmpty()) {
            blocks.facts(List.of(Facts.of("gap", "worker", identity.worker, "from", loss.from,
                    "until", loss.until, "records", loss.records)));
            seqNo += loss.records;
            loss = Loss.NONE;
        }
    }

    private void add(Batch batch, int entry) {
        long time = batch.time(entry);
        long first = batch.first(entry);
        long second = batch.second(entry);
        Activity activity = batch.activity(entry);
        int remote = batch.remote(entry);
        placePauses(time);
        switch (batch.kind(entry)) {
            case SWITCH:
                if (open != null) {
                    activity(time, open, Columns.END, operator, second > 0 ? second : ABSENT);
                }
                open = activity;
                operator = first;
                if (open != null) {
                    activity(time, open, Columns.START, operator, ABSENT);
                }
                break;
            case SENT:
                floor = time;
                columns.message(time, epoch, activity, Columns.SENT, remote, first, second);
                break;
            case SENT_EARLIER:
                floor = open == null ? time : floor;
                columns.message(floor, epoch, activity, Columns.SENT, remote, first, second);
                break;
            case RECEIVED:
                floor = time;
                columns.message(time, epoch, activity, Columns.RECEIVED, remote, first, second);
                break;
            case EPOCH:
                epoch = first;
                break;
            case INPUT_ENDED:
                sample(time, Facts.fields("input_ended", first));
                break;
            case CHANNELS_CLOSED:
                sample(time, Facts.fields("channels_closed", List.of(first, second)));
                break;
            case RESUMED:
                sample(time, "resumed");
                break;
            default:
                throw new AssertionError(batch.kind(entry));
        }
    }

    /** Charges to the collector each pause that fits between the previous entry and this time. */
    private void placePauses(long time) {
        while (!pauses.isEmpty() && pauses.peekFirst().after < time) {
            Pause pause = pauses.peekFirst();
            long from = Math.max(pause.after, reached);
            long silence = Math.min(pause.before, time) - from;
            boolean fits = silence >= Math.max(pause.ns - Pauses.RESOLUTION_NS, pause.ns / 2);
            if (!fits && time < pause.before) {
                break;
            }
            pauses.removeFirst();
            if (fits && open == Activity.PROCESSING) {
                reached = from + Math.min(silence, pause.ns);
                activity(from, open, Columns.START, identity.collector, ABSENT);
                activity(reached, open, Columns.END, identity.collector, ABSENT);
            }
        }
        reached = time;
    }

    private void activity(long time, Activity activity, int event, long id, long length) {
        floor = time;
        columns.activity(time, epoch, activity, event, id, length);
    }

    private void sample(long time, Object reading) {
        Map<String, Object> sample =
                Facts.fields("timestamp", time, "local_worker", identity.worker, "sample", reading);
        samples.section(new Bytes().pack(sample));
    }

    private void flush(Blocks blocks) throws IOException {
        if (columns.records == 0 && samples.length() == 0) {
            return;
        }
        Bytes openAtEnd = new Bytes();
        if (open != null) {
            openAtEnd.varint(2 * open.code + (operator == ABSENT ? 0 : 1));
            openAtEnd.varint(Math.max(operator, 0));
        }
        payload.clear();
        payload.section(openAtStart).section(openAtEnd).section(samples);
        columns.write(payload, seqNo);
        blocks.records(payload, columns);
        seqNo += columns.records;
        openAtStart = openAtEnd;
        columns.clear();
        samples.clear();
    }
}
