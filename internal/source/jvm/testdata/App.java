package com.example.shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

/** App serves /spin?n=, /nap?n=, /handoff?n= and /threads. With the argument "virtual" it uses virtual threads. */
public class App {
    static final ExecutorService pool = Executors.newSingleThreadExecutor();
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setExecutor(args.length == 0 ? Executors.newFixedThreadPool(4)
                : (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null));
        server.createContext("/", App::handle);
        server.start();
        System.out.println("listening on http://127.0.0.1:" + server.getAddress().getPort());
        housekeeping();
    }

    static void housekeeping() throws InterruptedException {
        for (;;) {
            Thread.sleep(20);
        }
    }

    static void handle(HttpExchange exchange) throws IOException {
        String query = exchange.getRequestURI().getQuery();
        int n = query == null ? 0 : Integer.parseInt(query.substring(2));
        String answer = "ok";
        try {
            switch (exchange.getRequestURI().getPath()) {
                case "/spin":
                    spin(n);
                    break;
                case "/nap":
                    nap(n);
                    break;
                case "/handoff":
                    pool.submit(() -> spin(n)).get();
                    break;
                default:
                    answer = Thread.getAllStackTraces().keySet().toString();
            }
        } catch (Exception e) {
            throw new IOException(e);
        }
        byte[] body = answer.getBytes("UTF-8");
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    /** Takes about n milliseconds. */
    static void spin(int n) {
        long x = 1;
        for (long i = 0; i < n * 500_000L; i++) {
            x = x * 31 + (x >> 7) + i;
        }
        sink = x;
    }

    static void nap(int millis) throws InterruptedException {
        for (int i = 0; i < 2; i++) {
            switch (i) {
                case 0: case 1: case 2:
                    Thread.sleep(millis / 2);
            }
        }
        IntStream.range(0, 2).map(i -> Math.abs(i)).forEach(Integer::bitCount);
        Optional.of(millis).map(i -> i.toString());
    }
}
