package tautline.flink.output;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** A growing array of bytes, with the encodings that a recording uses. */
final class Bytes {
    private static final int LONGEST_VARINT = 10;

    private byte[] array = new byte[256];
    private int length;

    int length() {
        return length;
    }

    void clear() {
        length = 0;
    }

    ByteBuffer view() {
        return ByteBuffer.wrap(array, 0, length);
    }

    /** Appends an unsigned LEB128 number. */
    Bytes varint(long value) {
        reserve(LONGEST_VARINT);
        long rest = value;
        while ((rest & ~0x7fL) != 0) {
            array[length++] = (byte) (rest | 0x80);
            rest >>>= 7;
        }
        array[length++] = (byte) rest;
        return this;
    }

    /** Appends a signed difference, so that a small one of either sign is short. */
    void difference(long value) {
        varint(value << 1 ^ value >> 63);
    }

    /** Appends the length of {@code content}, and then the content. */
    Bytes section(Bytes content) {
        return varint(content.length).append(content.array, content.length);
    }

    /** Appends a map, list, string, boolean or unsigned number as MessagePack. */
    Bytes pack(Object value) {
        if (value instanceof Map) {
            Map<?, ?> map = (Map<?, ?>) value;
            marked(0xde, map.size(), Short.BYTES);
            map.forEach((key, field) -> pack(key).pack(field));
        } else if (value instanceof List) {
            marked(0xdc, ((List<?>) value).size(), Short.BYTES);
            ((List<?>) value).forEach(this::pack);
        } else if (value instanceof String) {
            byte[] text = ((String) value).getBytes(StandardCharsets.UTF_8);
            if (text.length < 32) {
                marked(0xa0 | text.length, 0, 0);
            } else {
                marked(0xdb, text.length, Integer.BYTES);
            }
            append(text, text.length);
        } else if (value instanceof Boolean) {
            marked((Boolean) value ? 0xc3 : 0xc2, 0, 0);
        } else {
            long number = ((Number) value).longValue();
            boolean isShort = number >>> Integer.SIZE == 0;
            marked(isShort ? 0xce : 0xcf, number, isShort ? Integer.BYTES : Long.BYTES);
        }
        return this;
    }

    private void marked(int marker, long number, int width) {
        reserve(1 + width);
        array[length++] = (byte) marker;
        for (int place = width - 1; place >= 0; place--) {
            array[length++] = (byte) (number >>> Byte.SIZE * place);
        }
    }

    private Bytes append(byte[] bytes, int count) {
        reserve(count);
        System.arraycopy(bytes, 0, array, length, count);
        length += count;
        return this;
    }

    private void reserve(int count) {
        if (length + count > array.length) {
            array = Arrays.copyOf(array, 2 * (length + count));
        }
    }
}
