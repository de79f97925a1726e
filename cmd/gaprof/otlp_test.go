package main

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/source/otlp"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/internal/testbed"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

const expressRequests = `requests:
  - get: /customers/{customer}/orders
    query: {limit: 1..150, expand: [none, items]}
    required: [limit]
  - get: /products
    query: {limit: 1..150}
    required: [limit]
values: {customer: 1..99}
`

// startExpress returns the app's URL, and the address that it sends its spans to.
func startExpress(t testing.TB, env ...string) (target, receiver string) {
	t.Helper()
	if _, err := os.Stat("testdata/express/node_modules"); err != nil {
		need.Missing(t, "needs: npm install --ignore-scripts --prefix cmd/gaprof/testdata/express")
	}
	database := os.Getenv("GAPROF_TEST_POSTGRES")
	if database == "" {
		need.Missing(t, "needs GAPROF_TEST_POSTGRES")
	}
	receiver, err := testbed.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	node := exec.Command(need.Program(t, "node"), "testdata/express/app.js")
	node.Env = slices.Concat(os.Environ(), []string{
		"DATABASE_URL=" + database, "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + receiver, "OTEL_BSP_SCHEDULE_DELAY=10",
		"OTEL_NODE_RESOURCE_DETECTORS=none", "OTEL_METRICS_EXPORTER=none", "OTEL_LOGS_EXPORTER=none",
	}, env)
	return live.Start(t, node).URL, receiver
}

func TestRunCountsTheRepeatedQueryOfAnExpressApp(t *testing.T) {
	target, receiver := startExpress(t)
	file, db := campaignFile(t, target, expressRequests+"traces: {otlp: '"+receiver+"'}")
	ran := gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--requests", "400", "--json")
	run := document[result.Run](t, ran)
	if len(run.Findings) != 1 || run.Findings[0].Method == nil || len(run.Findings[0].SQL) == 0 {
		t.Fatalf("want one finding with its SQL, got\n%s", ran.stdout)
	}
	f := run.Findings[0]
	slow, _ := url.Parse(f.Slow.Requests[len(f.Slow.Requests)-1].URL)
	got := fmt.Sprintln(f.Method.Name, f.Kind, f.SQL[0].Calls, f.SQL[0].Statement)
	want := fmt.Sprintln("shop: GET /customers/:id/orders", result.RepeatedCalls, slow.Query().Get("limit"), "SELECT count(*) FROM generate_series(?, ?) item WHERE item < ?")
	if got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestCheckGetsSpansByTheSDKsOtherProtocols(t *testing.T) {
	for _, protocol := range []string{"grpc", "http/json"} {
		target, receiver := startExpress(t, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
		file, _ := campaignFile(t, target, expressRequests+"traces: {otlp: '"+receiver+"'}")
		gaprof(t, 0, "check", file)
	}
}

// BenchmarkOTLP reports the latency of a traced request over that of an app whose SDK is off, and the wait for its spans.
func BenchmarkOTLP(b *testing.B) {
	for name, path := range map[string]string{"1-query": "/products?limit=100", "100-queries": "/customers/1/orders?limit=99&expand=items"} {
		b.Run(name, func(b *testing.B) {
			plain, _ := startExpress(b, "OTEL_SDK_DISABLED=true")
			traced, address := startExpress(b)
			receiver, err := otlp.Listen(b.Context(), source.Config{Address: address, Warn: func(warning string) { b.Log(warning) }})
			if err != nil {
				b.Fatal(err)
			}
			defer receiver.Close()
			var times [3][]time.Duration
			for id := uint64(1); b.Loop(); id++ {
				for i, target := range []string{plain, traced} {
					request, _ := http.NewRequest(http.MethodGet, target+path, nil)
					request.Header.Set(receiver.Tag(id))
					start := time.Now()
					response, err := http.DefaultClient.Do(request)
					if err != nil {
						b.Fatal(err)
					}
					_, _ = io.Copy(io.Discard, response.Body)
					response.Body.Close()
					times[i] = append(times[i], time.Since(start))
				}
				start := time.Now()
				if found, err := receiver.Collect(b.Context(), []uint64{id}); err != nil || found[0] == nil {
					b.Fatal("no trace: ", err)
				}
				times[2] = append(times[2], time.Since(start))
			}
			median := func(i int) float64 { return stats.Median(times[i]).Seconds() }
			b.ReportMetric(median(1)/median(0), "x-plain")
			b.ReportMetric(1000*median(0), "plain-ms")
			b.ReportMetric(1000*median(2), "collect-ms")
		})
	}
}
