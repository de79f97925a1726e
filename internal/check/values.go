package check

import (
	"net/http"
	"slices"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// plainRequests returns up to three requests, plainest first: without the optional fields, with
// them, and with other values. All are small, since a check should not run into the slow inputs.
func plainRequests(w workload.Workload, endpoint int) []workload.Request {
	var requests []workload.Request
	var sent []uint64
	for _, values := range []func(workload.Parameter) int64{plainest, complete, other} {
		request := workload.Request{Endpoint: endpoint}
		for _, p := range w[endpoint].Parameters {
			request.Values = append(request.Values, min(max(values(p), p.Min), p.Max))
		}
		if hash := w.Hash(workload.Sequence{request}); !slices.Contains(sent, hash) {
			requests, sent = append(requests, request), append(sent, hash)
		}
	}
	return requests
}

// plainest avoids zero and empty text, which many apps refuse.
func plainest(p workload.Parameter) int64 {
	switch p.Kind {
	case workload.Number:
		return 1
	case workload.Length:
		return 3
	}
	return 0
}

func complete(p workload.Parameter) int64 {
	if p.Kind == workload.Presence {
		return 1
	}
	return plainest(p)
}

func other(p workload.Parameter) int64 {
	switch p.Kind {
	case workload.Number:
		return max(p.Min+1, 10)
	case workload.Length:
		return 10
	}
	return 1
}

// mayDependOnValues reports whether another request of the endpoint is worth sending. A write that was accepted has happened.
func mayDependOnValues(e *workload.Endpoint, reply loadgen.Reply) bool {
	switch reply.Outcome {
	case traces.Skipped:
		return true
	case traces.Empty:
		return !e.Write
	case traces.Failed:
		return slices.Contains([]int{
			http.StatusOK, http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity, http.StatusInternalServerError,
		}, reply.Status)
	}
	return false
}
