package gaprof;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Loops reads from a class file (JVMS, chapter 4) what each method calls repeatedly: in a loop, or through a stream or forEach. */
final class Loops {
    /** The length of each instruction, by its opcode. Those of the switches and of wide vary, and are 0 here. */
    private static final String LENGTHS = "1111111111111111" + "2323322222111111" + "1111111111111111" + "1111112222211111"
            + "1111111111111111" + "1111111111111111" + "1111111111111111" + "1111111111111111"
            + "1111311111111111" + "1111111113333333" + "3333333332001111" + "1133333335532311" + "3311043355";
    /** The length of each constant, by its tag. That of text varies. */
    private static final String CONSTANTS = "000448822444400324422";
    private static final int TEXT = 1, LONG = 5, DOUBLE = 6, HANDLE = 15;
    private static final int IINC = 132, IFEQ = 153, GOTO = 167, TABLESWITCH = 170, LOOKUPSWITCH = 171, IRETURN = 172, RETURN = 177;
    private static final int INVOKEVIRTUAL = 182, INVOKEINTERFACE = 185, INVOKEDYNAMIC = 186, WIDE = 196;

    private final ByteBuffer in;
    /** Where each constant starts, after its tag. */
    private final int[] constants;
    /** The method that each call site of invokedynamic hands over, or "". */
    private final List<String> handed = new ArrayList<>();
    /** By the name of a method: all that it calls, what it calls in loops, and the call sites that it has a stream repeat. */
    private final Map<String, Set<String>> calls = new HashMap<>(), looped = new HashMap<>();
    private final Map<String, Set<Integer>> streamed = new HashMap<>();

    /** Returns the names for each method, with spaces between. A class that cannot be read has none. */
    static Map<String, String> of(Class<?> loaded) {
        try (InputStream file = loaded.getResourceAsStream("/" + loaded.getName().replace('.', '/') + ".class")) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            byte[] part = new byte[8192];
            for (int n; (n = file.read(part)) >= 0; ) {
                bytes.write(part, 0, n);
            }
            return new Loops(ByteBuffer.wrap(bytes.toByteArray())).read();
        } catch (IOException | RuntimeException e) {
            return new HashMap<>();
        }
    }

    private Loops(ByteBuffer in) {
        this.in = in;
        skip(8);
        constants = new int[next()];
        for (int i = 1; i < constants.length; i++) {
            int tag = in.get();
            constants[i] = in.position();
            skip(tag == TEXT ? next() : CONSTANTS.charAt(tag) - '0');
            i += tag == LONG || tag == DOUBLE ? 1 : 0;
        }
    }

    private Map<String, String> read() {
        skip(6);
        skip(2 * next());
        members(); // fields
        members(); // methods
        attributes("");
        Map<String, String> all = new HashMap<>();
        looped.forEach((method, names) -> {
            for (int site : streamed.get(method)) {
                String callee = handed.get(site);
                if (callee.startsWith("lambda$")) {
                    names.addAll(calls.get(callee));
                } else {
                    names.add(callee);
                }
            }
            if (!names.isEmpty()) {
                all.put(method, String.join(" ", names));
            }
        });
        return all;
    }

    private void members() {
        for (int n = next(); n > 0; n--) {
            String name = text(at(in.position() + 2));
            skip(6);
            attributes(name);
        }
    }

    private void attributes(String member) {
        for (int n = next(); n > 0; n--) {
            String name = text(next());
            int length = in.getInt(), start = in.position();
            if (name.equals("Code")) {
                code(member, start + 8, start + 8 + in.getInt(start + 4));
            } else if (name.equals("BootstrapMethods")) {
                bootstraps(start);
            }
            skip(length);
        }
    }

    /** A lambda's second argument is the handle of its method. */
    private void bootstraps(int start) {
        for (int n = at(start), p = start + 2; n > 0; n--, p += 4 + 2 * at(p + 2)) {
            boolean isLambda = at(p + 2) >= 3 && in.get(constants[at(p + 6)] - 1) == HANDLE;
            handed.add(isLambda ? name(at(constants[at(p + 6)] + 1)) : "");
        }
    }

    private void code(String method, int start, int end) {
        TreeMap<Integer, String> invoked = new TreeMap<>();
        Set<String> repeated = looped.computeIfAbsent(method, name -> new TreeSet<>());
        Set<Integer> sites = streamed.computeIfAbsent(method, name -> new TreeSet<>());
        for (int p = start, before = start, returned = 0; p < end; before = p, p += length(p, start)) {
            int op = opcode(p);
            if (op >= INVOKEVIRTUAL && op <= INVOKEINTERFACE) {
                invoked.put(p, name(at(p + 1)));
                if (opcode(before) == INVOKEDYNAMIC && repeats(at(p + 1))) {
                    sites.add(at(constants[at(before + 1)]));
                }
            } else if (op >= IRETURN && op <= RETURN) {
                returned = p;
            } else if (op >= IFEQ && op <= GOTO) {
                int target = p + in.getShort(p + 1);
                if (target < p && target > returned) { // a loop that returns is most likely a retry
                    repeated.addAll(invoked.tailMap(target).values());
                }
            }
        }
        calls.computeIfAbsent(method, name -> new TreeSet<>()).addAll(invoked.values());
    }

    private int length(int p, int start) {
        int table = p + 4 - (p - start) % 4;
        switch (opcode(p)) {
            case TABLESWITCH:
                return table + 12 + 4 * (in.getInt(table + 8) - in.getInt(table + 4) + 1) - p;
            case LOOKUPSWITCH:
                return table + 8 + 8 * in.getInt(table + 4) - p;
            case WIDE:
                return opcode(p + 1) == IINC ? 6 : 4;
            default:
                return LENGTHS.charAt(opcode(p)) - '0';
        }
    }

    private boolean repeats(int method) {
        return name(method).equals("forEach") || text(at(constants[at(constants[method])])).startsWith("java/util/stream/");
    }

    private String name(int method) {
        return text(at(constants[at(constants[method] + 2)]));
    }

    private String text(int constant) {
        return new String(in.array(), constants[constant] + 2, at(constants[constant]), StandardCharsets.UTF_8);
    }

    private int opcode(int p) {
        return in.get(p) & 0xff;
    }

    private int at(int p) {
        return in.getChar(p);
    }

    private int next() {
        return in.getChar();
    }

    /** ByteBuffer's own position(int) is not in Java 8. */
    private void skip(int bytes) {
        in.get(new byte[bytes]);
    }
}
