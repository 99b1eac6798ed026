import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** An example's {@code NAME=VALUE} arguments. A name with a dot is one of Flink's own settings. */
final class Options {
    private final Map<String, String> own = new HashMap<>();
    private final Configuration flink = new Configuration();

    Options(String[] arguments) {
        for (String key : new String[] {"rest.address", "rest.bind-address", "jobmanager.bind-host",
            "jobmanager.rpc.address", "taskmanager.host", "taskmanager.bind-host"}) {
            flink.setString(key, "127.0.0.1");
        }
        for (String argument : arguments) {
            String[] parts = argument.split("=", 2);
            if (parts.length < 2) {
                throw new IllegalArgumentException(argument + " is not NAME=VALUE");
            } else if (parts[0].contains(".")) {
                flink.setString(parts[0], parts[1]);
            } else {
                own.put(parts[0], parts[1]);
            }
        }
    }

    String text(String name, String otherwise) {
        String value = own.remove(name);
        return value == null ? otherwise : value;
    }

    int number(String name, int otherwise) {
        return Integer.parseInt(text(name, String.valueOf(otherwise)));
    }

    /** Flink, as the settings describe it. Ask for every option first, so that a typo is caught. */
    StreamExecutionEnvironment environment() {
        if (!own.isEmpty()) {
            throw new IllegalArgumentException("unknown options: " + own.keySet());
        }
        // Outside Flink's own client, the usual call would start a local cluster in any case.
        return flink.getString("execution.target", "local").equals("remote")
                ? new StreamExecutionEnvironment(flink)
                : StreamExecutionEnvironment.getExecutionEnvironment(flink);
    }
}
