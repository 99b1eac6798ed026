package tautline.flink.output;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;

/** One stream: a header, and then numbered blocks with checksums. */
final class Blocks {
    /** The next block would take the stream past its size cap. */
    static final class CapReached extends IOException {
        private static final long serialVersionUID = 1;
    }

    /** The first version that has capacity messages. */
    private static final int VERSION = 2;
    private static final int SYNC = 0x424c5489;
    private static final int HEAD_BYTES = 68;
    private static final int HEADER = 0;
    private static final int FACTS = 1;
    private static final int RECORDS = 2;
    private static final int WATERMARK = 3;
    private static final int GOODBYE = 4;
    /** The room under a size cap that is kept for saying that it was reached. */
    private static final int RESERVE = 768;

    private final OutputStream out;
    private long room;
    private long number;

    Blocks(OutputStream out, Map<String, Object> header, long cap) throws IOException {
        this.out = out;
        ByteBuffer start = ByteBuffer.allocate(12).order(ByteOrder.LITTLE_ENDIAN);
        out.write(start.put("TAUTLINE".getBytes(StandardCharsets.UTF_8)).putInt(VERSION).array());
        room = Long.MAX_VALUE;
        write(HEADER, new Bytes().pack(header), 0, 0, 0, 0, 0);
        room = cap - (Long.MAX_VALUE - room) - start.capacity() - RESERVE;
    }

    /** The bytes that may still be written. */
    long room() {
        return room;
    }

    /** Lets the stream's last words use the room that was kept for them. */
    void releaseReserve() {
        room = Math.max(room, 0) + RESERVE;
    }

    void facts(List<Map<String, Object>> facts) throws IOException {
        if (!facts.isEmpty()) {
            Bytes payload = new Bytes();
            facts.forEach(fact -> payload.section(new Bytes().pack(fact)));
            write(FACTS, payload, 0, 0, 0, 0, 0);
        }
    }

    /** Writes a block of records, whose extent {@code columns} gives. */
    void records(Bytes payload, Columns columns) throws IOException {
        if (columns.records == 0) {
            write(RECORDS, payload, 0, 0, 0, 0, 0);
        } else {
            write(RECORDS, payload, columns.records, columns.firstTime, columns.lastTime,
                    columns.firstEpoch, columns.lastEpoch);
        }
    }

    /** Promises that every later record has at least this time and epoch. */
    void watermark(long time, long epoch) throws IOException {
        write(WATERMARK, new Bytes(), 0, time, time, epoch, epoch);
    }

    void goodbye() throws IOException {
        releaseReserve();
        write(GOODBYE, new Bytes(), 0, 0, 0, 0, 0);
    }

    private void write(int kind, Bytes payload, int records, long firstTime, long lastTime,
            long firstEpoch, long lastEpoch) throws IOException {
        int length = payload.length();
        if (HEAD_BYTES + length > room) {
            throw new CapReached();
        }
        room -= HEAD_BYTES + length;
        ByteBuffer block = ByteBuffer.allocate(HEAD_BYTES + length).order(ByteOrder.LITTLE_ENDIAN);
        block.putInt(SYNC).putInt(kind).putLong(number++).putInt(length).putInt(length);
        block.putInt(records).putLong(firstTime).putLong(lastTime);
        block.putLong(firstEpoch).putLong(lastEpoch).putInt(checksum(payload.view()));
        block.putInt(checksum(ByteBuffer.wrap(block.array(), 0, block.position())));
        out.write(block.put(payload.view()).array());
    }

    private static int checksum(ByteBuffer bytes) {
        CRC32 checksum = new CRC32();
        checksum.update(bytes);
        return (int) checksum.getValue();
    }
}
