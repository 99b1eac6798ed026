package tautline.flink.output;

import java.util.LinkedHashMap;
import java.util.Map;

/** Facts and other maps, with the fields that {@code docs/json-lines.md} describes. */
public final class Facts {
    private Facts() {
    }

    /** A map of alternating names and values. It keeps their order. */
    public static Map<String, Object> fields(Object... namesAndValues) {
        Map<String, Object> map = new LinkedHashMap<>();
        for (int index = 0; index < namesAndValues.length; index += 2) {
            map.put((String) namesAndValues[index], namesAndValues[index + 1]);
        }
        return map;
    }

    /** A fact of this kind, such as {@code operator}. */
    public static Map<String, Object> of(String kind, Object... namesAndValues) {
        return fields(kind, fields(namesAndValues));
    }

    /** A problem to report with the result. */
    public static Map<String, Object> problem(String kind, String message) {
        return of("problem", "kind", kind, "count", 1, "message", message);
    }
}
