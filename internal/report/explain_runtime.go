package report

import "github.com/gaprof/gaprof/internal/result"

func (p *page) waits(*result.Explanation) {}

func (p *page) allocations(*result.Explanation) {}
