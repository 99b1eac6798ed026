package tautline.flink.output;

import java.io.Closeable;
import java.io.IOException;
import java.net.ProtocolFamily;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/**
 * The Unix socket that {@code tautline attach} joins, at {@code /tmp/tautline-UID/PID.sock}.
 *
 * <p>On each connection the process sends a line with the numbers of its workers. The reader
 * answers with one of them and a newline, and that worker's stream follows.
 */
final class Listener {
    /** One worker's place at the socket. It has one reader at a time. */
    static final class Registration implements Closeable {
        private final int worker;
        private final Thread writer = Thread.currentThread();
        private SocketChannel reader;
        private boolean isNew;

        private Registration(int worker) {
            this.worker = worker;
        }

        /** A reader that has come since the previous call, or null. */
        synchronized SocketChannel nextReader() {
            SocketChannel next = isNew ? reader : null;
            isNew = false;
            return next;
        }

        private synchronized void replaceReader(SocketChannel next) throws IOException {
            // Closing also frees a writer that is stuck on a reader that has stopped.
            if (reader != null) {
                reader.close();
            }
            reader = next;
            isNew = next != null;
            LockSupport.unpark(writer);
        }

        @Override
        public void close() throws IOException {
            WORKERS.remove(worker, this);
            replaceReader(null);
        }
    }

    private static final long HANDSHAKE_NS = 5_000_000_000L;
    private static final long POLL_NS = 1_000_000;
    /** A job's subtasks start at about the same time, and a reader should hear of them all. */
    private static final long START_UP_NS = 1_000_000_000;
    private static final int LONGEST_ANSWER = 16;
    private static final Map<Integer, Registration> WORKERS = new ConcurrentSkipListMap<>();
    private static ServerSocketChannel server;
    private static volatile long latestArrival;

    private Listener() {
    }

    /** Offers a worker to readers, on behalf of the calling thread. */
    static synchronized Registration register(int worker) throws IOException {
        Registration registration = new Registration(worker);
        if (WORKERS.putIfAbsent(worker, registration) != null) {
            throw new IOException("another job in this process is already listening");
        }
        latestArrival = System.nanoTime();
        if (server == null) {
            server = open();
            Host.spawn("tautline-listen", Listener::accept);
        }
        return registration;
    }

    private static ServerSocketChannel open() throws IOException {
        try {
            // Reflection lets the same jar load on Java 11, which has no Unix sockets.
            Class<?> address = Class.forName("java.net.UnixDomainSocketAddress");
            Path path = privateFolder().resolve(ProcessHandle.current().pid() + ".sock");
            // A process that had this id and was killed may have left its socket.
            Files.deleteIfExists(path);
            var channel = (ServerSocketChannel) ServerSocketChannel.class
                    .getMethod("open", ProtocolFamily.class)
                    .invoke(null, StandardProtocolFamily.valueOf("UNIX"));
            channel.bind((SocketAddress) address.getMethod("of", Path.class).invoke(null, path));
            path.toFile().deleteOnExit();
            return channel;
        } catch (ReflectiveOperationException | UnsupportedOperationException error) {
            throw new IOException("TAUTLINE=listen needs Unix and Java 16 or later", error);
        }
    }

    private static Path privateFolder() throws IOException {
        // Java has no call for the user's id, but a new file belongs to that user.
        Path probe = Files.createTempFile("tautline", null);
        Object user = Files.getAttribute(probe, "unix:uid");
        Files.delete(probe);
        Path folder = Path.of("/tmp/tautline-" + user);
        var ownerOnly = PosixFilePermissions.fromString("rwx------");
        Files.createDirectories(folder, PosixFilePermissions.asFileAttribute(ownerOnly));
        LinkOption itself = LinkOption.NOFOLLOW_LINKS;
        if (!Files.isDirectory(folder, itself)
                || !user.equals(Files.getAttribute(folder, "unix:uid", itself))
                || !ownerOnly.containsAll(Files.getPosixFilePermissions(folder, itself))) {
            throw new IOException(folder + " is not a folder that only this user can enter");
        }
        return folder;
    }

    private static void accept() {
        while (true) {
            try {
                SocketChannel socket = server.accept();
                LockSupport.parkNanos(latestArrival + START_UP_NS - System.nanoTime());
                Registration asked = null;
                try {
                    asked = WORKERS.get(handshake(socket));
                } finally {
                    if (asked == null) {
                        socket.close();
                    } else {
                        asked.replaceReader(socket);
                    }
                }
            } catch (IOException error) {
                // A reader that breaks off the handshake only loses its own connection.
                LockSupport.parkNanos(POLL_NS);
            }
        }
    }

    /** Returns the worker that the reader asks for, or -1 if it names none in time. */
    private static int handshake(SocketChannel socket) throws IOException {
        String workers =
                WORKERS.keySet().stream().map(String::valueOf).collect(Collectors.joining(" "));
        ByteBuffer offer = StandardCharsets.US_ASCII.encode(workers + "\n");
        ByteBuffer answer = ByteBuffer.allocate(LONGEST_ANSWER);
        long deadline = System.nanoTime() + HANDSHAKE_NS;
        socket.configureBlocking(false);
        while (System.nanoTime() < deadline && answer.hasRemaining()) {
            socket.write(offer);
            if (socket.read(answer) < 0) {
                break;
            }
            var line = new String(answer.array(), 0, answer.position(), StandardCharsets.US_ASCII);
            if (line.matches("[0-9]{1,9}\n")) {
                socket.configureBlocking(true);
                return Integer.parseInt(line.trim());
            }
            LockSupport.parkNanos(POLL_NS);
        }
        return -1;
    }
}
