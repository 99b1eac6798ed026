package tautline.flink.output;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The process that the agent runs in: its machine's name, its standard error and its threads. */
public final class Host {
    private static final int MOST_WARNINGS = 64;
    private static final Set<String> WARNED = ConcurrentHashMap.newKeySet();

    private Host() {
    }

    /** Tells the user something on standard error, but only once. */
    public static void warn(String message) {
        if (WARNED.size() < MOST_WARNINGS && WARNED.add(message)) {
            System.err.println("tautline: " + message.replaceAll("\\p{Cc}", " "));
        }
    }

    /** Starts a thread that keeps neither the process nor a job's class loader alive. */
    public static Thread spawn(String name, Runnable body) {
        Thread thread = new Thread(null, body, name, 0, false);
        thread.setDaemon(true);
        thread.setContextClassLoader(Host.class.getClassLoader());
        // Flink's default handler would end the process.
        thread.setUncaughtExceptionHandler((failed, error) ->
                warn("the thread " + name + " has stopped: " + error));
        thread.start();
        return thread;
    }

    static String name() {
        try {
            // Java's own way asks the name server, which can take seconds.
            Path kernel = Path.of("/proc/sys/kernel/hostname");
            return Files.exists(kernel)
                    ? Files.readString(kernel).trim() : InetAddress.getLocalHost().getHostName();
        } catch (IOException unknown) {
            return "";
        }
    }
}
