package tautline.flink.output;

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The thread that takes what one timeline has gathered, at a steady beat, and writes it. */
public final class Writer {
    /** The name of this machine. */
    public static final String HOST = Host.name();
    /** The name of its clock. */
    public static final String CLOCK = HOST + "@" + Clock.OFFSET_NS;

    private static final long FILE_BEAT_NS = 200_000_000;
    private static final long SOCKET_BEAT_NS = 50_000_000;
    private static final long RETRY_NS = 200_000_000;
    private static final int CONNECT_TIMEOUT_MS = 1000;
    /** How long a worker that has ended keeps trying a listener that it never reached. */
    private static final long LAST_CHANCE_NS = 1_000_000_000;
    private static final long EXIT_WAIT_NS = 2_000_000_000;
    private static final Set<Thread> RUNNING = ConcurrentHashMap.newKeySet();

    private final Settings settings;
    private final Identity identity;
    private final Timeline timeline;
    private final Encoder encoder;
    private Batch batch = new Batch();
    private int part;

    private Writer(Settings settings, Identity identity) {
        this.settings = settings;
        this.identity = identity;
        timeline = new Timeline(settings.destination != Settings.Destination.LISTEN);
        encoder = new Encoder(identity);
    }

    /** Makes a timeline, and starts the thread that writes it until it ends. */
    public static Timeline start(Settings settings, Identity identity) {
        Writer writer = new Writer(settings, identity);
        Thread thread = Host.spawn("tautline-writer-" + identity.worker, writer::run);
        RUNNING.removeIf(earlier -> !earlier.isAlive());
        RUNNING.add(thread);
        writer.timeline.setWriter(thread);
        return writer.timeline;
    }

    /** Gives the writers of timelines that have ended two seconds to finish. */
    public static void awaitAll() throws InterruptedException {
        long deadline = System.nanoTime() + EXIT_WAIT_NS;
        for (Thread thread : RUNNING) {
            TimeUnit.NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
            if (thread.isAlive()) {
                Host.warn("the end of the recording is lost, because it could not be written in "
                        + "2 seconds");
            }
        }
    }

    private void run() {
        try {
            if (settings.destination == Settings.Destination.RECORD) {
                record();
            } else if (settings.destination == Settings.Destination.CONNECT) {
                connect();
            } else {
                serve();
            }
        } finally {
            timeline.pause();
        }
    }

    private void record() {
        Path folder = Path.of(settings.place);
        if (identity.jobNumber > 1) {
            folder = folder.resolve("job-" + identity.jobNumber);
        }
        String stem = "worker-" + identity.worker;
        String name = stem + (identity.attempt == 0 ? "" : "-attempt-" + identity.attempt);
        try {
            Files.createDirectories(folder);
            long cap = settings.maxBytes / identity.workers - bytesOfEarlierAttempts(folder, stem);
            try (OutputStream file = Files.newOutputStream(
                    folder.resolve(name + ".taut"), StandardOpenOption.CREATE_NEW)) {
                fill(new Blocks(file, header(), cap), folder);
            }
        } catch (FileAlreadyExistsException error) {
            Host.warn("not recording: " + folder + (Files.isDirectory(folder)
                    ? " already holds a recording. Remove it, or choose another folder."
                    : " is not a folder"));
        } catch (IOException error) {
            Host.warn("records are lost, because " + folder + " cannot be written: " + error);
        }
    }

    private long bytesOfEarlierAttempts(Path folder, String stem) throws IOException {
        long bytes = 0;
        if (identity.attempt > 0) {
            try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, stem + "{.,-}*")) {
                for (Path file : files) {
                    bytes += Files.size(file);
                }
            }
        }
        return bytes;
    }

    /** Writes to a file. After an error it keeps trying, since a full disk may get room again. */
    private void fill(Blocks blocks, Path folder) throws IOException {
        while (true) {
            try {
                pump(blocks, false);
                return;
            } catch (Blocks.CapReached reached) {
                Host.warn("the recording has reached its size cap, and stops here");
                encoder.closeAtCap(blocks);
                return;
            } catch (IOException error) {
                if (batch.isLast) {
                    throw error;
                }
                Host.warn("records are being dropped, because " + folder + " cannot be written: "
                        + error.getMessage());
                LockSupport.parkNanos(RETRY_NS);
                encoder.lose(timeline.restart());
            }
        }
    }

    /** Writes to a listener, and connects again whenever that fails. */
    private void connect() {
        String host = settings.place.substring(0, settings.place.lastIndexOf(':'));
        int port = Settings.port(settings.place);
        long lastAlive = System.nanoTime();
        while (true) {
            boolean hasEnded = timeline.hasEnded();
            try (Socket socket = new Socket()) {
                socket.connect(new InetSocketAddress(host, port), CONNECT_TIMEOUT_MS);
                socket.setTcpNoDelay(true);
                // The first reader gets the run from its start, if all of it is still here.
                if (part > 0 || timeline.hasOverflowed()) {
                    encoder.lose(timeline.restart());
                }
                Map<String, Object> header = header();
                part++;
                pump(new Blocks(socket.getOutputStream(), header, Long.MAX_VALUE), true);
                return;
            } catch (IOException error) {
                if (!hasEnded) {
                    lastAlive = System.nanoTime();
                } else if (part > 0 || System.nanoTime() - lastAlive > LAST_CHANCE_NS) {
                    Host.warn("records could not be sent to " + settings.place + ": "
                            + error.getMessage());
                    return;
                }
            }
            LockSupport.parkNanos(RETRY_NS);
        }
    }

    /** Writes to each reader that attaches, and keeps no entries in between. */
    private void serve() {
        try (Listener.Registration registration = Listener.register(identity.worker)) {
            while (!timeline.hasEnded()) {
                SocketChannel reader = registration.nextReader();
                if (reader == null) {
                    LockSupport.parkNanos(RETRY_NS);
                } else {
                    serve(reader);
                }
            }
        } catch (IOException error) {
            Host.warn("not listening: " + error.getMessage());
        }
    }

    private void serve(SocketChannel reader) {
        timeline.restart();
        encoder.forgetLoss();
        try (OutputStream out = Channels.newOutputStream(reader)) {
            pump(new Blocks(out, header(), Long.MAX_VALUE), true);
        } catch (IOException left) {
            // A reader may leave at any time.
            timeline.pause();
        }
    }

    /** Writes until the timeline ends or the stream fails. */
    private void pump(Blocks blocks, boolean isLive) throws IOException {
        while (true) {
            batch = timeline.take(batch);
            encoder.write(batch, blocks);
            if (batch.isLast) {
                blocks.goodbye();
                return;
            } else if (isLive) {
                encoder.watermark(batch.takenAt, blocks);
            }
            LockSupport.parkNanos(isLive ? SOCKET_BEAT_NS : FILE_BEAT_NS);
        }
    }

    private Map<String, Object> header() {
        String job = identity.job + "-" + identity.jobNumber;
        Map<String, Object> header = Facts.fields(
                "run", settings.run.isEmpty() ? job : settings.run + "/" + job,
                "worker", identity.worker, "workers", identity.workers,
                "attempt", identity.attempt, "part", part, "program", identity.program,
                "host", HOST, "pid", ProcessHandle.current().pid(),
                "clock", CLOCK, "capacity_edges", true);
        if (settings.destination != Settings.Destination.RECORD && !settings.token.isEmpty()) {
            header.put("token", settings.token);
        }
        return header;
    }
}
