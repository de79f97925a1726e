package server

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gaprof/gaprof/internal/result"
)

// scrapeTimeout is Prometheus's default.
const scrapeTimeout = 10 * time.Second

var (
	jobsMetric     = prometheus.NewDesc("gaprof_jobs", "Jobs, by status.", []string{"campaign", "status"}, nil)
	findingsMetric = prometheus.NewDesc("gaprof_findings", "Findings across runs, by state.", []string{"campaign", "state"}, nil)
	verdictMetric  = prometheus.NewDesc("gaprof_gate_verdict", "1 for the verdict of the latest gate, and 0 for the others.", []string{"campaign", "verdict"}, nil)
	lastRunMetric  = prometheus.NewDesc("gaprof_last_run_timestamp_seconds", "When the latest run started.", []string{"campaign"}, nil)
)

func (s *Server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{s})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads the database at each scrape, so every server gives the same figures, whoever made the runs.
type collector struct{ *Server }

func (collector) Describe(to chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{jobsMetric, findingsMetric, verdictMetric, lastRunMetric} {
		to <- metric
	}
}

func (c collector) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	overviews, err := c.service.Overview(ctx)
	var jobs map[string]map[string]int
	if err == nil {
		jobs, err = c.db.JobCounts(ctx)
	}
	if err != nil {
		to <- prometheus.NewInvalidMetric(jobsMetric, err)
		return
	}
	for _, o := range overviews {
		if o.Deleted {
			continue
		}
		// Each state has a series, so that an alert can see one go from 0 to 1.
		gauges := func(metric *prometheus.Desc, counts map[string]int, states ...string) {
			for _, state := range states {
				to <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(counts[state]), o.Name, state)
			}
		}
		gauges(jobsMetric, jobs[o.Name], result.Queued, result.Running, result.Done, result.Failed, result.Cancelled)
		gauges(findingsMetric, o.Findings, result.States...)
		if len(o.Verdicts) > 0 {
			gauges(verdictMetric, map[string]int{o.Verdicts[0].Verdict: 1}, result.Pass, result.Regression, result.Inconclusive)
		}
		if o.LastRun != nil {
			to <- prometheus.MustNewConstMetric(lastRunMetric, prometheus.GaugeValue, float64(o.LastRun.Started.Unix()), o.Name)
		}
	}
}
