package tautline.flink.output;

import java.util.Map;
import java.util.Optional;

/** Where the records go, as the environment says. */
public final class Settings {
    /** The forms that {@code TAUTLINE} can take, besides {@code off}. */
    enum Destination { RECORD, CONNECT, LISTEN }

    private static final int LAST_PORT = 65_535;

    final Destination destination;
    /** The folder to record in, or the {@code HOST:PORT} to connect to. */
    final String place;
    final String run;
    final String token;
    final long maxBytes;

    private Settings(Destination destination, String place, Map<String, String> environment) {
        this.destination = destination;
        this.place = place;
        run = environment.getOrDefault("TAUTLINE_RUN", "").trim();
        token = environment.getOrDefault("TAUTLINE_TOKEN", "").trim();
        String cap = environment.getOrDefault("TAUTLINE_MAX_BYTES", "").trim();
        if (!cap.matches("[0-9]{0,18}")) {
            throw new IllegalArgumentException(
                    "TAUTLINE_MAX_BYTES is \"" + cap + "\", not a whole number of bytes");
        }
        maxBytes = cap.isEmpty() ? Long.MAX_VALUE : Long.parseLong(cap);
    }

    /**
     * Reads the settings, which are empty if nothing is to be recorded.
     *
     * @throws IllegalArgumentException with a message for the user, if a value is wrong
     */
    public static Optional<Settings> read(Map<String, String> environment) {
        String value = environment.getOrDefault("TAUTLINE", "");
        String word = value.trim();
        String rest = word.substring(word.indexOf(':') + 1);
        if (word.isEmpty() || word.equals("off")) {
            return Optional.empty();
        } else if (word.startsWith("record:") && !rest.isEmpty()) {
            return Optional.of(new Settings(Destination.RECORD, rest, environment));
        } else if (word.startsWith("connect:") && rest.matches(".+:[0-9]{1,5}")
                && port(rest) <= LAST_PORT) {
            return Optional.of(new Settings(Destination.CONNECT, rest, environment));
        } else if (word.equals("listen")) {
            return Optional.of(new Settings(Destination.LISTEN, "", environment));
        }
        throw new IllegalArgumentException("TAUTLINE is \"" + value
                + "\", but must be record:DIR, connect:HOST:PORT, listen or off");
    }

    static int port(String address) {
        return Integer.parseInt(address.substring(address.lastIndexOf(':') + 1));
    }
}
