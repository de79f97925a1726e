package campaign_test

import (
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
)

func TestExcludeHoldsForEverySpellingOfARoute(t *testing.T) {
	const text = `{target: "http://127.0.0.1:9", exclude: [/Admin/**, "get /export/", "Feed*"], requests: [
		{get: /ADMIN/users}, {get: /Export}, {get: /export/}, {name: feeds, get: /f}, {get: /exports}]}`
	c, err := campaign.Parse("c.yaml", []byte(text), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Workload) != 1 || c.Workload[0].Name != "GET /exports" {
		t.Errorf("%d endpoints are on, and these are off: %v", len(c.Workload), c.Off)
	}
	for _, path := range []string{"/admin", "/aDmin/", "//admin/x", "/admin;v=1/x", "/EXPORT/"} {
		if !c.Excludes("GET", path) {
			t.Errorf("%s may be sent", path)
		}
	}
}
