package gaprof;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.security.CodeSource;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/** Events writes one JSON object a line, as event.go reads them. No sample stays in the app's heap. */
final class Events {
    private final Writer out;
    private final Instrumentation jvm;
    /** The number of each method that has been announced, by class and name. */
    private final Map<String, Map<String, Integer>> numbers = new HashMap<>();
    private final Map<String, String> origins = new HashMap<>();
    /** What the methods of each class call in loops. */
    private final Map<String, Map<String, String>> loops = new HashMap<>();
    private int announced;

    Events(OutputStream stream, Instrumentation jvm) {
        out = new BufferedWriter(new OutputStreamWriter(stream, StandardCharsets.UTF_8));
        this.jvm = jvm;
    }

    void greeting(String main, boolean loopSafepoints) throws IOException {
        write("greeting", ",\"class\":" + quote(main) + ",\"loopSafepoints\":" + loopSafepoints);
    }

    void thread(long id, String state, StackTraceElement[] stack) throws IOException {
        write("thread", ",\"thread\":" + id + ",\"state\":" + quote(state) + ",\"stack\":" + encode(stack));
    }

    void gone(long id) throws IOException {
        write("gone", ",\"thread\":" + id);
    }

    void tick(long nanos) throws IOException {
        write("tick", ",\"nanos\":" + nanos);
    }

    void recorded(long nanos, StackTraceElement[] stack) throws IOException {
        write("recorded", ",\"nanos\":" + nanos + ",\"stack\":" + encode(stack));
    }

    void mark(String kind) throws IOException {
        write(kind, "");
    }

    void done() throws IOException {
        mark("done");
        out.flush();
    }

    private void write(String kind, String fields) throws IOException {
        out.write("{\"kind\":\"" + kind + "\"" + fields + "}\n");
    }

    /** Lists the numbers of a stack's methods, outermost first, after announcing those that are new. */
    private String encode(StackTraceElement[] stack) throws IOException {
        findOrigins(stack);
        StringBuilder list = new StringBuilder("[");
        for (int i = stack.length - 1; i >= 0; i--) {
            StackTraceElement frame = stack[i];
            Map<String, Integer> methods = numbers.computeIfAbsent(frame.getClassName(), name -> new HashMap<>());
            if (methods.putIfAbsent(frame.getMethodName(), announced) == null) {
                announced++;
                write("method", ",\"class\":" + quote(frame.getClassName()) + ",\"name\":" + quote(frame.getMethodName())
                        + ",\"file\":" + quote(frame.getFileName()) + ",\"line\":" + frame.getLineNumber()
                        + ",\"origin\":" + quote(origins.get(frame.getClassName()))
                        + ",\"looped\":" + quote(loops.getOrDefault(frame.getClassName(), Collections.emptyMap()).get(frame.getMethodName())));
            }
            list.append(methods.get(frame.getMethodName())).append(i > 0 ? "," : "");
        }
        return list.append(']').toString();
    }

    /** Finds the jar or folder, and the loops, of each class that is new. The JDK's have none. */
    private void findOrigins(StackTraceElement[] stack) {
        Map<String, String> wanted = new HashMap<>();
        for (StackTraceElement frame : stack) {
            if (!origins.containsKey(frame.getClassName()) && !frame.getClassName().startsWith("java.")) {
                wanted.put(frame.getClassName(), "");
            }
        }
        if (wanted.isEmpty()) {
            return;
        }
        for (Class<?> loaded : jvm.getAllLoadedClasses()) {
            if (loaded.getClassLoader() != null && wanted.containsKey(loaded.getName())) {
                CodeSource code = loaded.getProtectionDomain().getCodeSource();
                wanted.put(loaded.getName(), code == null || code.getLocation() == null ? "memory:" : code.getLocation().toString());
                loops.put(loaded.getName(), Loops.of(loaded));
            }
        }
        origins.putAll(wanted);
    }

    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (char c : (text == null ? "" : text).toCharArray()) {
            if (c < ' ' || c == '"' || c == '\\') {
                quoted.append(String.format("\\u%04x", (int) c));
            } else {
                quoted.append(c);
            }
        }
        return quoted.append('"').toString();
    }
}
